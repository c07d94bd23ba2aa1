//! What each preset and each other switch learns, with nothing else changed.

use fieldq_tests::trials::{median, trials};
use rayon::prelude::*;

const TASKS: [&str; 3] = ["cartpole", "acrobot", "mountain-car"];
const LEARNERS: [(&str, &str); 12] = [
    ("dqn", ""),
    ("double-dqn", ""),
    ("dueling-dqn", ""),
    ("c51", ""),
    ("qr-dqn", ""),
    ("rainbow", ""),
    ("rainbow", "dueling = \"max\""),
    ("rainbow", "loss = \"huber\""),
    ("rainbow", "loss = \"two-hot\""),
    ("rainbow", "loss = \"hl-gauss\""),
    ("rainbow", "target = \"none\""),
    ("rainbow", "target = \"two-timescale\""),
];

fn main() {
    println!("| `--agent` | With | `{}` |\n|---|---|{}", TASKS.join("` | `"), "--:|".repeat(TASKS.len()));
    let row = |&(agent, switch): &(&str, &str)| {
        let cell = |task| {
            let runs = trials(&format!("{task} --agent {agent}"), &format!("[network]\n{switch}"));
            format!(" {:.0} in {:.0} s |", median(&runs, "mean_return"), median(&runs, "train_seconds"))
        };
        let switch = if switch.is_empty() { String::new() } else { format!("`{switch}`") };
        format!("| `{agent}` | {switch} |{}\n", TASKS.par_iter().map(cell).collect::<String>())
    };
    print!("{}", LEARNERS.par_iter().map(row).collect::<String>());
}
