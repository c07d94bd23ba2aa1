//! Sends a board its policies, and reads back what it has.

use std::ops::Range;

use agent_core::{
    format::QUICK_CRC,
    link::{About, Area, Health, Reply, Request, chunk_bytes},
    storage::{Slot, Standing},
};
use anyhow::{Result, ensure};

use crate::{Board, board::ask};

/// How often a transfer may go back, as it does after a power cut, before it gets further than it was.
const MAX_SETBACKS: u32 = 20;

/// All that a board says of itself.
#[derive(Clone, Debug)]
pub struct Status {
    /// The kind of board.
    pub name: String,
    /// Its own number.
    pub id: u64,
    /// What it has room for.
    pub about: About,
    /// The policy that runs, and the spare one.
    pub slots: [Slot; 2],
    /// How they are doing.
    pub health: Health,
}

impl Board {
    /// Asks for all of it.
    pub fn status(&mut self) -> Result<Status> {
        let (name, id) = ask!(self, Request::Name, Reply::Name(name, id) => (name.into(), id))?;
        let about = ask!(self, Request::About, Reply::About(about) => about)?;
        let health = ask!(self, Request::Health, Reply::Health(health) => health)?;
        Ok(Status { name, id, about, slots: self.slots()?, health })
    }

    /// The policy that runs, and the spare one.
    pub fn slots(&mut self) -> Result<[Slot; 2]> {
        let mut slot = |is_running| ask!(self, Request::Slot { is_running }, Reply::Slot(slot) => slot);
        Ok([slot(true)?, slot(false)?])
    }

    /// Puts `file` into the spare slot, or what is missing of it, and returns the transfer's number.
    /// `watch` hears how many bytes the board has, first those from before.
    pub fn stage(&mut self, file: &[u8], mut watch: impl FnMut(usize)) -> Result<u32> {
        let ([running, spare], bytes, crc) =
            (self.slots()?, file.len().try_into()?, QUICK_CRC.checksum(file));
        let resumes =
            matches!(spare.standing, Standing::Arriving(_)) && (spare.bytes, spare.crc) == (bytes, crc);
        let install =
            if resumes { spare.install } else { running.install.max(spare.install).saturating_add(1) };
        let mut offset = ask!(self, Request::Begin { install, bytes, crc }, Reply::Received(bytes) => bytes)?;
        let (mut furthest, mut setbacks) = (offset, 0);
        watch(offset as usize);
        while let Some(bytes) = file.get(offset as usize..).and_then(|rest| rest.chunks(self.chunk()).next())
        {
            let request = Request::Write { install: install as u8, offset, bytes };
            let received = ask!(self, request, Reply::Received(bytes) => bytes)?;
            setbacks = if received > furthest { 0 } else { setbacks + u32::from(received < offset) };
            furthest = furthest.max(received);
            ensure!(received != offset && setbacks <= MAX_SETBACKS, "the board takes no more of the policy");
            offset = received;
            watch(offset as usize);
        }
        Ok(install)
    }

    /// See [`Device::activate`](agent_core::Device::activate).
    pub fn activate(&mut self, install: u32, trial: u32, changes_interface: bool) -> Result<()> {
        ask!(self, Request::Activate { install, trial, changes_interface }, Reply::Done => ())
    }

    /// Keeps the policy of this transfer.
    pub fn confirm(&mut self, install: u32) -> Result<()> {
        ask!(self, Request::Confirm { install }, Reply::Done => ())
    }

    /// Goes back from the policy of this transfer.
    pub fn roll_back(&mut self, install: u32) -> Result<()> {
        ask!(self, Request::RollBack { install }, Reply::Done => ())
    }

    /// Has the board save all that a power cut would lose.
    pub fn sleep(&mut self) -> Result<()> {
        ask!(self, Request::Sleep, Reply::Done => ())
    }

    /// These words of an area, as far as it has them. `watch` hears how many have come.
    pub fn read(
        &mut self,
        area: Area,
        install: u32,
        words: Range<usize>,
        mut watch: impl FnMut(usize),
    ) -> Result<Vec<u32>> {
        let (mut read, first, most) = (Vec::new(), words.start, words.len());
        while read.len() < most {
            let (word, words) =
                ((first + read.len()) as u32, (self.chunk() / 4).min(most - read.len()) as u8);
            let chunk: Vec<u32> = ask!(self, Request::Read { area, install, word, words },
                Reply::Bytes(bytes) => bytemuck::pod_collect_to_vec(bytes))?;
            if chunk.is_empty() {
                break;
            }
            read.extend(chunk);
            watch(read.len());
        }
        Ok(read)
    }

    fn chunk(&self) -> usize {
        chunk_bytes(self.frame_bytes)
    }
}
