//! What a run of a table stores besides its policy.

use serde::{Deserialize, Serialize};

use crate::{
    run::Measurement,
    seeds::{Purpose, Seeds},
    settings::Settings,
    statistics::Moments,
};

/// What a session needs, besides its table, to carry on. Episodes in progress start again.
#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub steps: u64,
    /// The run stores these itself.
    #[serde(skip)]
    pub metrics: Vec<Measurement>,
    /// What the learner starts with. It may count them when its policy does not, so the run stores them too.
    #[serde(skip)]
    pub visits: Vec<u32>,
    /// For each value, whether its action was ever allowed in its state.
    pub offered: Vec<bool>,
    /// The steps at the end of each round, and the returns of the episodes that ended in it.
    pub rounds: Vec<(u64, Moments)>,
    /// Whether the last round has left the values as they were.
    pub is_settled: bool,
    pub seeds: Seeds,
    pub selection: Seeds,
    /// The target that greedy play has met.
    pub met: Option<f64>,
}

impl State {
    pub fn new(settings: &Settings, values: usize, seeds: Seeds) -> Self {
        Self {
            steps: 0,
            metrics: Vec::new(),
            visits: Vec::new(),
            rounds: Vec::new(),
            is_settled: false,
            seeds,
            selection: Seeds::new(settings.seed, Purpose::Selection),
            offered: vec![false; values],
            met: None,
        }
    }

    /// The mean return of the episodes that ended in the last half of the steps.
    pub fn exploring_return(&self) -> Option<f64> {
        let late =
            || self.rounds.iter().filter(|(steps, _)| 2 * steps > self.steps).map(|(_, returns)| returns);
        let count: usize = late().map(Moments::count).sum();
        (count > 0).then(|| {
            late().map(|returns| returns.mean() * returns.count() as f64).sum::<f64>() / count as f64
        })
    }
}
