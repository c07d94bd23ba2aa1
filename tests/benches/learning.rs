//! What the default settings learn, on seeds that chose nothing.

use fieldq_tests::trials::{each, median, trials};
use rayon::prelude::*;

const TASKS: [&str; 7] = [
    "gym:CartPole-v1",
    "gym:Acrobot-v1",
    "gym:MountainCar-v0",
    "gym:LunarLander-v3",
    "gym:Pendulum-v1",
    "gym:Pendulum-v1 --agent nfqca",
    "cartpole",
];

fn main() {
    println!(
        "| `fieldq train` | Return of the int8 policy | Bytes | Steps | Training | Export |\n|---|---|--:|--:|--:|--:|"
    );
    let row = |task: &&str| {
        let runs = trials(task, "");
        let [bytes, steps, training, export] =
            ["policy_bytes", "env_steps", "train_seconds", "export_seconds"].map(|key| median(&runs, key));
        format!(
            "| `{task}` | {} | {bytes} | {steps} | {training:.1} s | {export:.1} s |\n",
            each(&runs, "mean_return", 1)
        )
    };
    println!("{}", TASKS.par_iter().map(row).collect::<String>());
}
