//! Learning from images, and running that on the boards.

use agent_core::{Agent, Error, Mask};
use fieldq_tests::{
    images::{any_image, image_network, image_q_values},
    networks::seeded,
    programs::{Desk, boot, number},
};
use host_core::{
    counting::worst_case,
    interface::Image,
    policy::PolicyFile,
    simulator::{Command, Setup, Simulator, Source},
};
use host_link::{MACHINES, Machine};
use serde_json::json;

/// Two episodes, each of some observations with the frames that they make.
fn episodes(file: &PolicyFile, seed: u64) -> Vec<(bool, Vec<f32>, Vec<f32>)> {
    let (random, inputs, mut frames) = (&mut seeded(seed), file.policy().inputs(), Vec::new());
    let step = |step: usize| {
        let (image, starts) = (any_image(inputs, random), step.is_multiple_of(4));
        frames = if starts {
            image.repeat(file.policy().history())
        } else {
            [&image, &frames[..frames.len() - inputs]].concat()
        };
        (starts, image, frames.clone())
    };
    (0..8).map(step).collect()
}

#[test]
fn a_convolution_equals_the_formats_definition_on_any_shape_also_across_a_checkpoint() {
    for seed in 0..200 {
        let (network, file) = image_network(1024, &mut seeded(seed));
        let mut saved = Vec::new();
        for (starts, image, frames) in episodes(&file, seed) {
            let step = |agent: &mut Agent<'_>| {
                agent.with_state(|state| state.set(0, &saved));
                if starts {
                    agent.start_episode();
                }
                assert_eq!(
                    agent.act(&image[1..], Mask::ALL),
                    Err(Error::InputCount { needed: image.len(), given: image.len() - 1 })
                );
                assert_eq!(
                    agent.act(&[&image[1..], &[f32::NAN]].concat(), Mask::ALL),
                    Err(Error::NotANumber { input: image.len() - 1 })
                );
                let expected = image_q_values(&network, &frames);
                assert_eq!(agent.q_values(&image)?.exact().collect::<Vec<_>>(), expected, "seed {seed}");
                assert_eq!(agent.act(&image, Mask::ALL)?, Mask::ALL.best(&expected)?.0);
                Ok(agent.with_state(|state| state.from(0).collect()))
            };
            saved = file.with_agent(step).unwrap();
        }
    }
}

#[test]
fn a_student_sees_every_pixel_of_any_image() {
    for (height, width) in
        (1..=128).flat_map(|height| (1..=(1024 / height).min(128)).map(move |width| (height, width)))
    {
        let (image, mut is_seen) =
            (Image { shape: vec![height, width], low: 0.0, high: 1.0 }, vec![false; height * width]);
        image.sight(1).window.for_each_run(|run| is_seen[run].fill(true));
        assert!(!is_seen.contains(&false), "{height} by {width}");
    }
}

#[test]
fn every_core_gives_the_same_integers_within_its_stated_worst_case() {
    for (machine, seed) in MACHINES.into_iter().flat_map(|machine| (0..4).map(move |seed| (machine, seed))) {
        let (network, file) =
            image_network(if machine == Machine::M0 { 150 } else { 1024 }, &mut seeded(seed));
        let (mut board, mut slowest) = (boot(machine, &file), 0);
        for (starts, image, frames) in episodes(&file, seed) {
            let expected = image_q_values(&network, &frames);
            if !starts {
                assert_eq!(board.q_values(&image).unwrap(), expected, "{} {seed}", machine.name);
            }
            assert_eq!(
                board.decide(&image, Mask::ALL, starts).unwrap(),
                Mask::ALL.best(&expected).unwrap().0.into()
            );
        }
        if seed == 0 {
            for (starts, image, _) in episodes(&file, 9) {
                slowest = slowest.max(board.count_decision(&image, starts).unwrap().decision);
            }
            assert!(slowest <= worst_case(machine, &file).unwrap(), "{}", machine.name);
        }
    }
}

#[test]
fn a_network_learns_motion_from_stacked_thermal_images_and_plays_on_a_board() {
    let desk = Desk::default();
    let trained = desk.json(
        "train task:Thermal --history 2 --gamma 0.5 --steps 16000 --hidden 6,16 --margin 0.05 --out run",
    );
    assert!(number(&trained, "mean_return") > 3.8, "{trained}");
    let shown = desk.json("inspect run/policy.fqp");
    assert_eq!([&shown["image"]["shape"], &shown["hidden"]], [&json!([8, 12]), &json!([6, 16])]);
    let play = |place: &str| {
        desk.json(&format!("eval run/policy.fqp --env task:Thermal --episodes 20{place}"))["mean_return"]
            .take()
    };
    assert!(
        [" --emulate microbit", " --emulate mps2-an386 --flash-file m4.img"]
            .iter()
            .all(|place| play(place) == play(""))
    );

    let image = |spot: usize| {
        json!(
            (0..8)
                .map(|row| (0..12)
                    .map(|column| if column == spot && row / 2 == 1 { 36 } else { 19 })
                    .collect())
                .collect::<Vec<Vec<_>>>()
        )
    };
    assert_eq!(
        desk.text("act run/policy.fqp", &[6, 7, 7, 6].map(|spot| format!("{}\n", image(spot))).concat()),
        "0\n1\n0\n-1\n"
    );
    desk.refuses("train task:Thermal --agent q-learning --out table", "", &["table cannot hold an image"]);
    desk.refuses("adapt run/policy.fqp --env task:Thermal --out x.fqp", "", &["image"]);
    desk.write("run.toml", "[network]\nconvolutions = [[4, 9, 1]]");
    desk.refuses("train task:Thermal --config run.toml --out other", "", &["size 9 does not fit"]);
}

#[test]
fn an_observation_that_the_smallest_board_cannot_be_sent_is_refused_at_once() {
    let desk = Desk::default();
    let file = (0..)
        .map(|seed| image_network(1024, &mut seeded(seed)).1)
        .find(|file| file.policy().inputs() > 256)
        .unwrap();
    file.write(&desk.path("large.fqp")).unwrap();
    desk.refuses("act large.fqp --emulate microbit", "", &["takes up to 256"]);
}

#[test]
fn an_atari_game_is_seen_as_the_dqn_paper_saw_it_and_trains_a_teacher_alone() {
    let source = Source::Gymnasium { target: "ALE/Pong-v5".into(), python: fieldq_tests::programs::python() };
    let mut simulator = Simulator::open(&source, Setup { history: 4, ..Setup::default() }).unwrap();
    simulator.run(&[(0, Command::Reset(5))]).unwrap();
    (0..30).for_each(|_| simulator.run(&[(0, Command::Step(2.into()))]).unwrap());
    let reference = fieldq_tests::programs::script("atari_reference.py", &[]);
    assert_eq!(
        simulator.lane(0).state(),
        fieldq_tests::programs::numbers(&reference, "frames")
            .iter()
            .map(|&own| own as f32)
            .collect::<Vec<_>>()
    );

    let desk = Desk::default();
    let config = std::fs::read_to_string(fieldq_tests::programs::checkout("docs/atari.toml")).unwrap();
    desk.write(
        "atari.toml",
        config.replace("warmup_steps = 20_000", "warmup_steps = 80").replace("episodes = 30", "episodes = 2"),
    );
    let trained = desk.json("train gym:ALE/Pong-v5 --config atari.toml --steps 120 --horizon 10 --out run");
    assert!(
        trained["no_policy"].as_str().unwrap().contains("7056 numbers")
            && !desk.path("run/policy.fqp").exists()
    );
    assert_eq!(desk.metrics("run")[0]["updates"], 10.0);
}
