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
mod list;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

pub use action_kind::{ActionKind, between};
pub use field::{Field, Kind};
pub use list::List;

use crate::{
    Error, Fraction, Part,
    adapt::CorrectionsSpec,
    network::NetworkSpec,
    table::{Axis, TableSpec},
};

/// The envelope of a policy file.
pub const POLICY: envelope::Format = envelope::Format { magic: *b"FQP\x1a", version: 3 };

/// CRC-32 as in zlib, computed with no table to save a kilobyte of flash.
pub(crate) const CRC: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);

/// Everything after the envelope.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body<'a> {
    /// Orders the policies of one product.
    pub sequence: u32,
    /// What the inputs and actions mean.
    #[serde(borrow)]
    pub interface: Interface<'a>,
    /// The discount that the values assume.
    pub discount: Fraction,
    /// The shape of the model in `data`.
    #[serde(borrow)]
    pub model: ModelSpec<'a>,
    /// The shape of what a network learns in the field, which follows it in `data`.
    pub corrections: Option<CorrectionsSpec>,
    /// How many known answers end `data`.
    pub known_answers: u8,
    /// Zeros that make the file's length, and so the start of `data`, a multiple of 4.
    pub padding: &'a [u8],
    /// The model and the known answers, as little-endian words that are used in place.
    pub data: &'a [u8],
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
            digest.update(&(list.len() as u32).to_le_bytes());
            digest.update(list);
        }
        digest.finalize()
    }
}

/// The kind and shape of a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ModelSpec<'a> {
    /// An int8 dueling network or actor.
    Network(NetworkSpec),
    /// A Q-table.
    Table(#[serde(borrow)] TableSpec<'a>),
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
