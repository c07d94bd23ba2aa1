use serde::{Deserialize, Serialize};

use crate::limits::MAX_CHOICE;

/// One number in an observation or an action. `Text` is `&str` on the board and `String` on the
/// host. `Values` is [`Kind`] for an input and [`ActionKind`](super::ActionKind) for an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Field<Text, Values = Kind> {
    /// Where the number sits in the environment's own form, as a JSON Pointer: empty for a bare
    /// number, `/2` in a list, `/battery` in a dictionary.
    pub path: Text,
    /// What it is, or empty.
    pub name: Text,
    /// Its unit, or empty.
    pub unit: Text,
    /// The values it takes.
    pub kind: Values,
}

/// The values that an input takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Any number.
    Real,
    /// One of the whole numbers `start..start + count`.
    Choice {
        /// The lowest value.
        start: i32,
        /// How many values there are.
        count: u32,
    },
}

impl Kind {
    /// Whether a choice has at least one value, and all of them within [`MAX_CHOICE`].
    pub fn is_valid(self) -> bool {
        match self {
            Self::Real => true,
            Self::Choice { start, count } => {
                (-MAX_CHOICE..=MAX_CHOICE).contains(&start)
                    && (1..=(MAX_CHOICE - start) as u32).contains(&count)
            }
        }
    }

    /// How records in the data section spell a kind: no choices means a real number.
    pub(crate) fn from_record(start: i32, count: u32) -> Self {
        if count == 0 { Self::Real } else { Self::Choice { start, count } }
    }
}
