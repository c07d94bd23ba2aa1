//! The small dueling network or actor that goes on the device, and how it is fitted to a teacher.

use agent_core::Random;
use host_core::{
    features::Features,
    quantize::{Dense, FloatNetwork, HeadKind},
    simulator::mask,
    statistics::{Moments, quantile},
};
use rand::RngExt;
use tch::{Device, Kind, Reduction, Tensor};

use crate::{
    optimizer::{Trainable, TrainableState},
    parameters::{Layout, Part, encode, mask_penalties, matrix, numbers},
};

const BATCH: usize = 256;
const LEARNING_RATE: f64 = 1e-2;
/// The temperature of the choice loss, as a share of the median gap between the two best actions.
const SHARPNESS: f64 = 0.25;
/// An actor's `tanh` never reaches 1, so from here on it counts as being at its bound.
const ACTOR_BOUND: f64 = 0.97;
/// Small, so that a jump in the teacher's action does not pull on the fit around it.
const ACTOR_THRESHOLD: f64 = 0.1;

/// States, each with the teacher's answer.
#[derive(Clone, Debug, Default)]
pub struct Lessons {
    /// The raw states.
    pub states: Vec<Vec<f32>>,
    /// The actions allowed in each; empty for all.
    pub allowed: Vec<Vec<bool>>,
    /// The teacher's [answer](crate::dqn::Teacher::answers) in each.
    pub answers: Vec<Vec<f32>>,
}

