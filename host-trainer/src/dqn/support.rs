//! The range of returns that a network can predict, taken from the returns that are seen. The bound
//! `reward range / (1 - gamma)` is no substitute: it is often so wide that nothing is learned.

use serde::{Deserialize, Serialize};

/// The share of the range that is added at each end.
const PADDING: f64 = 0.1;
/// The support is narrowed only if that makes its atoms this much finer.
const NARROWING_GAIN: f64 = 4.0;
/// Each narrowing buys more training, so there is a limit to them.
const MAX_NARROWINGS: u32 = 3;

/// The values of the lowest and the highest atom.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the type's own line says it")]
pub struct Support {
    pub low: f64,
    pub high: f64,
}

impl Default for Support {
    fn default() -> Self {
        Self { low: -1.0, high: 1.0 }
    }
}

/// The lowest and the highest discounted return from any step of some episodes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extremes {
    discount: f64,
    low: f64,
    high: f64,
}

impl Extremes {
    /// Those of no episode.
    pub fn new(discount: f64) -> Self {
        Self { discount, low: f64::INFINITY, high: f64::NEG_INFINITY }
    }

    /// Takes in an episode. One that has not terminated is taken to go on earning the mean reward
    /// of its last half, since the first is often spent on getting somewhere.
    pub fn add(&mut self, rewards: &[f64], terminated: bool) {
        let late = &rewards[rewards.len() / 2..];
        let mean = late.iter().sum::<f64>() / late.len().max(1) as f64;
        let mut value = if terminated || self.discount == 1.0 { 0.0 } else { mean / (1.0 - self.discount) };
        for reward in rewards.iter().rev() {
            value = reward + self.discount * value;
            (self.low, self.high) = (self.low.min(value), self.high.max(value));
        }
    }
}

/// Keeps a support that fits the task.
///
/// At first it covers zero and every return of training. But a large penalty that exploration
/// meets, or a large constant in the reward, leaves the differences that matter within one atom.
/// So when learning stalls, the support narrows to what greedy play earns, and anything worse
/// lands on the lowest atom. If that hides a risk, greedy play meets it and the support widens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ReturnRange {
    seen: Extremes,
    /// Once narrowed, the lowest return to cover.
    floor: Option<f64>,
    narrowings: u32,
    support: Option<Support>,
}

impl ReturnRange {
    /// A range that has seen nothing.
    pub fn new(discount: f64) -> Self {
        Self { seen: Extremes::new(discount), floor: None, narrowings: 0, support: None }
    }

    /// Takes in an episode of training.
    pub fn add(&mut self, rewards: &[f64], terminated: bool) {
        self.seen.add(rewards, terminated);
        self.cover();
    }

    /// Takes in some episodes of greedy play. Returns whether the support has narrowed.
    pub fn review(&mut self, greedy: Extremes, stalled: bool) -> bool {
        self.seen.high = self.seen.high.max(greedy.high);
        self.floor = self.floor.map(|floor| floor.min(greedy.low));
        let (Support { low, high }, room) = (self.support(), self.seen.high - greedy.low);
        // Returns that differ by less than an `f32` resolves leave nothing to gain.
        let worthwhile = room > 1e-5 * greedy.low.abs() && NARROWING_GAIN * 2.0 * room < high - low;
        let narrows = stalled && worthwhile && self.narrowings < MAX_NARROWINGS;
        if narrows {
            (self.floor, self.support) = (Some(greedy.low - room), None);
            self.narrowings += 1;
        }
        self.cover();
        narrows
    }

    /// The support. Unless it narrows, it moves only when a return falls outside it.
    pub fn support(&self) -> Support {
        self.support.unwrap_or_default()
    }

    fn cover(&mut self) {
        let (low, high) = match self.floor {
            Some(floor) => (floor, self.seen.high),
            None => (self.seen.low.min(0.0), self.seen.high.max(0.0)),
        };
        let covered = self.support.is_some_and(|support| support.low <= low && high <= support.high);
        if !covered && low < high {
            let padding = PADDING * (high - low);
            self.support = Some(Support { low: low - padding, high: high + padding });
        }
    }
}
