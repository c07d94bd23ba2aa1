//! The number types of a table, and the arithmetic of one temporal-difference update in each.

use bytemuck::{Pod, Zeroable};
use rand_core::Rng;
use serde::{Deserialize, Serialize};

use crate::{Fraction, float};

/// Names a [`Number`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum NumberType {
    /// [`Q16_16`].
    #[default]
    #[serde(rename = "q16.16")]
    Q16_16,
    /// [`Q8_8`].
    #[serde(rename = "q8.8")]
    Q8_8,
    /// `f32`.
    #[serde(rename = "f32")]
    F32,
}

impl NumberType {
    /// The size of one value.
    pub const fn bytes(self) -> usize {
        match self {
            Self::Q16_16 | Self::F32 => 4,
            Self::Q8_8 => 2,
        }
    }
}

/// A value in a table.
pub trait Number: Pod + PartialOrd {
    /// The highest value. An update saturates here and at its negative.
    const LIMIT: Self;

    /// The constants of an update, in the form that suits the type.
    type Rates: Copy + core::fmt::Debug;

    /// Prepares the constants. Rewards are multiplied by `2^value_exponent`.
    fn rates(step_size: Fraction, discount: Fraction, value_exponent: i8) -> Self::Rates;

    /// `self + step_size * (reward + discount * next - self)`, and whether it or the finite
    /// `reward` saturated.
    fn update(self, reward: f32, next: Self, rates: &Self::Rates, rounding: &mut impl Rng) -> (Self, bool);

    /// The exact value.
    fn to_f64(self) -> f64;

    /// The value nearest to `value`.
    fn from_f64(value: f64) -> Self;
}

/// The constants of a fixed-point update.
#[derive(Clone, Copy, Debug)]
pub struct FixedRates {
    step_size: i32,
    /// The step size times the discount, which keeps the whole update within 64 bits.
    bootstrap: i32,
    value_exponent: i32,
}

impl FixedRates {
    /// One update on values with `point` fraction bits, saturating at `±limit`.
    ///
    /// It is computed exactly in Q16.46 and rounded once, up with a probability equal to the
    /// fraction lost. So a change smaller than one unit still moves the value on average.
    #[inline]
    fn update(&self, value: i32, reward: f32, next: i32, point: u32, limit: i32, noise: u32) -> (i32, bool) {
        let widen = |number: i32| i64::from(number << (16 - point));
        let reward = float::to_fixed(reward, self.value_exponent + 16);
        let change = i64::from(self.step_size) * (i64::from(reward) - widen(value))
            + i64::from(self.bootstrap) * widen(next);
        let lost_bits = Fraction::BITS + 16 - point;
        let dither = i64::from(noise >> 2) << (lost_bits - 30);
        let exact = i64::from(value) + ((change + dither) >> lost_bits);
        let kept = exact.min(limit.into()).max((-limit).into());
        (kept as i32, kept != exact || reward.abs() == i32::MAX)
    }
}

macro_rules! fixed_point {
    ($(#[$doc:meta])* $name:ident, $bits:ty, $point:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[repr(transparent)]
        pub struct $name(pub $bits);

        impl Number for $name {
            const LIMIT: Self = Self(<$bits>::MAX);
            type Rates = FixedRates;

            fn rates(step_size: Fraction, discount: Fraction, value_exponent: i8) -> FixedRates {
                let bootstrap = step_size.times(discount).bits();
                FixedRates { step_size: step_size.bits(), bootstrap, value_exponent: value_exponent.into() }
            }

            #[inline]
            fn update(self, reward: f32, next: Self, rates: &FixedRates, rounding: &mut impl Rng) -> (Self, bool) {
                let (limit, noise) = (Self::LIMIT.0.into(), rounding.next_u32());
                let (value, saturated) = rates.update(self.0.into(), reward, next.0.into(), $point, limit, noise);
                (Self(value as $bits), saturated)
            }

            fn to_f64(self) -> f64 {
                f64::from(self.0) / f64::from(1 << $point)
            }

            fn from_f64(value: f64) -> Self {
                Self((value * f64::from(1 << $point) + 0.5_f64.copysign(value)) as $bits)
            }
        }
    };
}

fixed_point! {
    /// Fixed point with 16 fraction bits, up to ±32,768.
    Q16_16, i32, 16
}

fixed_point! {
    /// Fixed point with 8 fraction bits, up to ±128, in half the memory.
    Q8_8, i16, 8
}

/// The constants of an `f32` update.
#[derive(Clone, Copy, Debug)]
pub struct FloatRates {
    step_size: f32,
    discount: f32,
    reward_scale: f32,
}

impl Number for f32 {
    /// Low enough that no step of an update overflows.
    const LIMIT: Self = 1e37;
    type Rates = FloatRates;

    fn rates(step_size: Fraction, discount: Fraction, value_exponent: i8) -> FloatRates {
        let reward_scale = float::power_of_two(value_exponent.into());
        FloatRates { step_size: step_size.to_f32(), discount: discount.to_f32(), reward_scale }
    }

    #[inline]
    fn update(self, reward: f32, next: Self, rates: &FloatRates, _: &mut impl Rng) -> (Self, bool) {
        let saturate = |value: f32| {
            if value.abs() > Self::LIMIT { (Self::LIMIT.copysign(value), true) } else { (value, false) }
        };
        let (reward, reward_saturated) = saturate(reward * rates.reward_scale);
        let td_error = reward + rates.discount * next - self;
        let (value, saturated) = saturate(self + rates.step_size * td_error);
        (value, saturated || reward_saturated)
    }

    fn to_f64(self) -> f64 {
        self.into()
    }

    fn from_f64(value: f64) -> Self {
        value as f32
    }
}
