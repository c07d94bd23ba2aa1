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
pub struct Fraction(u32);

impl Fraction {
    pub(crate) const BITS: u32 = 30;
    const ONE: u32 = 1 << Self::BITS;

    /// The nearest fraction, or `None` outside 0 to 1.
    pub const fn new(value: f64) -> Option<Self> {
        if value >= 0.0 && value <= 1.0 { Some(Self((value * Self::ONE as f64 + 0.5) as u32)) } else { None }
    }

    /// The exact value.
    pub fn to_f64(self) -> f64 {
        f64::from(self.0) / f64::from(Self::ONE)
    }

    pub(crate) fn to_f32(self) -> f32 {
        self.0 as f32 * (1.0 / Self::ONE as f32)
    }

    pub(crate) fn bits(self) -> i32 {
        self.0 as i32
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let product = u64::from(self.0) * u64::from(other.0);
        Self(((product + u64::from(Self::ONE / 2)) >> Self::BITS) as u32)
    }

    /// True with this probability, given a uniform random word.
    pub(crate) fn happens(self, random: u32) -> bool {
        random >> (32 - Self::BITS) < self.0
    }
}

impl TryFrom<u32> for Fraction {
    type Error = Error;

    fn try_from(bits: u32) -> Result<Self, Error> {
        require(bits <= Self::ONE, Part::Body).map(|()| Self(bits))
    }
}
