//! Chooses the bins of real inputs from what random play sees.

use agent_core::{format::Kind, table::Axis};
use anyhow::Result;

use crate::{
    exploration::{HeldRandom, MAX_HOLD},
    interface::{Interface, width},
    seeds::Seeds,
    settings::Settings,
    simulator::{Command, Simulator},
    statistics::quantile,
};

const SURVEY_STEPS: usize = 10_000;
/// The default size of a table over real inputs, which fits the smallest board's RAM.
const DEFAULT_TABLE_BYTES: usize = 8 << 10;
/// More bins on one input would learn slowly for little gain.
const MAX_DEFAULT_BINS: usize = 20;
/// The share of the values at each end that the range leaves out.
const OUTLIER_SHARE: f64 = 0.002;

/// What some random play has seen.
pub struct Survey {
    pub observations: Vec<Vec<f32>>,
    pub largest_reward: f64,
}

impl Survey {
    pub fn take(simulator: &mut Simulator, seeds: &mut Seeds) -> Result<Self> {
        let (mut random, mut explorer) = (seeds.generator(), HeldRandom::new(MAX_HOLD));
        let mut survey = Self { observations: Vec::new(), largest_reward: 0.0 };
        let mut command = Command::Reset(seeds.draw());
        for _ in 0..SURVEY_STEPS {
            simulator.run(&[(0, command)])?;
            let lane = simulator.lane(0);
            survey.observations.push(lane.observation.clone());
            survey.largest_reward = survey.largest_reward.max(lane.reward.abs());
            command = match explorer.next(1.0, lane.mask(), simulator.interface(), &mut random) {
                Some(action) if !lane.ended() => Command::Step(action),
                _ => Command::Reset(seeds.draw()),
            };
        }
        Ok(survey)
    }

    /// The axes and edges of equally wide bins over the surveyed range. Declared bounds
    /// are not used: they are often infinite, or far wider than the values.
    pub fn bins(&self, interface: &Interface, settings: &Settings) -> (Vec<Axis>, Vec<f32>) {
        let bins = settings.table.bins.unwrap_or_else(|| default_bins(interface, settings));
        let mut all_edges = Vec::new();
        let axis = |(input, kind)| match kind {
            Kind::Choice { start, count } => Axis { start, choices: count, edges: 0 },
            Kind::Real => {
                let edges = self.edges(input, bins);
                all_edges.extend(&edges);
                Axis { start: 0, choices: 0, edges: edges.len() as u32 }
            }
        };
        (interface.inputs.iter().map(|input| input.kind).enumerate().map(axis).collect(), all_edges)
    }

    fn edges(&self, input: usize, bins: usize) -> Vec<f32> {
        let mut values: Vec<f32> = self.observations.iter().map(|observation| observation[input]).collect();
        values.sort_by(f32::total_cmp);
        let mut distinct = values.clone();
        distinct.dedup();
        // An input with only a few values, such as a counter in a `Box`, gets a bin for each.
        if distinct.len() <= bins {
            return distinct.split_off(1);
        }
        let low = quantile(&values, OUTLIER_SHARE).min(distinct[distinct.len() - 2]);
        let high = quantile(&values, 1.0 - OUTLIER_SHARE).max(distinct[1]);
        let edge = |share: f64| (f64::from(low) * (1.0 - share) + f64::from(high) * share) as f32;
        let mut edges: Vec<f32> = (1..bins).map(|bin| edge(bin as f64 / bins as f64)).collect();
        edges.dedup();
        edges
    }
}

/// The most bins for each real input that keep the file within its budget, and at least two.
fn default_bins(interface: &Interface, settings: &Settings) -> usize {
    let reals = interface.inputs.iter().filter(|input| input.kind == Kind::Real).count();
    let choices: f64 = interface.inputs.iter().map(|input| width(input.kind) as f64).product();
    let row_bytes = choices * (interface.actions() * settings.table.number.bytes()) as f64;
    // The header, names, axes and known answers, generously.
    let names: usize = interface
        .inputs
        .iter()
        .map(|input| 32 + input.path.len() + input.name.len() + input.unit.len())
        .sum();
    let overhead = 80 + names + interface.action_names.concat().len();
    let fits = |bins: usize| {
        let table_bytes = row_bytes * (bins as f64).powi(reals as i32);
        match settings.export.budget {
            Some(budget) => table_bytes + (overhead + 4 * bins * reals) as f64 <= budget as f64,
            None => table_bytes <= DEFAULT_TABLE_BYTES as f64,
        }
    };
    (2..=MAX_DEFAULT_BINS).rev().find(|&bins| fits(bins)).unwrap_or(2)
}
