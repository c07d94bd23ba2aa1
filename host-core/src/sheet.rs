//! Rows and numbers of a CSV file, as spreadsheets and scripts save them.

use std::{
    io::{self, Read},
    str::{FromStr, Split},
};

use anyhow::{Result, bail, ensure};
use csv::StringRecord;

/// Tried in this order, since a comma may also be a decimal mark.
pub const SEPARATORS: [u8; 4] = [b'\t', b';', b'|', b','];
/// A header is within this many lines of the top.
pub const TITLE_LINES: usize = 200;
/// The longest line, and the most cells of a file that is held whole.
const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_CELLS: usize = 1 << 23;
/// The typographer's minus sign.
const MINUS: char = '\u{2212}';

/// The one of the [`SEPARATORS`] that a file of numbers uses.
pub fn separator_of_numbers(text: &str) -> u8 {
    // A title may hold any punctuation, but the last row holds only data.
    let last = text.lines().rev().find(|line| line.contains(|letter: char| letter.is_ascii_digit()));
    let is_used = |separator: &u8| last.is_some_and(|last| last.contains(char::from(*separator)));
    SEPARATORS.into_iter().find(is_used).unwrap_or(b',')
}

/// The one that makes the most `headings` of any of the first lines.
pub fn separator_of_header(text: &str, headings: impl Fn(Split<'_, char>) -> usize) -> u8 {
    let text = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    let most = |&separator: &u8| {
        text.split(['\n', '\r'])
            .take(TITLE_LINES)
            .map(|line| headings(line.split(char::from(separator))))
            .max()
    };
    SEPARATORS.into_iter().max_by_key(most).unwrap_or(b',')
}

/// The text of a cell, which is empty past the row's end.
pub fn cell(row: &StringRecord, place: usize) -> &str {
    // After a space, the reader takes quotes for part of the text.
    row.get(place).unwrap_or_default().trim().trim_matches(['"', '“', '”', '„'])
}

/// Each row that is not empty, with its line.
pub fn rows(text: &str, separator: u8) -> Result<Vec<(u64, Vec<String>)>> {
    let (mut rows, mut cells) = (Vec::new(), 0);
    for_each_row(text.as_bytes(), separator, |line, row| {
        cells += row.len();
        ensure!(cells <= MAX_CELLS, "it has more than the limit of {MAX_CELLS} cells");
        rows.push((line, (0..row.len()).map(|place| cell(row, place).into()).collect()));
        Ok(())
    })?;
    Ok(rows)
}

/// Shows `visit` each row that is not empty, with its line. Cells keep the spaces around them.
pub fn for_each_row(
    text: impl Read,
    separator: u8,
    mut visit: impl FnMut(u64, &StringRecord) -> Result<()>,
) -> Result<()> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(Newlines { text, follows_return: false, line_bytes: 0 }.chain(&b"\n"[..]));
    let mut record = StringRecord::new();
    while reader.read_record(&mut record)? {
        if !record.as_slice().trim_start().is_empty() {
            // The record's own position is where the last row ended, before any empty lines.
            let inner_lines = record.as_slice().bytes().filter(|&byte| byte == b'\n').count() as u64;
            let is_closed = !record.as_slice().ends_with('\n');
            let line = reader.position().line().saturating_sub(inner_lines + u64::from(is_closed));
            let holds_rows = |cell: &str| {
                cell.lines().skip(1).any(|inner| inner.matches(char::from(separator)).count() >= 3)
            };
            let swallows = inner_lines > 0 && record.iter().any(holds_rows);
            ensure!(
                !swallows,
                "line {line}: a quote is not closed, so the rows after it are inside its cell"
            );
            visit(line, &record)?;
        }
    }
    Ok(())
}

/// Text whose lines all end in a line feed, so that the reader counts them alike.
struct Newlines<R> {
    text: R,
    follows_return: bool,
    line_bytes: usize,
}

impl<R: Read> Read for Newlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.text.read(buffer)?, 0);
            for place in 0..count {
                let byte = buffer[place];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(byte != b'\n' || !self.follows_return);
                self.follows_return = byte == b'\r';
            }
            // The buffer is far shorter than the limit.
            self.line_bytes = buffer[..kept]
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(self.line_bytes + kept, |end| kept - end);
            if self.line_bytes > MAX_LINE_BYTES {
                return Err(io::Error::other("a line is longer than the limit of 1 MiB"));
            } else if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}

/// Which decimal marks the numbers of a file have shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    comma: bool,
    point: bool,
}

impl Marks {
    pub fn see(&mut self, cell: &str) {
        self.comma |= shows_decimal(cell, ',');
        self.point |= shows_decimal(cell, '.');
    }

    /// Semicolons come from countries that write a decimal comma.
    pub fn is_comma(self, separator: u8) -> bool {
        self.comma || (separator == b';' && !self.point)
    }
}

/// A heading without its letter case, its punctuation, and a unit in brackets.
pub fn plain(heading: &str) -> String {
    let name = heading.split(['(', '[']).next().unwrap_or(heading);
    name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

/// Whether `mark` is in this number, and can only be a decimal mark.
pub fn shows_decimal(cell: &str, mark: char) -> bool {
    cell.contains(mark) && !may_be_thousands(cell, mark)
}

/// `decimal_comma` is whether another cell has [shown](shows_decimal) that the file uses one.
pub fn number<F: FromStr + Copy + Into<f64>>(cell: &str, decimal_comma: bool) -> Result<F> {
    ensure!(
        !may_be_thousands(cell, if decimal_comma { '.' } else { ',' }),
        "`{cell}` could have a decimal mark or a thousands separator; save the file with decimal points and no separators"
    );
    match plain_number::<F>(cell) {
        Some(value) if !value.into().is_nan() => Ok(value),
        _ if cell.is_empty() => bail!("the cell is empty"),
        _ => bail!("`{cell}` is not a number"),
    }
}

/// Yes or no, where an empty cell is no.
pub fn flag(cell: &str) -> Result<bool> {
    let is_any = |words: &[&str]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    match () {
        () if is_any(&["0", "", "false", "no", "n", "f", "0.0", "0,0"]) => Ok(false),
        () if is_any(&["1", "true", "yes", "y", "t", "x", "1.0", "1,0"]) => Ok(true),
        () => bail!("`{cell}` is neither true nor false"),
    }
}

/// The number in a cell, with either decimal mark.
pub fn plain_number<F: FromStr>(cell: &str) -> Option<F> {
    cell.parse().or_else(|_| cell.replace(MINUS, "-").replace(',', ".").parse()).ok()
}

/// Whether `mark` could group thousands here, as in `1,234`.
fn may_be_thousands(cell: &str, mark: char) -> bool {
    cell.trim_start_matches(['-', MINUS, '0']).split_once(mark).is_some_and(|(left, right)| {
        (1..=3).contains(&left.len()) && right.len() == 3 && !right.ends_with('%')
    })
}
