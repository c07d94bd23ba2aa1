//! Lays a quantized network out as the device reads it.

use agent_core::{
    Model,
    format::{Body, ModelSpec},
    limits::{MAX_LAYERS, MAX_WIDTH},
    network::{ImageSpec, Layer, LayerSpec, Layout, Network, NetworkSpec, Scaler, WEIGHT_OFFSET},
};
use anyhow::{Result, ensure};
use bytemuck::{bytes_of, cast_slice};

use super::{Label, PolicyFile, seal_body};
use crate::interface::Sight;

/// A first layer with more columns than this for each input is mostly choices, whose zeros are
/// quicker to skip than to take in vectors.
const MAX_COLUMNS_PER_INPUT: usize = 16;

/// A quantized layer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IntegerLayer {
    /// The previous layer's sums are shifted right by this much.
    pub input_shift: u8,
    /// Its inputs are clamped from 0 to this.
    pub input_limit: u16,
    /// The weights of each row.
    pub weights: Vec<Vec<i8>>,
    /// The bias of each row.
    pub biases: Vec<i32>,
}

/// A quantized dueling network or actor. [`NetworkSpec`] explains the fields.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "they are those of the format")]
pub struct IntegerNetwork {
    pub history: u8,
    pub scalers: Vec<Scaler>,
    /// With one, there are no scalers, and the first layer is a convolution.
    pub sight: Option<Sight>,
    pub layers: Vec<IntegerLayer>,
    pub value_shift: u8,
    pub scale: f32,
}

impl IntegerLayer {
    fn of(layer: Layer<'_>) -> Self {
        let LayerSpec { rows, columns, input_limit, input_shift, .. } = *layer.spec;
        let row = |row| (0..columns.into()).map(|column| layer.weight(row, column) as i8).collect();
        Self {
            input_shift,
            input_limit,
            weights: (0..rows.into()).map(row).collect(),
            biases: layer.biases[..rows.into()].into(),
        }
    }

    fn write(&self, is_head: bool, layout: Layout, data: &mut Vec<u8>) -> Result<()> {
        let (rows, columns) = (self.biases.len(), self.weights.first().map_or(0, Vec::len));
        ensure!(
            rows.max(columns) <= MAX_WIDTH,
            "a layer has at most {MAX_WIDTH} units, and one has {}",
            rows.max(columns)
        );
        let Self { input_shift, input_limit, .. } = *self;
        let spec = LayerSpec {
            rows: rows as u16,
            columns: columns as u16,
            input_limit,
            input_shift,
            is_head: is_head.into(),
        };
        data.extend(bytes_of(&spec));
        data.extend((0..spec.padded_rows()).flat_map(|row| self.biases.get(row).unwrap_or(&0).to_le_bytes()));
        let mut bytes = vec![WEIGHT_OFFSET as u8; spec.weight_bytes(layout)];
        for (row, weights) in self.weights.iter().enumerate() {
            for (column, &weight) in weights.iter().enumerate() {
                bytes[spec.position(layout, row, column)] = (i32::from(weight) + WEIGHT_OFFSET) as u8;
            }
        }
        data.extend(bytes);
        Ok(())
    }
}

impl IntegerNetwork {
    /// The numbers of a stored network.
    pub fn of(network: &Network<'_>) -> Self {
        let NetworkSpec { history, value_shift, scale, .. } = *network.spec();
        let (scalers, layers) = (network.scalers().into(), network.layers().map(IntegerLayer::of).collect());
        Self { history, scalers, sight: None, layers, value_shift, scale }
    }

    /// The policy file of this network.
    pub fn to_file(&self, label: Label<'_>) -> Result<PolicyFile> {
        PolicyFile::assemble(
            label,
            if self.sight.is_some() { ModelSpec::ImageNetwork } else { ModelSpec::Network },
            None,
            self.data(&label.interface.ranges(), Layout::Columns)?,
        )
    }

    fn data(&self, ranges: &[[f32; 2]], layout: Layout) -> Result<Vec<u8>> {
        let depth = self.layers.len();
        ensure!(depth <= MAX_LAYERS, "a network has at most {MAX_LAYERS} layers, and this has {depth}");
        let head_rows = self.layers.last().map_or(0, |head| head.biases.len());
        let spec = NetworkSpec {
            scale: self.scale,
            inputs: (self.sight.map_or(self.scalers.len(), |sight| sight.window.numbers())
                / usize::from(self.history.max(1))) as u16,
            outputs: head_rows.saturating_sub(ranges.is_empty().into()) as u16,
            history: self.history,
            value_shift: self.value_shift,
            is_actor: (!ranges.is_empty()).into(),
            layout: layout as u8,
        };
        let mut data = [bytes_of(&spec), cast_slice(&self.scalers), cast_slice(ranges)].concat();
        let mut layers = self.layers.clone();
        if let (Some(sight), [_, first_dense, ..]) = (self.sight, &mut layers[..]) {
            let shift = std::mem::take(&mut first_dense.input_shift).into();
            data.extend(bytes_of(&ImageSpec { scaler: sight.scaler(), window: sight.window, shift }));
        }
        for (place, layer) in layers.iter().enumerate() {
            layer.write(place + 1 == depth || (place == 0 && self.sight.is_some()), layout, &mut data)?;
        }
        Ok(data)
    }
}

impl PolicyFile {
    /// The same policy with its weights in another order, which changes no result but voids a signature.
    pub fn repacked(&self, layout: Layout) -> Result<Self> {
        let policy = self.policy();
        let Model::Network(network) = policy.model() else { return Ok(self.clone()) };
        if network.layout() == layout {
            return Ok(self.clone());
        }
        let rest = &policy.body().data[policy.model_data().len()..];
        let data = [&IntegerNetwork::of(network).data(network.ranges(), layout)?, rest].concat();
        Self::from_bytes(&seal_body(Body { data: &data, ..policy.body().clone() })?)
    }

    /// The same policy in the order that is fastest on a core with or without Helium.
    pub fn packed_for(&self, has_helium: bool) -> Result<Self> {
        let Model::Network(network) = *self.policy().model() else { return Ok(self.clone()) };
        let columns: usize = network.scalers().iter().map(Scaler::columns).sum();
        let is_dense = columns <= MAX_COLUMNS_PER_INPUT * network.scalers().len();
        self.repacked(if has_helium && is_dense { Layout::Rows } else { Layout::Columns })
    }
}
