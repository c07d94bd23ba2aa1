//! Fits a task's values to a fixed-point type.

use agent_core::{
    limits::MAX_EXPONENT,
    table::{Learner, Number, NumberType, Q8_8, Q16_16},
};
use anyhow::{Result, ensure};

/// The share of its type's range that a table fills at most.
const FULL_SHARE: f64 = 0.8;
/// Q16.16 has the bits to keep more room for learning in the field.
const ROOMY_SHARE: f64 = 1.0 / 256.0;
/// It gives that up as far as the usual reward would otherwise have fewer units than this.
const REWARD_UNITS: f64 = 4096.0;

/// The exponent at which values up to `peak` fit `N`, with room to learn on.
pub fn exponent_for<N: Number>(peak: f64, usual_reward: Option<f64>) -> Result<i8> {
    let filling = |share: f64| (share * N::LIMIT.to_f64() / peak).log2().floor();
    let exponent = match N::TYPE {
        _ if peak == 0.0 => 0.0,
        NumberType::Q16_16 => {
            let fine =
                usual_reward.map_or(f64::MIN, |reward| (REWARD_UNITS * unit::<N>() / reward).log2().ceil());
            fine.clamp(filling(ROOMY_SHARE), filling(FULL_SHARE))
        }
        NumberType::Q8_8 => filling(FULL_SHARE),
        NumberType::F32 => filling(ROOMY_SHARE).min(0.0),
    };
    ensure!(exponent >= (-MAX_EXPONENT).into(), "a value of {peak:e} is too large for a table");
    Ok(exponent.min(MAX_EXPONENT.into()) as i8)
}

/// The median magnitude of the rewards that are not 0.
pub fn usual(rewards: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sizes: Vec<f64> = rewards.into_iter().map(f64::abs).filter(|&size| size > 0.0).collect();
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len().saturating_sub(1) / 2).copied()
}

/// The step between two fixed-point values, or 0.
pub fn unit<N: Number>() -> f64 {
    match N::TYPE {
        NumberType::Q16_16 => Q16_16(1).to_f64(),
        NumberType::Q8_8 => Q8_8(1).to_f64(),
        NumberType::F32 => 0.0,
    }
}

/// The same for a table, in units of reward.
pub fn resolution<N: Number>(learner: &Learner<'_, N>) -> f64 {
    unit::<N>() / f64::from(learner.learning().value_exponent).exp2()
}

/// The largest magnitude in the table, in units of reward.
pub fn peak<N: Number>(learner: &Learner<'_, N>) -> f64 {
    let peak = learner.values().iter().fold(0.0, |peak, value| value.to_f64().abs().max(peak));
    peak / f64::from(learner.learning().value_exponent).exp2()
}

/// Keeps a table's exponent in step with the values that it learns.
#[derive(Debug, Default)]
pub struct ValueScale {
    /// The [usual] reward of good play, once that is known.
    pub usual_reward: Option<f64>,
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
        let (fitting, present) =
            (exponent_for::<N>(peak, self.usual_reward)?, learner.learning().value_exponent);
        if peak > 0.0 && (fitting < present || (settled && fitting > present)) {
            learner.rescale(fitting)?;
        }
        Ok(())
    }
}
