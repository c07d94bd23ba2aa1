//! What the host needs from a firmware's ELF file: its bytes in flash, and the log's strings.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use defmt_decoder::{DecodeError, Table};
use object::{
    LittleEndian,
    elf::PT_LOAD,
    read::elf::{ElfFile32, ProgramHeader},
};

use crate::{Listener, Target, home};

/// An ELF file.
pub struct Firmware {
    /// Where it is.
    pub path: PathBuf,
    elf: Vec<u8>,
}

impl Firmware {
    /// Ours for this board.
    pub fn of(target: Target) -> Result<Self> {
        Self::read(&home::folder().join("firmware").join(target.name).with_extension("elf"))
            .with_context(|| format!("the boards' firmware files are missing; {}", home::MISSING))
    }

    /// Anyone's.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.into(),
            elf: fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
        })
    }

    /// What a programmer writes, each part with its address.
    pub fn segments(&self) -> Result<Vec<(u32, &[u8])>> {
        let file = ElfFile32::<LittleEndian>::parse(&*self.elf).with_context(|| self.foreign())?;
        let loaded =
            file.elf_program_headers().iter().filter(|header| header.p_type(LittleEndian) == PT_LOAD);
        let segments = loaded.filter_map(|header| {
            let bytes = header.data(LittleEndian, &*self.elf).ok().filter(|bytes| !bytes.is_empty())?;
            Some((header.p_paddr(LittleEndian), bytes))
        });
        Ok(segments.collect())
    }

    /// Turns this firmware's defmt messages into lines for `log`.
    pub fn listener(&self, mut log: impl FnMut(&str) + 'static) -> Result<Listener> {
        let strings =
            Table::parse(&self.elf).with_context(|| self.foreign())?.with_context(|| self.foreign())?;
        Ok(Box::new(move |messages| {
            let mut decoder = strings.new_stream_decoder();
            decoder.received(messages);
            loop {
                match decoder.decode() {
                    Ok(message) => log(&message.display(false).to_string()),
                    Err(DecodeError::Malformed) => log("(a message is damaged, or is of other firmware)"),
                    Err(DecodeError::UnexpectedEof) => return,
                }
            }
        }))
    }

    fn foreign(&self) -> String {
        format!("{} is not firmware with a defmt log", self.path.display())
    }
}
