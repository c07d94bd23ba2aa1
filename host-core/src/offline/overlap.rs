//! Finds the rows that several pulls of one board have. A board keeps its log, and drops only the oldest
//! records, so a later pull starts with the rows that an earlier one ends with.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    mem,
};

use anyhow::Result;

use super::log_file::Sheet;
use crate::sheet::cell;

/// One pull: a file, or a part of a joined one.
struct Pull {
    sheet: usize,
    first_row: usize,
    /// A hash of each row.
    rows: Vec<u64>,
}

/// Fills in each sheet's `repeats`, and returns the rows in all of them.
pub fn mark(sheets: &mut [Sheet]) -> Result<usize> {
    let mut pulls = Vec::new();
    sheets.iter().enumerate().try_for_each(|(index, sheet)| read(index, sheet, &mut pulls))?;
    let mut by_last_row = HashMap::<u64, Vec<usize>>::new();
    for (index, last) in
        pulls.iter().enumerate().filter_map(|(index, pull)| Some((index, *pull.rows.last()?)))
    {
        by_last_row.entry(last).or_default().push(index);
    }
    let mut total = 0;
    for (index, Pull { sheet, first_row, rows }) in pulls.iter().enumerate() {
        let is_repeated = |&count: &usize| {
            // Of two that are the same, the first stays.
            let ends_so = |&other: &usize| {
                pulls[other].rows.ends_with(&rows[..count]) && (other < index || pulls[other].rows != *rows)
            };
            by_last_row.get(&rows[count - 1]).is_some_and(|others| others.iter().any(ends_so))
        };
        if let Some(count) = (1..=rows.len()).rfind(is_repeated) {
            sheets[*sheet].repeats.push(*first_row..first_row + count);
            total += count;
        }
    }
    Ok(total)
}

/// Only a sheet that numbers its records shows that two rows are one.
fn read(index: usize, sheet: &Sheet, pulls: &mut Vec<Pull>) -> Result<()> {
    let Some(record) = sheet.columns.record else { return Ok(()) };
    let told = [
        &[record, sheet.columns.action, sheet.columns.reward],
        &sheet.columns.inputs[..],
        &sheet.columns.groups,
    ]
    .concat();
    let mut pull = Pull { sheet: index, first_row: 0, rows: Vec::new() };
    sheet.rows_and_joins(|row| {
        if let Some(row) = row {
            let mut hasher = DefaultHasher::new();
            told.iter().for_each(|&place| cell(row, place).hash(&mut hasher));
            pull.rows.push(hasher.finish());
        } else {
            let next = Pull { sheet: index, first_row: pull.first_row + pull.rows.len(), rows: Vec::new() };
            pulls.push(mem::replace(&mut pull, next));
        }
        Ok(())
    })?;
    pulls.push(pull);
    Ok(())
}
