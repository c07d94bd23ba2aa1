//! States or actions as a file spells them.

use std::collections::HashMap;

use agent_core::limits::MAX_CHOICE;
use anyhow::{Result, ensure};

use crate::sheet;

/// The code of the first name. Those of numbers are below it.
const NAMED: u32 = 4 * MAX_CHOICE as u32;
const MAX_NAME_BYTES: usize = 1024;

/// What two spellings of one label have in common.
pub fn label_key(cell: &str) -> String {
    sheet::plain_number::<f64>(cell).map_or_else(|| cell.to_lowercase(), |number| number.to_string())
}

/// The labels met so far: whole numbers, or names in any letter case.
#[derive(Default)]
pub struct Labels {
    names: Vec<String>,
    known: HashMap<String, u32>,
    /// The lowest and the highest number.
    range: Option<(i32, i32)>,
}

impl Labels {
    /// What stands for the label in `cell` until all are known.
    pub fn code(&mut self, cell: &str) -> Result<u32> {
        let number = cell.parse::<i32>().ok().map(f64::from).or_else(|| sheet::plain_number(cell));
        if let Some(number) = number.filter(|number| number.fract() == 0.0) {
            ensure!(number.abs() < f64::from(MAX_CHOICE), "{cell} is past the limit of ±{MAX_CHOICE}");
            let number = number as i32;
            self.range =
                Some(self.range.map_or((number, number), |(low, high)| (low.min(number), high.max(number))));
            return Ok((number + MAX_CHOICE) as u32);
        }
        ensure!(!cell.is_empty(), "the cell is empty");
        ensure!(cell.len() <= MAX_NAME_BYTES, "a name is longer than the limit of {MAX_NAME_BYTES} bytes");
        let code = *self.known.entry(label_key(cell)).or_insert(NAMED + self.names.len() as u32);
        if code - NAMED == self.names.len() as u32 {
            self.names.push(cell.into());
        }
        Ok(code)
    }

    /// How many indices they take so far.
    pub fn count(&self) -> usize {
        self.range.map_or(0, |(low, high)| (high - low + 1) as usize) + self.names.len()
    }

    /// Counts through the numbers from the lowest, and then through the names alphabetically. So the
    /// order of a file's rows changes nothing.
    pub fn numbering(&self) -> Numbering {
        let (low, numbers) = self.range.map_or((0, 0), |(low, high)| (low, (high - low + 1) as u32));
        let mut sorted: Vec<(&String, &u32)> = self.known.iter().collect();
        sorted.sort();
        let mut of_names = vec![0; sorted.len()];
        (numbers..).zip(&sorted).for_each(|(index, (_, code))| of_names[(*code - NAMED) as usize] = index);
        let numerals = (low..)
            .take(if sorted.is_empty() { 0 } else { numbers as usize })
            .map(|number| number.to_string());
        let names = numerals
            .chain(sorted.iter().map(|(_, code)| self.names[(*code - NAMED) as usize].clone()))
            .collect();
        Numbering {
            start: if sorted.is_empty() { low } else { 0 },
            count: numbers + sorted.len() as u32,
            names,
            low,
            of_names,
        }
    }
}

/// The index of each label.
pub struct Numbering {
    /// The value of the first, to a policy.
    pub start: i32,
    pub count: u32,
    /// A name for each index, if any has one.
    pub names: Vec<String>,
    low: i32,
    of_names: Vec<u32>,
}

impl Numbering {
    pub fn index(&self, code: u32) -> u32 {
        code.checked_sub(NAMED)
            .map_or_else(|| code - (self.low + MAX_CHOICE) as u32, |name| self.of_names[name as usize])
    }

    pub fn label(&self, index: u32) -> String {
        self.names.get(index as usize).cloned().unwrap_or_else(|| (self.start + index as i32).to_string())
    }
}
