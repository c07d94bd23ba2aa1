//! What a run leaves in its folder, and how it carries on after a kill.

use std::{collections::HashMap, fs, process::Command};

use fieldq_tests::{
    networks::{float_network, seeded, to_file, uniform_observations},
    programs::{Desk, checkout, eventually, number, python},
};
use host_core::{
    report::Evidence,
    run::RunFolder,
    settings::Settings,
    simulator::{Setup, Simulator, Source},
};

/// Starts `line`, and kills it once it has saved some metrics.
fn kill_midway(desk: &Desk, line: &str, run: &str) {
    let mut child = desk.command(line).spawn().unwrap();
    eventually("no checkpoint came", || {
        desk.path(run).join("metrics.csv").metadata().is_ok_and(|file| file.len() > 0)
    });
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!desk.path(run).join("policy.fqp").exists());
}

/// Checks that TensorBoard reads what the CSV holds, and that the steps rise.
fn assert_metrics_agree(desk: &Desk, run: &str) {
    let output = Command::new(python())
        .arg(checkout("tests/simulators/read_events.py"))
        .arg(desk.path(run))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut expected: HashMap<String, Vec<(u64, f32)>> = HashMap::new();
    for mut row in desk.metrics(run) {
        let (steps, _) = (row.remove("steps").unwrap() as u64, row.remove("wall_time"));
        row.into_iter()
            .for_each(|(column, value)| expected.entry(column).or_default().push((steps, value as f32)));
    }
    assert!(expected["greedy_return"].len() > 2 && expected["greedy_return"].is_sorted_by(|a, b| a.0 < b.0));
    assert_eq!(serde_json::from_slice::<HashMap<_, _>>(&output.stdout).ok(), Some(expected));
}

#[test]
fn a_killed_run_resumes_to_the_very_policy_of_one_that_was_not() {
    let desk = Desk::default();
    desk.write("always.toml", "checkpoint_seconds = 0");
    desk.write("seldom.toml", "checkpoint_seconds = 5");
    let train = "train gym:CartPole-v1 --steps 16000 --horizon 100 --seed 5 --device cpu";
    kill_midway(&desk, &format!("{train} --config always.toml --out killed"), "killed");
    assert!(RunFolder(desk.path("killed")).load().unwrap().env_steps < 16_000);
    desk.refuses(&format!("{train} --out killed"), "", &["already holds a run", "--resume"]);
    desk.refuses(&format!("{train} --out killed --resume --gamma 0.5"), "", &["gamma = 0.99", "0.5"]);
    desk.refuses("train acrobot --out killed --resume", "", &["the run is on gym:CartPole-v1"]);
    fs::write(desk.path("killed/.fieldq-unfinished-a1"), "half").unwrap();
    let output = desk.run("train gym:CartPole-v1 --config seldom.toml --out killed --resume", "");
    assert_eq!(fs::read_dir(desk.path("killed")).unwrap().count(), 6);
    assert!(
        output.status.success() && String::from_utf8(output.stderr).unwrap().contains("resuming at step")
    );

    // With nothing to resume, the same option starts the run.
    desk.json(&format!("{train} --out whole --resume"));
    let [killed, whole] = ["killed", "whole"].map(|run| fs::read(desk.path(run).join("policy.fqp")).unwrap());
    assert_eq!(killed, whole);
    assert_metrics_agree(&desk, "killed");

    assert_eq!(number(&desk.json("train gym:CartPole-v1 --out whole --resume"), "env_steps"), 16_000.0);
    desk.refuses(
        "train gym:CartPole-v1 --out whole --resume --steps 17000 --budget 99",
        "",
        &["budget is 99"],
    );
    assert_eq!(fs::read(desk.path("whole/policy.fqp")).unwrap(), whole);
    assert_eq!(desk.metrics("whole").last().unwrap()["steps"], 17_000.0);
}

#[test]
fn a_killed_table_resumes_with_what_it_had_learned() {
    let desk = Desk::default();
    fs::write(desk.path("run.toml"), "checkpoint_seconds = 0.05").unwrap();
    kill_midway(
        &desk,
        "train cliff-walking --agent q-learning --config run.toml --steps 2000000000 --out run",
        "run",
    );
    let saved = desk.metrics("run").len();
    // Fewer steps than it has taken leave nothing to learn, so this policy is the checkpoint's.
    let stopped = desk.json("train cliff-walking --out run --resume --steps 1");
    assert_eq!(number(&stopped, "mean_return"), -13.0);
    assert!(
        fs::read_to_string(desk.path("run/settings.toml"))
            .unwrap()
            .contains(&format!("steps = {}", stopped["env_steps"]))
    );
    let more = number(&stopped, "env_steps") * 1.5;
    assert_eq!(
        number(&desk.json(&format!("train cliff-walking --out run --resume --steps {more}")), "env_steps"),
        more
    );
    assert!(desk.metrics("run").len() > saved);
    assert_metrics_agree(&desk, "run");
}

