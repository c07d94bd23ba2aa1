//! The number types of a table, and the arithmetic that learning needs of each.

mod fixed;
mod float;

use core::fmt::Debug;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

pub use fixed::{Q8_8, Q16_16};

use crate::Fraction;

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

/// A result that fits its type, or else the limit that it has saturated at.
pub type Fitted<T> = Result<T, T>;

/// The number in a result, whether or not it saturated.
#[inline]
pub(crate) fn nearest<T>(result: Fitted<T>) -> T {
    let (Ok(number) | Err(number)) = result;
    number
}

mod sealed {
    /// The step kernels know these types by their layout, so there can be no others.
    pub trait Sealed {}
    impl Sealed for super::Q16_16 {}
    impl Sealed for super::Q8_8 {}
    impl Sealed for f32 {}
}

/// A value in a table.
pub trait Number: Pod + PartialOrd + Debug + sealed::Sealed {
    /// Its name.
    const TYPE: NumberType;
    /// The highest value. An update saturates here and at its negative.
    const LIMIT: Self;

    /// The type of its rewards, targets and errors.
    type Wide: Wide;

    /// The same value.
    fn widen(self) -> Self::Wide;

    /// An integer that sorts as the value does, and is quick to compare with no FPU.
    fn rank(self) -> i32;

    /// `self + step_size * td_error`. Fixed point rounds up with a probability equal to the fraction
    /// lost, given uniform `noise`. So a change smaller than one unit still counts on average.
    fn moved(self, td_error: Self::Wide, step_size: Rate<Self>, noise: u32) -> Fitted<Self>;

    /// The mean of `2^shift` values, which are at most 16.
    fn mean(values: impl Iterator<Item = Self>, shift: u32) -> Self::Wide;

    /// The exact value.
    fn to_f64(self) -> f64;

    /// The value nearest to `value`.
    fn from_f64(value: f64) -> Self;
}

/// A step size, in the form that suits a [`Number`].
pub type Rate<N> = <<N as Number>::Wide as Wide>::Rate;

/// A [`Number`] of four bytes, in which an update is worked out.
pub trait Wide: Number<Wide = Self> {
    /// Whether its operations use their `noise`.
    const IS_DITHERED: bool;
    /// A step size, prepared.
    type Rate: Copy + Debug;
    /// A discount, prepared.
    type Discount: Copy + Debug;

    /// Prepares a step size.
    fn rate(step_size: Fraction) -> Self::Rate;

    /// Prepares a discount.
    fn discount(discount: Fraction) -> Self::Discount;

    /// `value * 2^exponent`, for a finite value.
    fn scaled(value: f32, exponent: i8) -> Fitted<Self>;

    /// Whether it is neither NaN nor infinite.
    fn is_finite(self) -> bool;

    /// `self + other`.
    fn plus(self, other: Self) -> Fitted<Self>;

    /// `self - other`.
    fn minus(self, other: Self) -> Fitted<Self>;

    /// `self * discount`, rounded as in [`Number::moved`].
    fn discounted(self, discount: Self::Discount, noise: u32) -> Self;

    /// The point that is `share` of the way from `self` to `other`.
    fn toward(self, other: Self, share: Fraction) -> Self;

    /// About `exp(-self / temperature)`, for positive numbers.
    fn falloff(self, temperature: Self) -> Fraction;
}
