//! The critic, which has two hidden layers and a head with a prediction for each action. For
//! continuous actions, it takes the action as an input, and an actor of the same build chooses it.

use agent_core::{Action, Random, format::between};
use anyhow::Result;
use host_core::{
    interface::Interface,
    settings::{Dueling, NetworkSettings},
    simulator::Lane,
};
use rand::RngExt;
use rand_distr::StandardNormal;
use tch::{Device, Kind, Tensor};

use super::Loss;
use crate::parameters::{Layout, Part, matrix, numbers};

/// The shape of the networks. Their parameters are arguments, so online and target share this.
#[derive(Clone, Debug)]
pub struct Network {
    pub layout: Layout,
    pub loss: Loss,
    /// The number of actions, or 1 with an actor.
    pub actions: usize,
    /// An actor's ranges. Inside the networks, each is from -1 to 1.
    pub ranges: Vec<[f32; 2]>,
    /// Where the actor's parts start.
    actor_start: usize,
    dueling: Dueling,
    layer_norm: bool,
}

/// Joins predictions by state, stream and output, whose last stream is the value unless there is
/// no dueling. Each atom or quantile is joined on its own.
pub fn join_streams(streams: &Tensor, dueling: Dueling) -> Tensor {
    let baseline: fn(&Tensor) -> Tensor = match dueling {
        Dueling::None => return streams.shallow_clone(),
        Dueling::Mean => |advantages| advantages.mean_dim(1, true, Kind::Float),
        Dueling::Max => |advantages| advantages.amax(1, true),
    };
    let split = streams.split_with_sizes([streams.size()[1] - 1, 1], 1);
    let (advantages, value) = (&split[0], &split[1]);
    advantages + (value - baseline(advantages))
}

impl Network {
    pub fn new(columns: usize, interface: &Interface, settings: &NetworkSettings) -> Self {
        let NetworkSettings { width, dueling, layer_norm, .. } = *settings;
        let (loss, actions, ranges) = (Loss::new(settings), interface.actions().max(1), interface.ranges());
        let layers = |columns: usize, outputs: usize| {
            let norm = [1.0, 0.0].map(|value| Part::constant(&[width], value));
            let norm = &norm[..if layer_norm { 2 } else { 0 }];
            [
                &Part::dense(width, columns),
                norm,
                &Part::dense(width, width),
                norm,
                &Part::dense(outputs, width),
            ]
            .concat()
        };
        let outputs = (actions + usize::from(dueling != Dueling::None)) * loss.outputs as usize;
        let mut parts = layers(columns + ranges.len(), outputs);
        if settings.noisy {
            let sigma = (settings.noise / (width as f64).sqrt()) as f32;
            parts.extend([Part::constant(&[outputs, width], sigma), Part::constant(&[outputs], sigma)]);
        }
        let actor_start = parts.len();
        if !ranges.is_empty() {
            parts.extend(
                layers(columns, ranges.len()).into_iter().map(|part| part.at_pace(settings.actor_rate)),
            );
        }
        Self { layout: Layout(parts), loss, actions, ranges, actor_start, dueling, layer_norm }
    }

    pub fn has_actor(&self) -> bool {
        !self.ranges.is_empty()
    }

    /// The actor's output, before the `tanh` that makes it an action.
    pub fn actor(&self, parts: &[Tensor], inputs: &Tensor) -> Tensor {
        self.forward(&parts[self.actor_start..], inputs, None)
    }

    /// Predictions by state, action and output. With an actor, the one action is its choice.
    pub fn predict(&self, parts: &[Tensor], inputs: &Tensor, noise: Option<&mut Random>) -> Tensor {
        if self.has_actor() {
            return self.predict_at(parts, inputs, &self.actor(parts, inputs).tanh(), noise).unsqueeze(1);
        }
        let streams = self.forward(&parts[..self.actor_start], inputs, noise);
        join_streams(&streams.view([inputs.size()[0], -1, self.loss.outputs]), self.dueling)
    }

    /// The prediction for one action in each state: an index, or a row like the actor's.
    pub fn predict_at(
        &self,
        parts: &[Tensor],
        inputs: &Tensor,
        actions: &Tensor,
        noise: Option<&mut Random>,
    ) -> Tensor {
        if self.has_actor() {
            self.forward(&parts[..self.actor_start], &Tensor::cat(&[inputs, actions], 1), noise)
        } else {
            self.pick(&self.predict(parts, inputs, noise), actions)
        }
    }

