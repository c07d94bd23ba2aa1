use serde::{Deserialize, Serialize};

use crate::{Error, Part, error::require};

/// A number from 0 to 1 with 30 fraction bits: a discount, a step size or a probability.
///
/// ```
/// use agent_core::Fraction;
///
/// assert_eq!(Fraction::new(0.25).map(Fraction::to_f64), Some(0.25));
/// assert_eq!(Fraction::new(1.01), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(try_from = "u32")]
#[repr(transparent)]
pub struct Fraction(u32);

impl Fraction {
    pub(crate) const BITS: u32 = 30;
    /// 0.
    pub const ZERO: Self = Self(0);
    /// 1.
    pub const ONE: Self = Self(1 << Self::BITS);

    /// The nearest fraction, or `None` outside 0 to 1.
    pub const fn new(value: f64) -> Option<Self> {
        if value >= 0.0 && value <= 1.0 {
            Some(Self((value * Self::ONE.0 as f64 + 0.5) as u32))
        } else {
            None
        }
    }

    /// The exact value.
    pub fn to_f64(self) -> f64 {
        f64::from(self.0) / f64::from(Self::ONE.0)
    }

    pub(crate) fn from_f32(value: f32) -> Self {
        Self((crate::float::to_fixed(value, Self::BITS as i32) as u32).min(Self::ONE.0))
    }

    pub(crate) fn to_f32(self) -> f32 {
        self.0 as f32 * (1.0 / Self::ONE.0 as f32)
    }

    #[inline]
    pub(crate) fn bits(self) -> u32 {
        self.0
    }

    /// The nearest number of 65,536ths.
    #[inline]
    pub(crate) fn to_q16(self) -> u32 {
        ((self.0 >> (Self::BITS - 17)) + 1) >> 1
    }

    pub(crate) fn complement(self) -> Self {
        Self(Self::ONE.0 - self.0)
    }

    /// `part / whole` to 16 bits, and at most 1.
    pub(crate) fn ratio(mut part: u32, mut whole: u32) -> Self {
        if part >= whole || part == 0 {
            return if part >= whole { Self::ONE } else { Self::ZERO };
        }
        while whole > 0xffff {
            (part, whole) = (part.div_ceil(2), whole.div_ceil(2));
        }
        ((part << 16) + whole / 2).checked_div(whole).map_or(Self::ONE, |q16| Self(q16 << (Self::BITS - 16)))
    }

    /// `2^(-time / half_life)`, to three digits, and 0 where that is below 16 bits.
    pub(crate) fn halved(time: u32, half_life: u32) -> Self {
        // Taking whole half-lives off one by one is quicker than to divide, on a core with no divider.
        let (mut rest, mut halvings) = (time, 0);
        while rest >= half_life.max(1) {
            (rest, halvings) = (rest - half_life.max(1), halvings + 1);
            if halvings > 17 {
                return Self::ZERO;
            }
        }
        let rest = Self::ratio(rest, half_life.max(1)).to_q16();
        // A cubic for `2^-x` that is exact at 0 and 1, in 65,536ths.
        let slope = 45_304 - ((rest * (15_121 - ((rest * 2585) >> 16))) >> 16);
        let mantissa = ((1 << 16) - ((rest * slope) >> 16)) << (Self::BITS - 16);
        Self(mantissa >> halvings)
    }

    /// `count` times as much, and at most 1.
    pub(crate) fn repeated(self, count: u16) -> Self {
        let q16 = self.to_q16().max(1) * u32::from(count);
        if self == Self::ZERO { self } else { Self(q16.min(1 << 16) << (Self::BITS - 16)) }
    }

    /// True with this probability, given a uniform random word.
    #[inline(always)]
    pub(crate) fn happens(self, random: u32) -> bool {
        random >> (32 - Self::BITS) < self.0
    }
}

impl TryFrom<u32> for Fraction {
    type Error = Error;

    fn try_from(bits: u32) -> Result<Self, Error> {
        require(bits <= Self::ONE.0, Part::Body).map(|()| Self(bits))
    }
}
