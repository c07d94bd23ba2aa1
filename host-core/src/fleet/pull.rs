//! Reads back a board's policies and its log.

use std::path::Path;

use agent_core::{
    Error,
    link::Area,
    storage::{Slot, log},
};
use anyhow::{Context, Result, ensure};
use host_link::{Board, Status};

use crate::{files, offline::LogWriter, policy::PolicyFile, progress::Progress};

fn read(
    board: &mut Board,
    area: Area,
    slot: Slot,
    words: usize,
    progress: &mut dyn Progress,
) -> Result<Vec<u32>> {
    let watch = |done: usize| progress.advance("reading", 4 * done as u64, 4 * words as u64, String::new());
    board.read(area, slot.install, words, watch)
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
    let page_words = geometry.page_bytes as usize / 4;
    let words = read(board, Area::Log, slot, status.about.log_pages as usize * page_words, progress)?;
    let mut rows = Vec::new();
    log::read(&words, geometry, (slot.fingerprint, interface.inputs.len()), |row| rows.push(row))?;
    let mut writer = LogWriter::new(&interface)?;
    rows.iter().try_for_each(|row| writer.write(row))?;
    Ok((writer.finish()?, rows.len()))
}
