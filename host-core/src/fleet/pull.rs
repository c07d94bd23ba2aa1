//! Reads back a board's policies and its log.

use std::path::Path;

use agent_core::{
    Error,
    link::Area,
    storage::{BLOCK_BYTES, Slot, log},
};
use anyhow::{Context, Result, ensure};
use host_link::{Board, Status};

use crate::{files, offline::LogWriter, policy::PolicyFile, progress::Progress};

const MAX_LOG_BYTES: usize = 64 << 20;

fn read(
    board: &mut Board,
    area: Area,
    slot: Slot,
    words: usize,
    progress: &mut dyn Progress,
) -> Result<Vec<u32>> {
    let watch = |done: usize| progress.advance("reading", 4 * done as u64, 4 * words as u64, String::new());
    board.read(area, slot.install, 0..words, watch)
}

/// The policy in a slot, as it was sent.
pub fn installed(board: &mut Board, slot: Slot, progress: &mut dyn Progress) -> Result<PolicyFile> {
    ensure!(slot.has_started(), Error::NoPolicy);
    let words = read(board, Area::Policy, slot, slot.bytes as usize / 4, progress)?;
    PolicyFile::from_bytes(bytemuck::cast_slice(&words)).context("the board's policy is not usable")
}

/// The same with what it has learned on the board.
pub fn pull(board: &mut Board, slot: Slot, progress: &mut dyn Progress) -> Result<PolicyFile> {
    let file = installed(board, slot, progress)?;
    let words = if file.learns() { file.state_words() } else { 0 };
    Ok(file.after(&read(board, Area::State, slot, words, progress)?)?.0)
}

/// Reads the policy in `slot` and the log, each if it has a path, and writes both or neither. Returns
/// that policy, and the rows of that log.
pub fn pull_into(
    board: &mut Board,
    (status, slot): (&Status, Slot),
    [policy_path, log_path]: [Option<&Path>; 2],
    progress: &mut dyn Progress,
) -> Result<(Option<PolicyFile>, Option<usize>)> {
    let policy = policy_path.map(|_| pull(board, slot, progress)).transpose()?;
    let (text, rows) = log_path.map(|_| log_text(board, status, progress)).transpose()?.unzip();
    let contents = [policy_path.zip(policy.as_ref().map(|file| file.bytes().to_vec())), log_path.zip(text)];
    files::write_all(
        Path::new(""),
        &contents.into_iter().flatten().map(|(path, bytes)| (path.into(), bytes)).collect(),
    )?;
    Ok((policy, rows))
}

pub(super) fn log_text(
    board: &mut Board,
    status: &Status,
    progress: &mut dyn Progress,
) -> Result<(Vec<u8>, usize)> {
    let (slot, geometry) = (status.slots[0], status.about.geometry);
    let interface = installed(board, slot, progress)?.interface();
    let words = used_pages(board, status, progress)?;
    let mut rows = Vec::new();
    log::read(&words, geometry, (slot.fingerprint, interface.inputs.len()), |row| rows.push(row))?;
    let mut writer = LogWriter::new(&interface)?;
    rows.iter().try_for_each(|row| writer.write(row))?;
    Ok((writer.finish()?, rows.len()))
}

/// The pages of the log. One with no header holds nothing, so the rest of it is not asked for.
fn used_pages(board: &mut Board, status: &Status, progress: &mut dyn Progress) -> Result<Vec<u32>> {
    const HEAD: usize = BLOCK_BYTES / 4;
    let (install, pages, mut words) = (status.slots[0].install, status.about.log_pages, Vec::new());
    let page_words = status.about.geometry.page_bytes as usize / 4;
    ensure!(
        pages as usize * page_words.max(HEAD) <= MAX_LOG_BYTES / 4,
        "the board's log is over the limit of {} MiB",
        MAX_LOG_BYTES >> 20
    );
    for page in 0..pages {
        progress.advance("reading", page.into(), pages.into(), "pages".into());
        let (start, end) = (words.len(), words.len() + page_words);
        let head = board.read(Area::Log, install, start..start + HEAD, drop)?;
        ensure!(head.len() == HEAD, "the board's log ends sooner than it says");
        if head != [0; HEAD] && head != [u32::MAX; HEAD] {
            words.extend(board.read(Area::Log, install, start..end, drop)?);
        }
        words.resize(end, u32::MAX);
    }
    Ok(words)
}
