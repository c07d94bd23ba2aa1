use anyhow::{Result, ensure};
use host_core::{
    interface::Interface, play::Actor, run::Checkpoint, settings::NetworkSettings, simulator::Lane,
};
use tch::{Device, Tensor};

use super::{Support, network::Network};
use crate::parameters::{encode, numbers};

/// A checkpoint that plays on the CPU, with its noise off.
#[derive(Debug)]
pub struct Teacher<'a> {
    checkpoint: &'a Checkpoint,
    network: Network,
    parts: Vec<Tensor>,
}

impl<'a> Teacher<'a> {
    /// The network of a run that had this interface and these settings.
    pub fn new(
        checkpoint: &'a Checkpoint,
        interface: &Interface,
        settings: &NetworkSettings,
    ) -> Result<Self> {
        let network = Network::new(checkpoint.features.columns(), interface, settings);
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

    /// The value of each action in each state. With an actor, that of its own action alone.
    pub fn q_values<'s>(&self, states: impl IntoIterator<Item = &'s [f32]>) -> Vec<f32> {
        let (low, high) = self.checkpoint.support;
        let (origin, unit) = self.network.loss.ruler(Support { low, high });
        let places = self.network.loss.mean(&self.network.predict(&self.parts, &self.encode(states), None));
        numbers(&places).into_iter().map(|place| (origin + unit * f64::from(place)) as f32).collect()
    }

    /// What a student should output in each state: the Q-values, or the actor's action with each
    /// part from -1 to 1.
    pub fn answers<'s>(&self, states: impl IntoIterator<Item = &'s [f32]>) -> Vec<f32> {
        if self.network.has_actor() {
            numbers(&self.network.actor(&self.parts, &self.encode(states)).tanh())
        } else {
            self.q_values(states)
        }
    }

    /// Plays greedily.
    pub fn actor(&self) -> impl Actor {
        |lanes: &[&Lane]| {
            self.network.greedy(&self.parts, &self.encode(lanes.iter().map(|lane| lane.state())), lanes, None)
        }
    }

    fn encode<'s>(&self, states: impl IntoIterator<Item = &'s [f32]>) -> Tensor {
        encode(&self.checkpoint.features, states, Device::Cpu)
    }
}
