//! What the default settings learn on the tasks of `simulators/unseen.py`, beside each task's rule.

use std::process::Command;

use fieldq_tests::{
    programs::{checkout, number, python},
    trials::{median, trials},
};
use host_core::statistics::Rounded;
use rayon::prelude::*;
use serde_json::Value;

const TASKS: [(&str, &str); 7] = [
    ("Irrigation", "rainbow"),
    ("Junction", "rainbow"),
    ("Charger", "rainbow"),
    ("Charger", "nfqca"),
    ("Levitator", "rainbow"),
    ("Levitator", "nfqca"),
    ("Governor", "rainbow"),
];

fn main() {
    let file = checkout("tests/simulators/unseen.py");
    let rules: Value =
        serde_json::from_slice(&Command::new(python()).arg(&file).output().unwrap().stdout).unwrap();
    println!(
        "| Task | Agent | Random | Rule | Return of the int8 policy | Bytes | Training |\n|---|---|--:|--:|---|--:|--:|"
    );
    let row = |&(task, agent): &(&str, &str)| {
        let runs = trials(&format!("unseen:{task} --agent {agent}"), "");
        let returns: Vec<_> =
            runs.iter().map(|run| Rounded(number(&run.result, "mean_return")).to_string()).collect();
        let (random, rule) = (Rounded(median(&runs, "random_return")), Rounded(number(&rules, task)));
        let (bytes, seconds) = (median(&runs, "policy_bytes"), median(&runs, "train_seconds"));
        format!(
            "| `{task}` | `{agent}` | {random} | {rule} | {} | {bytes} | {seconds:.0} s |\n",
            returns.join(", ")
        )
    };
    print!("{}", TASKS.par_iter().map(row).collect::<String>());
}
