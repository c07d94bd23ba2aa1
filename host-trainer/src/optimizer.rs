//! AdamW (Loshchilov and Hutter, 2019) on one flat tensor. libtorch has it too, but `tch` cannot
//! read or restore its moments, which a run needs to carry on exactly.

use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use crate::parameters::{Layout, numbers};

const MOMENTUM: f64 = 0.9;
const SQUARE_MOMENTUM: f64 = 0.999;
const EPSILON: f64 = 1e-8;

/// A network's parameters, with what it takes to train them.
#[derive(Debug)]
pub struct Trainable {
    /// The leaf that gradients reach.
    pub flat: Tensor,
    /// A view of each part, outside autograd.
    pub parts: Vec<Tensor>,
    moments: [Tensor; 2],
    /// Each parameter's share of the step size, unless that is all of it.
    paces: Option<Tensor>,
    steps: u64,
}

/// A [`Trainable`], as plain numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrainableState {
    parameters: Vec<f32>,
    moments: [Vec<f32>; 2],
    steps: u64,
}

impl TrainableState {
    /// That of parameters which have not been trained.
    pub fn new(parameters: Vec<f32>) -> Self {
        Self { moments: [(); 2].map(|()| vec![0.0; parameters.len()]), parameters, steps: 0 }
    }
}

impl Trainable {
    /// Puts `state` on `device`.
    pub fn new(layout: &Layout, state: &TrainableState, device: Device) -> Self {
        let tensor = |values: &Vec<f32>| Tensor::from_slice(values).to_device(device);
        let (flat, paces) = (tensor(&state.parameters).set_requires_grad(true), layout.paces());
        Self {
            parts: layout.split(&flat.detach()),
            flat,
            moments: state.moments.each_ref().map(tensor),
            paces: paces.iter().any(|&pace| pace != 1.0).then(|| tensor(&paces)),
            steps: state.steps,
        }
    }

    /// All that [`Trainable::new`] needs to carry on from here.
    pub fn state(&self) -> TrainableState {
        TrainableState {
            parameters: numbers(&self.flat),
            moments: self.moments.each_ref().map(numbers),
            steps: self.steps,
        }
    }

    /// The steps taken so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// One step down the gradient of `loss`.
    pub fn descend(&mut self, loss: &Tensor, learning_rate: f64, weight_decay: f64) {
        let gradient = Tensor::run_backward(&[loss], &[&self.flat], false, false).remove(0);
        self.steps += 1;
        let warmth = |momentum: f64| 1.0 - momentum.powf(self.steps as f64);
        let root_warmth = warmth(SQUARE_MOMENTUM).sqrt();
        let size = learning_rate * root_warmth / warmth(MOMENTUM);
        let [mean, square] = &mut self.moments;
        _ = mean.lerp_(&gradient, 1.0 - MOMENTUM);
        _ = square.lerp_(&gradient.square(), 1.0 - SQUARE_MOMENTUM);
        // The floor keeps the root of a moment that has decayed from being slow, as subnormals are.
        let mut divisor = square.clamp_min_(1e-30).sqrt();
        divisor += EPSILON * root_warmth;
        divisor /= -size;
        if let Some(paces) = &self.paces {
            divisor /= paces;
        }
        let mut flat = self.flat.detach();
        flat *= 1.0 - learning_rate * weight_decay;
        _ = flat.addcdiv_(mean, &divisor);
    }
}
