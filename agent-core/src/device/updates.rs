//! A new policy's way: staged, checked, tried, and confirmed or rolled back. Each step names its
//! transfer, so one that is repeated or late does no harm.

use super::Device;
use crate::{
    Error, Policy,
    format::{QUICK_CRC, envelope::HEADER_BYTES},
    limits::{MAX_TRIAL, MAX_TRIAL_WAKES},
    state::SCALARS,
    storage::{BLOCK_BYTES, Book, Checkpoints, Ending, Slot, Standing},
};

impl Device<'_> {
    /// Sees that the policy that is built into the firmware has been taken. Call it after each start. It
    /// installs `file` on the first boot, when new firmware brings another file, and when nothing else
    /// runs. Otherwise it costs nothing, so what the board has learned or been sent since stays.
    /// If the file is refused, the policy before runs on, and then only the first call says so.
    pub fn provide(&mut self, file: &[u8]) -> Result<(), Error> {
        let &[.., a, b, c, d] = file.first_chunk::<HEADER_BYTES>().ok_or(Error::WrongMagic)?;
        let provided = u32::from_le_bytes([a, b, c, d]);
        if self.running.is_ok() && self.ledger.book.provided == provided {
            return Ok(());
        }
        let result = self.take(file);
        if self.running.is_ok() && !matches!(result, Err(Error::FlashFailed { .. })) {
            self.write(&Book { provided, ..self.ledger.book })?;
        }
        result
    }

    fn take(&mut self, file: &[u8]) -> Result<(), Error> {
        let (Book { running, spare, .. }, crc) = (self.ledger.book, QUICK_CRC.checksum(file));
        if (spare.crc, spare.standing) == (crc, Standing::RolledBack(Ending::Failed)) {
            return Err(Error::RolledBack(Ending::Failed));
        } else if self.running.is_err() || running.crc != crc {
            self.vet(file, true)?;
            if self.is_on_trial() {
                self.roll_back()?;
            }
            self.start_vetted(file, 1)?;
        }
        self.confirm()
    }

    /// Stages a whole `file` that the firmware has fetched by its own means, and [activates](Self::activate)
    /// it. It is aligned to 4, and is checked before it takes the place of the spare policy.
    pub fn install(&mut self, file: &[u8], trial: u32) -> Result<(), Error> {
        self.check_room(file.len() as u32, 0)?;
        self.vet(file, false)?;
        self.start_vetted(file, trial)
    }

    fn start_vetted(&mut self, file: &[u8], trial: u32) -> Result<(), Error> {
        let install = self.next_install();
        self.begin(install, file.len() as u32, QUICK_CRC.checksum(file))?;
        self.receive(0, file)?;
        self.activate(install, trial, true)
    }

    /// The number of the next new transfer.
    pub fn next_install(&self) -> u32 {
        self.ledger.book.running.install.max(self.ledger.book.spare.install).saturating_add(1)
    }

    /// Starts a transfer of so many `bytes` with this CRC-32, in the place of the spare policy, or
    /// carries on with one. Returns the bytes that it has.
    pub fn begin(&mut self, install: u32, bytes: u32, crc: u32) -> Result<u32, Error> {
        let Book { spare, .. } = self.ledger.book;
        if (spare.install, spare.bytes, spare.crc) == (install, bytes, crc) {
            return self.receive(u32::MAX, &[]);
        } else if self.is_on_trial() {
            return Err(Error::OnTrial);
        } else if self.ledger.book.is_sole && self.ledger.book.running.has_started() {
            return Err(Error::Sole);
        } else if install != self.next_install() {
            return Err(Error::Stale);
        } else if bytes == 0 || !bytes.is_multiple_of(4) {
            return Err(Error::Damaged);
        }
        self.check_room(bytes, 0)?;
        let spare = Slot { install, bytes, crc, standing: Standing::Arriving(0), ..Slot::default() };
        self.write(&Book { spare, ..self.ledger.book }).map(|()| 0)
    }

    /// Takes the part of a transfer that starts at `offset`, if that is the next. Each but the last
    /// is a multiple of [`BLOCK_BYTES`]. Returns the bytes that it has.
    pub fn receive(&mut self, offset: u32, bytes: &[u8]) -> Result<u32, Error> {
        let Slot { standing: Standing::Arriving(mut received), bytes: total, .. } = self.ledger.book.spare
        else {
            return Err(Error::Stale);
        };
        let (start, page) = (self.ledger.file(self.medium.sizes, false).start, self.medium.sizes.page);
        let place = |received: u32| {
            let at = start + received as usize / 4;
            (at, at.checked_div(page).unwrap_or(0))
        };
        // A cut may have come after more was written than was noted.
        let (at, number) = place(received);
        if received < total && !self.medium.is_blank(at..(number + 1) * page) {
            received -= 4 * (at - number * page) as u32;
        }
        let mut result = Ok(());
        for part in if offset == received { bytes } else { &[] }.chunks(BLOCK_BYTES) {
            let ((at, number), mut block) = (place(received), [u32::MAX; BLOCK_BYTES / 4]);
            if part.len() != BLOCK_BYTES.min((total - received) as usize) {
                result = Err(Error::BadFrame);
                break;
            }
            let room: &mut [u8] = bytemuck::must_cast_slice_mut(&mut block);
            room.iter_mut().zip(part).for_each(|(room, &byte)| *room = byte);
            if at == number * page {
                self.ledger.book.spare.standing = Standing::Arriving(received);
                // Even if it has not changed, since a cut may have left one of its rings behind.
                result = self.write(&{ self.ledger.book }).and_then(|()| self.medium.erase(number));
            }
            result = result.and_then(|()| self.medium.write(at, &block, part.len() / 4));
            if result.is_err() {
                break;
            }
            received += part.len() as u32;
        }
        self.ledger.book.spare.standing = Standing::Arriving(received);
        result.map(|()| received)
    }

    /// Checks the policy that has arrived, and starts it on a `trial` of so many decisions. It starts
    /// from its own values. The old one keeps what it has learned, and runs on after any error.
    pub fn activate(&mut self, install: u32, trial: u32, changes_interface: bool) -> Result<(), Error> {
        let Book { running, spare, .. } = self.ledger.book;
        if spare.install == install && matches!(spare.standing, Standing::Arriving(_)) {
            let spare = self.check(changes_interface)?;
            self.stop();
            let book = Book { spare, ..self.ledger.book };
            self.write(&book.swapped(Standing::OnTrial(trial.min(MAX_TRIAL)), running.standing))?;
            self.launch();
        }
        self.require_running(install)
    }

    /// Ends the trial of the policy that runs, and keeps it.
    pub fn confirm(&mut self) -> Result<(), Error> {
        if !self.is_on_trial() {
            return self.running().map(drop);
        }
        let Book { running, floor, .. } = self.ledger.book;
        let (running, floor) =
            (Slot { standing: Standing::Confirmed, ..running }, floor.max(running.sequence));
        self.write(&Book { running, floor, is_awake: false, ..self.ledger.book })
    }

    /// Goes back to the policy before this one, with what that had learned.
    pub fn roll_back(&mut self) -> Result<(), Error> {
        if !self.is_on_trial() {
            self.check_fallback()?;
            Policy::load(self.file(false))?;
        }
        self.stop();
        self.write(&self.withdrawn(Ending::Recalled))?;
        self.launch();
        Ok(())
    }

    /// Refuses unless the spare policy may take the place of a confirmed one.
    pub(super) fn check_fallback(&self) -> Result<(), Error> {
        match self.ledger.book.spare {
            Slot { standing: Standing::Confirmed, sequence, .. } => self.check_sequence(sequence),
            _ => Err(Error::NoFallback),
        }
    }

    /// Refuses unless this transfer's policy runs.
    pub(super) fn require_running(&self, install: u32) -> Result<(), Error> {
        match self.slots() {
            [running, _] if running.install == install && self.running.is_ok() => Ok(()),
            [_, Slot { install: own, standing: Standing::RolledBack(ending), .. }] if own == install => {
                Err(Error::RolledBack(ending))
            }
            _ => Err(Error::Stale),
        }
    }

    /// Notes that a policy on trial runs, so that a boot with no sleep before it is seen as a crash.
    pub(super) fn stay_awake(&mut self) -> Result<(), Error> {
        if !self.is_on_trial() || self.ledger.book.is_awake {
            return Ok(());
        }
        let mut book = Book { is_awake: true, wakes: self.ledger.book.wakes + 1, ..self.ledger.book };
        if book.wakes > MAX_TRIAL_WAKES {
            book.running.standing = Standing::OnTrial(0);
        }
        self.write(&book)
    }

    /// Saves the policy that is about to give way. Its last action's reward will never come.
    pub(super) fn stop(&mut self) {
        self.start_episode();
        // A board whose checkpoints are worn out must still take an update, which brings the other bank.
        _ = self.checkpoint(None);
    }

    /// Rolls back even if the ledger cannot be written, in which case the next boot does so again.
    pub(super) fn withdraw(&mut self, ending: Ending) {
        self.running = Err(Error::NoPolicy);
        self.ledger.book = self.withdrawn(ending);
        _ = self.ledger.flush(&mut self.medium);
    }

    fn withdrawn(&self, ending: Ending) -> Book {
        let has_fallback = self.ledger.book.spare.standing == Standing::Confirmed;
        let standing = if has_fallback { Standing::Confirmed } else { Standing::Empty };
        self.ledger.book.swapped(standing, Standing::RolledBack(ending))
    }

    fn write(&mut self, book: &Book) -> Result<(), Error> {
        self.ledger.write(&mut self.medium, book)
    }

    /// All the checks that need no RAM. Returns the spare slot with what they found.
    #[inline(never)]
    fn check(&mut self, changes_interface: bool) -> Result<Slot, Error> {
        let spare @ Slot { bytes, crc, standing, .. } = self.ledger.book.spare;
        if let Standing::Arriving(found) = standing
            && found < bytes
        {
            return Err(Error::Truncated { needed: bytes as usize, found: found as usize });
        } else if QUICK_CRC.checksum(self.file(false)) != crc {
            self.ledger.book.spare.standing = Standing::Arriving(0);
            return Err(Error::Damaged);
        }
        let (sequence, fingerprint) = self.vet(self.file(false), changes_interface)?;
        Ok(Slot { sequence, fingerprint, ..spare })
    }

    /// The sequence number and the fingerprint of a file that may take the place of the spare one.
    #[inline(always)]
    fn vet(&self, file: &[u8], changes_interface: bool) -> Result<(u32, u32), Error> {
        let (length, sequence, fingerprint) = self.check_policy(file, changes_interface)?;
        if let Some(key) = &self.config.key {
            let (file, follows) = file.split_at_checked(length).unwrap_or_default();
            key.check(file, follows)?;
        }
        self.check_sequence(sequence).map(|()| (sequence, fingerprint))
    }

    /// Its length, sequence number and fingerprint.
    // Inlined, its stack would add to that of a signature.
    #[inline(never)]
    fn check_policy(&self, file: &[u8], changes_interface: bool) -> Result<(usize, u32, u32), Error> {
        let (policy, running) = (Policy::load(file)?, &self.ledger.book.running);
        let present =
            (running.standing != Standing::Empty && !changes_interface).then_some(running.fingerprint);
        let fingerprint = policy.body().interface.fingerprint();
        policy.require_fingerprint(self.config.fingerprint.or(present).unwrap_or(fingerprint))?;
        let (needed, given) = (policy.ram_bytes(), self.ram.len());
        if needed > given {
            return Err(Error::RamTooSmall { needed, given });
        }
        self.check_room(file.len() as u32, policy.kept_bytes() / 4)?;
        Ok((policy.file_bytes(), policy.body().sequence, fingerprint))
    }

    /// Refuses a file that leaves its bank no room for the checkpoints of so many words of arrays.
    fn check_room(&self, bytes: u32, words: usize) -> Result<(), Error> {
        let (sizes, room) = (self.medium.sizes, self.ledger.bank(false).1.len());
        let pages = Checkpoints::pages_needed(sizes, SCALARS + words);
        let [needed, given] = [pages.saturating_add(sizes.pages(bytes as usize / 4)), room]
            .map(|pages| pages.saturating_mul(4 * sizes.page));
        if needed > given { Err(Error::FlashTooSmall { needed, given }) } else { Ok(()) }
    }

    fn check_sequence(&self, found: u32) -> Result<(), Error> {
        match self.ledger.book.floor {
            lowest if found < lowest && self.config.key.is_some() => {
                Err(Error::OldSequence { found, lowest })
            }
            _ => Ok(()),
        }
    }
}
