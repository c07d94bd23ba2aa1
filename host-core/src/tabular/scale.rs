//! Fits a task's values to a fixed-point type while they are being learned.

use agent_core::{
    limits::MAX_EXPONENT,
    table::{Learner, Learning, Number, NumberType},
};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// Keeps the value exponent as high as the values met so far allow.
#[derive(Clone, Serialize, Deserialize)]
pub struct ValueScale {
    /// The share of the type's range that the values may fill; `None` for floating point.
    share: Option<f64>,
    /// The largest magnitude that the table has held.
    peak: f64,
    /// Whether a reward other than zero has set the scale.
    started: bool,
}

impl ValueScale {
    pub fn new(number: NumberType) -> Self {
        // What is left over is room for learning in the field. Q8.8 has no bits to spare for more.
        let share = match number {
            NumberType::Q16_16 => Some(1.0 / 256.0),
            NumberType::Q8_8 => Some(1.0),
            NumberType::F32 => None,
        };
        Self { share, peak: 0.0, started: false }
    }

    /// Notes a value that was just learned.
    pub fn saw(&mut self, value: impl Number) {
        self.peak = self.peak.max(value.to_f64().abs());
    }

    /// Rescales the table, if need be, so that an update with `reward` cannot saturate: its
    /// result is no larger than the reward and the peak together.
    pub fn make_room<N: Number>(&mut self, learner: &mut Learner<'_, N>, reward: f64) -> Result<()> {
        let Some(room) = self.share.map(|share| share * N::LIMIT.to_f64()) else { return Ok(()) };
        let exponent = f64::from(learner.learning().value_exponent);
        let needed = self.peak + reward.abs() * exponent.exp2();
        if needed == 0.0 || (self.started && needed < room) {
            return Ok(());
        }
        let fill = if self.started { 0.99 } else { 0.5 };
        let change = (fill * room / needed).log2().floor().min(f64::from(MAX_EXPONENT) - exponent);
        ensure!(
            exponent + change >= (-MAX_EXPONENT).into(),
            "a reward of {reward} is too large for a fixed-point table"
        );
        learner
            .values_mut()
            .iter_mut()
            .for_each(|value| *value = N::from_f64(value.to_f64() * change.exp2()));
        learner.set_learning(Learning { value_exponent: (exponent + change) as i8, ..learner.learning() })?;
        (self.peak, self.started) = (self.peak * change.exp2(), true);
        Ok(())
    }
}
