//! Keeps all of a network's parameters in one tensor, so that an optimizer step, a target update
//! or a checkpoint is one operation and not one for each layer.

use agent_core::Random;
use host_core::features::Features;
use rand::RngExt;
use tch::{Device, Tensor};

/// One array of parameters, and how it starts.
#[derive(Clone, Debug)]
pub struct Part {
    shape: Vec<i64>,
    mean: f32,
    /// It starts uniform within this distance of the mean.
    reach: f32,
    /// Its share of the step size.
    pace: f32,
}

impl Part {
    /// An array that starts with one value throughout.
    pub fn constant(shape: &[usize], value: f32) -> Self {
        Self { shape: shape.iter().map(|&size| size as i64).collect(), mean: value, reach: 0.0, pace: 1.0 }
    }

    /// The weights and biases of a dense layer, as PyTorch starts them.
    pub fn dense(rows: usize, columns: usize) -> [Self; 2] {
        let reach = (columns as f32).sqrt().recip();
        [&[rows, columns][..], &[rows]].map(|shape| Self { reach, ..Self::constant(shape, 0.0) })
    }

    /// The same, learning at `pace` times the step size.
    pub fn at_pace(self, pace: f64) -> Self {
        Self { pace: pace as f32, ..self }
    }

    fn size(&self) -> i64 {
        self.shape.iter().product()
    }
}

/// The parts of a flat tensor, in order.
#[derive(Clone, Debug)]
pub struct Layout(pub Vec<Part>);

impl Layout {
    /// How many parameters there are.
    pub fn size(&self) -> usize {
        self.0.iter().map(Part::size).sum::<i64>() as usize
    }

    /// New parameters. They come from our own generator, so they are the same on every device.
    pub fn draw(&self, random: &mut Random) -> Vec<f32> {
        self.each().map(|part| part.mean + part.reach * random.random_range(-1.0..1.0_f32)).collect()
    }

    /// Each parameter's share of the step size.
    pub fn paces(&self) -> Vec<f32> {
        self.each().map(|part| part.pace).collect()
    }

    /// The part of each parameter.
    fn each(&self) -> impl Iterator<Item = &Part> {
        self.0.iter().flat_map(|part| std::iter::repeat_n(part, part.size() as usize))
    }

    /// A view of each part.
    pub fn split(&self, flat: &Tensor) -> Vec<Tensor> {
        let sizes: Vec<i64> = self.0.iter().map(Part::size).collect();
        let shaped = |(view, part): (Tensor, &Part)| {
            if part.shape.len() == 1 { view } else { view.view(&part.shape[..]) }
        };
        flat.split_with_sizes(sizes, 0).into_iter().zip(&self.0).map(shaped).collect()
    }
}

/// `values` as a matrix with rows of `columns`.
pub fn matrix(values: &[f32], columns: usize, device: Device) -> Tensor {
    Tensor::from_slice(values).view([-1, columns as i64]).to_device(device)
}

/// One row of features for each raw state.
pub fn encode<'a>(
    features: &Features,
    observations: impl IntoIterator<Item = &'a [f32]>,
    device: Device,
) -> Tensor {
    let mut encoded = Vec::new();
    observations.into_iter().for_each(|observation| features.encode(observation, &mut encoded));
    matrix(&encoded, features.columns(), device)
}

/// What to add to each action's value so that a masked one never wins.
pub fn mask_penalties<'a>(
    masks: impl IntoIterator<Item = &'a [bool]>,
    actions: usize,
    device: Device,
) -> Tensor {
    let row = |allowed: &'a [bool]| {
        (0..actions).map(move |action| if allowed.get(action) == Some(&false) { -1e30 } else { 0.0 })
    };
    matrix(&masks.into_iter().flat_map(row).collect::<Vec<f32>>(), actions, device)
}

/// Every number in a tensor of `f32`.
pub fn numbers(tensor: &Tensor) -> Vec<f32> {
    Vec::try_from(tensor.detach().flatten(0, -1)).expect("the tensor holds f32")
}
