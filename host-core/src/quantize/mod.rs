//! Turns a floating-point dueling network or actor into the device's integers.
//!
//! Every unit gets a scale of its own, chosen so that its largest weight is about 127. ReLU
//! commutes with positive scales, so each is folded into the next layer's column, and the device
//! needs only a shift between layers.

mod float;
mod inputs;
mod precision;
mod rounding;

use agent_core::network::{MAX_SUM, Scaler};
use anyhow::{Result, ensure};

pub use float::{Dense, FloatNetwork, HeadKind};
use inputs::{Column, Inputs, Row};
pub use precision::Precision;
pub use rounding::Rounding;
use rounding::Spread;

use crate::policy::{IntegerLayer, IntegerNetwork};

/// How far past the calibration data an input or an activation may go before it saturates.
const HEADROOM: f64 = 1.5;
/// The largest magnitude of a weight.
pub const MAX_WEIGHT: f64 = 127.0;
const MAX_SHIFT: u8 = 16;

/// The scales of a network's integers.
#[derive(Debug)]
pub struct Grid {
    scalers: Vec<Scaler>,
    layers: Vec<LayerGrid>,
    value_shift: u8,
    scale: f64,
}

/// Those of one layer.
#[derive(Debug)]
pub struct LayerGrid {
    inputs: Inputs,
    /// What one unit of each row's sum is worth.
    scales: Vec<f64>,
    /// The inputs' integers on the calibration data.
    spread: Spread,
}

impl FloatNetwork {
    /// The scales that suit these raw states.
    pub fn grid(&self, calibration: &[Vec<f32>], precision: Precision) -> Result<Grid> {
        ensure!(!calibration.is_empty(), "quantization needs at least one observation");
        let dense = self.centered_layers();
        let mut numbers = dense.iter().flat_map(|layer| layer.weights.iter().flatten().chain(&layer.biases));
        ensure!(numbers.all(|number| number.is_finite()), "the network has a weight that is NaN or infinite");

        let (scalers, mut inputs) = match self.sight {
            Some(sight) => (Vec::new(), Inputs::of_pixels(&self.features.0[0], sight)),
            None => Inputs::of_features(&self.features, self.history.into(), &dense[0], calibration),
        };
        let mut values: Vec<Vec<f64>> = self.sample(calibration).map(|state| self.encode(state)).collect();
        let mut layers = Vec::new();
        for (hidden, next) in dense.iter().zip(&dense[1..]) {
            let spread = Spread::of(&values, &inputs);
            values.iter_mut().for_each(|values| *values = hidden.activations(values));
            let (scales, outputs) = scale_hidden(hidden, next, &inputs, &spread, &values, precision);
            layers.push(LayerGrid { inputs, scales, spread });
            inputs = outputs;
        }
        let finest: Vec<f64> =
            inputs.rows(&dense[dense.len() - 1]).map(|row| inputs.finest_scale(&row)).collect();
        let (scales, value_shift) = match self.head_kind {
            HeadKind::Dueling => scale_dueling(&finest),
            HeadKind::Actor => (vec![largest(&finest); finest.len()], 0),
        };
        let scale = scales[0];
        layers.push(LayerGrid { spread: Spread::of(&values, &inputs), inputs, scales });
        Ok(Grid { scalers, layers, value_shift, scale })
    }
}

fn largest(numbers: &[f64]) -> f64 {
    numbers.iter().copied().fold(0.0, f64::max)
}

/// The widest inputs for which the sum of a usual row still fits.
fn input_limit(columns: usize) -> u16 {
    (f64::from(MAX_SUM) / (MAX_WEIGHT / 2.5 * columns as f64)).clamp(255.0, 16_383.0) as u16
}

