//! Keeps all of a network's parameters in one tensor, so that an optimizer step, a target update
//! or a checkpoint is one operation and not one for each layer.

use agent_core::Random;
use anyhow::Result;
use host_core::features::Features;
use rand::RngExt;
use tch::{
    Device, Tensor,
    nn::{self, Optimizer, OptimizerConfig},
};

/// One array of parameters, and how it starts.
#[derive(Clone, Debug)]
pub struct Part {
    shape: Vec<i64>,
    mean: f32,
    /// It starts uniform within this distance of the mean.
    reach: f32,
}

impl Part {
    pub fn constant(shape: &[usize], value: f32) -> Self {
        Self { shape: shape.iter().map(|&size| size as i64).collect(), mean: value, reach: 0.0 }
    }

    /// The weights and biases of a dense layer, as PyTorch starts them.
    pub fn dense(rows: usize, columns: usize) -> [Self; 2] {
        let reach = (columns as f32).sqrt().recip();
        [&[rows, columns][..], &[rows]].map(|shape| Self { reach, ..Self::constant(shape, 0.0) })
    }

    fn size(&self) -> i64 {
        self.shape.iter().product()
    }
}

/// The parts of a flat tensor, in order.
#[derive(Clone, Debug)]
pub struct Layout(pub Vec<Part>);

impl Layout {
    pub fn size(&self) -> usize {
        self.0.iter().map(Part::size).sum::<i64>() as usize
    }

    /// New parameters, with Adam to train them. They come from our own generator, so they are
    /// the same on every device.
    pub fn start(
        &self,
        device: Device,
        learning_rate: f64,
        random: &mut Random,
    ) -> Result<(Tensor, Optimizer)> {
        let mut values = Vec::with_capacity(self.size());
        for part in &self.0 {
            values.extend(
                (0..part.size()).map(|_| part.mean + part.reach * random.random_range(-1.0..1.0_f32)),
            );
        }
        let store = nn::VarStore::new(device);
        let flat = store.root().var_copy("parameters", &Tensor::from_slice(&values));
        Ok((flat, nn::Adam::default().build(&store, learning_rate)?))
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

/// One row of features for each raw observation.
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
