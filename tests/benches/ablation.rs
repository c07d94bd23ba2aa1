//! Rainbow with each of its six parts removed. Prints a table, and draws `docs/plots/ablation.svg`.

use std::fs;

use fieldq_tests::{
    programs::{checkout, number},
    trials::{SEEDS, Trial, trials},
};
use host_core::{
    report::charts::{Curve, curves},
    statistics::Moments,
};
use rayon::prelude::*;

const TASKS: [&str; 4] = ["cartpole", "acrobot", "mountain-car", "gym:LunarLander-v3"];
const STEPS: u32 = 100_000;
const POINTS: u32 = 20;
const VARIANTS: [(&str, &str); 7] = [
    ("Rainbow", ""),
    ("no double", "double = false"),
    ("no priority", "replay = 'uniform'"),
    ("no dueling", "dueling = 'none'"),
    ("no n-step", "n_step = 1"),
    ("no distribution", "loss = 'squared'"),
    ("no noise", "noisy = false"),
];

fn mean(trials: &[Trial], key: &str) -> f64 {
    trials.iter().map(|trial| number(&trial.result, key)).collect::<Moments>().mean()
}

/// The greedy return over the whole run. Each evaluation counts for the steps since the last.
fn mean_greedy_return(trial: &Trial) -> f64 {
    let starts = [0.0].into_iter().chain(trial.metrics.iter().map(|row| row["steps"]));
    let weighted =
        trial.metrics.iter().zip(starts).map(|(row, start)| row["greedy_return"] * (row["steps"] - start));
    weighted.sum::<f64>() / f64::from(STEPS)
}

/// That of the evaluation which counts for these `steps`. Each run evaluates at steps of its own.
fn greedy_return_at(trial: &Trial, steps: f64) -> f64 {
    trial.metrics.iter().find(|row| row["steps"] >= steps).unwrap()["greedy_return"]
}

fn main() {
    // Only the teachers are compared, so one student is enough.
    let train = |task, switch| {
        trials(&format!("{task} --steps {STEPS} --hidden 16,16 --margin 1"), &format!("[network]\n{switch}"))
    };
    let runs: Vec<Vec<Vec<Trial>>> = VARIANTS
        .par_iter()
        .map(|(_, switch)| TASKS.par_iter().map(|task| train(task, switch)).collect())
        .collect();
    // A score is 0 for random play, and 1 for the exported policies of the full Rainbow.
    let score = |task: usize, value: f64| {
        let [low, high] = ["random_return", "mean_return"].map(|key| mean(&runs[0][task], key));
        (value - low) / (high - low)
    };
    let over_tasks = |tasks: &[Vec<Trial>], value: &dyn Fn(&Trial) -> f64| -> Moments {
        let of_seed = |seed| {
            (0..TASKS.len()).map(|task| score(task, value(&tasks[task][seed]))).sum::<f64>()
                / TASKS.len() as f64
        };
        (0..SEEDS.len()).map(of_seed).collect()
    };

    println!("| | `{}` | Score |\n|---|{}", TASKS.join("` | `"), "--:|".repeat(TASKS.len() + 1));
    let mut lines = Vec::new();
    for ((name, _), tasks) in VARIANTS.into_iter().zip(&runs) {
        let cell = |returns: Moments| format!("{:.0} ± {:.0} | ", returns.mean(), returns.standard_error());
        let cells: String =
            tasks.iter().map(|trials| cell(trials.iter().map(mean_greedy_return).collect())).collect();
        let overall = over_tasks(tasks, &mean_greedy_return);
        println!("| {name} | {cells}{:.3} ± {:.3} |", overall.mean(), overall.standard_error());

        let point = |steps: u32| {
            let scores = over_tasks(tasks, &|trial| greedy_return_at(trial, steps.into()));
            [steps.into(), scores.mean(), scores.standard_error()]
        };
        lines.push(Curve {
            name: name.into(),
            points: (1..=POINTS).map(|part| point(STEPS * part / POINTS)).collect(),
        });
    }
    fs::write(
        checkout("docs/plots/ablation.svg"),
        curves("environment steps", "mean score", &lines).unwrap(),
    )
    .unwrap();
}
