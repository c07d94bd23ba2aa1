//! Tables trained on the host.

use agent_core::{Mask, table::NumberType};
use fieldq_tests::programs::{Desk, number, script};
use host_core::{
    policy::PolicyFile,
    run::{Job, Run},
    settings::{AgentKind, Settings},
    simulator::Source,
    tabular,
};

pub fn table_with(task: &str, settings: Settings) -> PolicyFile {
    let job = Job { source: Source::Builtin(task.into()), settings };
    let run = tabular::train(&job, &mut job.simulator().unwrap(), None, &mut |_: &Run| Ok(()), &mut |_| ());
    tabular::policy_of(&run.unwrap()).unwrap()
}

pub fn table_for(task: &str, number: NumberType, steps: u64) -> PolicyFile {
    let mut settings = Settings { steps: Some(steps), ..Settings::preset(AgentKind::QLearning) };
    settings.table.number = number;
    table_with(task, settings)
}

pub fn q_values(desk: &Desk, run: &str) -> Vec<Vec<f64>> {
    serde_json::from_value(desk.json(&format!("inspect {run}/policy.fqp"))["q_values"].take()).unwrap()
}

/// The cells that the greedy walker passes between the start and the goal.
fn greedy_path(q_values: &[Vec<f64>]) -> Vec<usize> {
    let step =
        |&cell: &usize| cell.checked_add_signed([-12, 1, 12, -1][Mask::ALL.best(&q_values[cell]).unwrap().0]);
    std::iter::successors(Some(36), step).take_while(|&cell| cell != 47).take(50).collect()
}

#[test]
fn on_the_cliff_q_learning_finds_the_edge_and_sarsa_keeps_away_and_earns_more() {
    for (type_name, tolerance) in [("q16.16", 0.01), ("q8.8", 0.3), ("f32", 0.01)] {
        let desk = Desk::default();
        let [bold, safe] = ["q-learning", "sarsa"].map(|agent| {
            desk.json(&format!("train cliff-walking --agent {agent} --number {type_name} --gamma 0.99 --epsilon 0.1 --out {agent}"))
        });
        assert_eq!(number(&bold, "mean_return"), -13.0);
        assert!((-17.0..=-15.0).contains(&number(&safe, "mean_return")), "{safe}");
        assert!(number(&safe, "exploring_return") > number(&bold, "exploring_return") + 15.0);

        let beside_the_cliff =
            |run| greedy_path(&q_values(&desk, run)).iter().filter(|cell| (25..35).contains(*cell)).count();
        assert_eq!((beside_the_cliff("q-learning"), beside_the_cliff("sarsa")), (10, 0));
        let exact = -(1.0 - 0.99_f64.powi(13)) / 0.01;
        assert!((q_values(&desk, "q-learning")[36][0] - exact).abs() < tolerance);
    }
}

#[test]
fn values_far_outside_a_number_type_are_rescaled_and_a_time_limit_bootstraps() {
    for (class, unit) in [("Huge", 1e6), ("Tiny", 1e-6)] {
        for type_name in ["q16.16", "q8.8"] {
            let desk = Desk::default();
            desk.json(&format!("train task:{class} --agent q-learning --number {type_name} --gamma 0.9 --steps 10000 --out run"));
            let values = q_values(&desk, "run").remove(0);
            assert!(
                values
                    .iter()
                    .zip([19.0, 20.0, 18.0])
                    .all(|(value, exact)| (value / unit - exact).abs() < 0.1),
                "{values:?}"
            );
        }
    }
}

#[test]
fn the_state_that_an_environment_resets_itself_to_is_in_no_target() {
    let desk = Desk::default();
    desk.json("train task:SelfResetting --agent q-learning --gamma 0.9 --steps 20000 --out run");
    let values = q_values(&desk, "run");
    assert!((values[0][0] - 10.0).abs() < 0.01 && (values[1][0] - 9.0).abs() < 0.01, "{values:?}");
}

#[test]
fn an_action_that_was_always_masked_is_avoided_even_with_no_mask() {
    let desk = Desk::default();
    desk.json("train task:Masked --agent q-learning --gamma 0.5 --steps 3000 --out run");
    let values = q_values(&desk, "run").remove(0);
    assert!((values[0] + 3.0).abs() < 0.01 && (values[2] + 2.0).abs() < 0.01, "{values:?}");
    for place in ["", " --emulate mps2-an386"] {
        assert_eq!(desk.text(&format!("act run/policy.fqp{place}"), "0\n0, [1, 1, 0]\n"), "2\n0\n");
    }
}

#[test]
fn a_table_that_is_no_better_than_random_play_says_so() {
    let output = Desk::default().run("train cartpole --agent q-learning --bins 1 --steps 1000 --out run", "");
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stderr).contains("no better than random")
    );
}

