//! Q-tables, and the temporal-difference learning that fills them.

mod agent;
mod bins;
mod learner;
mod number;

use serde::{Deserialize, Serialize};

pub use agent::TableAgent;
pub use bins::{Axis, Bins};
pub use learner::{Learner, Learning, Next, Rule, Turn};
pub use number::{Number, NumberType, Q8_8, Q16_16};

use crate::{
    Error, Part,
    error::require,
    float,
    format::Data,
    limits::{MAX_EXPONENT, MAX_TABLE_VALUES},
};

/// How a table is stored and learned, as a policy file states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TableSpec {
    /// The type of its values.
    pub number: NumberType,
    /// How it goes on learning.
    pub learning: Learning,
}

/// A checked table.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    spec: TableSpec,
    bins: Bins<'a>,
    actions: usize,
    values: &'a [u8],
}

impl<'a> Table<'a> {
    pub(crate) fn load(
        spec: &TableSpec,
        inputs: usize,
        actions: usize,
        data: &mut Data<'a>,
    ) -> Result<Self, Error> {
        let axes: &[Axis] = data.take(inputs)?;
        let edges = axes.iter().fold(0, |sum: usize, axis| sum.saturating_add(axis.edges as usize));
        let bins = Bins::new(axes, data.take(edges)?)?;
        let count = bins.states().saturating_mul(actions);
        let scale_fits = i32::from(spec.learning.value_exponent).abs() <= MAX_EXPONENT;
        require(count <= MAX_TABLE_VALUES && scale_fits, Part::Table)?;
        let values: &[u8] = data.take(count * spec.number.bytes())?;
        if spec.number == NumberType::F32 {
            let mut values = values.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            require(
                values.all(|value| float::sort_key(value).abs() <= float::sort_key(f32::LIMIT)),
                Part::Table,
            )?;
        }
        Ok(Self { spec: *spec, bins, actions, values })
    }

    /// How it is stored and learned.
    pub fn spec(&self) -> TableSpec {
        self.spec
    }

    /// How observations become states.
    pub fn bins(&self) -> Bins<'a> {
        self.bins
    }

    /// The stored values, state by state.
    pub fn values(&self) -> &'a [u8] {
        self.values
    }
}
