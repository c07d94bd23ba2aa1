use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

/// The largest file that any command reads, other than a run with its replay.
const MAX_FILE_BYTES: u64 = 512 << 20;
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
    Ok(encoding_rs::UTF_8.decode(&read(path)?).0.into_owned())
}

/// Leaves either the old file or the whole new one, whenever the program or the power stops.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    stage(path, bytes).and_then(|file| Ok(file.persist(path)?)).with_context(|| cannot_write(path))
}

/// Writes files below `folder`, which is made if it is missing. None takes its place until all are on the disk.
pub fn write_all(folder: &Path, contents: &BTreeMap<PathBuf, Vec<u8>>) -> Result<()> {
    let mut staged = Vec::new();
    for (path, bytes) in contents.iter().map(|(path, bytes)| (folder.join(path), bytes)) {
        let file = fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(Into::into);
        staged.push((file.and_then(|()| stage(&path, bytes)).with_context(|| cannot_write(&path))?, path));
    }
    staged.into_iter().try_for_each(|(file, path)| file.persist(&path).with_context(|| cannot_write(&path)))
}

/// A whole file beside `path`, which is removed when it is dropped.
fn stage(path: &Path, bytes: &[u8]) -> Result<TempPath> {
    let absolute = std::path::absolute(path)?;
    let folder = absolute.parent().context("it is not a file name")?;
    let mut file = tempfile::Builder::new()
        .prefix(UNFINISHED)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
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
        if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
