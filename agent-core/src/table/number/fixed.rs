//! Fixed point. Every product is of 16-bit halves, since a Cortex-M0 has no wider multiplier.

use bytemuck::{Pod, Zeroable};

use super::{Fitted, Number, NumberType, Wide};
use crate::{Fraction, float};

/// Fixed point with 16 fraction bits, up to ±32,768.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Q16_16(pub i32);

/// Fixed point with 8 fraction bits, up to ±128, in half the memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Q8_8(pub i16);

/// One minus a discount, as `mantissa / 2^(16 + shift)`. That keeps the horizon exact to 15 bits,
/// however near the discount is to 1.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Leak {
    mantissa: u32,
    shift: u32,
}

/// `(value * factor + dither) >> 16`, for a factor up to `2^16` and a dither below it.
#[inline(always)]
fn times(value: i32, factor: u32, dither: u32) -> i32 {
    (value >> 16) * factor as i32 + (((value as u32 & 0xffff) * factor + dither) >> 16) as i32
}

/// The result of an operation that overflows only to the side of `sign`.
#[inline(always)]
fn fit(exact: Option<i32>, sign: i32) -> Fitted<Q16_16> {
    exact.map(Q16_16).ok_or(Q16_16(if sign < 0 { -i32::MAX } else { i32::MAX }))
}

fn round(value: f64) -> f64 {
    value + 0.5_f64.copysign(value)
}

impl Number for Q16_16 {
    const TYPE: NumberType = NumberType::Q16_16;
    const LIMIT: Self = Self(i32::MAX);
    type Wide = Self;

    #[inline(always)]
    fn widen(self) -> Self {
        self
    }

    #[inline(always)]
    fn rank(self) -> i32 {
        self.0
    }

    #[inline(always)]
    fn moved(self, td_error: Self, step_size: u32, noise: u32) -> Fitted<Self> {
        self.plus(Self(times(td_error.0, step_size, noise >> 16)))
    }

    #[inline(always)]
    fn mean(values: impl Iterator<Item = Self>, shift: u32) -> Self {
        // Summing the halves apart needs no wider type.
        let add = |(high, low), value: Self| (high + (value.0 >> 16), low + (value.0 & 0xffff));
        let (high, low): (i32, i32) = values.fold((0, 0), add);
        Self((high << (16 - shift)) + (low >> shift))
    }

    fn to_f64(self) -> f64 {
        f64::from(self.0) / 65_536.0
    }

    fn from_f64(value: f64) -> Self {
        Self(round(value * 65_536.0) as i32)
    }
}

impl Number for Q8_8 {
    const TYPE: NumberType = NumberType::Q8_8;
    const LIMIT: Self = Self(i16::MAX);
    type Wide = Q16_16;

    #[inline(always)]
    fn widen(self) -> Q16_16 {
        Q16_16(i32::from(self.0) << 8)
    }

    #[inline(always)]
    fn rank(self) -> i32 {
        self.0.into()
    }

    #[inline(always)]
    fn moved(self, td_error: Q16_16, step_size: u32, noise: u32) -> Fitted<Self> {
        // The two dithers are the low and the high bits of one, so this rounds once.
        let change = times(td_error.0, step_size, noise << 8 >> 16);
        let exact = i32::from(self.0) + (change >> 8) + (((change & 0xff) + (noise >> 24) as i32) >> 8);
        exact.try_into().map(Self).map_err(|_| Self(if exact < 0 { -i16::MAX } else { i16::MAX }))
    }

    #[inline(always)]
    fn mean(values: impl Iterator<Item = Self>, shift: u32) -> Q16_16 {
        Q16_16(values.map(|value| i32::from(value.0)).sum::<i32>() << (8 - shift))
    }

    fn to_f64(self) -> f64 {
        f64::from(self.0) / 256.0
    }

    fn from_f64(value: f64) -> Self {
        Self(round(value * 256.0) as i16)
    }
}

impl Wide for Q16_16 {
    const IS_DITHERED: bool = true;
    type Rate = u32;
    type Discount = Leak;

    #[inline]
    fn rate(step_size: Fraction) -> u32 {
        // A step size that is too small to hold must not stop learning.
        step_size.to_q16().max((step_size > Fraction::ZERO).into())
    }

    fn discount(discount: Fraction) -> Leak {
        const SPARE_BITS: u32 = Fraction::BITS - 16;
        let (mut leak, mut shift) = (discount.complement().bits(), 0);
        while leak < Fraction::ONE.bits() / 2 && shift < SPARE_BITS {
            (leak, shift) = (2 * leak, shift + 1);
        }
        Leak { mantissa: leak >> SPARE_BITS, shift }
    }

    #[inline]
    fn scaled(value: f32, exponent: i8) -> Fitted<Self> {
        let fixed = float::to_fixed(value, i32::from(exponent) + 16);
        if fixed.abs() == i32::MAX { Err(Self(fixed)) } else { Ok(Self(fixed)) }
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        true
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Fitted<Self> {
        fit(self.0.checked_add(other.0), self.0)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Fitted<Self> {
        fit(self.0.checked_sub(other.0), self.0)
    }

    #[inline(always)]
    fn discounted(self, Leak { mantissa, shift }: Leak, noise: u32) -> Self {
        // The low half of the noise, since a step takes the high one.
        let dither = (noise & 0xffff) << shift >> 16;
        Self(self.0 - ((times(self.0, mantissa, 0) + dither as i32) >> shift))
    }

    fn toward(self, other: Self, share: Fraction) -> Self {
        let part = |value: Self| times(value.0, share.to_q16(), 1 << 15);
        Self(self.0 - part(self) + part(other))
    }

    fn falloff(self, temperature: Self) -> Fraction {
        const LN_2: u32 = 45_426;
        Fraction::halved(self.0 as u32, times(temperature.0, LN_2, 0xffff) as u32)
    }
}
