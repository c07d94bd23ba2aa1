use serde::{Deserialize, Serialize};

use crate::{
    features::Features,
    interface::Sight,
    play::{Actor, one_by_one},
};

/// The most states that the hidden layers are measured on, and the most that are images.
const MAX_STATES: usize = 20_000;
const MAX_IMAGES: usize = 1000;

/// A floating-point layer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dense {
    /// The weights of each row.
    pub weights: Vec<Vec<f64>>,
    /// The bias of each row.
    pub biases: Vec<f64>,
}

impl Dense {
    fn sums(&self, inputs: &[f64]) -> Vec<f64> {
        self.weights.iter().zip(&self.biases).map(|(row, bias)| bias + dot(row, inputs)).collect()
    }

    /// Those of each patch, where the inputs are several.
    pub(super) fn activations(&self, inputs: &[f64]) -> Vec<f64> {
        inputs
            .chunks(self.weights[0].len())
            .flat_map(|patch| self.sums(patch))
            .map(|sum| sum.max(0.0))
            .collect()
    }

    /// Takes the mean of the first so many rows from each of them, and returns it as a row.
    pub fn center(&mut self, rows: usize) -> (Vec<f64>, f64) {
        let mean = |of: &dyn Fn(usize) -> f64| (0..rows).map(of).sum::<f64>() / rows as f64;
        let columns = 0..self.weights[0].len();
        let weights: Vec<f64> = columns.map(|column| mean(&|row| self.weights[row][column])).collect();
        let bias = mean(&|row| self.biases[row]);
        for row in 0..rows {
            self.biases[row] -= bias;
            self.weights[row].iter_mut().zip(&weights).for_each(|(weight, mean)| *weight -= mean);
        }
        (weights, bias)
    }
}

/// Sums in eight lanes, which the compiler may then put in vectors.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest), mut lanes) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

/// What the rows of a network's last layer mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HeadKind {
    /// The advantage of each action and then the value, in units of reward, where
    /// `Q = value + advantage - mean advantage`.
    Dueling,
    /// Each part of a continuous action, from 0 at its lowest value to 1 at its highest.
    Actor,
}

/// A floating-point network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FloatNetwork {
    /// How many observations a [state](crate::simulator::Lane::state) has.
    pub history: u8,
    /// What the first layer sees of a state.
    pub features: Features,
    /// If that is an image.
    pub sight: Option<Sight>,
    /// Layers with ReLU.
    pub hidden: Vec<Dense>,
    /// The last layer.
    pub head: Dense,
    /// What its rows mean.
    pub head_kind: HeadKind,
}

impl FloatNetwork {
    /// The Q-values of a dueling network in a raw state.
    pub fn q_values(&self, state: &[f32]) -> Vec<f64> {
        let last = self.hidden.iter().fold(self.encode(state), |values, dense| dense.activations(&values));
        let mut advantages = self.head.sums(&last);
        let value =
            advantages.pop().unwrap_or_default() - advantages.iter().sum::<f64>() / advantages.len() as f64;
        advantages.into_iter().map(|advantage| value + advantage).collect()
    }

    /// Plays greedily on those.
    pub fn actor(&self) -> impl Actor {
        one_by_one(|lane| Ok(lane.mask().best(&self.q_values(lane.state()))?.0.into()))
    }

    /// The share of its hidden activations that are zero in these states.
    pub fn zero_share(&self, states: &[Vec<f32>]) -> f64 {
        let (mut zeros, mut all) = (0, 0);
        for state in self.sample(states) {
            self.hidden.iter().fold(self.encode(state), |values, dense| {
                let activations = dense.activations(&values);
                zeros += activations.iter().filter(|&&activation| activation == 0.0).count();
                all += activations.len();
                activations
            });
        }
        zeros as f64 / all.max(1) as f64
    }

    /// Evenly spaced ones, few enough to be quick.
    pub(super) fn sample<'s>(&self, states: &'s [Vec<f32>]) -> impl Iterator<Item = &'s Vec<f32>> + use<'s> {
        let most = if self.sight.is_some() { MAX_IMAGES } else { MAX_STATES };
        states.iter().step_by(states.len().div_ceil(most).max(1))
    }

    /// The first layer's inputs, which for an image are one patch after another.
    pub(super) fn encode(&self, state: &[f32]) -> Vec<f64> {
        let mut encoded = Vec::new();
        self.features.encode(state, &mut encoded);
        if let Some(Sight { window, .. }) = self.sight {
            window.cut(&std::mem::take(&mut encoded), 0.0, &mut encoded);
        }
        encoded.into_iter().map(f64::from).collect()
    }

    /// Its layers. Subtracting the mean advantage is linear, so it is done here and never on the device.
    pub(super) fn centered_layers(&self) -> Vec<Dense> {
        let mut head = self.head.clone();
        if self.head_kind == HeadKind::Dueling {
            head.center(head.biases.len() - 1);
        }
        self.hidden.iter().cloned().chain([head]).collect()
    }
}
