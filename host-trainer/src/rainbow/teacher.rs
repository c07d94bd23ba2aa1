use anyhow::{Result, ensure};
use host_core::{play::Actor, run::Checkpoint, settings::RainbowSettings, simulator::Lane};
use tch::{Device, Tensor};

use super::{Support, categorical::mean_atom, network::Network};
use crate::parameters::{encode, numbers};

/// A checkpoint that plays on the CPU, with its noise off.
#[derive(Debug)]
pub struct Teacher<'a> {
    checkpoint: &'a Checkpoint,
    network: Network,
    parts: Vec<Tensor>,
}

impl<'a> Teacher<'a> {
    /// The network of a run that had these actions and settings.
    pub fn new(checkpoint: &'a Checkpoint, actions: usize, settings: &RainbowSettings) -> Result<Self> {
        let network = Network::new(checkpoint.features.columns(), actions, settings);
        ensure!(
            checkpoint.parameters.len() == network.layout.size(),
            "the checkpoint does not fit the run's settings"
        );
        Ok(Self {
            checkpoint,
            parts: network.layout.split(&Tensor::from_slice(&checkpoint.parameters)),
            network,
        })
    }

    /// The value of each action for each observation.
    pub fn q_values<'o>(&self, observations: impl IntoIterator<Item = &'o [f32]>) -> Vec<f32> {
        let (low, high) = self.checkpoint.support;
        let inputs = encode(&self.checkpoint.features, observations, Device::Cpu);
        q_values(&self.network.logits(&self.parts, &inputs, None), Support { low, high })
    }

    /// Plays greedily.
    pub fn actor(&self) -> impl Actor {
        |lanes: &[&Lane]| greedy(lanes, &self.q_values(lanes.iter().map(|lane| &lane.observation[..])))
    }
}

/// The best allowed action of each lane, given the values of all of their actions.
pub fn greedy(lanes: &[&Lane], q_values: &[f32]) -> Result<Vec<usize>> {
    let rows = q_values.chunks(q_values.len() / lanes.len());
    lanes.iter().zip(rows).map(|(lane, values)| Ok(lane.mask().best(values)?.0)).collect()
}

pub(super) fn q_values(logits: &Tensor, support: Support) -> Vec<f32> {
    let spacing = support.spacing(logits.size()[2] as usize);
    numbers(&mean_atom(logits))
        .into_iter()
        .map(|atom| (support.low + spacing * f64::from(atom)) as f32)
        .collect()
}
