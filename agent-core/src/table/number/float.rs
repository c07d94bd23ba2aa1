//! `f32`, with no fused operation, so that every core gets the same bits.

use super::{Fitted, Number, NumberType, Wide};
use crate::{Fraction, float};

#[inline(always)]
fn fit(value: f32) -> Fitted<f32> {
    if value.to_bits() << 1 <= f32::LIMIT.to_bits() << 1 {
        Ok(value)
    } else {
        Err(f32::LIMIT.copysign(value))
    }
}

impl Number for f32 {
    const TYPE: NumberType = NumberType::F32;
    /// Low enough that no target or error overflows.
    const LIMIT: Self = 1e30;
    type Wide = Self;

    #[inline(always)]
    fn widen(self) -> Self {
        self
    }

    #[inline(always)]
    fn rank(self) -> i32 {
        float::sort_key(self)
    }

    #[inline(always)]
    fn moved(self, td_error: Self, step_size: Self, _: u32) -> Fitted<Self> {
        fit(self + step_size * td_error)
    }

    #[inline(always)]
    fn mean(values: impl Iterator<Item = Self>, shift: u32) -> Self {
        let sum = values.reduce(|sum, value| sum + value).unwrap_or_default();
        if shift == 0 { sum } else { sum * float::power_of_two(-(shift as i32)) }
    }

    fn to_f64(self) -> f64 {
        self.into()
    }

    fn from_f64(value: f64) -> Self {
        super::nearest(fit(value as f32))
    }
}

impl Wide for f32 {
    const IS_DITHERED: bool = false;
    type Rate = Self;
    type Discount = Self;

    #[inline]
    fn rate(step_size: Fraction) -> Self {
        step_size.to_f32()
    }

    fn discount(discount: Fraction) -> Self {
        discount.to_f32()
    }

    #[inline]
    fn scaled(value: f32, exponent: i8) -> Fitted<Self> {
        fit(value * float::power_of_two(exponent.into()))
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        float::is_finite(self)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Fitted<Self> {
        Ok(self + other)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Fitted<Self> {
        Ok(self - other)
    }

    #[inline(always)]
    fn discounted(self, discount: Self, _: u32) -> Self {
        self * discount
    }

    fn toward(self, other: Self, share: Fraction) -> Self {
        self + share.to_f32() * (other - self)
    }

    fn falloff(self, temperature: Self) -> Fraction {
        /// Past this many temperatures, the result is below the resolution of a draw.
        const FAR: f32 = 12.0;
        let distance = self / temperature;
        if distance < FAR { Fraction::from_f32(micromath::F32(-distance).exp().0) } else { Fraction::ZERO }
    }
}
