//! Merging, and the life of a board's flash.

use agent_core::{Config, Mask, Model, table::Next};
use fieldq_tests::{
    fleet::learn_and_merge,
    networks::{Benchmark, SHAPES},
    programs::{Desk, number},
    tables::{step, table},
};
use host_core::policy::{PolicyFile, real_values};

/// The values, the visits and the steps of a table.
fn contents(desk: &Desk, name: &str) -> (Vec<f64>, Vec<u32>, u32) {
    let file = PolicyFile::read(&desk.path(name)).unwrap();
    let Model::Table(table) = *file.policy().model() else { panic!() };
    (real_values(&table).collect(), table.visits().into(), table.spec().steps)
}

#[test]
fn twenty_boards_merge_into_a_policy_that_beats_the_median_one() {
    for (task, option, steps) in [
        ("frozen-lake", " --count-visits", 8000),
        ("frozen-lake", "", 8000),
        ("cartpole", " --count-visits --ram 9000", 20_000),
    ] {
        let desk = Desk::default();
        desk.json(&format!("train {task} --agent q-learning --steps 0 --out start{option}"));
        let (returns, merged) = learn_and_merge(&desk, task, 20, steps, 1);
        assert!(merged > returns[10], "{task}{option}: {merged} against {returns:?}");
    }
}

#[test]
fn three_kinds_of_emulated_board_learn_are_merged_and_take_the_result() {
    let desk = Desk::default();
    desk.json("train frozen-lake --agent q-learning --count-visits --steps 0 --out start");
    let places = ["microbit", "mps2-an386", "riscv-virt"]
        .map(|name| format!("--emulate {name} --flash-file {name}.img"));
    let play = |what: String| {
        number(&desk.json(&format!("eval {what} --env frozen-lake --episodes 200")), "mean_return")
    };
    let mut returns = Vec::new();
    for (board, place) in places.iter().enumerate() {
        desk.json(&format!("flash start/policy.fqp {place}"));
        desk.json(&format!(
            "practice start/policy.fqp --env frozen-lake --steps 20000 --seed {board} {place}"
        ));
        desk.json(&format!("pull --out {board}.fqp {place}"));
        returns.push(play(format!("{board}.fqp")));
    }
    desk.json("merge 0.fqp 1.fqp 2.fqp --out merged.fqp");
    returns.sort_by(f64::total_cmp);
    let merged = play("merged.fqp".into());
    assert!(merged > returns[1], "{merged} against {returns:?}");
    for place in places {
        assert_eq!(desk.json(&format!("flash merged.fqp {place}"))["running"]["sequence"], 2);
        assert_eq!(play(format!("merged.fqp {place}")), merged);
    }
}