#[test]
fn real_inputs_are_binned_within_the_budget_and_training_stops_at_its_target() {
    let desk = Desk::default();
    let trained = desk
        .json("train cartpole --agent q-learning --number q8.8 --budget 4KiB --target-return 100 --out run");
    assert!(number(&trained, "mean_return") > 80.0 && number(&trained, "env_steps") < 200_000.0, "{trained}");
    assert!((2000.0..=4096.0).contains(&number(&trained, "policy_bytes")));
    assert_eq!(desk.json("export run")["mean_return"], trained["mean_return"]);
    desk.refuses("export run --budget 100", "", &["the table needs", "budget is 100"]);
}

#[test]
fn default_q_learning_is_within_three_percent_of_optimal_in_each_number_type() {
    let desk = Desk::default();
    // The same tasks with no Python in the loop. The benchmark trains on Gymnasium's own.
    desk.write("taxi.csv", script("exact.py", &["csv", "Taxi-v4"]).as_str().unwrap());
    for (env, twin, best) in [("taxi.csv", "Taxi-v4", 6.327), ("frozen-lake-8x8", "FrozenLake8x8-v1", 0.4146)]
    {
        for type_name in ["q16.16", "q8.8", "f32"] {
            desk.json(&format!("train {env} --agent q-learning --number {type_name} --out run --overwrite"));
            let greedy: Vec<usize> =
                q_values(&desk, "run").iter().map(|row| Mask::ALL.best(row).unwrap().0).collect();
            let value =
                number(&script("exact.py", &["solve", twin, "0.99", &format!("{greedy:?}")]), "start_value");
            assert!(value > 0.97 * best, "{env} in {type_name}: {value}");
        }
    }
}

#[test]
fn every_agent_learns_the_cliff_and_resumes() {
    for (agent, least) in [
        ("expected-sarsa", -15.0),
        ("double-q-learning", -13.0),
        ("n-step-sarsa", -19.0),
        ("prioritized-sweeping", -13.0),
    ] {
        let desk = Desk::default();
        desk.write("run.toml", "[table]\ncount_visits = true");
        desk.json(&format!("train cliff-walking --agent {agent} --config run.toml --steps 100000 --out run"));
        let resumed = desk.json("train cliff-walking --resume --steps 400000 --out run");
        assert!(number(&resumed, "mean_return") >= least, "{agent}: {resumed}");
        let shown = desk.json("inspect run/policy.fqp");
        let visits: Vec<Vec<f64>> = serde_json::from_value(shown["visits"].clone()).unwrap();
        // Only the last steps of the episodes in progress still wait for their returns.
        assert!((399_900.0..=400_000.0).contains(&visits.concat().iter().sum()), "{agent}");
        assert_eq!(number(&shown, "steps"), 400_000.0);
    }
}

#[test]
fn sweeping_finds_the_best_path_in_steps_that_teach_q_learning_nothing() {
    let desk = Desk::default();
    let [sweeping, plain] = ["prioritized-sweeping", "q-learning"].map(|agent| {
        desk.json(&format!("train cliff-walking --agent {agent} --step-size 1 --steps 0 --out {agent}"));
        desk.json(&format!("practice {agent}/policy.fqp --env cliff-walking --steps 700 --out {agent}.fqp"));
        number(&desk.json(&format!("eval {agent}.fqp --env cliff-walking --episodes 1")), "mean_return")
    });
    assert_eq!((sweeping, plain), (-13.0, -1000.0));
}

#[test]
fn tiles_learn_mountain_car_better_than_bins_of_the_same_size() {
    let desk = Desk::default();
    let [bins, tiles] = [1, 8].map(|tilings| {
        let trained = desk.json(&format!(
            "train mountain-car --agent sarsa --tilings {tilings} --steps 500000 --out run --overwrite"
        ));
        assert!(number(&trained, "ram_bytes") < 8400.0);
        number(&trained, "mean_return")
    });
    assert!(tiles > -125.0 && tiles > bins + 10.0, "{tiles} against {bins}");
}

#[test]
fn an_optimistic_start_explores_with_no_random_action() {
    let desk = Desk::default();
    desk.write("fork.csv", "state,action,next_state,reward\n0,0,2,1\n0,1,1,0\n1,0,2,0\n1,1,2,5");
    let lowest = |initial: f64| {
        desk.write("run.toml", format!("[table]\nepsilon = 0\nstep_size = 0.5\ninitial_value = {initial}"));
        let run = |seed| {
            desk.json("train fork.csv --agent q-learning --config run.toml --steps 0 --out run --overwrite");
            number(
                &desk.json(&format!(
                    "practice run/policy.fqp --env fork.csv --seed {seed} --out p.fqp --overwrite"
                )),
                "late_return",
            )
        };
        (0..6).map(run).fold(f64::MAX, f64::min)
    };
    assert_eq!((lowest(0.0), lowest(10.0)), (1.0, 5.0));
}

