//! A CSV file with a header and then one observation a row, as spreadsheets and scripts save it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::{
    files,
    interface::{Field, Interface},
};

/// Tried in this order, since a comma may also be a decimal mark.
const SEPARATORS: [u8; 4] = [b'\t', b';', b'|', b','];

/// A row that is not empty.
struct Row {
    line: u64,
    cells: Vec<String>,
}

/// Reads the observations in a file. Columns are matched to inputs by name where the header has
/// every input's, and otherwise by position.
pub fn read_csv(path: &Path, interface: &Interface) -> Result<Vec<Vec<f32>>> {
    parse(&files::read_text(path)?, &interface.inputs)
        .with_context(|| format!("cannot use {}", path.display()))
}

fn parse(text: &str, inputs: &[Field]) -> Result<Vec<Vec<f32>>> {
    // A title may hold any punctuation, but the last row holds only data.
    let last = text
        .lines()
        .rev()
        .find(|line| line.contains(|letter: char| letter.is_ascii_digit()))
        .unwrap_or_default();
    let separator =
        SEPARATORS.into_iter().find(|&separator| last.contains(char::from(separator))).unwrap_or(b',');
    let rows = split(text, separator)?;

    let is_data = |row: &Row| {
        let filled = row.cells.iter().filter(|cell| !cell.is_empty());
        filled.clone().count() >= inputs.len() && filled.clone().any(|cell| number(cell).is_ok())
    };
    // pandas and NumPy head unnamed columns 0, 1, 2 and so on.
    let is_numbered = |row: &Row| {
        row.cells
            .iter()
            .filter(|cell| !cell.is_empty())
            .zip(0..)
            .all(|(cell, column)| *cell == column.to_string())
    };
    let first = match rows.iter().position(is_data) {
        Some(0) if is_numbered(&rows[0]) => 1,
        Some(first) => first,
        None => rows.len(),
    };
    let (above, data) = rows.split_at(first);
    ensure!(!data.is_empty(), "it has no row with a number for each of the {} inputs", inputs.len());
    if let Some(row) = above.iter().skip(1).find(|row| {
        row.cells.iter().any(|cell| number(cell).is_ok())
            && !is_numbered(row)
            && row.cells.iter().all(|cell| cell.is_empty() || number(cell).is_ok())
    }) {
        bail!("line {}: it has fewer numbers than the policy's {} inputs", row.line, inputs.len());
    }

    let columns = match above.last().and_then(|header| by_name(header, inputs)) {
        Some(columns) => columns,
        None => by_position(above.last(), data, inputs.len())?,
    };
    let observation = |row: &Row| {
        let cell = |&column: &usize| {
            let cell = row.cells.get(column).map_or("", String::as_str);
            number(cell).with_context(|| format!("line {}, column {}", row.line, column + 1))
        };
        columns.iter().map(cell).collect()
    };
    data.iter().map(observation).collect()
}

fn split(text: &str, separator: u8) -> Result<Vec<Row>> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut rows = Vec::new();
    for record in reader.from_reader(text.as_bytes()).records() {
        let record = record?;
        if record.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row {
                line: record.position().map_or(0, csv::Position::line),
                cells: record.iter().map(String::from).collect(),
            });
        }
    }
    Ok(rows)
}

fn by_name(header: &Row, inputs: &[Field]) -> Option<Vec<usize>> {
    let plain = |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let column = |input: &Field| {
        let names = [&input.name, &input.path, input.path.strip_suffix("/0").unwrap_or_default()].map(plain);
        header.cells.iter().position(|cell| !plain(cell).is_empty() && names.contains(&plain(cell)))
    };
    let columns: Vec<usize> = inputs.iter().map(column).collect::<Option<_>>()?;
    columns.iter().enumerate().all(|(input, column)| !columns[..input].contains(column)).then_some(columns)
}

/// The columns that hold anything, less a first one with no heading, which numbers the rows.
fn by_position(header: Option<&Row>, data: &[Row], inputs: usize) -> Result<Vec<usize>> {
    let filled = |row: &Row, column: usize| row.cells.get(column).is_some_and(|cell| !cell.is_empty());
    let mut columns: Vec<usize> =
        (0..data[0].cells.len()).filter(|&column| filled(&data[0], column)).collect();
    if let Some(row) = data
        .iter()
        .find(|row| (0..row.cells.len()).any(|column| filled(row, column) && !columns.contains(&column)))
    {
        bail!("line {}: it has other columns than line {}", row.line, data[0].line);
    }
    if columns.len() == inputs + 1 && header.is_some_and(|header| !filled(header, columns[0])) {
        columns.remove(0);
    }
    ensure!(
        columns.len() == inputs,
        "it has {} columns and the policy has {inputs} inputs; remove the others, or head the columns with the names that `fieldq inspect` shows",
        columns.len()
    );
    Ok(columns)
}

fn number(cell: &str) -> Result<f32> {
    let text = cell.replace('\u{2212}', "-");
    if let Some((whole, decimals)) = text.split_once(',')
        && decimals.len() == 3
        && (1..=3).contains(&whole.trim_start_matches(['-', '0']).len())
    {
        bail!("`{cell}` could have a decimal comma or a thousands separator; save it with a decimal point");
    }
    match text.replace(',', ".").parse::<f32>() {
        Ok(value) if !value.is_nan() => Ok(value),
        _ if cell.is_empty() => bail!("the cell is empty"),
        _ => bail!("`{cell}` is not a number"),
    }
}
