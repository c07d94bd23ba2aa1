//! Which policy runs. Each record says all of it, so one write makes any change. It goes into two
//! rings, since a record that decayed would bring back one that describes an overwritten bank.

use core::{fmt, ops::Range};

use serde::{Deserialize, Serialize};

use super::{Medium, medium::Sizes, ring::Ring};
use crate::{Config, Error};

/// Those of each ring.
const PAGES: u32 = 2;
/// Its last byte is the version of all that is in flash.
const SALT: u32 = u32::from_le_bytes(*b"FQB\x01");
const SLOT_WORDS: usize = 6;
const BOOK_WORDS: usize = 5 + 2 * SLOT_WORDS;

/// Why a policy was taken out of use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// It did not load, or failed its known answers.
    Failed,
    /// The board crashed or lost power during its trial.
    Crashed,
    /// Its trial ended with no confirmation.
    Unconfirmed,
    /// The firmware or a host asked for that.
    Recalled,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Failed => "it did not load or failed its known answers on the board",
            Self::Crashed => "the board crashed or lost power during its trial",
            Self::Unconfirmed => "its trial ended unconfirmed",
            Self::Recalled => "that was asked for",
        })
    }
}

/// How far a policy has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Standing {
    /// There is none.
    #[default]
    Empty,
    /// So many of its bytes have been received.
    Arriving(u32),
    /// It runs, for so many more decisions unless it is confirmed.
    OnTrial(u32),
    /// It runs, or is there to fall back on.
    Confirmed,
    /// It ran, and is kept for what it learned.
    RolledBack(Ending),
}

/// What one of the two banks holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Slot {
    /// Counts the transfers to this board, from 1.
    pub install: u32,
    /// The length of the file, with any signature.
    pub bytes: u32,
    /// The CRC-32 of those bytes.
    pub crc: u32,
    /// The policy's sequence number, once it has been checked.
    pub sequence: u32,
    /// Likewise its fingerprint.
    pub fingerprint: u32,
    /// How far it has come.
    pub standing: Standing,
}

impl Slot {
    /// Whether it holds a whole policy that was checked, and has been started at some time.
    pub fn has_started(&self) -> bool {
        !matches!(self.standing, Standing::Empty | Standing::Arriving(_))
    }

    /// The standing's count shares a word with its kind.
    fn to_words(self) -> [u32; SLOT_WORDS] {
        let (kind, count) = match self.standing {
            Standing::Empty => (0, 0),
            Standing::Arriving(bytes) => (1, bytes / 4),
            Standing::OnTrial(decisions) => (2, decisions),
            Standing::Confirmed => (3, 0),
            Standing::RolledBack(ending) => (4, ending as u32),
        };
        [self.install, self.bytes, self.crc, self.sequence, self.fingerprint, count << 3 | kind]
    }

