use bytemuck::{Pod, Zeroable};

use crate::{Error, float, format::Kind, limits::MAX_EXPONENT};

/// How one raw input enters a network.
///
/// A real input becomes `round(input * 2^exponent) - offset`, clamped to the first layer's limit.
/// A choice has a column for each value: column `input - offset` gets the limit, the others zero.
///
/// An earlier observation's real input enters as its change to the step after it, since eight-bit
/// weights could not take a small difference of two large numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Scaler {
    /// The center of a real input after scaling, or the lowest value of a choice.
    pub offset: i32,
    /// The power of two that scales a real input.
    pub exponent: i16,
    /// How many values a choice has; zero for a real input.
    pub choices: u16,
}

impl Scaler {
    /// The values that the input takes.
    pub fn kind(&self) -> Kind {
        Kind::from_record(self.offset, self.choices.into())
    }

    /// How many columns of the first layer belong to the input.
    pub fn columns(&self) -> usize {
        self.choices.max(1).into()
    }

    pub(super) fn is_valid(&self) -> bool {
        i32::from(self.exponent).abs() <= MAX_EXPONENT
    }

    /// The clamped level of a real input, or the position of a choice.
    #[inline]
    pub(super) fn quantize(&self, input: usize, value: f32, limit: i32) -> Result<i32, Error> {
        if float::is_nan(value) {
            Err(Error::NotANumber { input })
        } else if self.choices == 0 {
            let level = float::to_fixed(value, self.exponent.into()).saturating_sub(self.offset);
            Ok(level.min(limit).max(-limit))
        } else {
            let position = float::to_choice(value, self.offset, self.choices.into());
            position.map(|position| position as i32).ok_or(Error::UnknownChoice { input })
        }
    }

    /// The same for an `older` value, which was valid when it was new.
    pub(super) fn quantize_past(&self, older: f32, later: f32, limit: i32) -> i32 {
        if self.choices == 0 {
            let fixed = |value| float::to_fixed(value, self.exponent.into());
            fixed(later).saturating_sub(fixed(older)).saturating_sub(self.offset).min(limit).max(-limit)
        } else {
            float::to_choice(older, self.offset, self.choices.into()).unwrap_or_default() as i32
        }
    }
}
