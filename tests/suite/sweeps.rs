//! Sweeps, here and on Ray, and simulators in several processes.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use fieldq_tests::programs::{Desk, checkout, eventually, has_ended, number, python};
use serde_json::Value;

fn read(desk: &Desk, path: &str) -> Vec<u8> {
    fs::read(desk.path(path)).unwrap()
}

fn count(desk: &Desk, folder: &str) -> usize {
    fs::read_dir(desk.path(folder)).unwrap().count()
}

#[test]
fn a_sweep_ranks_by_the_policies_returns_with_students_interval() {
    let desk = Desk::default();
    let sweep =
        "sweep frozen-lake --vary agent=q-learning,sarsa --vary steps=10,30000 --seeds 3 --seed 7 --out all";
    let swept = desk.json(sweep);
    let ranking = swept["ranking"].as_array().unwrap();
    assert!(
        ranking.len() == 4
            && ranking.is_sorted_by(|a, b| number(a, "mean_return") >= number(b, "mean_return"))
    );
    assert!(
        ranking[0]["variant"].as_str().unwrap().ends_with("steps=30000")
            && ranking[3]["overlaps_best"] == false
    );

    let alone = [7, 8, 9].map(|seed| {
        number(
            &desk.json(&format!("train frozen-lake --agent sarsa --steps 30000 --seed {seed} --out {seed}")),
            "mean_return",
        )
    });
    assert_eq!(read(&desk, "9/policy.fqp"), read(&desk, "all/agent=sarsa_steps=30000/seed-9/policy.fqp"));
    let (own, mean) = (
        ranking.iter().find(|own| own["variant"] == "agent=sarsa steps=30000").unwrap(),
        alone.iter().sum::<f64>() / 3.0,
    );
    let interval = 4.303 * (alone.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / 2.0 / 3.0).sqrt();
    assert!(
        (number(own, "mean_return") - mean).abs() < 1e-9 && (number(own, "interval") - interval).abs() < 1e-9
    );
    assert_eq!(
        read(&desk, "all/policy.fqp"),
        read(&desk, &format!("{}/policy.fqp", swept["best"]["run"].as_str().unwrap()))
    );
    assert_eq!(String::from_utf8(read(&desk, "all/ranking.csv")).unwrap().lines().count(), 5);

    desk.refuses(&format!("{sweep} --gamma 0.5"), "", &["other settings", "--overwrite"]);
    assert_ne!(desk.json(&format!("{sweep} --gamma 0.5 --overwrite")), swept);
    desk.refuses("sweep frozen-lake --out 7", "", &["already holds a run"]);
    for (vary, words) in [
        ("widht=8", "`width`"),
        ("width=1,8", "width=1"),
        ("width=8,8", "twice"),
        ("seed=1,2", "--seeds"),
        ("width=8,,9", "missing"),
    ] {
        desk.refuses(&format!("sweep cartpole --vary {vary} --out bad"), "", &[words]);
    }
    desk.refuses("sweep cartpole --seeds 20000 --out bad", "", &["limit is 10000"]);
}