#[test]
fn each_value_is_weighted_by_its_visits_since_the_start_alone() {
    let desk = Desk::default();
    let learn = |from: &PolicyFile, name: &str, steps: std::ops::Range<u32>| {
        let state = from.with_agent(|agent| {
            agent.seed(steps.start.into());
            steps.for_each(|number| _ = step(agent, number, 24).unwrap());
            Ok(agent.with_state(|state| state.from(0).collect::<Vec<_>>()))
        });
        let file = from.after(&state.unwrap()).unwrap().0;
        file.write(&desk.path(name)).map(|()| file).unwrap()
    };
    // The start has many visits of its own, which must not count.
    let start = learn(&table(24, 0), "start.fqp", 0..5000);
    let first = learn(&start, "a.fqp", 100..130);
    learn(&start, "b.fqp", 200..300);
    learn(&first, "c.fqp", 300..330);
    start.with_sequence(1).unwrap().write(&desk.path("idle.fqp")).unwrap();
    for (line, names) in
        [("a.fqp b.fqp idle.fqp", ["a.fqp", "b.fqp"]), ("b.fqp c.fqp --start start.fqp", ["b.fqp", "c.fqp"])]
    {
        desk.json(&format!("merge {line} --out merged.fqp --overwrite"));
        let [start, a, b, merged] =
            ["start.fqp", names[0], names[1], "merged.fqp"].map(|name| contents(&desk, name));
        let mut untouched = 0;
        for place in 0..48 {
            let [in_a, in_b] = [&a, &b].map(|own| f64::from(own.1[place] - start.1[place]));
            let change = in_a * (a.0[place] - start.0[place]) + in_b * (b.0[place] - start.0[place]);
            assert!((start.0[place] + change / (in_a + in_b).max(1.0) - merged.0[place]).abs() < 1e-5);
            assert_eq!(merged.1[place], start.1[place] + (in_a + in_b) as u32);
            untouched += usize::from(in_a + in_b == 0.0);
        }
        assert!((1..40).contains(&untouched) && merged.2 == a.2 + b.2 - start.2);
    }

    // Merging in stages counts the start once too.
    learn(&start, "d.fqp", 400..450);
    for line in [
        "a.fqp b.fqp --out ab.fqp",
        "d.fqp --out dd.fqp",
        "ab.fqp dd.fqp --out staged.fqp",
        "a.fqp b.fqp d.fqp --out all.fqp",
    ] {
        assert_eq!(desk.json(&format!("merge {line}"))["from_nothing"], false);
    }
    let [staged, all] = ["staged.fqp", "all.fqp"].map(|name| contents(&desk, name));
    assert!(staged.0.iter().zip(all.0).all(|(staged, all)| (staged - all).abs() < 1e-4));
    assert_eq!((staged.1, staged.2), (all.1, all.2));

    table(25, 0).write(&desk.path("other.fqp")).unwrap();
    Benchmark::new(SHAPES[0]).policy.write(&desk.path("network.fqp")).unwrap();
    desk.refuses("merge a.fqp other.fqp --out x.fqp", "", &["other.fqp", "other inputs or actions"]);
    desk.refuses("merge network.fqp a.fqp --out x.fqp", "", &["only tables merge"]);
    desk.refuses("merge b.fqp c.fqp --out x.fqp", "", &["same policy", "--start"]);
    desk.refuses("merge a.fqp b.fqp --start c.fqp --out x.fqp", "", &["a.fqp", "less than the start"]);
    first.write(&desk.path("copy.fqp")).unwrap();
    desk.refuses("merge a.fqp copy.fqp --out x.fqp", "", &["copy.fqp", "twice"]);
    desk.refuses("merge a.fqp ab.fqp --out x.fqp", "", &["ab.fqp", "twice"]);
    desk.refuses("merge a.fqp ab.fqp --out ./ab.fqp --overwrite", "", &["count again"]);
}

#[test]
fn tables_that_were_trained_apart_merge_across_their_scales_but_not_across_bins() {
    let desk = Desk::default();
    desk.write("low.csv", "state,action,next_state,reward\n0,0,0,1\n");
    desk.write("high.csv", "state,action,next_state,reward\n0,0,0,1000\n");
    for name in ["low", "high"] {
        desk.json(&format!(
            "train {name}.csv --agent q-learning --gamma 0.5 --horizon 10 --steps 8000 --out {name}"
        ));
    }
    assert!(desk.text("merge low/policy.fqp high/policy.fqp --out merged.fqp", "").contains("from nothing"));
    assert!((contents(&desk, "merged.fqp").0[0] - 1001.0).abs() < 1.0);
    for bins in [5, 6] {
        desk.json(&format!("train mountain-car --agent q-learning --bins {bins} --steps 0 --out {bins}"));
    }
    desk.refuses("merge 5/policy.fqp 6/policy.fqp --out x.fqp", "", &["other bins"]);
}

#[test]
fn inspect_foresees_when_the_flash_wears_out() {
    let (desk, file) = (Desk::default(), table(24, 0));
    file.write(&desk.path("policy.fqp")).unwrap();
    let life = desk.json("inspect policy.fqp --save-every 10")["flash_life"].take();
    assert_eq!(life["board"], "microbit");
    assert!((number(&life, "years") * 365.25 * 8640.0 / number(&life, "saves") - 1.0).abs() < 1e-9);

    // As many bytes of pages as the micro:bit has for this policy, which last ten erases.
    let (mut nor, config) = (
        fieldq_tests::nor::Nor::<4>::new(4 + 2 * 223),
        Config { snapshot_seconds: 0, log_pages: Some(0), ..Config::new("", 0) },
    );
    nor.endurance = 10;
    let saves = nor.boot(&config, 1024, |device| {
        device
            .install(file.bytes(), 1)
            .and_then(|()| device.confirm())
            .and_then(|()| device.explore(&[0.0], Mask::ALL))
            .unwrap();
        let mut save = |number: u32| {
            device.advance(number as f32, Next::Continues(&[0.0], Mask::ALL)).and_then(|_| device.save(0))
        };
        (0..).take_while(|&number| save(number).is_ok()).count() as f64
    });
    let foreseen = number(&life, "saves") * 10.0 / number(&life, "cycles");
    assert!((0.7..1.1).contains(&(saves / foreseen)), "{saves} against {foreseen}");
}
