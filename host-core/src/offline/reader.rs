//! Reads logs a row at a time, as often as needed, so that their length costs no memory.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{
    Study,
    infer::infer,
    log_file::{Row, Sheet},
    overlap,
};
use crate::{interface::Interface, progress::Progress};

/// Progress is told once in so many rows.
const NEWS_ROWS: u64 = 1 << 16;

/// Some files, and what their numbers mean.
pub struct Logs {
    sheets: Vec<Sheet>,
    /// That of the policy that they are of, or else what their headings and cells show.
    pub interface: Interface,
}

impl Logs {
    /// Reads the headers, and with no policy to go by, every action.
    pub fn open(study: &Study, progress: &mut dyn Progress) -> Result<Self> {
        let (paths, given) = (paths_in(&study.path)?, study.like.as_ref().map(|like| like.interface()));
        let open = |interface: Option<&Interface>| {
            let open = |path: &PathBuf| {
                Sheet::open(path, interface).with_context(|| format!("cannot use {}", path.display()))
            };
            paths.iter().map(open).collect::<Result<Vec<_>>>()
        };
        let interface = given.map_or_else(|| infer(&open(None)?), Ok)?;
        ensure!(interface.actions() > 0, "logs train discrete actions only, and the policy's are continuous");
        interface.check_limits()?;
        let mut sheets = open(Some(&interface))?;
        for Sheet { columns, .. } in &mut sheets {
            let has_labels = study.like.is_some() && interface.action_parts.len() == 1;
            columns.action_label = columns.action_label.filter(|_| has_labels);
        }
        for Sheet { path, columns, .. } in &sheets {
            let mut note = |what: &str, places: &[usize]| {
                let names: Vec<&str> = places.iter().map(|&place| columns.headings[place].as_str()).collect();
                progress.note(format!(
                    "note: these columns of {} {what}: {}",
                    path.display(),
                    names.join(", ")
                ));
            };
            if !columns.unused.is_empty() {
                note("are not used", &columns.unused);
            }
            if columns.is_positional {
                note(
                    "have other names than the policy's inputs, and are taken in this order",
                    &columns.inputs,
                );
            }
        }
        if let repeats @ 1.. = overlap::mark(&mut sheets)? {
            progress.note(format!("note: {repeats} rows are in several pulls, and count once"));
        }
        Ok(Self { sheets, interface })
    }

    /// Shows `visit` every transition, in the files' order. There is at least one.
    pub fn for_each(
        &self,
        progress: &mut dyn Progress,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut count = 0;
        for (done, sheet) in self.sheets.iter().enumerate() {
            sheet.transitions(&self.interface, |row| {
                count += 1;
                if count % NEWS_ROWS == 0 {
                    progress.advance(
                        "reading",
                        done as u64,
                        self.sheets.len() as u64,
                        format!("{count} rows"),
                    );
                }
                visit(row)
            })?;
        }
        ensure!(
            count > 0,
            "the logs hold no transition: a row needs its next observation, or to end its episode"
        );
        Ok(())
    }
}

fn paths_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        ensure!(
            path.is_file() || !path.exists(),
            "{} is read several times, so it must be a file",
            path.display()
        );
        return Ok(vec![path.into()]);
    }
    let is_sheet = |path: &PathBuf| {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        (ending == "csv" || ending == "tsv")
            && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    };
    let mut paths: Vec<PathBuf> =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(is_sheet);
    paths.sort();
    ensure!(!paths.is_empty(), "{} holds no .csv file", path.display());
    Ok(paths)
}
