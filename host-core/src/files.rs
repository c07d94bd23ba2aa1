use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;
use walkdir::{DirEntry, WalkDir};

/// The largest file that any command reads, other than a run with its replay.
const MAX_FILE_BYTES: u64 = 512 << 20;
/// The permissions of any file but a secret.
pub const READABLE: u32 = 0o666;
/// How the name of a file starts until it is whole.
const UNFINISHED: &str = ".fieldq-unfinished-";

pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_up_to(path, MAX_FILE_BYTES)
}

pub fn read_up_to(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        let length = file.metadata()?.len();
        // A pipe states no length, so the read has a limit as well.
        let fits = length <= limit && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit;
        ensure!(fits, "it is over the limit of {} MiB", limit.div_ceil(1 << 20));
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_text(path: &Path) -> Result<String> {
    read_text_up_to(path, MAX_FILE_BYTES)
}

pub fn read_text_up_to(path: &Path, limit: u64) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_up_to(path, limit)?).0.into_owned())
}

/// Leaves either the old file or the whole new one, whenever the program or the power stops.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    Staged::new(path, bytes, READABLE)?.commit()
}

/// Writes files below `folder`, which is made if it is missing. None takes its place until all are on the disk.
pub fn write_all(folder: &Path, contents: &BTreeMap<PathBuf, Vec<u8>>) -> Result<()> {
    let stage = |(path, bytes): (&PathBuf, &Vec<u8>)| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder)).with_context(|| cannot_write(&path))?;
        Staged::new(&path, bytes, READABLE)
    };
    contents.iter().map(stage).collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Staged::commit)
}

/// A whole file on the disk, beside its place. It is removed unless it is committed.
pub struct Staged(TempPath, PathBuf);

impl Staged {
    /// With these permissions, less the user's mask.
    pub fn new(path: &Path, bytes: &[u8], mode: u32) -> Result<Self> {
        let stage = || -> Result<TempPath> {
            let absolute = std::path::absolute(path)?;
            let folder = absolute.parent().context("it is not a file name")?;
            let mut file = tempfile::Builder::new()
                .prefix(UNFINISHED)
                .permissions(Permissions::from_mode(mode))
                .tempfile_in(folder)?;
            file.as_file_mut().write_all(bytes)?;
            file.as_file().sync_all()?;
            Ok(file.into_temp_path())
        };
        Ok(Self(stage().with_context(|| cannot_write(path))?, path.into()))
    }

    pub fn commit(self) -> Result<()> {
        self.0.persist(&self.1).with_context(|| cannot_write(&self.1))
    }
}

/// The files below `folder`, at any depth. Links are not followed.
pub fn below(folder: &Path) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(folder)
        .min_depth(1)
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .map(DirEntry::into_path)
}

/// Whether it is what a killed [`write`] has left.
pub fn is_unfinished(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(UNFINISHED.as_bytes()))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// [`write`], but a file that `bytes` start with is added to, so that a reader can follow it.
pub fn grow(path: &Path, bytes: &[u8]) -> Result<()> {
    match read(path).ok().and_then(|old| bytes.strip_prefix(&old[..])) {
        Some(rest) => File::options()
            .append(true)
            .open(path)
            .and_then(|mut file| file.write_all(rest))
            .with_context(|| cannot_write(path)),
        None => write(path, bytes),
    }
}

/// Removes what a killed [`write`] has left in `folder`.
pub fn remove_unfinished(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        if is_unfinished(&entry.path()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
