//! One file of a log: its header, its rows, and the transitions that they make.

use std::{
    fs::File,
    io::Read,
    mem,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    cells::Cells,
    columns::{Columns, EXPECTED},
};
use crate::{
    interface::Interface,
    sheet::{self, cell},
};

/// The header, and the rows that show the decimal mark, are within this many bytes.
const HEAD_BYTES: u64 = 256 << 10;

/// One action, and where it led.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// What was seen before it.
    pub observation: Vec<f32>,
    /// Its index.
    pub action: usize,
    /// What it earned.
    pub reward: f64,
    /// What was seen next. It is empty if the episode terminated.
    pub next: Vec<f32>,
    /// The actions that were allowed there; none for all.
    pub next_allowed: Vec<bool>,
}

/// One file.
pub(super) struct Sheet {
    pub path: PathBuf,
    separator: u8,
    header_line: u64,
    pub columns: Columns,
    decimal_comma: bool,
    /// The rows, counted from the first below the header, that another pull has too.
    pub repeats: Vec<Range<usize>>,
}

impl Sheet {
    pub fn open(path: &Path, interface: Option<&Interface>) -> Result<Self> {
        let mut head = Vec::new();
        text_of(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let head = String::from_utf8_lossy(&head);
        let separator = sheet::separator_of_header(&head, |cells| Columns::likeness(cells));
        let (mut header, mut marks) = (None::<(u64, Columns)>, sheet::Marks::default());
        sheet::for_each_row(head.as_bytes(), separator, |line, row| {
            match &header {
                Some((_, columns)) => columns
                    .inputs
                    .iter()
                    .chain([&columns.reward])
                    .for_each(|&place| marks.see(cell(row, place))),
                None if Columns::likeness(row.iter()) < 2 => (),
                None => {
                    header =
                        Some((line, Columns::read(row, interface).with_context(|| format!("line {line}"))?))
                }
            }
            Ok(())
        })?;
        let (header_line, columns) =
            header.with_context(|| format!("it has no header with `action` and `reward`; {EXPECTED}"))?;
        Ok(Self {
            path: path.into(),
            separator,
            header_line,
            columns,
            decimal_comma: marks.is_comma(separator),
            repeats: Vec::new(),
        })
    }

    /// Shows `visit` each row below the header. Where files were joined, it skips the header's repeats.
    pub fn rows(&self, mut visit: impl FnMut(&StringRecord) -> Result<()>) -> Result<()> {
        self.rows_and_joins(|row| row.map_or(Ok(()), &mut visit))
    }

    /// The same, with none where files were joined or a remark stands.
    pub fn rows_and_joins(&self, mut visit: impl FnMut(Option<&StringRecord>) -> Result<()>) -> Result<()> {
        let Columns { headings, reward, .. } = &self.columns;
        let mut read = |line, row: &StringRecord| {
            if line <= self.header_line {
                return Ok(());
            } else if row.len() == 1 && (row[0].starts_with('#') || row[0].chars().all(char::is_control)) {
                // A logger's remark, or what a power cut has left.
                return visit(None);
            } else if cell(row, *reward) == headings[*reward] {
                let is_same = (1..headings.len()).all(|place| cell(row, place) == headings[place]);
                ensure!(is_same, "this header differs from the first; keep such logs in files of their own");
                return visit(None);
            }
            let fits = row.iter().skip(headings.len()).all(|cell| cell.trim().is_empty());
            ensure!(
                fits,
                "it has more cells than the header has headings; if a comma is a decimal mark, use a point"
            );
            visit(Some(row))
        };
        let rows = |text| {
            sheet::for_each_row(text, self.separator, |line, row| {
                read(line, row).with_context(|| format!("line {line}"))
            })
        };
        text_of(&self.path).and_then(rows).with_context(|| format!("cannot use {}", self.path.display()))
    }

    pub fn transitions(
        &self,
        interface: &Interface,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let (columns, cells) =
            (&self.columns, Cells::new(interface, self.columns.is_indexed, self.decimal_comma));
        let (mut row, mut waiting, mut waits) = (Row::default(), Row::default(), false);
        let mut groups = vec![String::new(); columns.groups.len()];
        let (labels, mut time, mut rises) =
            (Cells::new(interface, false, self.decimal_comma), String::new(), 0_i64);
        let mut places = 0..;
        let mut is_new = |_: &&StringRecord| {
            places.next().is_some_and(|place| !self.repeats.iter().any(|rows| rows.contains(&place)))
        };
        self.rows_and_joins(|record| {
            let Some(record) = record.filter(&mut is_new) else {
                waits = false;
                return Ok(());
            };
            let heading = |place: usize| move || format!("`{}`", columns.headings[place]);
            let observe = |places: &[usize], observation: &mut Vec<f32>| {
                observation.clear();
                places.iter().enumerate().try_for_each(|(input, &place)| {
                    cells
                        .input(input, cell(record, place))
                        .map(|value| observation.push(value))
                        .with_context(heading(place))
                })
            };
            let flag = |place: Option<usize>| {
                place.map_or(Ok(false), |place| sheet::flag(cell(record, place)).with_context(heading(place)))
            };
            observe(&columns.inputs, &mut row.observation)?;
            row.action = cells.action(cell(record, columns.action)).with_context(heading(columns.action))?;
            if let Some(label) =
                columns.action_label.map(|place| cell(record, place)).filter(|label| !label.is_empty())
            {
                let agrees = labels.action(label.trim_start_matches('\'')).is_ok_and(|own| own == row.action);
                ensure!(
                    agrees,
                    "the action `{label}` is not the policy's action {}, which `action_index` names",
                    row.action
                );
            }
            row.reward = cells.reward(cell(record, columns.reward)).with_context(heading(columns.reward))?;
            let truncated = flag(columns.truncated)?;
            let terminated = flag(columns.terminated)? && !(truncated && columns.counts_time_limits);
            observe(if terminated { &[] } else { &columns.next }, &mut row.next)?;
            if let Some(place) = columns.allowed {
                cells.allowed(cell(record, place), &mut row.next_allowed).with_context(heading(place))?;
            }
            for (group, &place) in groups
                .iter_mut()
                .zip(&columns.groups)
                .filter(|(group, place)| *group != cell(record, **place))
            {
                (*group, waits) = (cell(record, place).into(), false);
            }
            if let Some(now) = columns.clock.map(|place| cell(record, place)) {
                let numbers = sheet::plain_number::<f64>(now).zip(sheet::plain_number(&time));
                rises += i64::from(waits)
                    * numbers.map_or_else(|| now.cmp(&time), |(now, last)| now.total_cmp(&last)) as i64;
                now.clone_into(&mut time);
            }
            if mem::take(&mut waits) {
                waiting.next.clone_from(&row.observation);
                visit(&waiting)?;
            }
            if terminated || !row.next.is_empty() {
                return visit(&row);
            }
            mem::swap(&mut row, &mut waiting);
            waits = !truncated;
            Ok(())
        })?;
        ensure!(
            rises >= 0,
            "cannot use {}: its times fall from row to row; sort it with the oldest first",
            self.path.display()
        );
        Ok(())
    }
}

/// The file as UTF-8, whichever byte order mark it has.
fn text_of(path: &Path) -> Result<impl Read + use<>> {
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(builder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).strip_bom(true).build(File::open(path)?))
}
