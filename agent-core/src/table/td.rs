//! The temporal-difference update, which every learner shares.

use serde::{Deserialize, Serialize};

use super::{Fitted, Number, Rate, Wide, dice::Dice};
use crate::Fraction;

/// How often learning has met the limits of its number type. Each count stops at `u32::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Saturations {
    /// Rewards that were too large, at the table's scale.
    pub rewards: u32,
    /// Targets, errors and values that were cut short, by the type or by a bound.
    pub values: u32,
}

impl Saturations {
    /// Both counts together.
    pub fn total(self) -> u32 {
        self.rewards.saturating_add(self.values)
    }
}

#[derive(Debug)]
pub(crate) struct Td<W: Wide> {
    pub discount: W::Discount,
    /// Its own stream, so that the number type does not change what is explored.
    pub rounding: Dice,
    pub saturations: Saturations,
}

impl<W: Wide> Td<W> {
    pub fn new(discount: Fraction, rounding: Dice) -> Self {
        Self { discount: W::discount(discount), rounding, saturations: Saturations::default() }
    }

    /// What one target and one step round with.
    #[inline(always)]
    pub fn noise(&mut self) -> u32 {
        if W::IS_DITHERED { self.rounding.roll() } else { 0 }
    }

    /// The number in a scaled reward, which is counted if it saturated.
    #[inline(always)]
    pub fn keep_reward(&mut self, reward: Fitted<W>) -> W {
        counted(reward, &mut self.saturations.rewards)
    }

    /// `reward + discount * next`.
    #[inline(always)]
    pub fn target(&mut self, reward: W, next: W, noise: u32) -> W {
        self.keep(reward.plus(next.discounted(self.discount, noise)))
    }

    /// Moves `value` toward `target`.
    #[inline(always)]
    pub fn update<N: Number<Wide = W>>(&mut self, value: &mut N, target: W, step_size: Rate<N>, noise: u32) {
        let td_error = self.keep(target.minus(value.widen()));
        *value = self.keep(value.moved(td_error, step_size, noise));
    }

    /// The number in a result, which is counted if it saturated.
    #[inline(always)]
    pub fn keep<T>(&mut self, result: Fitted<T>) -> T {
        counted(result, &mut self.saturations.values)
    }
}

#[inline(always)]
fn counted<T>(result: Fitted<T>, count: &mut u32) -> T {
    result.unwrap_or_else(|limit| {
        core::hint::cold_path();
        *count = count.saturating_add(1);
        limit
    })
}
