//! Fits a task's values to a fixed-point type.

use agent_core::{
    limits::MAX_EXPONENT,
    table::{Learner, Number, NumberType},
};
use anyhow::{Result, ensure};

/// The highest exponent at which `peak`, in units of reward, fits `N` with room to learn on.
pub fn exponent_for<N: Number>(peak: f64) -> Result<i8> {
    let share = match N::TYPE {
        NumberType::Q16_16 => 1.0 / 256.0,
        // It has no bits to spare for more room.
        NumberType::Q8_8 => 0.8,
        NumberType::F32 => 1e-3,
    };
    let highest = if peak == 0.0 || N::TYPE == NumberType::F32 { 0 } else { MAX_EXPONENT };
    let exponent = (share * N::LIMIT.to_f64() / peak).log2().floor().min(highest.into());
    ensure!(exponent >= (-MAX_EXPONENT).into(), "a value of {peak:e} is too large for a table");
    Ok(exponent as i8)
}

/// The largest magnitude in the table, in units of reward.
pub fn peak<N: Number>(learner: &Learner<'_, N>) -> f64 {
    let peak = learner.values().iter().fold(0.0, |peak, value| value.to_f64().abs().max(peak));
    peak / f64::from(learner.learning().value_exponent).exp2()
}

/// Keeps a table's exponent in step with the values that it learns.
#[derive(Debug, Default)]
pub struct ValueScale {
    largest_reward: f64,
    saturations: u32,
}

impl ValueScale {
    /// Makes room for `reward`, and for more than any value that has just saturated.
    #[inline]
    pub fn admit<N: Number>(&mut self, learner: &mut Learner<'_, N>, reward: f64) -> Result<()> {
        if reward.abs() > self.largest_reward || learner.saturations().total() != self.saturations {
            // Until a reward other than zero comes, the exponent of an empty table means nothing.
            let is_first =
                self.largest_reward == 0.0 && learner.learning().value_exponent == 0 && peak(learner) == 0.0;
            self.largest_reward = self.largest_reward.max(1.1 * reward.abs());
            self.saturations = learner.saturations().total();
            self.fit(learner, is_first)?;
        }
        Ok(())
    }

    /// Lowers the exponent as far as the values need. If they have `settled`, it may also rise.
    pub fn fit<N: Number>(&self, learner: &mut Learner<'_, N>, settled: bool) -> Result<()> {
        let peak = peak(learner).max(self.largest_reward);
        let (fitting, present) = (exponent_for::<N>(peak)?, learner.learning().value_exponent);
        if peak > 0.0 && (fitting < present || (settled && fitting > present)) {
            learner.rescale(fitting)?;
        }
        Ok(())
    }
}
