//! Lays a quantized network out as the device reads it.

use agent_core::{
    format::ModelSpec,
    limits::MAX_LAYERS,
    network::{LayerSpec, NetworkSpec, ROW_BLOCK, Scaler, pack_weights},
};
use anyhow::{Result, ensure};

use super::{Label, PolicyFile};

/// A quantized layer.
#[derive(Clone, Debug)]
pub struct IntegerLayer {
    /// The previous layer's sums are shifted right by this much.
    pub input_shift: u8,
    /// The magnitude at which its inputs saturate.
    pub input_limit: i16,
    /// The weights of each row, from -127 to 127.
    pub weights: Vec<Vec<i8>>,
    /// The bias of each row.
    pub biases: Vec<i32>,
}

/// A quantized dueling network or actor. [`NetworkSpec`] explains the fields.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "they are those of the format")]
pub struct IntegerNetwork {
    pub history: u8,
    pub scalers: Vec<Scaler>,
    pub layers: Vec<IntegerLayer>,
    pub value_shift: u8,
    pub scale: f32,
}

impl IntegerNetwork {
    /// The policy file of this network.
    pub fn to_file(&self, label: Label<'_>) -> Result<PolicyFile> {
        ensure!(self.layers.len() <= MAX_LAYERS, "a network has at most {MAX_LAYERS} layers");
        let mut data = bytemuck::cast_slice(&self.scalers).to_vec();
        data.extend(bytemuck::cast_slice(&label.interface.ranges()));
        for layer in &self.layers {
            ensure!(!layer.weights.concat().contains(&i8::MIN), "a weight of -128 cannot be stored");
            let padded_rows = layer.biases.len().next_multiple_of(ROW_BLOCK);
            data.extend((0..padded_rows).flat_map(|row| layer.biases.get(row).unwrap_or(&0).to_le_bytes()));
            for column in 0..layer.weights.first().map_or(0, Vec::len) {
                let weight = |row: usize| layer.weights.get(row).map_or(0, |weights| weights[column]);
                let pairs = (0..padded_rows).step_by(2).map(|row| pack_weights(weight(row), weight(row + 1)));
                data.extend(pairs.flat_map(i16::to_le_bytes));
            }
        }
        let layers =
            self.layers.iter().map(|&IntegerLayer { input_shift, input_limit, ref biases, .. }| LayerSpec {
                rows: biases.len().try_into().unwrap_or(u16::MAX),
                input_shift,
                input_limit,
            });
        let spec = NetworkSpec {
            history: self.history,
            layers: layers.collect(),
            value_shift: self.value_shift,
            scale: self.scale,
        };
        PolicyFile::assemble(label, ModelSpec::Network(spec), None, data)
    }
}