#[test]
fn a_policy_that_is_no_better_than_random_says_so_wherever_it_is_shown() {
    let desk = Desk::default();
    let warnings = ["train mountain-car --steps 100 --out run", "export run"]
        .map(|line| String::from_utf8(desk.run(line, "").stderr).unwrap());
    assert!(warnings[0].contains("nothing was learned"), "{warnings:?}");
    let page = fs::read_to_string(desk.path("run/report.html")).unwrap();
    assert!(warnings.iter().chain([&page]).all(|text| text.contains("no better than random")));
}

#[test]
fn the_report_is_whole_and_keeps_names_as_text() {
    let desk = Desk::default();
    let trained = desk.json("train task:Hostile --target-return 1 --out run");
    let page = fs::read_to_string(desk.path(trained["report"].as_str().unwrap())).unwrap();
    let sizes = ["policy_bytes", "ram_bytes"].map(|key| format!("<b>{} bytes</b>", trained[key]));
    let parts = [
        "Learning curve",
        "<th>teacher",
        "<th>int8 student",
        "<th>random",
        "Action use",
        "Saturation",
        "Policy map",
    ];
    for part in parts
        .into_iter()
        .chain(sizes.iter().map(String::as_str))
        .chain(["&lt;script&gt;alert(1)", "a &amp; b (0)"])
    {
        assert!(page.contains(part), "{part}");
    }
    assert!(
        ["<script", "<img", "<link", "href=", "url(", "/simulators/"].iter().all(|part| !page.contains(part))
    );
    assert_eq!((page.matches("<svg").count(), page.matches("</svg>").count()), (3, 3));
}

#[test]
fn saturation_and_action_use_are_counted_for_each_input_and_action() {
    // The pole's angle is calibrated on a ten-millionth of its range, and the others on ten times theirs.
    let mut random = seeded(1);
    let narrow = |unit: Vec<f32>| vec![30.0 * unit[0], 30.0 * unit[1], 2e-8 * unit[2], 30.0 * unit[3]];
    let calibration: Vec<_> = uniform_observations(4, 100, &mut random).into_iter().map(narrow).collect();
    let mut network = float_network(4, 8, 2, &mut random);
    network.head.biases[1] = 1e4;
    let file = to_file(&fieldq_tests::networks::quantize(&network, &calibration).unwrap(), &[]).unwrap();
    let mut simulator = Simulator::open(&Source::Builtin("cartpole".into()), Setup::default()).unwrap();
    let evidence = Evidence::gather(&mut simulator, &Settings::default(), &file, None).unwrap();
    let steps = (100.0 * evidence.policy.mean()).round() as u64;
    assert_eq!((evidence.action_use, evidence.saturations), (vec![0, steps], vec![0, 0, steps, 0]));
}

#[test]
fn a_policy_plays_in_its_runs_environment_unless_one_is_named() {
    let desk = Desk::default();
    desk.json("train gym:FrozenLake-v1 --env-arg is_slippery=false --horizon 40 --agent q-learning --steps 30000 --out run");
    let played = desk.json("eval run/policy.fqp");
    assert_eq!([number(&played, "mean_return"), number(&played, "horizon")], [1.0, 40.0]);
    assert_eq!(number(&desk.json("eval run/policy.fqp --horizon 3"), "mean_return"), 0.0);
    let inside = desk.command("eval policy.fqp --json").current_dir(desk.path("run")).output().unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&inside.stdout).unwrap(), played);
    // The goal is six steps from the start.
    let values = desk.json("predict run/policy.fqp --method phased --gamma 0.5");
    assert!((values["values"][0].as_f64().unwrap() - 0.5_f64.powi(5)).abs() < 1e-6, "{values}");
    let practice = |world: &str| {
        desk.json(&format!("practice run/policy.fqp --episodes 50 --out later.fqp --overwrite{world}"))
    };
    assert_eq!(practice(""), practice(" --env gym:FrozenLake-v1 --env-arg is_slippery=false --horizon 40"));

    let slippery = desk.json("eval run/policy.fqp --env-arg is_slippery=true --horizon 100");
    assert!(number(&slippery, "mean_return") < 0.5);
    let named = "eval run/policy.fqp --env gym:FrozenLake-v1";
    assert_eq!(desk.json(named), slippery);
    let said = |line: &str| String::from_utf8(desk.run(line, "").stderr).unwrap();
    assert!(said(named).contains("the run had is_slippery=false"));
    assert!(!said(&format!("{named} --env-arg is_slippery=true")).contains("the run had"));
    desk.refuses("eval later.fqp", "", &["name an environment with --env", "holds no run"]);
}
