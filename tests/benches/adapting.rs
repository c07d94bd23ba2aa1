//! What a network's corrections win back after the world has changed, on the emulated Cortex-M0.

use fieldq_tests::{
    programs::{Desk, number},
    trials::SEEDS,
};
use host_core::statistics::Rounded;
use rayon::prelude::*;

/// Each task and its change. The first three are of the kinds that chose the defaults.
const CHANGES: [(&str, &str); 5] = [
    ("drift:WeakMotor", "right=1.5"),
    ("drift:Headwind", "wind=0.0003"),
    ("gym:Pendulum-v1", "g=14"),
    ("drift:Levitator", "share=0.75"),
    ("drift:Charger", "share=1.3"),
];
const STEPS: u32 = 200_000;

/// The returns of one trained network.
struct Returns {
    before: f64,
    frozen: f64,
    /// In the last quarter of learning, exploration included.
    late: f64,
    /// Greedy, with what was learned.
    adapted: f64,
    /// The same with no change, and the steps that it learned from there.
    unchanged: (f64, f64),
}

fn trial(env: &str, change: &str, seed: u32, place: &str) -> Returns {
    let desk = Desk::default();
    desk.json(&format!("train {env} --device cpu --seed {seed} --out run"));
    desk.json(&format!("adapt run/policy.fqp --env {env} --seed {seed} --out adapting.fqp"));
    let play = |policy: &str, world: &str| {
        number(&desk.json(&format!("eval {policy} --env {env}{world} --episodes 300")), "mean_return")
    };
    let practise = |world: &str| {
        let options = format!("--steps {STEPS} --seed {seed} --out later.fqp --overwrite{place}");
        let late =
            number(&desk.json(&format!("practice adapting.fqp --env {env}{world} {options}")), "late_return");
        (late, play("later.fqp", world), number(&desk.json("inspect later.fqp")["corrections"], "steps"))
    };
    let changed = format!(" --env-arg {change}");
    let ((late, adapted, _), (_, unchanged, steps)) = (practise(&changed), practise(""));
    let [before, frozen] = ["", &changed].map(|world| play("run/policy.fqp", world));
    Returns { before, frozen, late, adapted, unchanged: (unchanged, steps) }
}

fn main() {
    println!(
        "| Task | Change | Before | Frozen | Adapting | Won back | Greedily | Frozen → adapting, by seed | Unchanged: loss, steps learned |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|---|--:|");
    // A board learns the same bits as the host, and far more slowly, so it takes one seed of each task.
    let run = |&(env, change): &(&str, &str)| {
        let place = |seed| if seed == SEEDS[0] { " --emulate microbit" } else { "" };
        let runs: Vec<Returns> =
            SEEDS.par_iter().with_max_len(1).map(|&seed| trial(env, change, seed, place(seed))).collect();
        let mean = |part: fn(&Returns) -> f64| runs.iter().map(part).sum::<f64>() / runs.len() as f64;
        let [before, frozen, late, adapted] =
            [mean(|run| run.before), mean(|run| run.frozen), mean(|run| run.late), mean(|run| run.adapted)];
        let won = |after: f64| format!("{:.0}%", 100.0 * (after - frozen) / (before - frozen));
        let by_seed: Vec<String> =
            runs.iter().map(|run| format!("{} → {}", Rounded(run.frozen), Rounded(run.late))).collect();
        let loss = runs
            .iter()
            .map(|run| 100.0 * (run.before - run.unchanged.0) / run.before.abs())
            .fold(f64::MIN, f64::max);
        format!(
            "| {env} | `{change}` | {} | {} | {} | {} | {loss:.1}%, {} |\n",
            [before, frozen, late].map(|mean| Rounded(mean).to_string()).join(" | "),
            won(late),
            won(adapted),
            by_seed.join(", "),
            runs.iter().map(|run| run.unchanged.1).fold(0.0, f64::max)
        )
    };
    print!("{}", CHANGES.par_iter().with_max_len(1).map(run).collect::<String>());
}
