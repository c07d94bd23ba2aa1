use agent_core::{Action, Random};
use anyhow::{Result, ensure};
use host_core::{
    features::Features,
    interface::Interface,
    run::Checkpoint,
    settings::{NetworkSettings, TargetKind},
    simulator::Lane,
};
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use super::{Support, network::Network};
use crate::{
    optimizer::{Trainable, TrainableState},
    parameters::{encode, mask_penalties, matrix, numbers},
    replay::Transition,
};

/// With its target, gradient and Adam's moments, a network of this size takes about 1 GB.
const MAX_PARAMETERS: usize = 30_000_000;
/// An actor's output is pulled back past this, before `tanh` leaves it no gradient to recover by.
const ACTOR_REACH: f64 = 2.5;

/// The online network, the one that steadies its targets, and the update that trains them.
#[derive(Debug)]
pub struct Learner {
    /// What the networks see of a state.
    pub features: Features,
    /// The returns that they can predict.
    pub support: Support,
    /// The step size.
    pub learning_rate: f64,
    settings: NetworkSettings,
    network: Network,
    online: Trainable,
    /// The target network, or on two time scales the fast one. With no target it is idle.
    second: Trainable,
    noise: Random,
}

/// A [`Learner`], as plain numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LearnerState {
    features: Features,
    support: Support,
    learning_rate: f64,
    online: TrainableState,
    second: TrainableState,
    noise: Random,
}

impl LearnerState {
    /// That of a new network. `random` gives its first weights and all of its noise.
    pub fn new(
        features: Features,
        interface: &Interface,
        settings: &NetworkSettings,
        mut random: Random,
    ) -> Result<Self> {
        let layout = Network::new(features.columns(), interface, settings).layout;
        let size = layout.size();
        ensure!(
            size <= MAX_PARAMETERS,
            "the teacher would have {size} parameters; the limit is {MAX_PARAMETERS}"
        );
        let online = TrainableState::new(layout.draw(&mut random));
        let (support, learning_rate) = (Support::default(), settings.learning_rate);
        Ok(Self { features, support, learning_rate, second: online.clone(), online, noise: random })
    }
}

impl Learner {
    /// Puts `state` on `device`.
    pub fn new(
        state: LearnerState,
        interface: &Interface,
        settings: &NetworkSettings,
        device: Device,
    ) -> Self {
        let LearnerState { features, support, learning_rate, online, second, noise } = state;
        let network = Network::new(features.columns(), interface, settings);
        let [online, second] = [online, second].map(|state| Trainable::new(&network.layout, &state, device));
        Self { features, support, learning_rate, settings: settings.clone(), network, online, second, noise }
    }

    /// All that [`Learner::new`] needs to carry on from here.
    pub fn state(&self) -> LearnerState {
        LearnerState {
            features: self.features.clone(),
            support: self.support,
            learning_rate: self.learning_rate,
            online: self.online.state(),
            second: self.second.state(),
            noise: self.noise.clone(),
        }
    }

