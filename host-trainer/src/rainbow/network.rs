//! Two hidden layers with LayerNorm, and a noisy dueling head over atoms.

use agent_core::Random;
use host_core::settings::RainbowSettings;
use rand::RngExt;
use rand_distr::StandardNormal;
use tch::{Kind, Tensor};

use crate::parameters::{Layout, Part};

/// The shape of the network. Its parameters are arguments, so online and target share this.
#[derive(Clone, Debug)]
pub struct Network {
    pub layout: Layout,
    pub actions: usize,
    pub atoms: usize,
    width: usize,
}

impl Network {
    pub fn new(
        columns: usize,
        actions: usize,
        &RainbowSettings { width, atoms, noise, .. }: &RainbowSettings,
    ) -> Self {
        let mut parts = Vec::new();
        for columns in [columns, width] {
            parts.extend(Part::dense(width, columns));
            parts.extend([Part::constant(&[width], 1.0), Part::constant(&[width], 0.0)]);
        }
        let (outputs, sigma) = ((actions + 1) * atoms, (noise / (width as f64).sqrt()) as f32);
        parts.extend(Part::dense(outputs, width));
        parts.extend([Part::constant(&[outputs, width], sigma), Part::constant(&[outputs], sigma)]);
        Self { layout: Layout(parts), actions, atoms, width }
    }

    /// Logits by observation, action and atom. With `noise`, one draw serves the whole batch.
    pub fn logits(&self, parts: &[Tensor], inputs: &Tensor, noise: Option<&mut Random>) -> Tensor {
        let ([first, second, [weight, bias, weight_sigma, bias_sigma]], []) = parts.as_chunks() else {
            unreachable!("the layout has three layers of four parts")
        };
        let hidden = |inputs: &Tensor, [weight, bias, gain, shift]: &[Tensor; 4]| {
            inputs
                .linear(weight, Some(bias))
                .layer_norm([self.width as i64], Some(gain), Some(shift), 1e-5, false)
                .relu()
        };
        let features = hidden(&hidden(inputs, first), second);
        let outputs = match noise {
            None => features.linear(weight, Some(bias)),
            Some(random) => {
                // Factorised Gaussian noise: equations 10 and 11 of Fortunato et al. (2018).
                let sizes = [((self.actions + 1) * self.atoms) as i64, self.width as i64];
                let draws = (0..sizes[0] + sizes[1]).map(|_| random.sample::<f32, _>(StandardNormal));
                let factors: Vec<f32> = draws.map(|draw| draw.abs().sqrt().copysign(draw)).collect();
                let factors =
                    Tensor::from_slice(&factors).to_device(inputs.device()).split_with_sizes(sizes, 0);
                let weight = weight.addcmul(weight_sigma, &factors[0].outer(&factors[1]));
                features.linear(&weight, Some(bias.addcmul(bias_sigma, &factors[0])))
            }
        };
        let heads = outputs
            .view([-1, self.actions as i64 + 1, self.atoms as i64])
            .split_with_sizes([self.actions as i64, 1], 1);
        let (advantages, value) = (&heads[0], &heads[1]);
        advantages + (value - advantages.mean_dim(1, true, Kind::Float))
    }
}