#[test]
fn a_killed_sweep_resumes_to_the_same_policies_and_so_does_one_model_of_many() {
    let desk = Desk::default();
    desk.write("run.toml", "checkpoint_seconds = 0.02");
    let sweep = "sweep cartpole --config run.toml --steps 16000 --horizon 100 --margin 0.2 --vary learning_rate=1e-3,2e-3 --seeds 2";
    let mut child = desk.command(&format!("{sweep} --jobs 1 --out killed")).spawn().unwrap();
    for file in ["seed-0/result.json", "seed-1/run.fqr"] {
        eventually(&format!("no {file} came"), || {
            desk.path("killed/learning_rate=0.001").join(file).exists()
        });
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let first =
        || desk.path("killed/learning_rate=0.001/seed-0/run.fqr").metadata().unwrap().modified().unwrap();
    let (before, resumed) = (first(), desk.run(&format!("{sweep} --out killed"), ""));
    assert!(
        resumed.status.success()
            && String::from_utf8(resumed.stderr).unwrap().contains("of 4 trials finished")
            && first() == before
    );

    desk.json(&format!("{sweep} --batch 3 --out batched"));
    for trial in ["0.001/seed-0", "0.001/seed-1", "0.002/seed-0", "0.002/seed-1"] {
        let [killed, batched] =
            ["killed", "batched"].map(|out| read(&desk, &format!("{out}/learning_rate={trial}/policy.fqp")));
        assert_eq!(killed, batched, "{trial}");
    }
}

#[test]
fn a_variant_that_fails_is_ranked_last_and_stops_no_other() {
    let desk = Desk::default();
    let swept = desk.json("sweep task:Noise --steps 4000 --vary budget=10,4KiB --seeds 2 --out all");
    let field = |key: &str| [0, 1].map(|rank| swept["ranking"][rank][key].clone());
    assert_eq!(
        (field("variant"), field("failed")),
        (["budget=4KiB".into(), "budget=10".into()], [0.into(), 2.into()])
    );
    desk.refuses(
        "sweep task:Noise --steps 4000 --budget 10 --seeds 1 --out none",
        "",
        &["every trial failed", "--budget is 10"],
    );
}

#[test]
fn on_ray_a_sweep_outlives_a_killed_worker_and_gives_the_policies_of_this_machine() {
    let desk = Desk::default();
    let token = tempfile::Builder::new().rand_bytes(32).tempfile().unwrap().path().display().to_string();
    // The first keeps Ray on the loopback address.
    let variables =
        [("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"), ("RAY_AUTH_MODE", "token"), ("RAY_AUTH_TOKEN", &token)];
    let mut cluster = Command::new(python())
        .envs(variables)
        .arg(checkout("tests/simulators/ray_cluster.py"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(cluster.stdout.take().unwrap()).lines().map(Result::unwrap);
    fs::create_dir(desk.path("gate")).unwrap();
    let sweep = format!(
        "sweep task:Gated --env-arg folder={} --steps 4000 --vary width=16,32 --seeds 2",
        desk.path("gate").display()
    );
    let mut command = desk.command(&format!("{sweep} --ray {} --out there --json", lines.next().unwrap()));
    let child = command.envs(variables).spawn().unwrap();
    eventually("the workers did not both start", || count(&desk, "gate") == 2);
    let waiting: Vec<String> = fs::read_dir(desk.path("gate"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    writeln!(cluster.stdin.as_mut().unwrap()).unwrap();
    assert_eq!(lines.next().unwrap(), "killed");
    // A worker may outlive its node for long enough to finish a trial.
    eventually("the killed node's simulator still runs", || waiting.iter().any(|pid| has_ended(pid)));
    desk.write("gate/go", "");
    let output = child.wait_with_output().unwrap();
    cluster.wait().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // The gate, four trials, one that was killed, and the scoring of the best.
    assert_eq!(count(&desk, "gate"), 7);

    let there: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(there["ranking"], desk.json(&format!("{sweep} --out here"))["ranking"]);
    desk.json("export there/width=16/seed-0");
    for trial in ["width=16/seed-0", "width=16/seed-1", "width=32/seed-0", "width=32/seed-1"] {
        assert_eq!(
            read(&desk, &format!("there/{trial}/policy.fqp")),
            read(&desk, &format!("here/{trial}/policy.fqp"))
        );
    }
}

#[test]
fn a_slow_simulator_gets_more_processes_and_the_same_results_unless_its_copies_share_a_generator() {
    let (desk, cores) = (Desk::default(), std::thread::available_parallelism().unwrap().get());
    desk.write("run.toml", "[export]\nhidden = [4]\nmargin = 0.5");
    let train = |name: &str, option: &str| {
        fs::create_dir(desk.path(name)).unwrap();
        desk.json(&format!(
            "train task:Slow --env-arg folder={name} --config run.toml --steps 3000 --out {name}.run {option}"
        ));
        (count(&desk, name), read(&desk, &format!("{name}.run/policy.fqp")))
    };
    let (one, three, chosen) =
        (train("one", "--processes 1"), train("three", "--processes 3"), train("chosen", "--seed 0"));
    assert_eq!([one.0, three.0, chosen.0], [1, 3, cores.min(8)]);
    assert!(one.1 == three.1 && one.1 == chosen.1);
    assert_eq!(train("shared", "--env-arg shares_random=true").0, 1);
}
