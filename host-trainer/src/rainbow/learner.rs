use agent_core::Random;
use anyhow::{Result, ensure};
use host_core::{features::Features, run::Checkpoint, settings::RainbowSettings};
use tch::{Device, Kind, Tensor, nn::Optimizer};

use super::{
    Support,
    categorical::{mean_atom, project},
    network::Network,
    teacher::q_values,
};
use crate::{
    parameters::{encode, mask_penalties, matrix, numbers},
    replay::Transition,
};

/// With its target, gradient and Adam's moments, a network of this size takes 2 GB.
const MAX_PARAMETERS: usize = 100_000_000;

/// The online and the target network, and the update that trains them.
#[derive(Debug)]
pub struct Learner {
    /// What the networks see of an observation.
    pub features: Features,
    /// What their atoms stand for.
    pub support: Support,
    network: Network,
    online: Tensor,
    target: Tensor,
    /// Views of the two, outside autograd.
    online_parts: Vec<Tensor>,
    target_parts: Vec<Tensor>,
    optimizer: Optimizer,
    target_rate: f64,
    noise: Random,
}

impl Learner {
    /// A new network. `random` gives its first weights and all of its noise.
    pub fn new(
        features: Features,
        actions: usize,
        settings: &RainbowSettings,
        device: Device,
        mut random: Random,
    ) -> Result<Self> {
        let network = Network::new(features.columns(), actions, settings);
        let size = network.layout.size();
        ensure!(
            size <= MAX_PARAMETERS,
            "the teacher would have {size} parameters; the limit is {MAX_PARAMETERS}"
        );
        let (online, optimizer) = network.layout.start(device, settings.learning_rate, &mut random)?;
        let target = online.detach().copy();
        Ok(Self {
            features,
            support: Support { low: -1.0, high: 1.0 },
            online_parts: network.layout.split(&online.detach()),
            target_parts: network.layout.split(&target),
            network,
            online,
            target,
            optimizer,
            target_rate: settings.target_rate,
            noise: random,
        })
    }

    /// Where the parameters are.
    pub fn device(&self) -> Device {
        self.online.device()
    }

    /// The value of each action for each observation, under a fresh draw of noise.
    pub fn q_values<'a>(&mut self, observations: impl IntoIterator<Item = &'a [f32]>) -> Vec<f32> {
        let inputs = encode(&self.features, observations, self.device());
        q_values(&self.network.logits(&self.online_parts, &inputs, Some(&mut self.noise)), self.support)
    }

    /// One gradient step on transitions with their importance weights. Returns each one's
    /// Kullback-Leibler divergence from its target, which is its new priority.
    pub fn update(&mut self, batch: &[(&Transition, f32)]) -> Vec<f32> {
        let device = self.device();
        let transitions = || batch.iter().map(|&(transition, _)| transition);
        let target = self.target_distribution(&transitions().collect::<Vec<_>>());

        let inputs =
            encode(&self.features, transitions().map(|transition| &transition.observation[..]), device);
        let actions: Vec<i64> = transitions().map(|transition| transition.action as i64).collect();
        let logits =
            self.network.logits(&self.network.layout.split(&self.online), &inputs, Some(&mut self.noise));
        let log_probabilities =
            self.pick(&logits, &Tensor::from_slice(&actions).to_device(device)).log_softmax(-1, Kind::Float);

        let weights: Vec<f32> = batch.iter().map(|&(_, weight)| -weight / batch.len() as f32).collect();
        let cross_entropy = (&log_probabilities * (&target * matrix(&weights, 1, device))).sum(Kind::Float);
        self.optimizer.backward_step(&cross_entropy);
        _ = self.target.lerp_(&self.online.detach(), self.target_rate);

        let divergence = &target * (target.clamp_min(1e-12).log() - log_probabilities.detach());
        numbers(&divergence.sum_dim_intlist(1, false, Kind::Float))
    }

    /// The online network as it is now.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            features: self.features.clone(),
            support: (self.support.low, self.support.high),
            parameters: numbers(&self.online),
        }
    }

    /// Double Q-learning: the online network picks the next action, and the target values it.
    fn target_distribution(&mut self, transitions: &[&Transition]) -> Tensor {
        let device = self.device();
        let inputs = encode(
            &self.features,
            transitions.iter().map(|transition| &transition.next_observation[..]),
            device,
        );
        let mut values = mean_atom(&self.network.logits(&self.online_parts, &inputs, Some(&mut self.noise)));
        if transitions.iter().any(|transition| !transition.next_allowed.is_empty()) {
            values += mask_penalties(
                transitions.iter().map(|transition| &transition.next_allowed[..]),
                self.network.actions,
                device,
            );
        }
        let logits = self.network.logits(&self.target_parts, &inputs, Some(&mut self.noise));
        let probabilities = self.pick(&logits, &values.argmax(1, false)).softmax(-1, Kind::Float);

        let (low, spacing) = (self.support.low, self.support.spacing(self.network.atoms));
        let backup = |transition: &&Transition| {
            let shift = (transition.reward + (transition.discount - 1.0) * low) / spacing;
            [shift as f32, transition.discount as f32]
        };
        let columns = matrix(&transitions.iter().flat_map(backup).collect::<Vec<_>>(), 2, device).split(1, 1);
        project(&probabilities, &columns[0], &columns[1])
    }

    /// The atoms of one action in each row.
    fn pick(&self, logits: &Tensor, actions: &Tensor) -> Tensor {
        logits
            .gather(1, &actions.view([-1, 1, 1]).expand([-1, 1, self.network.atoms as i64], false), false)
            .squeeze_dim(1)
    }
}
