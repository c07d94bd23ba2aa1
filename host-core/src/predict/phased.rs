//! Phased TD(k) on a known model, with its error bound (Kearns and Singh, 2000).
//!
//! In each phase, every state's new value is the mean of some `k`-step returns from it, which
//! bootstrap from the last phase. A long return shrinks the old error faster, and has more noise.

use agent_core::Random;
use anyhow::{Result, ensure};
use rand::SeedableRng;
use serde::Serialize;

use crate::{model::Model, plan};

/// The longest return that the schedule considers.
const MAX_K: u32 = 1000;

/// How to estimate.
#[derive(Clone, Copy, Debug)]
pub struct Phased {
    /// The discount, below 1.
    pub gamma: f64,
    /// The rewards in a return. With none, each phase takes the `k` with the lowest bound, which falls.
    pub k: Option<u32>,
    /// How many phases there are.
    pub phases: u32,
    /// The returns from each state in each phase.
    pub trajectories: u32,
    /// The probability with which the bound is to hold, for all states and phases.
    pub confidence: f64,
    /// Decides every random choice.
    pub seed: u64,
}

/// How one phase ended.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Phase {
    /// The rewards in its returns.
    pub k: u32,
    /// The part of the bound that is left of the first error.
    pub bias_bound: f64,
    /// The whole bound on the largest error.
    pub error_bound: f64,
    /// The largest error, against the planner's values.
    pub error: f64,
}

impl Phased {
    /// The values of the one choice that each state of `chain` has, and how each phase went. `watch`
    /// sees the values after each.
    pub fn run(&self, chain: &Model, mut watch: impl FnMut(&[f64])) -> Result<(Vec<f64>, Vec<Phase>)> {
        let Self { gamma, phases, trajectories, confidence, .. } = *self;
        ensure!(gamma < 1.0, "the bound of phased TD needs a gamma below 1");
        ensure!(
            confidence > 0.0 && confidence < 1.0,
            "the confidence is {confidence}, and must be between 0 and 1"
        );
        let (exact, states) = (plan::values(chain, gamma)?, chain.states());
        // An episode that has ended earns 0.
        let rewards = chain.all_outcomes().map(|(_, outcome)| outcome.reward);
        let (low, high) =
            rewards.fold((0.0_f64, 0.0_f64), |(low, high), reward| (low.min(reward), high.max(reward)));
        let after = |k: u32, bound: f64| {
            // Hoeffding's bound on each mean reward, of which there are this many.
            let means = f64::from(k) * states as f64 * f64::from(phases);
            let noise = (high - low)
                * ((2.0 * means / (1.0 - confidence)).ln() / (2.0 * f64::from(trajectories))).sqrt();
            let kept = gamma.powi(k as i32);
            noise * (1.0 - kept) / (1.0 - gamma) + kept * bound
        };

        let first_error = high.max(-low) / (1.0 - gamma);
        let mut last =
            Phase { k: MAX_K, bias_bound: first_error, error_bound: first_error, error: first_error };
        let (mut values, mut history, mut random) =
            (vec![0.0; states + 1], Vec::new(), Random::seed_from_u64(self.seed));
        for _ in 0..phases {
            let lowest = || {
                (1..=last.k)
                    .min_by(|&a, &b| after(a, last.error_bound).total_cmp(&after(b, last.error_bound)))
            };
            let k = self.k.or_else(lowest).unwrap_or(1);
            let mut mean = |state| {
                (0..trajectories).map(|_| self.sample(chain, state, k, &values, &mut random)).sum::<f64>()
                    / f64::from(trajectories)
            };
            values = (0..=states).map(&mut mean).collect();
            last = Phase {
                k,
                bias_bound: last.bias_bound * gamma.powi(k as i32),
                error_bound: after(k, last.error_bound),
                error: values
                    .iter()
                    .zip(&exact)
                    .map(|(value, exact)| (value - exact).abs())
                    .fold(0.0, f64::max),
            };
            history.push(last);
            watch(&values[..states]);
        }
        values.pop();
        Ok((values, history))
    }

    /// One `k`-step return.
    fn sample(&self, chain: &Model, mut state: usize, k: u32, values: &[f64], random: &mut Random) -> f64 {
        let (mut total, mut weight) = (0.0, 1.0);
        for _ in 0..k {
            let Some(choice) = (state < chain.states()).then(|| chain.choices(state).first()).flatten()
            else {
                break;
            };
            let outcome = chain.sample(choice, random);
            (total, weight, state) = (total + weight * outcome.reward, weight * self.gamma, outcome.next);
        }
        total + weight * values[state]
    }
}
