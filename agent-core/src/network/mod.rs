//! Integer-only dueling networks and actors: int8 weights, 16-bit activations and 32-bit heads.
//!
//! Each layer adds up its non-zero inputs only. A hidden layer then shifts and clamps its sums,
//! with no multiplier, because the exporter folds each unit's scale into the next layer.

mod history;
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

use crate::{
    Error, Part,
    error::require,
    float,
    format::Data,
    limits::{MAX_HISTORY, MAX_INPUTS, MAX_LAYERS},
};

/// The shape of a network, as a policy file states it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NetworkSpec {
    /// How many observations it sees: the present one, and those just before it.
    pub history: u8,
    /// The hidden layers and then the head. Its rows are the advantages and then the value, or an
    /// actor's parts of an action.
    pub layers: heapless::Vec<LayerSpec, MAX_LAYERS>,
    /// A Q-value is `(value << value_shift) + advantage`, so each head has a scale of its own.
    pub value_shift: u8,
    /// What one unit of a Q-value is worth in units of reward, or one unit of an actor's output
    /// as a share of its range.
    pub scale: f32,
}

/// A checked network.
#[derive(Clone, Copy, Debug)]
pub struct Network<'a> {
    /// One for each input of each observation, newest first.
    scalers: &'a [Scaler],
    /// For an actor, the lowest and the highest value of each output.
    ranges: &'a [[f32; 2]],
    /// The first `depth` are in use. A `heapless::Vec` has a destructor, which would keep an
    /// agent's RAM borrowed to the end of its scope.
    layers: [Layer<'a>; MAX_LAYERS],
    depth: usize,
    /// The most values that any stage hands to the next.
    width: usize,
    inputs: u16,
    /// The rows of the head, without the value.
    outputs: u16,
    value_shift: u8,
    scale: f32,
}

impl<'a> Network<'a> {
    pub(crate) fn load(
        spec: &NetworkSpec,
        inputs: usize,
        actions: usize,
        controls: usize,
        data: &mut Data<'a>,
    ) -> Result<Self, Error> {
        let history = usize::from(spec.history);
        require((1..=MAX_HISTORY).contains(&history) && inputs * history <= MAX_INPUTS, Part::Inputs)?;
        let scalers: &[Scaler] = data.take(inputs * history)?;
        let mut same_input = scalers.iter().zip(scalers.get(inputs..).unwrap_or_default());
        let kinds_repeat = same_input.all(|(newer, older)| newer.kind() == older.kind());
        require(kinds_repeat && scalers.iter().all(Scaler::is_valid), Part::Inputs)?;
        let ranges = data.take(controls)?;
        let mut columns = scalers.iter().map(Scaler::columns).sum();
        let (mut layers, depth, mut width) =
            ([Layer::default(); MAX_LAYERS], spec.layers.len(), scalers.len());
        for (layer, spec) in layers.iter_mut().zip(&spec.layers) {
            *layer = Layer::load(spec, columns, data)?;
            (columns, width) = (spec.rows.into(), width.max(layer.padded_rows()));
        }
        let has_head = depth > 0 && columns == if controls > 0 { controls } else { actions + 1 };
        require(has_head && spec.value_shift < 32 && float::is_finite(spec.scale), Part::Layers)?;
        let (inputs, outputs) = (inputs as u16, (actions + controls) as u16);
        Ok(Self {
            scalers,
            ranges,
            layers,
            depth,
            width,
            inputs,
            outputs,
            value_shift: spec.value_shift,
            scale: spec.scale,
        })
    }

    /// How each raw input becomes an integer: those of the present observation, and then those of
    /// each earlier one.
    pub fn scalers(&self) -> &'a [Scaler] {
        self.scalers
    }

    /// The hidden layers and then the head.
    pub fn layers(&self) -> &[Layer<'a>] {
        self.layers.get(..self.depth).unwrap_or_default()
    }

    /// The lowest and the highest value of each of an actor's outputs. Empty for Q-values.
    pub fn ranges(&self) -> &'a [[f32; 2]] {
        self.ranges
    }

    /// How many numbers of earlier observations are kept.
    fn remembered(&self) -> usize {
        self.scalers.len() - usize::from(self.inputs)
    }

    pub(crate) fn ram_bytes(&self) -> usize {
        (self.remembered() + self.width) * size_of::<i32>()
            + (self.width + kernel::SPARE_TERMS) * size_of::<kernel::Term>()
    }
}
