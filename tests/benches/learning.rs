//! What the default settings learn, on seeds that chose nothing.

use fieldq_tests::programs::{Desk, number};
use serde_json::Value;

const SEEDS: [u32; 5] = [100, 101, 102, 103, 104];

fn train(arguments: &str) -> [Value; 5] {
    SEEDS.map(|seed| Desk::default().json(&format!("train {arguments} --seed {seed} --out run")))
}

fn each(runs: &[Value], key: &str, digits: usize) -> String {
    runs.iter().map(|run| format!("{:.digits$}", number(run, key))).collect::<Vec<_>>().join(", ")
}

fn median(runs: &[Value; 5], key: &str) -> f64 {
    let mut values = runs.each_ref().map(|run| number(run, key));
    values.sort_by(f64::total_cmp);
    values[2]
}

fn main() {
    println!(
        "| Rainbow on | Return of the int8 policy | Bytes | Steps | Training | Export |\n|---|---|--:|--:|--:|--:|"
    );
    for task in ["gym:CartPole-v1", "gym:Acrobot-v1", "gym:MountainCar-v0", "cartpole"] {
        let runs = train(&format!("{task} --device cpu"));
        let [bytes, steps, training, export] =
            ["policy_bytes", "env_steps", "train_seconds", "export_seconds"].map(|key| median(&runs, key));
        println!(
            "| `{task}` | {} | {bytes} | {steps} | {training:.1} s | {export:.1} s |",
            each(&runs, "mean_return", 1)
        );
    }
    println!("\n| Cliff walking | Number | Greedy return | Return while exploring |\n|---|---|---|--:|");
    for agent in ["q-learning", "sarsa"] {
        for type_name in ["q16.16", "q8.8", "f32"] {
            let runs = train(&format!("cliff-walking --agent {agent} --number {type_name}"));
            println!(
                "| `{agent}` | `{type_name}` | {} | {:.1} |",
                each(&runs, "mean_return", 0),
                median(&runs, "exploring_return")
            );
        }
    }
}
