//! Boards in the field: updating them, reading back what they have learned, and joining that.

pub mod keys;
pub mod life;
pub mod merge;
mod pull;
mod update;

use std::path::Path;

use anyhow::{Context, Result, bail};
use host_link::{Machine, Storage, image};

pub use pull::{installed, pull, pull_into};
pub use update::{Update, Updated, confirm, require_running, roll_back, update};

use crate::files;

/// Writes what goes onto a blank board, in the format that the file's ending names.
pub fn write_image(storage: &Storage, path: &Path) -> Result<()> {
    let bytes = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "uf2" => image::uf2(storage)?,
        "hex" => image::hex(storage)?,
        "bin" => bytemuck::cast_slice(&storage.words).into(),
        "img" => Machine::named(storage.target.name)
            .context("an .img is for an emulated board")
            .and_then(|_| storage.to_file())?,
        _ => bail!(
            "end the name in .uf2 or .hex for firmware and policy, .bin for the storage alone, or .img for --flash-file"
        ),
    };
    files::write(path, &bytes)
}
