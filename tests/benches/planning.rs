//! The planners: their backups, their time beside pymdptoolbox, and a million states.

use std::{fs, thread, time::Duration, time::Instant};

use fieldq_tests::{
    models::{random_task, slippery_room},
    programs::{Desk, number, numbers, script},
};
use serde_json::Value;

const METHODS: [&str; 7] = [
    "value-iteration",
    "q-iteration",
    "gauss-seidel",
    "async",
    "async --order outward",
    "real-time",
    "prioritized-sweeping",
];

fn backups(desk: &Desk) {
    let ids = ["FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4"];
    let exact = ids.map(|id| numbers(&script("exact.py", &["solve", id, "0.99"]), "values"));
    println!(
        "| `--method` | {} | Largest error | Largest bound |\n|---|{}",
        ids.join(" | "),
        "--:|".repeat(ids.len() + 2)
    );
    for method in METHODS {
        let plans = ids.map(|id| desk.json(&format!("plan gym:{id} --method {method}")));
        let counts: String = plans.iter().map(|plan| format!(" {} |", plan["backups"])).collect();
        let errors =
            plans.iter().zip(&exact).map(|(plan, exact)| difference(&numbers(plan, "values"), exact));
        let bound = plans.iter().map(|plan| number(plan, "error_bound")).fold(0.0, f64::max);
        println!("| `{method}` |{counts} {:.1e} | {bound:.1e} |", errors.fold(0.0, f64::max));
    }
}

fn difference(ours: &[f64], theirs: &[f64]) -> f64 {
    ours.iter().zip(theirs).map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f64::max)
}

/// The result of a command, its seconds, and the most memory that it was seen to hold, in MB.
fn measure(desk: &Desk, line: &str) -> (Value, f64, f64) {
    let started = Instant::now();
    let child = desk.command(&format!("{line} --json")).spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    let watcher = thread::spawn(move || {
        let peak = || {
            fs::read_to_string(&status)
                .ok()?
                .split("VmHWM:")
                .nth(1)?
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()
        };
        std::iter::from_fn(|| peak().inspect(|_| thread::sleep(Duration::from_millis(20))))
            .fold(0.0, f64::max)
            * 1.024e-3
    });
    let output = child.wait_with_output().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    assert!(output.status.success(), "{output:?}");
    (serde_json::from_slice(&output.stdout).unwrap(), seconds, watcher.join().unwrap())
}

fn beside_the_peer(desk: &Desk) {
    println!(
        "\n| Model | `fieldq plan` | Its solver | pymdptoolbox | Its `run` | Ratio | Of the solvers | Its error |\n|---|{}",
        "--:|".repeat(7)
    );
    for (name, model) in [
        ("Room, 900 states", slippery_room(30)),
        ("Room, 10,000 states", slippery_room(100)),
        ("Random, 10,000 states", random_task(10_000, 4, 1)),
    ] {
        desk.write("model.csv", model);
        let mut runs = [(); 5].map(|()| measure(desk, "plan model.csv --gamma 0.99 --threads 1"));
        runs.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (plan, seconds, _) = &runs[2];
        let peer = script("mdptoolbox_peer.py", &[desk.path("model.csv").to_str().unwrap(), "0.99", "1e-6"]);
        let times =
            [*seconds, number(plan, "plan_seconds"), number(&peer, "seconds"), number(&peer, "run_seconds")];
        println!(
            "| {name} | {}{:.0} | {:.1} | {:.0e} |",
            times.map(|seconds| format!("{:.1} ms | ", 1e3 * seconds)).concat(),
            times[2] / times[0],
            times[3] / times[1],
            difference(&numbers(plan, "values"), &numbers(&peer, "values"))
        );
    }
}

fn large(desk: &Desk) {
    println!(
        "\n| Model | `--method` | Transitions | Backups | Loading | Planning | Memory |\n|---|---|--:|--:|--:|--:|--:|"
    );
    for (name, model, methods) in [
        ("Random, 100,000 states", random_task(100_000, 4, 1), &["value-iteration"][..]),
        (
            "Random, 1,000,000 states",
            random_task(1_000_000, 4, 1),
            &["value-iteration --threads 1", "value-iteration"],
        ),
        ("Room, 1,000,000 states", slippery_room(1000), &["value-iteration", "async --order outward"]),
    ] {
        desk.write("model.csv", model);
        for method in methods {
            let (plan, _, megabytes) =
                measure(desk, &format!("plan model.csv --gamma 0.99 --method {method}"));
            let [loading, planning] = ["load_seconds", "plan_seconds"].map(|key| number(&plan, key));
            let (transitions, backups) = (&plan["transitions"], &plan["backups"]);
            println!(
                "| {name} | `{method}` | {transitions} | {backups} | {loading:.1} s | {planning:.1} s | {megabytes:.0} MB |"
            );
        }
    }
}

fn main() {
    let desk = Desk::default();
    backups(&desk);
    beside_the_peer(&desk);
    large(&desk);
}
