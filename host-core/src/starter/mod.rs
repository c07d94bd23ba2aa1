//! The files that `fieldq new` writes.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use crate::files;

const FILES: [(&str, &str); 2] =
    [("simulator.py", include_str!("simulator.py")), ("run.toml", include_str!("run.toml"))];

/// Writes them into `folder`, unless one is there already, and returns their paths.
pub fn write(folder: &Path) -> Result<[PathBuf; 2]> {
    let paths = FILES.map(|(name, _)| folder.join(name));
    for path in &paths {
        ensure!(!path.exists(), "{} exists; choose another folder", path.display());
    }
    files::write_all(folder, &BTreeMap::from(FILES.map(|(name, text)| (name.into(), text.into()))))
        .map(|()| paths)
}