    fn from_words([install, bytes, crc, sequence, fingerprint, standing]: [u32; SLOT_WORDS]) -> Self {
        let standing = match (standing & 7, standing >> 3) {
            (1, words) => Standing::Arriving(4 * words),
            (2, decisions) => Standing::OnTrial(decisions),
            (3, _) => Standing::Confirmed,
            (4, 0) => Standing::RolledBack(Ending::Failed),
            (4, 1) => Standing::RolledBack(Ending::Crashed),
            (4, 2) => Standing::RolledBack(Ending::Unconfirmed),
            (4, _) => Standing::RolledBack(Ending::Recalled),
            _ => Standing::Empty,
        };
        Self { install, bytes, crc, sequence, fingerprint, standing }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Book {
    /// Counts the writes.
    pub edition: u32,
    pub log_pages: u32,
    pub running: Slot,
    pub spare: Slot,
    pub runs_second_bank: bool,
    /// Whether the two banks are one.
    pub is_sole: bool,
    /// Whether a policy on trial has run since the last sleep.
    pub is_awake: bool,
    /// How often it has woken.
    pub wakes: u32,
    /// The highest sequence number that was confirmed.
    pub floor: u32,
    /// The CRC in the header of the last policy that the firmware itself brought.
    pub provided: u32,
}

impl Book {
    // postcard's encoder has bounds checks that the proof against panics cannot see through.
    fn words(self) -> impl Iterator<Item = u32> {
        let flags =
            u32::from(self.is_sole) << 2 | u32::from(self.is_awake) << 1 | u32::from(self.runs_second_bank);
        let slots: [u32; 2 * SLOT_WORDS] =
            bytemuck::must_cast([self.running, self.spare].map(Slot::to_words));
        [self.edition, self.log_pages, self.floor, self.provided, self.wakes << 3 | flags]
            .into_iter()
            .chain(slots)
    }

    fn from_words(words: &[u32]) -> Option<Self> {
        let (&[edition, log_pages, floor, provided, flags], slots) = words.split_first_chunk()?;
        let (&[running, spare], []) = slots.as_chunks() else { return None };
        let [running, spare] = [running, spare].map(Slot::from_words);
        Some(Self {
            edition,
            log_pages,
            running,
            spare,
            runs_second_bank: flags & 1 != 0,
            is_awake: flags & 2 != 0,
            is_sole: flags & 4 != 0,
            wakes: flags >> 3,
            floor,
            provided,
        })
    }

    /// Empties a slot that no device writes, and with which a transfer could reach the policy that runs.
    // Inlined, it takes 200 bytes more.
    #[inline(never)]
    fn drop_impossible(&mut self, bank_bytes: u32) {
        let Self { running, spare, is_sole, .. } = self;
        if running.bytes > bank_bytes || !running.has_started() {
            running.standing = Standing::Empty;
        }
        let is_astray = matches!(spare.standing, Standing::Arriving(received)
            if received > spare.bytes || (*is_sole && running.has_started()));
        if spare.bytes > bank_bytes || is_astray {
            spare.standing = Standing::Empty;
        }
    }

    /// The same with the slots exchanged, and these standings.
    pub fn swapped(&self, running: Standing, spare: Standing) -> Self {
        Self {
            running: Slot { standing: running, ..self.spare },
            spare: Slot { standing: spare, ..self.running },
            runs_second_bank: !self.runs_second_bank,
            is_awake: false,
            wakes: 0,
            ..*self
        }
    }
}

pub(crate) struct Ledger {
    rings: [Ring; 2],
    /// The last one written, and what has been counted since.
    pub book: Book,
    written: Book,
    bank_pages: u32,
}

impl Ledger {
    /// The layout in `config` counts only on blank flash, so new firmware finds what the old has left.
    #[inline(never)]
    pub fn mount(medium: &Medium<'_>, config: &Config) -> Result<Self, Error> {
        let Config { reserved_pages: first_page, log_pages, is_sole, .. } = *config;
        let page = |rings: u32| first_page.saturating_add(rings * PAGES);
        let rings = [0, 1].map(|ring| Ring::mount(medium, page(ring)..page(ring + 1), SALT));
        let free = medium.geometry.pages.saturating_sub(page(2));
        let mut stored: &[u32] = &[];
        for ring in &rings {
            ring.entries(medium, |_, words| {
                if words.first() > stored.first() {
                    stored = words;
                }
            });
        }
        let mut book = match stored {
            [_, ..] => Book::from_words(stored).ok_or(Error::Damaged)?,
            [] => Book {
                log_pages: log_pages.unwrap_or((free / 12).max(2)),
                runs_second_bank: true,
                is_sole,
                ..Book::default()
            },
        };
        match free.saturating_sub(book.log_pages) >> u8::from(!book.is_sole) {
            bank_pages @ 4.. if book.log_pages != 1 => {
                book.drop_impossible(bank_pages * medium.geometry.page_bytes);
                Ok(Self { rings, book, written: book, bank_pages })
            }
            _ => Err(Error::BadGeometry),
        }
    }

    /// Makes `book` the truth, unless that fails.
    #[inline(never)]
    pub fn write(&mut self, medium: &mut Medium<'_>, book: &Book) -> Result<(), Error> {
        let book = Book { edition: self.book.edition.wrapping_add(1), ..*book };
        let mut result = Ok(());
        for (place, ring) in self.rings.iter_mut().enumerate() {
            let own = ring.append(medium, 0, BOOK_WORDS, book.words());
            // The next boot finds it if either ring has it.
            result = if place == 0 { own } else { result.or(own) };
        }
        result.map(|()| (self.book, self.written) = (book, book))
    }

    /// Writes the book if it has changed.
    pub fn flush(&mut self, medium: &mut Medium<'_>) -> Result<(), Error> {
        if self.book == self.written { Ok(()) } else { self.write(medium, &{ self.book }) }
    }

    pub fn log(&self) -> Range<u32> {
        let [_, last] = &self.rings;
        last.place.end..last.place.end + self.book.log_pages
    }

    /// The slot that runs or the spare one, and the pages of its bank.
    pub fn bank(&self, is_running: bool) -> (&Slot, Range<u32>) {
        let is_second = is_running == self.book.runs_second_bank && !self.book.is_sole;
        let start = self.log().end + if is_second { self.bank_pages } else { 0 };
        (if is_running { &self.book.running } else { &self.book.spare }, start..start + self.bank_pages)
    }

    /// The words of that bank's file.
    pub fn file(&self, sizes: Sizes, is_running: bool) -> Range<usize> {
        let (slot, pages) = self.bank(is_running);
        let start = pages.start as usize * sizes.page;
        start..start + slot.bytes as usize / 4
    }

    /// The pages of that bank's checkpoints, and a salt that no earlier policy's had.
    pub fn checkpoints(&self, sizes: Sizes, is_running: bool) -> (Range<u32>, u32) {
        let (slot, pages) = self.bank(is_running);
        let salt = super::records::checksum(SALT, &[slot.install, slot.crc]);
        (pages.start + sizes.pages(slot.bytes as usize / 4) as u32..pages.end, salt)
    }
}
