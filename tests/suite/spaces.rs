//! Users' environments, with their own spaces, arguments and habits, through the command line.

use std::fs;

use fieldq_tests::programs::{Desk, number, program};
use host_core::policy::PolicyFile;
use serde_json::{Value, json};

#[test]
fn actions_that_start_at_minus_one_reach_the_environment_and_the_firmware() {
    for agent in ["rainbow --target-return 1", "q-learning --steps 3000"] {
        let desk = Desk::default();
        assert_eq!(
            number(&desk.json(&format!("train task:Steer --out run --agent {agent}")), "mean_return"),
            1.0
        );
        for place in ["", " --emulate microbit"] {
            assert_eq!(desk.text(&format!("act run/policy.fqp{place}"), "[-1]\n[0]\n\n1\n"), "-1\n0\n1\n");
        }
        let shown = desk.text("inspect run/policy.fqp", "");
        assert!(shown.contains("`drift` at `0` (m)") && shown.contains("-1 port"), "{shown}");
    }
}

#[test]
fn dicts_in_any_key_order_and_multi_discrete_actions_keep_their_own_form() {
    let desk = Desk::default();
    let files = ["Radio", "ReorderedRadio"].map(|class| {
        let trained = desk
            .json(&format!("train task:{class} --agent q-learning --epsilon 1 --steps 6000 --out {class}"));
        assert_eq!(number(&trained, "mean_return"), 2.0);
        std::fs::read(desk.path(class).join("policy.fqp")).unwrap()
    });
    assert_eq!(files[0], files[1]);
    let input = r#"{"band": 9, "link": [[1], [3.0]]}
        {"link": [[false], [3.0]], "band": 12}"#;
    assert_eq!(desk.text("act Radio/policy.fqp", input), "[9,4]\n[12,0]\n");
    let band = &desk.json("inspect Radio/policy.fqp")["inputs"][0];
    assert_eq!([&band["path"], &band["name"]], ["/band", "channel"]);

    desk.json("train task:MaskedRadio --agent sarsa --steps 2000 --out masked");
    assert_eq!(desk.text("act masked/policy.fqp", r#"{"band": 9, "link": [[1], [3]]}"#), "[7,4]\n");
}

#[test]
fn networks_take_discrete_inputs_and_masks_too() {
    let desk = Desk::default();
    desk.json("train task:Radio --target-return 2 --out open");
    desk.json("train task:MaskedRadio --steps 6000 --out masked");
    let line = r#"{"link": [[1], [3]], "band": 9}"#;
    assert_eq!(desk.text("act open/policy.fqp --emulate microbit", line), "[9,4]\n");
    let only_open = format!(
        "{line}, {:?}",
        (0..30).map(|action| u8::from(action == 3 || action == 4)).collect::<Vec<_>>()
    );
    assert_eq!(desk.text("act masked/policy.fqp", &only_open), "[7,4]\n");
    assert_eq!(number(&desk.json("eval open/policy.fqp --env task:ReorderedRadio"), "mean_return"), 2.0);
}

#[test]
fn a_horizon_replaces_a_registered_time_limit_and_set_ups_python_is_the_fallback() {
    let desk = Desk::default();
    let line = "train gym:MountainCar-v0 --agent sarsa --steps 0 --horizon 250 --out run --json";
    let output = desk.command(line).env("PATH", desk.path("")).output().unwrap();
    assert_eq!(number(&serde_json::from_slice(&output.stdout).unwrap(), "mean_return"), -250.0);
}

#[test]
fn a_time_limit_of_the_users_own_is_the_horizon_that_is_reported() {
    let trained = Desk::default().json("train task:limited --agent sarsa --steps 0 --horizon 60 --out run");
    assert_eq!((number(&trained, "mean_return"), number(&trained, "horizon")), (-30.0, 30.0));
}

#[test]
fn a_task_with_no_episodes_is_scored_over_a_stated_horizon() {
    let desk = Desk::default();
    let trained = desk.json("train task:Endless --agent q-learning --steps 100 --horizon 20 --out run");
    assert_eq!((number(&trained, "mean_return"), number(&trained, "horizon")), (20.0, 20.0));
    let played = desk.json("eval run/policy.fqp --env task:Endless --episodes 2");
    assert_eq!((number(&played, "mean_return"), number(&played, "horizon")), (1000.0, 1000.0));
}

#[test]
fn a_network_learns_a_task_with_no_episodes_and_never_bootstraps_from_a_reset() {
    // The marker state pays nothing, so bootstrapping from it at the time limit would give 8.
    for (class, expected) in [("Endless --horizon 50", [10.0].as_slice()), ("SelfResetting", &[10.0, 9.0])] {
        let desk = Desk::default();
        desk.json(&format!("train task:{class} --gamma 0.9 --steps 12000 --out run"));
        let policy = PolicyFile::read(&desk.path("run/policy.fqp")).unwrap();
        for (state, expected) in expected.iter().enumerate() {
            let value = policy
                .with_agent(|agent| Ok(agent.q_values(&[state as f32])?.real().next()))
                .unwrap()
                .unwrap();
            assert!((value - expected).abs() < 0.3, "{class}: {value} in state {state}");
        }
    }
}

#[test]
fn a_box_becomes_levels_that_reach_the_environment_and_the_firmware() {
    let desk = Desk::default();
    let trained =
        desk.json("train task:Dimmer --agent q-learning --levels 5,2 --epsilon 1 --steps 3000 --out run");
    assert_eq!(number(&trained, "mean_return"), 0.0);
    for place in ["", " --emulate microbit"] {
        assert_eq!(
            desk.text(&format!("act run/policy.fqp{place}"), "0\n1\n4\n"),
            "[0.0,0.1]\n[2.5,0.1]\n[10.0,0.1]\n"
        );
        assert_eq!(
            number(&desk.json(&format!("eval run/policy.fqp --env task:Dimmer{place}")), "mean_return"),
            0.0
        );
    }
    desk.json("train task:Dimmer --agent sarsa --steps 0 --out default");
    assert_eq!(desk.json("inspect default/policy.fqp")["action_parts"][1]["kind"]["levels"]["count"], 5);

    desk.refuses("train task:Dimmer --levels 3,3,3 --out bad", "", &["3 numbers of levels", "2 dimensions"]);
    desk.json("train task:Timed --agent sarsa --steps 0 --out other");
    desk.refuses("eval other/policy.fqp --env task:Dimmer", "", &["other inputs or actions"]);
    desk.refuses("train task:Dimmer --levels 17 --out bad", "", &["289 actions", "fewer --levels"]);
    desk.refuses("train task:Dimmer --levels 1 --out bad", "", &["levels is 1"]);
    desk.refuses("train cartpole --levels 3 --out bad", "", &["levels are for actions that are a Box"]);
    desk.refuses("train cartpole --agent nfqca --out bad", "", &["nfqca needs actions that are all a Box"]);
    desk.refuses(
        "eval run/policy.fqp --env task:Dimmer --env-arg top=20",
        "",
        &["5 levels from 0 to 10", "0 to 20"],
    );
}

#[test]
fn an_actor_answers_with_real_numbers_that_are_the_same_on_both_boards() {
    let desk = Desk::default();
    assert!(
        number(
            &desk.json("train task:Dimmer --agent nfqca --steps 12000 --margin 0.05 --out run"),
            "mean_return"
        ) > -0.5
    );
    let answers = desk.text("act run/policy.fqp", "1\n3\n");
    let levels: Vec<f64> =
        answers.lines().map(|line| line.parse::<Value>().unwrap()[0].as_f64().unwrap()).collect();
    assert!((levels[0] - 2.5).abs() < 0.6 && (levels[1] - 7.5).abs() < 0.6, "{answers}");
    for board in ["microbit", "mps2-an386"] {
        assert_eq!(desk.text(&format!("act run/policy.fqp --emulate {board}"), "1\n3\n"), answers);
        let counted = desk.json(&format!("bench run/policy.fqp --emulate {board}"));
        assert!(number(&counted, "network_instructions") < number(&counted, "worst_case_instructions"));
    }
    assert!(desk.text("inspect run/policy.fqp", "").contains("`lamp` at `0` (any number from 0 to 10)"));
    desk.refuses("act run/policy.fqp", "1, [1]", &["continuous"]);
}

#[test]
fn nested_actions_keep_their_own_form() {
    let desk = Desk::default();
    assert_eq!(
        number(
            &desk.json("train task:Panel --agent q-learning --levels 3 --epsilon 1 --steps 2000 --out run"),
            "mean_return"
        ),
        4.0
    );
    let answer: Value = desk.text("act run/policy.fqp", "0").parse().unwrap();
    assert_eq!(answer, json!({"lamps": [1, 0], "motor": [-1, [[0.5]], [512]]}));
}

#[test]
fn the_device_keeps_a_history_and_an_empty_line_clears_it() {
    let desk = Desk::default();
    assert_eq!(
        number(
            &desk.json("train task:Echo --history 3 --gamma 0.5 --target-return 10 --out run"),
            "mean_return"
        ),
        10.0
    );
    assert_eq!(desk.json("inspect run/policy.fqp")["history"], 3);
    for place in ["", " --emulate microbit"] {
        assert_eq!(
            desk.text(&format!("act run/policy.fqp{place}"), "2\n0\n1\n1\n1\n\n0\n2\n"),
            "2\n2\n2\n0\n1\n0\n0\n"
        );
        assert_eq!(
            number(
                &desk.json(&format!("eval run/policy.fqp --env task:Echo --episodes 20{place}")),
                "mean_return"
            ),
            10.0
        );
    }
    desk.refuses(
        "train task:Echo --history 2 --agent sarsa --out bad",
        "",
        &["only networks keep a history"],
    );
}

#[test]
fn constructor_arguments_arrive_as_their_own_types_and_stay_with_the_run() {
    let desk = Desk::default();
    fs::write(desk.path("run.toml"), "[env_args]\nWage = 2\nsite = \"North Field\"\ngains = [1, 2.5]\n")
        .unwrap();
    let line = "train task:Configured --agent sarsa --steps 0 --config run.toml --out run";
    let trained =
        desk.json(&format!("{line} --env-arg Wage=-.5 --env-arg heated=False --env-arg cover=None"));
    assert_eq!(
        (number(&trained, "mean_return"), number(&desk.json("export run"), "mean_return")),
        (-2.5, -2.5)
    );
    desk.refuses(
        &format!("{line} --overwrite --env-arg heatd=1"),
        "",
        &["no argument `heatd`", "mean `heated`"],
    );
    desk.refuses(&format!("{line} --env-arg gains=(1,2)"), "", &["must be JSON"]);
    desk.refuses(&format!("{line} --env-arg Wage=9,81"), "", &["with a point"]);
    desk.refuses(&format!("{line} --env-arg Wage=inf"), "", &["cannot hold inf"]);
    desk.refuses("train cartpole --env-arg a=1 --out bad", "", &["only a gym: environment"]);

    let firm = "gym:FrozenLake-v1 --env-arg is_slippery=false --env-arg map_name=4x4";
    assert_eq!(
        number(
            &desk.json(&format!("train {firm} --agent q-learning --steps 30000 --out lake")),
            "mean_return"
        ),
        1.0
    );
    assert_eq!(number(&desk.json(&format!("eval lake/policy.fqp --env {firm}")), "mean_return"), 1.0);
}

#[test]
fn a_simulator_in_rust_trains_with_its_names_and_masks() {
    let (desk, tank) = (Desk::default(), program("tank"));
    fs::copy(tank, desk.path("tank")).unwrap();
    for agent in ["rainbow --steps 10000", "q-learning --steps 50000"] {
        let trained =
            desk.json(&format!("train rust:tank --agent {agent} --gamma 0.9 --out run --overwrite"));
        assert!(
            number(&trained, "mean_return") > -6.0 && number(&trained, "random_return") < -15.0,
            "{trained}"
        );
        let shown = desk.text("inspect run/policy.fqp", "");
        assert!(shown.contains("`level` at `0` (L)") && shown.contains("1 pump"), "{shown}");
    }
    desk.refuses("train rust:absent --out bad", "", &["cannot find absent"]);
    desk.refuses("train rust:/bin/pwd --out bad", "", &["must call host_core::simulator::serve"]);
}
