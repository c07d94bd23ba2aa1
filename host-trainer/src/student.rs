//! The small dueling network that goes on the device, and how it is fitted to a teacher.

use agent_core::Random;
use anyhow::Result;
use host_core::{
    features::Features,
    quantize::{Dense, FloatNetwork},
    simulator::mask,
    statistics::{Moments, quantile},
};
use rand::RngExt;
use tch::{Device, Kind, Reduction, Tensor, nn::Optimizer};

use crate::parameters::{Layout, Part, encode, mask_penalties, matrix, numbers};

const BATCH: usize = 256;
const LEARNING_RATE: f64 = 1e-2;
/// The temperature of the choice loss, as a share of the median gap between the two best actions.
const SHARPNESS: f64 = 0.25;

/// States, each with the teacher's values.
#[derive(Clone, Debug, Default)]
pub struct Lessons {
    /// The raw observations.
    pub observations: Vec<Vec<f32>>,
    /// The actions allowed in each; empty for all.
    pub allowed: Vec<Vec<bool>>,
    /// The teacher's value of each action in each.
    pub q_values: Vec<Vec<f32>>,
}

impl Lessons {
    /// Each state's value, which is the mean over its allowed actions, and their advantages. The
    /// teacher has never learned what a masked action is worth, so that counts as the worst.
    fn dueling(&self) -> impl Iterator<Item = (f64, Vec<f64>)> {
        self.q_values.iter().zip(&self.allowed).map(|(values, allowed)| {
            let known = |action| mask(allowed).allows(action).then(|| f64::from(values[action]));
            let worst = (0..values.len()).filter_map(known).fold(f64::MAX, f64::min);
            let values: Vec<f64> = (0..values.len()).map(|action| known(action).unwrap_or(worst)).collect();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            (mean, values.into_iter().map(|value| value - mean).collect())
        })
    }
}

/// The units of the student's outputs, which keep its fit alike at any scale of rewards.
#[derive(Clone, Copy, Debug)]
struct Units {
    mean_value: f64,
    value: f64,
    advantage: f64,
    temperature: f64,
}

impl Units {
    fn of(lessons: &Lessons) -> Self {
        let (mut values, mut advantages, mut gaps) = (Moments::default(), Moments::default(), Vec::new());
        for (value, mut row) in lessons.dueling() {
            values.add(value);
            row.iter().for_each(|&advantage| advantages.add(advantage));
            row.sort_by(|a, b| b.total_cmp(a));
            gaps.extend(row.get(1).map(|second| row[0] - second).filter(|&gap| gap > 0.0));
        }
        gaps.sort_by(f64::total_cmp);
        let advantage = if advantages.deviation() > 0.0 { advantages.deviation() } else { 1.0 };
        let gap = if gaps.is_empty() { advantage } else { quantile(&gaps, 0.5) };
        Self {
            mean_value: values.mean(),
            value: values.deviation().max(advantage),
            advantage,
            temperature: SHARPNESS * gap,
        }
    }
}

/// Two hidden layers, and a scalar dueling head.
#[derive(Debug)]
pub struct Student {
    features: Features,
    actions: usize,
    units: Units,
    layout: Layout,
    parameters: Tensor,
    optimizer: Optimizer,
    random: Random,
}

impl Student {
    /// An untrained student with `width` units in each layer, scaled for these lessons.
    pub fn new(mut features: Features, width: usize, lessons: &Lessons, mut random: Random) -> Result<Self> {
        let input = |input: usize| {
            lessons.observations.iter().map(|observation| f64::from(observation[input])).collect()
        };
        features.standardize(&(0..features.0.len()).map(input).collect::<Vec<_>>());
        let actions = lessons.q_values[0].len();
        let layout = Layout(
            [
                Part::dense(width, features.columns()),
                Part::dense(width, width),
                Part::dense(actions + 1, width),
            ]
            .concat(),
        );
        let (parameters, optimizer) = layout.start(Device::Cpu, LEARNING_RATE, &mut random)?;
        Ok(Self { features, actions, units: Units::of(lessons), layout, parameters, optimizer, random })
    }

    /// Fits the teacher's choices, by cross-entropy on its sharpened advantages, and its value
    /// and advantages, by Huber loss. The step size falls to zero over the `steps`.
    pub fn fit(&mut self, lessons: &Lessons, steps: usize) {
        let (units, actions) = (self.units, self.actions as i64);
        let scaled = |(value, advantages): (f64, Vec<f64>)| {
            let advantages = advantages.into_iter().map(move |advantage| advantage / units.advantage);
            advantages.chain([(value - units.mean_value) / units.value]).map(|output| output as f32)
        };
        let targets =
            matrix(&lessons.dueling().flat_map(scaled).collect::<Vec<_>>(), self.actions + 1, Device::Cpu);
        let penalties = mask_penalties(lessons.allowed.iter().map(Vec::as_slice), self.actions, Device::Cpu);
        let logits = |outputs: &Tensor, penalties: Tensor| {
            outputs.narrow(1, 0, actions) * (units.advantage / units.temperature) + penalties
        };
        let choices = logits(&targets, penalties.shallow_clone()).softmax(1, Kind::Float);

        for step in 0..steps {
            let rows: Vec<i64> =
                (0..BATCH).map(|_| self.random.random_range(0..lessons.observations.len()) as i64).collect();
            let observations = rows.iter().map(|&row| &lessons.observations[row as usize][..]);
            let outputs = self.forward(encode(&self.features, observations, Device::Cpu));
            let rows = Tensor::from_slice(&rows);
            let log_choices = logits(&outputs, penalties.index_select(0, &rows)).log_softmax(1, Kind::Float);
            let choice_loss =
                (log_choices * choices.index_select(0, &rows)).sum(Kind::Float) / -(BATCH as f64);
            let value_loss = outputs.huber_loss(&targets.index_select(0, &rows), Reduction::Mean, 1.0);
            self.optimizer.set_lr(LEARNING_RATE * (1.0 - step as f64 / steps as f64));
            self.optimizer.backward_step(&(choice_loss + value_loss));
        }
    }

    /// The network as it is now, with its head in units of reward.
    pub fn network(&self) -> FloatNetwork {
        let wide = |tensor: &Tensor| numbers(tensor).into_iter().map(f64::from).collect::<Vec<_>>();
        let dense = |[weights, biases]: &[Tensor; 2]| Dense {
            weights: weights.unbind(0).iter().map(wide).collect(),
            biases: wide(biases),
        };
        let mut hidden: Vec<Dense> =
            self.layout.split(&self.parameters).as_chunks().0.iter().map(dense).collect();
        let mut head = hidden.pop().expect("the layout ends with the head");
        for (row, (weights, bias)) in head.weights.iter_mut().zip(&mut head.biases).enumerate() {
            let (unit, offset) = if row < self.actions {
                (self.units.advantage, 0.0)
            } else {
                (self.units.value, self.units.mean_value)
            };
            weights.iter_mut().for_each(|weight| *weight *= unit);
            *bias = *bias * unit + offset;
        }
        FloatNetwork { features: self.features.clone(), hidden, head }
    }

    fn forward(&self, inputs: Tensor) -> Tensor {
        let parts = self.layout.split(&self.parameters);
        let ([weights, biases], hidden) =
            parts.as_chunks().0.split_last().expect("the layout ends with the head");
        hidden
            .iter()
            .fold(inputs, |inputs, [weights, biases]| inputs.linear(weights, Some(biases)).relu())
            .linear(weights, Some(biases))
    }
}
