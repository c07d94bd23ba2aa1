//! What may follow a policy in its file: a signature, or what it has learned since it was flashed.

use agent_core::{
    Model,
    format::{Body, QUICK_CRC, envelope::Format},
    signature,
};
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{PolicyFile, real_values, seal, seal_body};

const GROWTH: Format = Format { magic: *b"FQG\x1a", version: 1 };
const SIGNATURE_BYTES: usize = 64;

/// What a table has learned since some start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Growth {
    /// The [identity](PolicyFile::identity) of that start.
    pub start: u32,
    /// The steps since.
    pub steps: u32,
    /// The updates of each value since. If those are not counted, 1 for a value that has changed.
    pub updates: Vec<u32>,
    /// If it was merged, the identity of each table that learned this.
    pub sources: Vec<u32>,
}

impl Growth {
    /// From a table of the same form, or with none from an empty one, to `file`.
    pub fn between(start: Option<&PolicyFile>, file: &PolicyFile) -> Result<Self> {
        let table = |file| match *PolicyFile::policy(file).model() {
            Model::Table(table) => Ok(table),
            _ => bail!("a network has no visits"),
        };
        let (before, after) = (start.map(table).transpose()?, table(file)?);
        let since = |now: u32, before: u32| {
            now.checked_sub(before)
                .ok_or_else(|| anyhow::anyhow!("it has learned from less than the start has"))
        };
        let updates = if after.spec().learning.has_visits() {
            let earlier = before.iter().flat_map(|table| table.visits()).chain(std::iter::repeat(&0));
            after
                .visits()
                .iter()
                .zip(earlier)
                .map(|(&now, &before)| since(now, before))
                .collect::<Result<_>>()?
        } else {
            let earlier = before.iter().flat_map(real_values).chain(std::iter::repeat(0.0));
            real_values(&after).zip(earlier).map(|(now, before)| u32::from(now != before)).collect()
        };
        let steps = since(after.spec().steps, before.map_or(0, |table| table.spec().steps))?;
        Ok(Self { start: start.map_or(0, PolicyFile::identity), steps, updates, sources: Vec::new() })
    }
}

/// Refuses bytes after a policy that are neither of the two.
pub(super) fn check(trailer: &[u8]) -> Result<()> {
    let is_signature =
        trailer.strip_prefix(&signature::MAGIC).is_some_and(|rest| rest.len() == SIGNATURE_BYTES);
    let is_whole = trailer.is_empty() || is_signature || growth(trailer).is_some();
    ensure!(is_whole, "the file is damaged: {} stray bytes follow it", trailer.len());
    Ok(())
}

fn growth(trailer: &[u8]) -> Option<Growth> {
    let body =
        GROWTH.open(trailer).ok().filter(|body| seal(GROWTH, body) == trailer && body.len() % 4 == 0)?;
    postcard::from_bytes(body).ok()
}

impl PolicyFile {
    fn split(&self) -> (&[u8], &[u8]) {
        self.bytes().split_at(self.policy_bytes)
    }

    /// What goes to a board: the policy, and any signature.
    pub fn board_bytes(&self) -> &[u8] {
        if self.is_signed() { self.bytes() } else { self.split().0 }
    }

    /// The same policy in the order that suits a core, unless that would void its signature.
    pub fn sent_to(&self, has_helium: bool) -> Result<Self> {
        if self.is_signed() { Ok(self.clone()) } else { self.packed_for(has_helium) }
    }

    /// A CRC of the policy alone.
    pub fn identity(&self) -> u32 {
        QUICK_CRC.checksum(self.split().0)
    }

    /// Whether it has a signature, by whichever key.
    pub fn is_signed(&self) -> bool {
        self.split().1.starts_with(&signature::MAGIC)
    }

    /// What it has learned since it was flashed, if it is a table that has.
    pub fn growth(&self) -> Option<Growth> {
        growth(self.split().1)
    }

    /// The policy alone, with another sequence number.
    pub fn with_sequence(&self, sequence: u32) -> Result<Self> {
        Self::from_bytes(&seal_body(Body { sequence, ..self.policy().body().clone() })?)
    }

    /// The policy, and then this signature of it.
    pub fn with_signature(&self, signature: &[u8; SIGNATURE_BYTES]) -> Result<Self> {
        Self::from_bytes(&[self.split().0, &signature::MAGIC, signature].concat())
    }

    /// The policy, and then what it has learned.
    pub fn with_growth(&self, growth: &Growth) -> Result<Self> {
        let mut body = postcard::to_allocvec(growth)?;
        body.resize(body.len().next_multiple_of(4), 0);
        Self::from_bytes(&[self.split().0, &seal(GROWTH, &body)].concat())
    }
}