#[test]
fn named_bins_reach_the_file_and_bad_ones_are_refused() {
    let (desk, train) =
        (Desk::default(), "train mountain-car --agent sarsa --config run.toml --steps 0 --out run");
    for (edges, words) in [
        ("speed = [0]", &["`speed` is not one of the inputs", "velocity"][..]),
        ("velocity = [0.5, 0]", &["`velocity`", "0 follows 0.5"]),
        ("velocity = ['left', 'right', 0]", &["take turns"]),
        ("velocity = [0]\n1 = [0]", &["twice"]),
    ] {
        desk.write("run.toml", format!("[edges]\n{edges}"));
        desk.refuses(train, "", words);
    }
    desk.write("run.toml", "[edges]\nPosition = [-0.5, 0]\nvelocity = ['Left', 0, 'Right']");
    desk.json(train);
    let file = PolicyFile::read(&desk.path("run/policy.fqp")).unwrap();
    let agent_core::Model::Table(table) = *file.policy().model() else { panic!("it is a table") };
    let name = |value| table.bin_name(1, table.bins().axes().bin(1, value).unwrap());
    assert_eq!((table.bins().states(), name(-0.01), name(0.0)), (6, Some("Left"), Some("Right")));
    assert!(desk.text("inspect run/policy.fqp", "").contains("position -0.5 to 0, velocity Right"));
    desk.json("train mountain-car --config run/settings.toml --out again");
    assert_eq!(PolicyFile::read(&desk.path("again/policy.fqp")).unwrap(), file);
}

#[test]
fn settings_that_a_table_would_pass_over_are_refused() {
    let desk = Desk::default();
    for (agent, settings, words) in [
        ("q-learning", "n_step = 3", "on-policy"),
        ("sarsa", "target_epsilon = 0.0", "expected-sarsa"),
        ("sarsa", "backups = 3", "prioritized-sweeping"),
        ("sarsa", "temperature = 1\nepsilon = 0.1", "softmax"),
        ("sarsa", "step_size_end = 0.01", "step_size_decay"),
        ("sarsa", "epsilon_steps = 5", "epsilon_decay"),
        ("sarsa", "tilings = 3", "1, 2, 4, 8 or 16"),
        ("sarsa", "tilings = 4", "real inputs"),
    ] {
        desk.write("run.toml", format!("[table]\n{settings}"));
        desk.refuses(&format!("train frozen-lake --agent {agent} --config run.toml --out run"), "", &[words]);
    }
}

#[test]
fn an_empty_q8_8_table_has_room_for_its_returns() {
    let desk = Desk::default();
    desk.json("train cartpole --agent q-learning --number q8.8 --steps 0 --out run");
    let learned = desk.json("practice run/policy.fqp --env cartpole --steps 20000 --out learned.fqp");
    assert_eq!(learned["saturations"], serde_json::json!({ "rewards": 0, "values": 0 }));
}

#[test]
fn the_defaults_learn_a_value_that_takes_the_whole_horizon_to_earn() {
    let desk = Desk::default();
    for (gamma, now) in [(0.99, 97.0), (0.9999, 9700.0)] {
        // A reward of 1 for ever is worth a little more than this one at once.
        desk.write(
            "wait.csv",
            format!("state,action,next_state,reward\n0,0,2,{now}\n0,1,1,0\n1,0,1,1\n0,2,2,-1e6"),
        );
        desk.json(&format!("train wait.csv --agent q-learning --gamma {gamma} --out run --overwrite"));
        let learned = q_values(&desk, "run")[0][1];
        assert!((learned * (1.0 - gamma) / gamma - 1.0).abs() < 0.015, "{learned}");
    }
}

#[test]
fn a_huge_penalty_leaves_small_rewards_apart_or_is_refused() {
    let desk = Desk::default();
    let rows = |penalty| {
        (0..3)
            .map(|at| format!("{at},0,{0},1\n{at},1,{0},2\n{at},2,3,{penalty}\n", at + 1))
            .collect::<String>()
    };
    desk.write("large.csv", format!("state,action,next_state,reward\n{}", rows(-1e7)));
    desk.write("huge.csv", format!("state,action,next_state,reward\n{}", rows(-1e12)));
    assert_eq!(number(&desk.json("train large.csv --agent q-learning --out large"), "mean_return"), 6.0);
    desk.refuses(
        "train huge.csv --agent q-learning --out huge",
        "",
        &["q16.16 tells none apart", "--number f32"],
    );
    assert_eq!(
        number(&desk.json("train huge.csv --agent q-learning --number f32 --out huge"), "mean_return"),
        6.0
    );
}
