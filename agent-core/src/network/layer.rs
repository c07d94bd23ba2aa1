//! A dense layer in the one layout that every kernel reads.
//!
//! ```text
//! | i32 bias of each row | column 0 | column 1 | ...
//! column: | i16 rows 0, 1 | i16 rows 2, 3 | ...       each i16 = even row + 256 * odd row
//! ```
//!
//! Columns are contiguous so that a zero input skips its weights. Two rows share an `i16` so that
//! one multiplication serves both. Rows are padded with zeros to a multiple of [`ROW_BLOCK`].

use serde::{Deserialize, Serialize};

use crate::{Error, Part, error::require, format::Data, limits::MAX_WIDTH};

/// Rows are padded to a multiple of this, which makes each column whole words.
pub const ROW_BLOCK: usize = 4;

/// The largest magnitude that a row's sum may reach. Kernels keep `256 * odd + even` in 32 bits.
pub const MAX_SUM: u32 = (1 << 23) - 1;

/// The shape of a layer, as a policy file states it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LayerSpec {
    /// Its outputs, before padding.
    pub rows: u16,
    /// The previous layer's sums are shifted right by this much. The first layer ignores it.
    pub input_shift: u8,
    /// The magnitude at which its inputs saturate.
    pub input_limit: i16,
}

/// A checked layer: no input within its limit takes a sum past [`MAX_SUM`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Layer<'a> {
    pub(super) spec: LayerSpec,
    pub(super) biases: &'a [i32],
    pub(super) pairs: &'a [i16],
}

/// The `i16` that holds an even row's weight and the next row's. Neither may be -128.
///
/// ```
/// assert_eq!(agent_core::network::pack_weights(-1, 2), 511);
/// ```
pub const fn pack_weights(even: i8, odd: i8) -> i16 {
    (odd as i16 * 256).wrapping_add(even as i16)
}

#[inline]
pub(super) fn unpack_weights(pair: i16) -> [i32; 2] {
    let even = i32::from(pair as i8);
    [even, (i32::from(pair) - even) >> 8]
}

impl<'a> Layer<'a> {
    pub(super) fn load(spec: &LayerSpec, columns: usize, data: &mut Data<'a>) -> Result<Self, Error> {
        let rows = usize::from(spec.rows);
        let shape_fits = (1..=MAX_WIDTH).contains(&rows) && columns <= MAX_WIDTH;
        require(shape_fits && spec.input_shift < 32 && spec.input_limit > 0, Part::Layers)?;
        let padded_rows = rows.next_multiple_of(ROW_BLOCK);
        let layer = Self {
            spec: *spec,
            biases: data.take(padded_rows)?,
            pairs: data.take(columns * padded_rows / 2)?,
        };
        for (row, bias) in layer.biases.iter().enumerate() {
            let mut room = MAX_SUM.checked_sub(bias.unsigned_abs());
            for weight in (0..columns).map(|column| layer.weight(row, column)) {
                room =
                    room.and_then(|room| room.checked_sub(weight.unsigned_abs() * spec.input_limit as u32));
            }
            require(room.is_some(), Part::Accumulators)?;
        }
        Ok(layer)
    }

    /// Its shape.
    pub fn spec(&self) -> LayerSpec {
        self.spec
    }

    /// The rows that kernels compute, which is also the length of a column in bytes.
    #[inline]
    pub(super) fn padded_rows(&self) -> usize {
        self.biases.len()
    }

    fn weight(&self, row: usize, column: usize) -> i32 {
        let pair = self.pairs.get((column * self.padded_rows() + row) / 2);
        pair.map_or(0, |&pair| unpack_weights(pair)[row % 2])
    }
}
