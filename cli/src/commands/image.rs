use std::{fmt, path::PathBuf};

use anyhow::Result;
use clap::Args;
use host_core::{
    fleet::{keys, write_image},
    policy::PolicyFile,
};
use host_link::{Storage, Target, image};
use serde::Serialize;

use crate::paths::check_replaces;

#[derive(Args)]
pub struct Image {
    /// The policy that the board starts with [default: none].
    policy: Option<PathBuf>,
    /// microbit, pico, nrf52840-dk or esp32-c3; for an .img, any emulated board.
    #[arg(long, value_parser = Target::named)]
    board: Target,
    /// A .hex or .uf2 with firmware and storage, a .bin with the storage alone, or an .img for --flash-file.
    #[arg(long, value_name = "FILE", required_unless_present = "probe")]
    out: Option<PathBuf>,
    /// Write the board through a debug probe, with probe-rs. All that it has learned is erased.
    #[arg(long)]
    probe: bool,
    /// A public key. The board then takes only policies that are signed with its secret one.
    #[arg(long, value_name = "KEY.pub")]
    trust: Option<PathBuf>,
    /// Give the policy all the storage. It can then be twice as large, but there is no log, and only a new image replaces it.
    #[arg(long, requires = "policy", conflicts_with = "trust")]
    sole: bool,
    /// Replace the file if it exists.
    #[arg(long)]
    overwrite: bool,
}

#[derive(Serialize)]
pub struct Imaged {
    board: &'static str,
    image: Option<PathBuf>,
    storage_address: u32,
    has_key: bool,
}

impl Image {
    pub fn run(self) -> Result<Imaged> {
        self.out.iter().try_for_each(|out| check_replaces(out, self.overwrite))?;
        let key = self.trust.as_deref().map(keys::read_public).transpose()?;
        let read = |path: &PathBuf| PolicyFile::read(path)?.sent_to(self.board.has_helium());
        let storage = match self.policy.as_ref().map(read).transpose()? {
            Some(file) if self.sole => Storage::with_sole_policy(self.board, file.board_bytes())?,
            Some(file) => Storage::with_policy(self.board, key, file.board_bytes())?,
            None => Storage::blank(self.board, key),
        };
        self.out.iter().try_for_each(|out| write_image(&storage, out))?;
        if self.probe {
            image::program(&storage)?;
        }
        let Target { name, storage_address, .. } = self.board;
        Ok(Imaged { board: name, image: self.out, storage_address, has_key: key.is_some() })
    }
}

impl fmt::Display for Imaged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.image.iter().try_for_each(|path| writeln!(f, "image      {}", path.display()))?;
        writeln!(f, "board      {}, with its storage at {:#x}", self.board, self.storage_address)?;
        writeln!(
            f,
            "takes      {}",
            if self.has_key { "signed policies" } else { "any policy, signed or not" }
        )
    }
}