impl Lessons {
    /// Each state's value, which is the mean over its allowed actions, and their advantages. The
    /// teacher has never learned what a masked action is worth, so that counts as the worst.
    fn dueling(&self) -> impl Iterator<Item = (f64, Vec<f64>)> {
        self.answers.iter().zip(&self.allowed).map(|(values, allowed)| {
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

/// Two hidden layers, and a scalar dueling head or an actor's.
#[derive(Debug)]
pub struct Student {
    features: Features,
    history: u8,
    /// The size of a teacher's answer.
    answers: usize,
    /// An actor has none.
    units: Option<Units>,
    layout: Layout,
    parameters: Trainable,
    random: Random,
}

impl Student {
    /// An untrained student with `width` units in each layer, scaled for these lessons.
    pub fn new(
        mut features: Features,
        history: u8,
        head: HeadKind,
        width: usize,
        lessons: &Lessons,
        mut random: Random,
    ) -> Self {
        let input = |input: usize| lessons.states.iter().map(|state| f64::from(state[input])).collect();
        features.standardize(&(0..features.0.len()).map(input).collect::<Vec<_>>());
        let (answers, units) =
            (lessons.answers[0].len(), (head == HeadKind::Dueling).then(|| Units::of(lessons)));
        let outputs = answers + usize::from(units.is_some());
        let layout = Layout(
            [Part::dense(width, features.columns()), Part::dense(width, width), Part::dense(outputs, width)]
                .concat(),
        );
        let parameters = Trainable::new(&layout, &TrainableState::new(layout.draw(&mut random)), Device::Cpu);
        Self { features, history, answers, units, layout, parameters, random }
    }

    /// Fits the teacher's answers. The step size falls to zero over the `steps`.
    pub fn fit(&mut self, lessons: &Lessons, steps: usize) {
        match self.units {
            Some(units) => self.descend(lessons, steps, dueling_loss(lessons, units)),
            None => self.descend(lessons, steps, actor_loss(lessons)),
        }
    }

    fn descend(&mut self, lessons: &Lessons, steps: usize, loss: impl Fn(Tensor, &Tensor) -> Tensor) {
        for step in 0..steps {
            let rows: Vec<i64> =
                (0..BATCH).map(|_| self.random.random_range(0..lessons.states.len()) as i64).collect();
            let states = rows.iter().map(|&row| &lessons.states[row as usize][..]);
            let outputs = self.forward(encode(&self.features, states, Device::Cpu));
            let learning_rate = LEARNING_RATE * (1.0 - step as f64 / steps as f64);
            self.parameters.descend(&loss(outputs, &Tensor::from_slice(&rows)), learning_rate, 0.0);
        }
    }

    /// The network as it is now, with its head in the units of its [kind](HeadKind).
    pub fn network(&self) -> FloatNetwork {
        let wide = |tensor: &Tensor| numbers(tensor).into_iter().map(f64::from).collect::<Vec<_>>();
        let dense = |[weights, biases]: &[Tensor; 2]| Dense {
            weights: weights.unbind(0).iter().map(wide).collect(),
            biases: wide(biases),
        };
        let mut hidden: Vec<Dense> = self.parameters.parts.as_chunks().0.iter().map(dense).collect();
        let mut head = hidden.pop().expect("the layout ends with the head");
        for (row, (weights, bias)) in head.weights.iter_mut().zip(&mut head.biases).enumerate() {
            let (unit, offset) = match self.units {
                None => (0.5, 0.5),
                Some(units) if row < self.answers => (units.advantage, 0.0),
                Some(units) => (units.value, units.mean_value),
            };
            weights.iter_mut().for_each(|weight| *weight *= unit);
            *bias = *bias * unit + offset;
        }
        let head_kind = self.units.map_or(HeadKind::Actor, |_| HeadKind::Dueling);
        FloatNetwork { history: self.history, features: self.features.clone(), hidden, head, head_kind }
    }

    fn forward(&self, inputs: Tensor) -> Tensor {
        let parts = self.layout.split(&self.parameters.flat);
        let ([weights, biases], hidden) =
            parts.as_chunks().0.split_last().expect("the layout ends with the head");
        hidden
            .iter()
            .fold(inputs, |inputs, [weights, biases]| inputs.linear(weights, Some(biases)).relu())
            .linear(weights, Some(biases))
    }
}

/// The loss of outputs for some rows of the lessons: cross-entropy on the teacher's sharpened
/// advantages, for its choices, and Huber loss on its value and advantages.
fn dueling_loss(lessons: &Lessons, units: Units) -> impl Fn(Tensor, &Tensor) -> Tensor + use<> {
    let actions = lessons.answers[0].len();
    let scaled = |(value, advantages): (f64, Vec<f64>)| {
        let advantages = advantages.into_iter().map(move |advantage| advantage / units.advantage);
        advantages.chain([(value - units.mean_value) / units.value]).map(|output| output as f32)
    };
    let targets = matrix(&lessons.dueling().flat_map(scaled).collect::<Vec<_>>(), actions + 1, Device::Cpu);
    let penalties = mask_penalties(lessons.allowed.iter().map(Vec::as_slice), actions, Device::Cpu);
    let logits = move |outputs: &Tensor, penalties: Tensor| {
        outputs.narrow(1, 0, actions as i64) * (units.advantage / units.temperature) + penalties
    };
    let choices = logits(&targets, penalties.shallow_clone()).softmax(1, Kind::Float);
    move |outputs, rows| {
        let log_choices = logits(&outputs, penalties.index_select(0, rows)).log_softmax(1, Kind::Float);
        let choice_loss = (log_choices * choices.index_select(0, rows)).sum(Kind::Float) / -(BATCH as f64);
        choice_loss + outputs.huber_loss(&targets.index_select(0, rows), Reduction::Mean, 1.0)
    }
}

/// The same for an actor: Huber loss on the teacher's action. The device clamps an output, so where
/// the teacher is at a bound, going past it costs nothing.
fn actor_loss(lessons: &Lessons) -> impl Fn(Tensor, &Tensor) -> Tensor + use<> {
    let targets = matrix(&lessons.answers.concat(), lessons.answers[0].len(), Device::Cpu);
    let ceilings = targets.masked_fill(&targets.ge(ACTOR_BOUND), f64::INFINITY);
    let floors = targets.masked_fill(&targets.le(-ACTOR_BOUND), f64::NEG_INFINITY);
    move |outputs, rows| {
        let nearest = outputs
            .detach()
            .clamp_tensor(Some(floors.index_select(0, rows)), Some(ceilings.index_select(0, rows)));
        outputs.huber_loss(&nearest, Reduction::Mean, ACTOR_THRESHOLD)
    }
}