/// The scale of each unit's sum, and what the `next` layer is given.
fn scale_hidden(
    dense: &Dense,
    next: &Dense,
    inputs: &Inputs,
    spread: &Spread,
    activations: &[Vec<f64>],
    precision: Precision,
) -> (Vec<f64>, Inputs) {
    // After a convolution, the next layer has each unit once for each position.
    let (units, columns) = (dense.biases.len(), next.weights[0].len());
    let limit = precision.limit(columns);
    let (mut highest, mut active) = (vec![0.0_f64; units], vec![0.0; units]);
    for (unit, &activation) in
        activations.iter().flat_map(|all| all.chunks(units)).flat_map(|own| own.iter().enumerate())
    {
        highest[unit] = highest[unit].max(activation);
        active[unit] += f64::from(activation > 0.0);
    }
    let finest: Vec<f64> = inputs.rows(dense).map(|row| inputs.finest_scale(&row)).collect();
    let scales = |shift: u8| {
        let coarsest = move |highest| HEADROOM * highest / f64::from(limit) / f64::from(1 << shift);
        finest.iter().zip(&highest).map(move |(finest, &highest)| finest.max(coarsest(highest)))
    };

    // One shift serves the layer. A small one takes bits from the weights and a large one from the
    // activations, so it is the one whose rounding passes the least noise on.
    let influence = |unit: usize| {
        active[unit]
            * next
                .weights
                .iter()
                .flat_map(|row| row[unit..].iter().step_by(units))
                .map(|weight| weight.powi(2))
                .sum::<f64>()
    };
    let (influences, from_weights): (Vec<f64>, _) = ((0..units).map(influence).collect(), spread.total());
    let noise = |shift: u8| {
        let passed: f64 =
            scales(shift).zip(&influences).map(|(scale, influence)| influence * scale * scale).sum();
        passed * (from_weights + 4_f64.powi(shift.into()))
    };
    let shift = (0..=MAX_SHIFT).min_by(|&a, &b| noise(a).total_cmp(&noise(b))).unwrap_or(0);
    let shift = shift.saturating_sub(precision.shift_cut);
    let own: Vec<Column> =
        scales(shift).map(|scale| Column { scale: scale * f64::from(1 << shift), offset: 0.0 }).collect();
    (scales(shift).collect(), Inputs { columns: own.repeat(columns / units), shift, limit })
}

/// The advantages share a scale, and the value's is a power of two times that, which is returned too.
fn scale_dueling(finest: &[f64]) -> (Vec<f64>, u8) {
    let (value, advantages) = finest.split_last().expect("a head has a value row");
    let scale = largest(advantages).max(value / 30_f64.exp2());
    let value_shift = (value / scale).log2().ceil().max(0.0);
    let mut scales = vec![scale; advantages.len()];
    scales.push(scale * value_shift.exp2());
    (scales, value_shift as u8)
}

impl Grid {
    /// The hidden layers and then the head.
    pub fn layers(&self) -> &[LayerGrid] {
        &self.layers
    }

    /// The integers of `network`. If its weights have grown since the grid was chosen, a sum may no
    /// longer fit, and its file is then refused.
    pub fn round(&self, network: &FloatNetwork, rounding: Rounding) -> IntegerNetwork {
        let shifts = self.layers.iter().skip(1).map(|layer| layer.inputs.shift).chain([0]);
        let round = |((grid, dense), next_shift): ((&LayerGrid, Dense), u8)| {
            let row = |(Row { weights, bias }, scale): (Row, &f64)| {
                let exact: Vec<f64> = weights.iter().map(|weight| weight / scale).collect();
                let (weights, lost) = match rounding {
                    Rounding::Cancelling => grid.spread.round(&exact),
                    Rounding::Nearest => (rounding::nearest(&exact), 0.0),
                };
                // Half a step makes the next layer's shift round.
                (weights, (bias / scale + lost).round() as i32 + (1 << next_shift) / 2)
            };
            let (weights, biases) = grid.inputs.rows(&dense).zip(&grid.scales).map(row).unzip();
            IntegerLayer { input_shift: grid.inputs.shift, input_limit: grid.inputs.limit, weights, biases }
        };
        IntegerNetwork {
            history: network.history,
            scalers: self.scalers.clone(),
            sight: network.sight,
            layers: self.layers.iter().zip(network.centered_layers()).zip(shifts).map(round).collect(),
            value_shift: self.value_shift,
            scale: self.scale as f32,
        }
    }
}

impl LayerGrid {
    /// What one unit of each row's sum is worth.
    pub fn row_scales(&self) -> &[f64] {
        &self.scales
    }

    /// What one unit of each input is worth. A weight times this, over its row's scale, is its integer.
    pub fn column_scales(&self) -> Vec<f64> {
        self.inputs.columns.iter().map(|column| column.scale).collect()
    }

    /// The highest integer of an input.
    pub fn input_limit(&self) -> u16 {
        self.inputs.limit
    }
}
