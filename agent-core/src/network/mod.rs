//! Integer-only dueling networks: int8 weights, 16-bit activations and 32-bit heads.
//!
//! Each layer adds up its non-zero inputs only. A hidden layer then shifts and clamps its sums,
//! with no multiplier, because the exporter folds each unit's scale into the next layer.

mod inference;
mod kernel;
mod layer;
mod scaler;

use serde::{Deserialize, Serialize};

pub(crate) use inference::Heads;
pub use inference::{Inference, Quantized};
pub use kernel::KERNEL;
pub use layer::{Layer, LayerSpec, MAX_SUM, ROW_BLOCK, pack_weights};
pub use scaler::Scaler;

use crate::{Error, Part, error::require, float, format::Data, limits::MAX_LAYERS};

/// The shape of a network, as a policy file states it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NetworkSpec {
    /// The hidden layers and then the head, whose rows are the advantages and then the value.
    pub layers: heapless::Vec<LayerSpec, MAX_LAYERS>,
    /// A Q-value is `(value << value_shift) + advantage`, so each head has a scale of its own.
    pub value_shift: u8,
    /// What one unit of a Q-value is worth in units of reward.
    pub scale: f32,
}

/// A checked network.
#[derive(Clone, Copy, Debug)]
pub struct Network<'a> {
    scalers: &'a [Scaler],
    /// The first `depth` are in use. A `heapless::Vec` has a destructor, which would keep an
    /// agent's RAM borrowed to the end of its scope.
    layers: [Layer<'a>; MAX_LAYERS],
    depth: usize,
    /// The most values that any stage hands to the next.
    width: usize,
    actions: usize,
    value_shift: u8,
    scale: f32,
}

impl<'a> Network<'a> {
    pub(crate) fn load(
        spec: &NetworkSpec,
        inputs: usize,
        actions: usize,
        data: &mut Data<'a>,
    ) -> Result<Self, Error> {
        let scalers: &[Scaler] = data.take(inputs)?;
        require(scalers.iter().all(Scaler::is_valid), Part::Inputs)?;
        let mut columns = scalers.iter().map(Scaler::columns).sum();
        let (mut layers, depth, mut width) = ([Layer::default(); MAX_LAYERS], spec.layers.len(), inputs);
        for (layer, spec) in layers.iter_mut().zip(&spec.layers) {
            *layer = Layer::load(spec, columns, data)?;
            (columns, width) = (spec.rows.into(), width.max(layer.padded_rows()));
        }
        let has_head = depth > 0 && columns == actions + 1;
        require(has_head && spec.value_shift < 32 && float::is_finite(spec.scale), Part::Layers)?;
        Ok(Self { scalers, layers, depth, width, actions, value_shift: spec.value_shift, scale: spec.scale })
    }

    /// How each raw input becomes an integer.
    pub fn scalers(&self) -> &'a [Scaler] {
        self.scalers
    }

    /// The hidden layers and then the head.
    pub fn layers(&self) -> &[Layer<'a>] {
        self.layers.get(..self.depth).unwrap_or_default()
    }

    pub(crate) fn ram_bytes(&self) -> usize {
        self.width * size_of::<i32>() + (self.width + kernel::SPARE_TERMS) * size_of::<kernel::Term>()
    }
}