    /// The online network as it is now.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            features: self.features.clone(),
            support: (self.support.low, self.support.high),
            parameters: numbers(&self.online.flat),
        }
    }

    /// Where the parameters are.
    pub fn device(&self) -> Device {
        self.online.flat.device()
    }

    /// The updates so far.
    pub fn updates(&self) -> u64 {
        self.online.steps()
    }

    /// The best allowed action in each lane, under a fresh draw of noise.
    pub fn act(&mut self, lanes: &[&Lane]) -> Result<Vec<Action>> {
        let inputs = encode(&self.features, lanes.iter().map(|lane| lane.state()), self.device());
        self.network.greedy(
            &self.online.parts,
            &inputs,
            lanes,
            Some((&mut self.noise, self.settings.action_noise)),
        )
    }

    /// One gradient step on transitions with their importance weights. Returns each one's
    /// [error](super::Loss::score), which is its new priority.
    pub fn update(&mut self, batch: &[(&Transition, f32)]) -> Vec<f32> {
        let (device, loss) = (self.device(), self.network.loss);
        let transitions: Vec<&Transition> = batch.iter().map(|&(transition, _)| transition).collect();
        let mut target = self.back_up(&transitions);
        let inputs =
            encode(&self.features, transitions.iter().map(|transition| &transition.state[..]), device);
        let actions =
            self.network.encode_actions(transitions.iter().map(|transition| &transition.action), device);
        let weights: Vec<f32> = batch.iter().map(|&(_, weight)| weight / batch.len() as f32).collect();
        let weights = Tensor::from_slice(&weights).to_device(device);
        let (network, weight_decay) = (&self.network, self.settings.weight_decay);
        let mut fit = |parts: &[Tensor], target: &Tensor| {
            let outputs = network.predict_at(parts, &inputs, &actions, Some(&mut self.noise));
            let (losses, errors) = loss.score(&outputs, target);
            (losses.dot(&weights), errors, outputs)
        };

        let mut fast_errors = None;
        if self.settings.target == TargetKind::TwoTimescale {
            let (objective, errors, outputs) = fit(&network.layout.split(&self.second.flat), &target);
            self.second.descend(&objective, self.settings.target_speedup * self.learning_rate, weight_decay);
            let no_shift = weights.zeros_like().unsqueeze(1);
            (target, fast_errors) =
                (loss.target(&outputs.detach(), &no_shift, &no_shift.ones_like()), Some(errors));
        }
        let parts = network.layout.split(&self.online.flat);
        let (mut objective, errors, _) = fit(&parts, &target);
        if network.has_actor() {
            // The actor climbs the critic, whose own parameters stay out of this term.
            let output = network.actor(&parts, &inputs);
            let value = loss.mean(&network.predict_at(&self.online.parts, &inputs, &output.tanh(), None));
            objective = objective + (output.abs() - ACTOR_REACH).relu().square().mean(Kind::Float)
                - value.mean(Kind::Float);
        }
        self.online.descend(&objective, self.learning_rate, weight_decay);
        self.move_target();
        numbers(&fast_errors.unwrap_or(errors))
    }

    /// The Bellman target of each transition. In double Q-learning one network picks the next
    /// action and the other values it.
    fn back_up(&mut self, transitions: &[&Transition]) -> Tensor {
        let (device, network) = (self.device(), &self.network);
        let (online, second) = (&self.online.parts, &self.second.parts);
        let (valuer, other) = match self.settings.target {
            TargetKind::Copy | TargetKind::Average => (second, Some(online)),
            // The fast network is a critic alone.
            TargetKind::TwoTimescale if !network.has_actor() => (online, Some(second)),
            TargetKind::TwoTimescale | TargetKind::None => (online, None),
        };
        let picker = other.filter(|_| self.settings.double);
        let inputs =
            encode(&self.features, transitions.iter().map(|transition| &transition.next_state[..]), device);
        let next = if network.has_actor() {
            let actions = network.actor(picker.unwrap_or(valuer), &inputs).tanh();
            network.predict_at(valuer, &inputs, &actions, Some(&mut self.noise))
        } else {
            let valued = network.predict(valuer, &inputs, Some(&mut self.noise));
            let picked = picker.map(|parts| network.predict(parts, &inputs, Some(&mut self.noise)));
            let mut places = network.loss.mean(picked.as_ref().unwrap_or(&valued));
            let masks = transitions.iter().map(|transition| &transition.next_allowed[..]);
            if masks.clone().any(|allowed| !allowed.is_empty()) {
                places += mask_penalties(masks, network.actions, device);
            }
            network.pick(&valued, &places.argmax(1, false))
        };

        let (origin, unit) = network.loss.ruler(self.support);
        let backup = |transition: &&Transition| {
            let shift = (transition.reward + (transition.discount - 1.0) * origin) / unit;
            [shift as f32, transition.discount as f32]
        };
        let columns = matrix(&transitions.iter().flat_map(backup).collect::<Vec<_>>(), 2, device).split(1, 1);
        network.loss.target(&next, &columns[0], &columns[1])
    }

    fn move_target(&mut self) {
        let share = match self.settings.target {
            TargetKind::Average => self.settings.target_rate,
            TargetKind::Copy if self.updates().is_multiple_of(self.settings.target_period) => 1.0,
            _ => return,
        };
        _ = self.second.flat.detach().lerp_(&self.online.flat.detach(), share);
    }
}
