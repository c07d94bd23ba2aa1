//! The header of a CSV file of transitions.

use anyhow::{Result, bail, ensure};
use csv::StringRecord;

use crate::sheet;

#[derive(Clone, Copy)]
pub enum Column {
    State,
    Action,
    Next,
    Reward,
    Probability,
    Done,
    Start,
}

/// The headings of each [`Column`], of which the first [`REQUIRED`] must be there.
const HEADINGS: [&[&str]; 7] = [
    &["state", "s", "from", "fromstate", "currentstate"],
    &["action", "a"],
    &["nextstate", "next", "sprime", "snext", "s2", "to", "tostate", "newstate"],
    &["reward", "r"],
    &["probability", "prob", "p"],
    &["terminated", "done", "terminal", "isterminal", "end"],
    &["start", "initial"],
];
const REQUIRED: usize = 4;
/// Any other heading may be a misspelling, and to pass over its column would change the model.
const PASSED_OVER: [&str; 6] = ["note", "remark", "comment", "description", "unnamed", "index"];
pub const EXPECTED: &str = "the columns are state, action, next_state and reward, and may be probability, terminated, start and note; to learn from a log, use `fieldq train log:FILE`";

/// Where each [`Column`] is.
pub struct Header {
    places: [Option<usize>; HEADINGS.len()],
    /// For each cell of a row, whether it may hold anything. A first one with no heading numbers the rows.
    pub is_headed: Vec<bool>,
    pub is_in_percent: bool,
}

impl Header {
    /// The plain form of each of these cells, and which of them heads each column.
    fn find<'c>(cells: impl Iterator<Item = &'c str>) -> (Vec<String>, [Option<usize>; HEADINGS.len()]) {
        let plain: Vec<String> =
            cells.map(|cell| sheet::plain(&cell.replace(['\'', '′', '’'], "prime"))).collect();
        let places = HEADINGS.map(|names| plain.iter().position(|cell| names.contains(&cell.as_str())));
        (plain, places)
    }

    /// The separator that makes the most headings of any of the first lines.
    pub fn separator(text: &str) -> u8 {
        sheet::separator_of_header(text, |cells| Self::find(cells).1.iter().flatten().count())
    }

    /// The header that this row is, unless it is a title.
    pub fn read(row: &StringRecord) -> Result<Option<Self>> {
        let (plain, places) = Self::find(row.iter());
        if places.iter().flatten().count() < 2 {
            return Ok(None);
        }
        for (place, cell) in plain
            .iter()
            .enumerate()
            .filter(|(place, cell)| !cell.is_empty() && !places.contains(&Some(*place)))
        {
            let is_passed_over = PASSED_OVER.iter().any(|word| cell.starts_with(word));
            ensure!(
                is_passed_over,
                "the heading `{}` is unknown or repeats another; {EXPECTED}",
                row[place].trim()
            );
        }
        if let Some(missing) = places[..REQUIRED].iter().position(Option::is_none) {
            bail!(
                "the header has no `{}`; {EXPECTED}",
                HEADINGS[missing][0].replace("nextstate", "next_state")
            );
        }
        let is_headed =
            plain.iter().enumerate().map(|(place, cell)| place == 0 || !cell.is_empty()).collect();
        let is_in_percent =
            places[Column::Probability as usize].is_some_and(|place| row[place].contains('%'));
        Ok(Some(Self { places, is_headed, is_in_percent }))
    }

    pub fn cell<'r>(&self, row: &'r StringRecord, column: Column) -> Option<&'r str> {
        self.places[column as usize].map(|place| sheet::cell(row, place))
    }
}
