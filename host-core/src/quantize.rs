//! Turns a floating-point dueling network or actor into the device's integers.
//!
//! Every unit gets a scale of its own, chosen so that its largest weight is 127. ReLU commutes
//! with positive scales, so each is folded into the next layer's column, and the device needs
//! only a shift between layers. Activations are as wide as the accumulators allow.

use agent_core::{
    format::Kind,
    limits::MAX_EXPONENT,
    network::{MAX_SUM, Scaler},
};
use anyhow::{Result, ensure};

use crate::{
    features::{Feature, Features},
    policy::{IntegerLayer, IntegerNetwork},
    statistics::{Moments, quantile},
};

/// How far past the calibration data an input or an activation may go before it saturates.
const HEADROOM: f64 = 1.5;
const MAX_WEIGHT: f64 = 127.0;

/// A floating-point layer.
#[derive(Clone, Debug)]
pub struct Dense {
    /// The weights of each row.
    pub weights: Vec<Vec<f64>>,
    /// The bias of each row.
    pub biases: Vec<f64>,
}

impl Dense {
    fn apply(&self, inputs: &[f64]) -> Vec<f64> {
        let sum = |(row, bias): (&Vec<f64>, &f64)| {
            bias + row.iter().zip(inputs).map(|(weight, input)| weight * input).sum::<f64>()
        };
        self.weights.iter().zip(&self.biases).map(sum).collect()
    }
}

/// What the rows of a network's last layer mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadKind {
    /// The advantage of each action and then the value, in units of reward, where
    /// `Q = value + advantage - mean advantage`.
    Dueling,
    /// Each part of a continuous action, from 0 at its lowest value to 1 at its highest.
    Actor,
}

/// A floating-point network.
#[derive(Clone, Debug)]
pub struct FloatNetwork {
    /// How many observations a [state](crate::simulator::Lane::state) has.
    pub history: u8,
    /// What the first layer sees of a state.
    pub features: Features,
    /// Layers with ReLU.
    pub hidden: Vec<Dense>,
    /// The last layer.
    pub head: Dense,
    /// What its rows mean.
    pub head_kind: HeadKind,
}

/// One input of a layer: its real value is `scale * integer + offset`.
#[derive(Clone, Copy, Debug)]
struct Column {
    scale: f64,
    offset: f64,
    /// The integer's mean over the calibration data.
    mean_level: f64,
}

/// What a layer is given.
struct Inputs {
    columns: Vec<Column>,
    shift: u8,
    limit: i16,
}

/// One row over integer inputs, with weights that are not yet rounded.
struct Row {
    weights: Vec<f64>,
    bias: f64,
}

impl FloatNetwork {
    /// Quantizes for the range of inputs and activations that the raw states bring.
    pub fn quantize(&self, calibration: &[Vec<f32>]) -> Result<IntegerNetwork> {
        ensure!(!calibration.is_empty(), "quantization needs at least one observation");
        let mut numbers = self
            .hidden
            .iter()
            .chain([&self.head])
            .flat_map(|layer| layer.weights.iter().flatten().chain(&layer.biases));
        ensure!(numbers.all(|number| number.is_finite()), "the network has a weight that is NaN or infinite");

        let (scalers, mut inputs) = scale_inputs(&self.features, self.history.into(), calibration);
        let mut activations: Vec<Vec<f64>> =
            calibration.iter().map(|observation| self.encode(observation)).collect();
        let mut layers = Vec::new();
        for dense in &self.hidden {
            for activation in &mut activations {
                *activation = dense.apply(activation).into_iter().map(|sum| sum.max(0.0)).collect();
            }
            let (layer, outputs) = quantize_hidden(dense, &inputs, &activations);
            layers.push(layer);
            inputs = outputs;
        }
        let (head, value_shift, scale) = match self.head_kind {
            HeadKind::Dueling => quantize_dueling(&self.head, &inputs),
            HeadKind::Actor => quantize_actor(&self.head, &inputs),
        };
        layers.push(head);
        Ok(IntegerNetwork { history: self.history, scalers, layers, value_shift, scale: scale as f32 })
    }