    /// The outputs of one action in each row of `predictions`.
    pub fn pick(&self, predictions: &Tensor, actions: &Tensor) -> Tensor {
        predictions
            .gather(1, &actions.view([-1, 1, 1]).expand([-1, 1, self.loss.outputs], false), false)
            .squeeze_dim(1)
    }

    /// The best allowed action in each lane. `noise` is the source of a noisy head's, and the
    /// deviation of what is added to an actor's outputs, as a share of their range.
    pub fn greedy(
        &self,
        parts: &[Tensor],
        inputs: &Tensor,
        lanes: &[&Lane],
        noise: Option<(&mut Random, f64)>,
    ) -> Result<Vec<Action>> {
        if !self.has_actor() {
            let places =
                numbers(&self.loss.mean(&self.predict(parts, inputs, noise.map(|(random, _)| random))));
            return lanes
                .iter()
                .zip(places.chunks(self.actions))
                .map(|(lane, row)| Ok(lane.mask().best(row)?.0.into()))
                .collect();
        }
        let mut shares = numbers(&((self.actor(parts, inputs).tanh() + 1.0) / 2.0));
        if let Some((random, deviation)) = noise {
            shares
                .iter_mut()
                .for_each(|share| *share += deviation as f32 * random.sample::<f32, _>(StandardNormal));
        }
        let action = |shares: &[f32]| {
            Action::Controls(
                shares
                    .iter()
                    .zip(&self.ranges)
                    .map(|(&share, &[low, high])| between(low, high, share))
                    .collect(),
            )
        };
        Ok(shares.chunks(self.ranges.len()).map(action).collect())
    }

    /// Actions as [`Network::predict_at`] takes them.
    pub fn encode_actions<'a>(&self, actions: impl Iterator<Item = &'a Action>, device: Device) -> Tensor {
        if !self.has_actor() {
            let indices: Vec<i64> = actions.filter_map(|action| Some(action.index()? as i64)).collect();
            return Tensor::from_slice(&indices).to_device(device);
        }
        let scale = |(&value, &[low, high]): (&f32, &[f32; 2])| {
            if low < high { 2.0 * ((value - low) / (high - low)) - 1.0 } else { 0.0 }
        };
        let rows: Vec<f32> =
            actions.flat_map(|action| action.controls().iter().zip(&self.ranges).map(scale)).collect();
        matrix(&rows, self.ranges.len(), device)
    }

    /// Two hidden layers and a last one. If that has sigmas and there is `noise`, one draw serves
    /// the whole batch.
    fn forward(&self, parts: &[Tensor], inputs: &Tensor, noise: Option<&mut Random>) -> Tensor {
        let layer_parts = if self.layer_norm { 4 } else { 2 };
        let (hidden, head) = parts.split_at(2 * layer_parts);
        let features = hidden.chunks(layer_parts).fold(inputs.shallow_clone(), |inputs, layer| {
            let sums = inputs.linear(&layer[0], Some(&layer[1]));
            match &layer[2..] {
                [gain, shift] => sums.layer_norm(gain.size(), Some(gain), Some(shift), 1e-5, false).relu(),
                _ => sums.relu(),
            }
        });
        let (weight, bias) = (&head[0], &head[1]);
        let ([weight_sigma, bias_sigma], Some(random)) = (&head[2..], noise) else {
            return features.linear(weight, Some(bias));
        };
        // Factorised Gaussian noise: equations 10 and 11 of Fortunato et al. (2018).
        let sizes = weight.size();
        let draws = (0..sizes[0] + sizes[1]).map(|_| random.sample::<f32, _>(StandardNormal));
        let factors: Vec<f32> = draws.map(|draw| draw.abs().sqrt().copysign(draw)).collect();
        let factors = Tensor::from_slice(&factors).to_device(inputs.device()).split_with_sizes(sizes, 0);
        let weight = weight.addcmul(weight_sigma, &factors[0].outer(&factors[1]));
        features.linear(&weight, Some(bias.addcmul(bias_sigma, &factors[0])))
    }
}
