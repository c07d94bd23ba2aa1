//! A CSV file with a header and then one observation a row, as spreadsheets and scripts save it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::{
    files,
    interface::{Field, Interface},
    sheet::{self, plain},
};

/// A row that is not empty.
struct Row {
    line: u64,
    cells: Vec<String>,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// Reads the observations in a file. Columns are matched to inputs by name where the header has
/// every input's, and otherwise by position.
pub fn read_csv(path: &Path, interface: &Interface) -> Result<Vec<Vec<f32>>> {
    parse(&files::read_text(path)?, &interface.inputs)
        .with_context(|| format!("cannot use {}", path.display()))
}

fn parse(text: &str, inputs: &[Field]) -> Result<Vec<Vec<f32>>> {
    let rows = sheet::rows(text, sheet::separator_of_numbers(text))?;
    let rows: Vec<Row> = rows.into_iter().map(|(line, cells)| Row { line, cells }).collect();
    let (above, data) = rows.split_at(first_data_row(&rows, inputs.len()));
    ensure!(!data.is_empty(), "it has no row with a number for each of the {} inputs", inputs.len());

    let named = above.iter().find_map(|header| Some((header, by_name(header, inputs)?)));
    let header = named.as_ref().map_or(above.last(), |&(header, _)| Some(header));
    if let Some(header) = header.filter(|header| header.cells.len() >= inputs.len())
        && let Some(row) =
            data.iter().find(|row| row.cells.iter().skip(header.cells.len()).any(|cell| !cell.is_empty()))
    {
        bail!(
            "line {}: it has more cells than the header; if a comma is a decimal mark, use a point",
            row.line
        );
    }
    let columns = named.map_or_else(|| by_position(header, data, inputs), |(_, columns)| Ok(columns))?;
    let mut cells = data.iter().flat_map(|row| columns.iter().map(|&column| row.cell(column)));
    let decimal_comma = cells.any(|cell| sheet::shows_decimal(cell, ','));
    let observation = |row: &Row| {
        let place = |column: usize| format!("line {}, column {}", row.line, column + 1);
        columns
            .iter()
            .map(|&column| sheet::number(row.cell(column), decimal_comma).with_context(|| place(column)))
            .collect()
    };
    data.iter().map(observation).collect()
}

/// Where the titles and the header end. Below a header, a row with any number is data, so that a
/// damaged first row is reported and not skipped.
fn first_data_row(rows: &[Row], inputs: usize) -> usize {
    let mut below_header = false;
    for (index, row) in rows.iter().enumerate() {
        let filled = row.cells.iter().filter(|cell| !cell.is_empty());
        let numbers = filled.clone().filter(|cell| sheet::plain_number::<f32>(cell).is_some()).count();
        if below_header && numbers > 0 {
            return index;
        } else if numbers >= inputs {
            // pandas heads unnamed columns 0, 1, 2 and so on.
            return index + usize::from(filled.zip(0..).all(|(cell, column)| *cell == column.to_string()));
        }
        below_header |= numbers == 0 && filled.count() >= inputs;
    }
    rows.len()
}

/// The column that `header` gives to `input`.
fn headed_column(header: &Row, input: &Field) -> Option<usize> {
    let names = [&input.name, &input.path, input.path.strip_suffix("/0").unwrap_or_default()].map(plain);
    header.cells.iter().position(|cell| !plain(cell).is_empty() && names.contains(&plain(cell)))
}

fn by_name(header: &Row, inputs: &[Field]) -> Option<Vec<usize>> {
    let columns: Vec<usize> =
        inputs.iter().map(|input| headed_column(header, input)).collect::<Option<_>>()?;
    columns.iter().enumerate().all(|(input, column)| !columns[..input].contains(column)).then_some(columns)
}

/// The columns that hold anything, less a first one with no heading, which numbers the rows.
fn by_position(header: Option<&Row>, data: &[Row], fields: &[Field]) -> Result<Vec<usize>> {
    let inputs = fields.len();
    let filled = |row: &Row, column: usize| !row.cell(column).is_empty();
    let headed = |column| header.is_some_and(|header| filled(header, column));
    let mut columns: Vec<usize> =
        (0..data[0].cells.len()).filter(|&column| filled(&data[0], column) || headed(column)).collect();
    if let Some(row) = data
        .iter()
        .find(|row| (0..row.cells.len()).any(|column| filled(row, column) && !columns.contains(&column)))
    {
        bail!("line {}: it has other columns than line {}", row.line, data[0].line);
    }
    if columns.len() == inputs + 1 && header.is_some() && !headed(columns[0]) {
        columns.remove(0);
    }
    ensure!(
        columns.len() == inputs,
        "it has {} columns and the policy has {inputs} inputs; remove the others, or head the columns with the names that `fieldq inspect` shows",
        columns.len()
    );
    for (field, &column) in fields.iter().zip(&columns) {
        if let Some(header) = header
            && let Some(other) = headed_column(header, field)
            && header.cell(other) != header.cell(column)
        {
            bail!(
                "column {} is headed `{}`, but not every input is named; use the names that `fieldq inspect` shows",
                other + 1,
                header.cell(other)
            );
        }
    }
    Ok(columns)
}