    fn encode(&self, observation: &[f32]) -> Vec<f64> {
        let mut encoded = Vec::new();
        self.features.encode(observation, &mut encoded);
        encoded.into_iter().map(f64::from).collect()
    }
}

/// The widest inputs for which a row whose weights average half of their range still fits.
fn input_limit(columns: usize) -> i16 {
    (f64::from(MAX_SUM) / (MAX_WEIGHT / 2.0 * columns as f64)).clamp(127.0, 8191.0) as i16
}

fn scale_inputs(features: &Features, history: usize, calibration: &[Vec<f32>]) -> (Vec<Scaler>, Inputs) {
    let limit = input_limit(features.columns());
    let (mut scalers, mut columns) = (Vec::new(), Vec::new());
    for (input, &Feature { kind, mean, gain }) in features.0.iter().enumerate() {
        let values = calibration.iter().map(|observation| f64::from(observation[input]));
        if let Kind::Choice { start, count } = kind {
            scalers.push(Scaler { offset: start, exponent: 0, choices: count as u16 });
            let column = Column { scale: f64::from(limit).recip(), offset: 0.0, mean_level: 0.0 };
            columns.extend(vec![column; count as usize]);
            continue;
        }
        let (low, high) =
            values.clone().fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (center, reach) = ((low + high) / 2.0, HEADROOM * (high - low) / 2.0);
        // The device scales raw values, also the two that make a change. The second bound keeps
        // them well within an `i32`.
        let raw =
            calibration.iter().map(|state| f64::from(state[input % (features.0.len() / history)]).abs());
        let levels_per_unit =
            (f64::from(limit) / reach).min(f64::from(1 << 29) / raw.fold(center.abs(), f64::max));
        let exponent = levels_per_unit.log2().floor().clamp((-MAX_EXPONENT).into(), MAX_EXPONENT.into());
        let offset = (center * exponent.exp2()).round();
        scalers.push(Scaler { offset: offset as i32, exponent: exponent as i16, choices: 0 });
        columns.push(Column {
            scale: if reach > 0.0 { gain / exponent.exp2() } else { 0.0 },
            offset: gain * (offset / exponent.exp2() - mean),
            mean_level: values.collect::<Moments>().mean() * exponent.exp2() - offset,
        });
    }
    (scalers, Inputs { columns, shift: 0, limit })
}

fn quantize_hidden(dense: &Dense, inputs: &Inputs, activations: &[Vec<f64>]) -> (IntegerLayer, Inputs) {
    let rows = inputs.rows(dense);
    let limit = input_limit(rows.len());
    let unit = |row: usize| activations.iter().map(move |activation| activation[row]);
    // The coarsest step that each unit's output needs, and the finest that its weights allow.
    let needed: Vec<f64> =
        (0..rows.len()).map(|row| HEADROOM * unit(row).fold(0.0, f64::max) / f64::from(limit)).collect();
    let finest: Vec<f64> = rows.iter().map(|row| inputs.finest_scale(row)).collect();

    // One shift serves the layer. A few units that would want much more of it give up weight
    // bits, so that the others keep their activation bits.
    let mut wanted: Vec<f64> = needed
        .iter()
        .zip(&finest)
        .map(|(needed, finest)| needed / finest)
        .filter(|&ratio| ratio > 0.0)
        .collect();
    wanted.sort_by(f64::total_cmp);
    let ratio = wanted.last().map_or(1.0, |most| most.min(4.0 * quantile(&wanted, 0.5)));
    let shift = ratio.log2().ceil().clamp(0.0, 16.0) as u8;
    let step = f64::from(1 << shift);

    let scales: Vec<f64> =
        needed.iter().zip(&finest).map(|(needed, finest)| finest.max(needed / step)).collect();
    let columns = scales.iter().enumerate().map(|(row, scale)| Column {
        scale: scale * step,
        offset: 0.0,
        mean_level: unit(row).collect::<Moments>().mean() / (scale * step),
    });
    (inputs.round(&rows, &scales, (1 << shift) / 2), Inputs { columns: columns.collect(), shift, limit })
}

