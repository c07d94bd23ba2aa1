//! The small dueling network or actor that goes on the device, and how it is fitted to a teacher.

mod loss;
mod rounded;

use agent_core::Random;
use anyhow::Result;
use host_core::{
    features::Features,
    interface::Interface,
    interface::Sight,
    quantize::{Dense, FloatNetwork, Grid, HeadKind},
};
use rand::RngExt;
use tch::Tensor;

pub use loss::{Goal, Lessons, Units};
use rounded::Steps;

use crate::{
    encoding::encode,
    engine::{Engine, download, gradient_of},
    optimizer::{Step, Trainable, TrainableState},
    stack::{Pass, Stack, Wanted},
};

const BATCH: usize = 256;
const LEARNING_RATE: f64 = 1e-2;
/// At that rate, most units after a convolution would die.
const IMAGE_RATE: f64 = 1.5e-3;
/// Small, so that tuning moves a weight by a few of its steps.
const TUNING_RATE: f64 = 5e-4;
/// A narrower layer gets less of the penalty on activity, since it needs its units more and its zeros save less.
const SPARSE_WIDTH: f64 = 32.0;

/// Hidden layers with ReLU, and a scalar dueling head or an actor's. For an image, the first is a convolution.
#[derive(Debug)]
pub struct Student {
    features: Features,
    history: u8,
    sight: Option<Sight>,
    /// The size of a teacher's answer.
    answers: usize,
    /// An actor has none.
    units: Option<Units>,
    stack: Stack,
    trainable: Trainable,
    steps: u64,
    random: Random,
}

impl Student {
    /// An untrained student with so many units or filters in each `hidden` layer, scaled for these lessons.
    pub fn new(
        interface: &Interface,
        history: usize,
        hidden: &[usize],
        lessons: &Lessons,
        mut random: Random,
    ) -> Result<Self> {
        let mut features = Features::identity(interface, history)?;
        let sight = interface.image.as_ref().map(|image| image.sight(history));
        let input = |input: usize| lessons.states.iter().map(|state| f64::from(state[input])).collect();
        features.standardize(
            &(0..if sight.is_some() { 0 } else { features.0.len() }).map(input).collect::<Vec<_>>(),
        );
        let (answers, units) =
            (lessons.answers[0].len(), (interface.actions() > 0).then(|| Units::of(lessons)));
        let outputs = [hidden, &[answers + usize::from(units.is_some())]].concat();
        let stack = Stack::plain(features.columns(), sight.map(|sight| sight.window), &outputs);
        let trainable = Trainable::new(Engine::fused(), &[TrainableState::new(stack.draw(0.0, &mut random))]);
        Ok(Self {
            features,
            history: history as u8,
            sight,
            answers,
            units,
            stack,
            trainable,
            steps: 0,
            random,
        })
    }

    /// Fits the teacher's answers. `sparsity` is the weight of a penalty on active units.
    pub fn fit(&mut self, lessons: &Lessons, steps: usize, sparsity: f64) {
        let hidden = self.stack.layers.len() - if sparsity > 0.0 { 1 } else { self.stack.layers.len() };
        let shares =
            self.stack.layers[..hidden].iter().map(|layer| (layer.width() as f64 / SPARSE_WIDTH).min(1.0));
        let sparsity: Vec<f32> = shares.map(|share| (sparsity * share / hidden as f64) as f32).collect();
        let rate = if self.sight.is_some() { IMAGE_RATE } else { LEARNING_RATE };
        self.descend(lessons, steps, rate, |stack, pass, slopes| {
            let (outputs, tape) = stack.run_taped(Engine::fused(), Pass { sparsity: &sparsity, ..pass });
            tape(&slopes(&outputs), Wanted::Parameters)
        });
    }

    /// Goes on fitting with its weights and activations rounded to `grid`, and returns the network
    /// with those weights.
    pub fn tune(&mut self, lessons: &Lessons, steps: usize, grid: &Grid) -> FloatNetwork {
        let head_units: Vec<f64> = (0..=self.answers).map(|row| self.head_unit(row).0).collect();
        let rounded = Steps::new(grid, &head_units, self.units.map(|_| self.answers));
        self.descend(lessons, steps, TUNING_RATE, |stack, pass, slopes| {
            gradient_of(pass.parameters, |parameters| {
                let arrays = rounded.arrays(stack.split(parameters));
                let outputs = stack.by_autograd(&arrays, pass, |layer, own| rounded.activations(layer, &own));
                slopes(&outputs.detach()) * outputs
            })
        });
        self.network_of(&rounded.arrays(self.stack.split(&self.trainable.parameters)))
    }

    /// `gradient` is given a batch, and the loss's slopes as a function of its outputs. The step size falls to zero over the `steps`.
    fn descend(
        &mut self,
        lessons: &Lessons,
        steps: usize,
        first_rate: f64,
        gradient: impl Fn(&Stack, Pass<'_>, &dyn Fn(&Tensor) -> Tensor) -> Tensor,
    ) {
        let engine = Engine::fused();
        let goal =
            self.units.map_or_else(|| Goal::of_actor(lessons), |units| Goal::of_choices(lessons, units));
        for step in 0..steps {
            let rows: Vec<usize> =
                (0..BATCH).map(|_| self.random.random_range(0..lessons.states.len())).collect();
            let inputs = encode(engine, [(&self.features, rows.iter().map(|&row| &lessons.states[row][..]))]);
            let slopes = |outputs: &Tensor| goal.gradient(engine, outputs, &rows);
            let gradient = gradient(&self.stack, Pass::new(&self.trainable.parameters, &inputs), &slopes);
            self.steps += 1;
            let learning_rate = first_rate * (1.0 - step as f64 / steps as f64);
            self.trainable.descend(0, &gradient, &[Step::new(self.steps, learning_rate, 0.0)]);
        }
    }

    /// The network as it is now, with its head in the units of its [kind](HeadKind).
    pub fn network(&self) -> FloatNetwork {
        self.network_of(&self.stack.split(&self.trainable.parameters))
    }

    fn network_of(&self, arrays: &[[Tensor; 4]]) -> FloatNetwork {
        let wide = |tensor: &Tensor| download::<f32>(tensor).into_iter().map(f64::from).collect::<Vec<_>>();
        let dense = |[weights, biases, ..]: &[Tensor; 4]| Dense {
            weights: weights.unbind(2).iter().map(wide).collect(),
            biases: wide(biases),
        };
        let mut hidden: Vec<Dense> = arrays.iter().map(dense).collect();
        let mut head = hidden.pop().expect("the stack ends with the head");
        for (row, (weights, bias)) in head.weights.iter_mut().zip(&mut head.biases).enumerate() {
            let (unit, offset) = self.head_unit(row);
            weights.iter_mut().for_each(|weight| *weight *= unit);
            *bias = *bias * unit + offset;
        }
        let head_kind = self.units.map_or(HeadKind::Actor, |_| HeadKind::Dueling);
        FloatNetwork {
            history: self.history,
            features: self.features.clone(),
            sight: self.sight,
            hidden,
            head,
            head_kind,
        }
    }

    /// What one unit of this output is worth, and what its zero is.
    fn head_unit(&self, row: usize) -> (f64, f64) {
        match self.units {
            None => (0.5, 0.5),
            Some(units) if row < self.answers => (units.advantage, 0.0),
            Some(units) => (units.value, units.mean_value),
        }
    }
}
