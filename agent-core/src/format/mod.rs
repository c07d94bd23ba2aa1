//! What a policy file holds. `docs/policy-format.md` is the specification.
//!
//! ```text
//! | envelope, 16 bytes | postcard `Body`, whose last field is the data section |
//! ```
//!
//! These types are unchecked: [`Policy::load`](crate::Policy::load) checks them, and a writer
//! fills them in.

mod action_kind;
pub mod envelope;
mod field;
mod known_answers;
mod list;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

pub use action_kind::{ActionKind, between};
pub use field::{Field, Kind};
pub(crate) use known_answers::KnownAnswers;
pub use list::List;

use crate::{
    Action, Error, Fraction, Part,
    adapt::CorrectionsSpec,
    error::require,
    table::{Axis, TableSpec},
};

/// The envelope of a policy file.
pub const POLICY: envelope::Format = envelope::Format { magic: *b"FQP\x1a", version: 4 };

/// CRC-32 as in zlib, computed with no table to save a kilobyte of flash.
pub(crate) const CRC: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);

/// The same with its table, which is several times as fast.
pub static QUICK_CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

/// Everything after the envelope.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body<'a, Model = ModelSpec<'a>, Corrections = CorrectionsSpec> {
    /// Orders the policies of one product.
    pub sequence: u32,
    /// What the inputs and actions mean.
    #[serde(borrow)]
    pub interface: Interface<'a>,
    /// The discount that the values assume.
    pub discount: Fraction,
    /// The kind of model in `data`.
    pub model: Model,
    /// The shape of what a network learns in the field, which follows it in `data`.
    pub corrections: Option<Corrections>,
    /// How many known answers end `data`.
    pub known_answers: u8,
    /// Zeros that make the file's length, and so the start of `data`, a multiple of 4.
    pub padding: &'a [u8],
    /// The model and the known answers, as little-endian words that are used in place.
    pub data: &'a [u8],
}

impl<'a, Model: Deserialize<'a>, Corrections: Deserialize<'a>> Body<'a, Model, Corrections> {
    /// The body of the file that starts `slot`, its data, and the file's length. One that these
    /// types cannot read is `unreadable`. `SMALL` saves the CRC's table.
    #[inline(always)]
    pub(crate) fn open<const SMALL: bool>(
        slot: &'a [u8],
        unreadable: Error,
    ) -> Result<(Self, Data<'a>, usize), Error> {
        let bytes = POLICY.open_with::<SMALL>(slot)?;
        let (body, rest): (Self, _) = postcard::take_from_bytes(bytes).map_err(|_| unreadable)?;
        require(rest.is_empty() && (bytes.len() | body.data.len()) % 4 == 0, Part::Body)?;
        let data = Data(bytemuck::try_cast_slice(body.data).map_err(|_| Error::Misaligned)?);
        Ok((body, data, envelope::HEADER_BYTES + bytes.len()))
    }
}

/// What the inputs and actions of a policy mean.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Interface<'a> {
    /// One field for each number in an observation.
    #[serde(borrow)]
    pub inputs: List<'a, Field<&'a str>>,
    /// The parts of an action. The last part varies fastest with the action index. Either all
    /// are continuous, and the model is an actor, or none is.
    #[serde(borrow)]
    pub action_parts: List<'a, Field<&'a str, ActionKind>>,
    /// One name for each action, or none.
    #[serde(borrow)]
    pub action_names: List<'a, &'a str>,
}

impl Interface<'_> {
    /// A CRC of all of the above, equal for two policies that can replace each other.
    pub fn fingerprint(&self) -> u32 {
        let mut digest = CRC.digest();
        for list in [self.inputs.bytes(), self.action_parts.bytes(), self.action_names.bytes()] {
            for part in [&(list.len() as u32).to_le_bytes(), list] {
                digest.update(part);
            }
        }
        digest.finalize()
    }

    /// See [`Policy::action_values`](crate::Policy::action_values).
    pub fn action_values(&self, action: &Action) -> impl Iterator<Item = f32> {
        let kinds = || self.action_parts.iter().map(|part| part.kind);
        ActionKind::values(
            kinds(),
            kinds().fold(1, |actions, kind| kind.count().saturating_mul(actions)),
            action,
        )
    }

    pub(crate) fn require_fingerprint(&self, expected: u32) -> Result<(), Error> {
        match self.fingerprint() {
            found if found == expected => Ok(()),
            found => Err(Error::WrongFingerprint { expected, found }),
        }
    }
}

/// The kind and shape of a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ModelSpec<'a> {
    /// An int8 dueling network or actor, whose shape is in the data.
    Network,
    /// A Q-table.
    Table(#[serde(borrow)] TableSpec<'a>),
    /// A dueling network that sees an image. Its one input is the image's last number, whose path gives the shape.
    ImageNetwork,
}

/// Hands out the arrays of the data section, front to back.
pub(crate) struct Data<'a>(pub &'a [u32]);

impl<'a> Data<'a> {
    /// The next `count` items. Each array is padded to whole words.
    pub fn take<T: Pod>(&mut self, count: usize) -> Result<&'a [T], Error> {
        let mut take = || {
            let bytes = count.checked_mul(size_of::<T>())?;
            let (words, rest) = self.0.split_at_checked(bytes.div_ceil(4))?;
            self.0 = rest;
            let padded: &[u8] = bytemuck::try_cast_slice(words).ok()?;
            bytemuck::try_cast_slice(padded.get(..bytes)?).ok()
        };
        take().ok_or(Error::Malformed(Part::Body))
    }

    /// The next item.
    pub fn take_one<T: Pod>(&mut self) -> Option<&'a T> {
        self.take(1).ok()?.first()
    }

    /// The axis of each input, and then their edges.
    pub fn take_axes(&mut self, inputs: usize) -> Result<(&'a [Axis], &'a [f32]), Error> {
        let axes: &[Axis] = self.take(inputs)?;
        Ok((
            axes,
            self.take(axes.iter().fold(0, |sum: usize, axis| sum.saturating_add(axis.edges as usize)))?,
        ))
    }
}

const _: () = assert!(cfg!(target_endian = "little"), "the data section is read in place");