fn quantize_actor(head: &Dense, inputs: &Inputs) -> (IntegerLayer, u8, f64) {
    let rows = inputs.rows(head);
    let scale = rows.iter().map(|row| inputs.finest_scale(row)).fold(0.0, f64::max);
    (inputs.round(&rows, &vec![scale; rows.len()], 0), 0, scale)
}

/// Returns the layer, the value's shift and the scale of a Q-value.
fn quantize_dueling(head: &Dense, inputs: &Inputs) -> (IntegerLayer, u8, f64) {
    let mut rows = inputs.rows(head);
    let (value, advantages) = rows.split_last_mut().expect("a head has a value row");
    // Subtracting the mean advantage is linear, so it is done here once and never on the device.
    let share = 1.0 / advantages.len() as f64;
    let mean_bias: f64 = advantages.iter().map(|row| share * row.bias).sum();
    let mean_weights: Vec<f64> = (0..inputs.columns.len())
        .map(|column| advantages.iter().map(|row| share * row.weights[column]).sum())
        .collect();
    for row in advantages.iter_mut() {
        row.bias -= mean_bias;
        row.weights.iter_mut().zip(&mean_weights).for_each(|(weight, mean)| *weight -= mean);
    }

    let value_scale = inputs.finest_scale(value);
    let scale =
        advantages.iter().map(|row| inputs.finest_scale(row)).fold(value_scale / 30_f64.exp2(), f64::max);
    let value_shift = (value_scale / scale).log2().ceil().max(0.0);
    let mut scales = vec![scale; advantages.len()];
    scales.push(scale * value_shift.exp2());
    (inputs.round(&rows, &scales, 0), value_shift as u8, scale)
}

impl Inputs {
    fn rows(&self, dense: &Dense) -> Vec<Row> {
        let row = |(weights, bias): (&Vec<f64>, &f64)| {
            let terms = weights.iter().zip(&self.columns);
            Row {
                weights: terms.clone().map(|(weight, column)| weight * column.scale).collect(),
                bias: bias + terms.map(|(weight, column)| weight * column.offset).sum::<f64>(),
            }
        };
        dense.weights.iter().zip(&dense.biases).map(row).collect()
    }

    /// The smallest unit of the row's sum at which its weights fit a byte and no input within the
    /// limit can overflow it.
    fn finest_scale(&self, row: &Row) -> f64 {
        let limit = f64::from(self.limit);
        let magnitudes = row.weights.iter().map(|weight| weight.abs());
        let reach = row.bias.abs() + limit * magnitudes.clone().sum::<f64>();
        // Rounding adds up to half a unit to each weight, as much again to the bias to make up
        // for it, and half of the largest shift's step.
        let room = f64::from(MAX_SUM) - limit * self.columns.len() as f64 - f64::from(1 << 16);
        (magnitudes.fold(0.0, f64::max) / MAX_WEIGHT).max(reach / room).max(f32::MIN_POSITIVE.into())
    }

    /// Rounds the weights, and lets each bias take up the mean error that this causes.
    fn round(&self, rows: &[Row], scales: &[f64], extra_bias: i32) -> IntegerLayer {
        let round = |(row, scale): (&Row, &f64)| {
            let exact = row.weights.iter().map(|weight| weight / scale);
            let lost: f64 = exact
                .clone()
                .zip(&self.columns)
                .map(|(weight, column)| (weight - weight.round()) * column.mean_level)
                .sum();
            (
                exact.map(|weight| weight.round() as i8).collect(),
                (row.bias / scale + lost).round() as i32 + extra_bias,
            )
        };
        let (weights, biases) = rows.iter().zip(scales).map(round).unzip();
        IntegerLayer { input_shift: self.shift, input_limit: self.limit, weights, biases }
    }
}
