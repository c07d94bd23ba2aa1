//! How a layer's integer inputs stand for its real ones.

use agent_core::{
    format::Kind,
    limits::MAX_EXPONENT,
    network::{MAX_OFFSET, MAX_SUM, Scaler},
};

use super::{Dense, HEADROOM, MAX_SHIFT, MAX_WEIGHT, input_limit};
use crate::interface::Sight;
use crate::{
    features::{Feature, Features},
    interface::width,
    statistics::Moments,
};

/// The share of a sum's range that is left for weights to grow in fine-tuning.
const SLACK: f64 = 0.1;

/// One input of a layer: its real value is `scale * integer + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub scale: f64,
    pub offset: f64,
}

/// What a layer is given.
#[derive(Debug)]
pub struct Inputs {
    pub columns: Vec<Column>,
    pub shift: u8,
    pub limit: u16,
}

/// One row over integer inputs, with weights that are not yet rounded.
pub struct Row {
    pub weights: Vec<f64>,
    pub bias: f64,
}

impl Inputs {
    /// Those of the first layer, and the scalers that make them of raw states.
    pub fn of_features(
        features: &Features,
        history: usize,
        first: &Dense,
        calibration: &[Vec<f32>],
    ) -> (Vec<Scaler>, Self) {
        let spans = spans(features, first, calibration);
        let limit = input_limit(features.columns());
        let (mut scalers, mut columns, middle) = (Vec::new(), Vec::new(), f64::from(limit / 2));
        for (input, &Feature { kind, mean, gain }) in features.0.iter().enumerate() {
            if let Kind::Choice { start, count } = kind {
                scalers.push(Scaler::choice(start, count as u16));
                columns.extend(vec![Column { scale: f64::from(limit).recip(), offset: 0.0 }; count as usize]);
                continue;
            }
            let [center, reach] = spans[input];
            // The device scales raw values, also the two that make a change. The second bound keeps
            // them well within an `i32`.
            let raw =
                calibration.iter().map(|state| f64::from(state[input % (features.0.len() / history)]).abs());
            let levels_per_unit =
                (middle / reach).min(f64::from(MAX_OFFSET / 2) / raw.fold(center.abs(), f64::max));
            let exponent = levels_per_unit.log2().floor().clamp((-MAX_EXPONENT).into(), MAX_EXPONENT.into());
            let offset = (center * exponent.exp2()).round() - middle;
            scalers.push(Scaler { offset: offset as i32, exponent: exponent as i16, choices: 0 });
            columns.push(match reach {
                0.0 => Column { scale: 0.0, offset: gain * (center - mean) },
                _ => {
                    Column { scale: gain / exponent.exp2(), offset: gain * (offset / exponent.exp2() - mean) }
                }
            });
        }
        (scalers, Self { columns, shift: 0, limit })
    }

    /// Those of a convolution, whose bytes all have this `feature`.
    pub fn of_pixels(feature: &Feature, sight: Sight) -> Self {
        let column = Column { scale: feature.gain / f64::from(sight.exponent).exp2(), offset: 0.0 };
        Self { columns: vec![column; sight.window.columns()], shift: 0, limit: u8::MAX.into() }
    }

    pub fn rows(&self, dense: &Dense) -> impl Iterator<Item = Row> {
        dense.weights.iter().zip(&dense.biases).map(|(weights, bias)| {
            let terms = weights.iter().zip(&self.columns);
            Row {
                weights: terms.clone().map(|(weight, column)| weight * column.scale).collect(),
                bias: bias + terms.map(|(weight, column)| weight * column.offset).sum::<f64>(),
            }
        })
    }

    /// The smallest unit of the row's sum at which its weights fit a byte and no input within the
    /// limit can overflow it.
    pub fn finest_scale(&self, row: &Row) -> f64 {
        let limit = f64::from(self.limit);
        let side = |sign: f64| row.weights.iter().map(|weight| (sign * weight).max(0.0)).sum::<f64>();
        let reach = row.bias.abs() + limit * side(1.0).max(side(-1.0));
        // Rounding adds up to a unit to each weight, as much again to the bias to make up for it,
        // and half of the largest shift's step.
        let room = (1.0 - SLACK) * f64::from(MAX_SUM)
            - 2.0 * limit * self.columns.len() as f64
            - f64::from(1 << MAX_SHIFT);
        let heaviest = row.weights.iter().map(|weight| weight.abs()).fold(0.0, f64::max);
        (heaviest / MAX_WEIGHT).max(reach / room).max(f32::MIN_POSITIVE.into())
    }
}

/// The middle of each input's values, and how far from that it must not saturate. One that never
/// varied gets the reach at which it moves the `first` layer as much as the others do on average.
fn spans(features: &Features, first: &Dense, calibration: &[Vec<f32>]) -> Vec<[f64; 2]> {
    let (mut spans, mut pulls, mut usual_pull, mut column) = (Vec::new(), Vec::new(), Moments::default(), 0);
    for (input, feature) in features.0.iter().enumerate() {
        let values = calibration.iter().map(|state| f64::from(state[input]));
        let (low, high) =
            values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let pull =
            feature.gain.abs() * first.weights.iter().map(|row| row[column].powi(2)).sum::<f64>().sqrt();
        let reach = HEADROOM * (high - low) / 2.0;
        if reach * pull > 0.0 && feature.kind == Kind::Real {
            usual_pull.add(reach * pull);
        }
        spans.push([(low + high) / 2.0, reach]);
        pulls.push(pull);
        column += width(feature.kind);
    }
    for ([_, reach], pull) in
        spans.iter_mut().zip(pulls).filter(|([_, reach], pull)| *reach == 0.0 && *pull > 0.0)
    {
        *reach = if usual_pull.count() > 0 { usual_pull.mean() } else { 1.0 } / pull;
    }
    spans
}
