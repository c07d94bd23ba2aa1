//! A Q-table from NumPy's `.npy`, or from CSV.

use std::path::Path;

use agent_core::{Mask, format::Kind};
use anyhow::{Context, Result, bail, ensure};
use ndarray::{ArrayD, Axis};
use ndarray_npy::{ReadNpyError, ReadNpyExt, ReadableElement};

use crate::{
    files,
    interface::{Interface, describe, width},
    policy::PolicyFile,
    settings::{Edges, Settings},
    sheet::{self, plain},
    tabular::{Binning, Stated},
};

/// Values by state, in one dimension or one for each input, and then by action.
#[derive(Debug)]
pub struct ForeignTable(ArrayD<f64>);

impl ForeignTable {
    /// Reads an array of floats or integers.
    pub fn from_npy(path: &Path) -> Result<Self> {
        fn read<T: ReadableElement + Copy>(
            bytes: &[u8],
            widen: fn(T) -> f64,
        ) -> Option<Result<ArrayD<f64>, ReadNpyError>> {
            Some(ArrayD::read_npy(bytes).map(|array| array.mapv(widen)))
                .filter(|read| !matches!(read, Err(ReadNpyError::WrongDescriptor(_))))
        }
        let bytes = &files::read(path)?;
        let header = ndarray_npy::npy::header::Header::from_reader(&mut &bytes[..])
            .context("it is not a .npy file")?;
        let count = header.shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
        ensure!(count <= bytes.len(), "it is cut short");
        let array = read::<f64>(bytes, f64::from)
            .or_else(|| read::<f32>(bytes, f64::from))
            .or_else(|| read::<i32>(bytes, f64::from))
            .or_else(|| read::<i64>(bytes, |value| value as f64));
        Self::new(array.context("it is no array of 32-bit or 64-bit numbers; convert another type with astype, and a dictionary to rows by state")??)
    }

    /// Reads a row for each state and a column for each action, under any titles and header.
    pub fn from_csv(path: &Path) -> Result<Self> {
        let mut text = files::read_text(path)?;
        let separator = sheet::separator_of_numbers(&text);
        // NumPy's `savetxt` separates with spaces.
        if !text.trim_end().lines().last().is_some_and(|last| last.contains(char::from(separator))) {
            text = text
                .lines()
                .map(|line| line.split_whitespace().collect::<Vec<_>>().join(",") + "\n")
                .collect();
        }
        let mut rows = sheet::rows(&text, separator)?;
        for (_, cells) in &mut rows {
            cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(1, |last| last + 1));
        }
        let has_values =
            |cells: &[String]| cells.iter().any(|cell| sheet::plain_number::<f64>(cell).is_some());
        let counts_up =
            |cells: &[String]| cells.iter().zip(0..).all(|(cell, column)| *cell == column.to_string());
        // pandas heads unnamed columns 0, 1, 2 and so on.
        let is_heading = |cells: &[String]| {
            counts_up(cells) || (sheet::plain_number::<f64>(&cells[0]).is_none() && counts_up(&cells[1..]))
        };
        let first =
            rows.iter().position(|(_, cells)| has_values(cells)).context("it has no row of numbers")?;
        let is_headed = rows[..first].last().is_some_and(|(_, cells)| cells.len() == rows[first].1.len());
        let has_numbered_header = !is_headed && is_heading(&rows[first].1);
        let (above, data) = rows.split_at(first + usize::from(has_numbered_header));
        let is_whole = |(_, cells): &(u64, Vec<String>)| cells.iter().all(|cell| cell.parse::<i64>().is_ok());
        ensure!(
            !(has_numbered_header && is_whole(&rows[first]) && data.iter().all(is_whole)),
            "line {} could be a header or the values of the first state; put a header of words above the values",
            rows[first].0
        );
        let columns = data.first().context("it has no row of values")?.1.len();
        let is_split = above.last().is_some_and(|(_, cells)| (2..columns).contains(&cells.len()));
        ensure!(
            !(is_split && separator == b',' && data.iter().all(is_whole)),
            "line {}: it has more cells than the header; if a comma is a decimal mark, use a point",
            data[0].0
        );
        let header = above.last().map(|(_, cells)| cells).filter(|cells| cells.len() == columns);
        ensure!(
            header.is_none_or(|cells| cells
                .iter()
                .all(|cell| plain(cell) != "action" || cell.contains(['(', '[']))),
            "it has a column of actions; a table has a row for each state and a column for each action"
        );
        let skipped = usize::from(header.is_some_and(|cells| {
            ["", "s", "state", "states", "index", "unnamed0"].contains(&&*plain(&cells[0]))
        }));

        let decimal_comma =
            data.iter().flat_map(|(_, cells)| cells).any(|cell| sheet::shows_decimal(cell, ','));
        let mut values = Vec::new();
        for (state, (line, cells)) in data.iter().enumerate() {
            ensure!(
                cells.len() == columns,
                "line {line}: it has {} cells, and line {} has {columns}",
                cells.len(),
                data[0].0
            );
            let is_in_order = skipped == 0 || sheet::plain_number(&cells[0]) == Some(state as f64);
            ensure!(
                is_in_order,
                "line {line}: the state is `{}`; states must count up from 0, with none left out",
                cells[0]
            );
            for (column, cell) in cells.iter().enumerate().skip(skipped) {
                values.push(
                    sheet::number::<f64>(cell, decimal_comma)
                        .with_context(|| format!("line {line}, column {}", column + 1))?,
                );
            }
        }
        let counts_from = |first: u32| {
            values.iter().step_by(columns).zip(first..).all(|(&value, state)| value == f64::from(state))
        };
        ensure!(
            skipped > 0 || data.len() < 3 || !(counts_from(0) || counts_from(1)),
            "its first column counts up; if that is the state, remove it, or head it `state` and count from 0"
        );
        Self::new(ArrayD::from_shape_vec(&[data.len(), columns - skipped][..], values)?)
    }

    fn new(values: ArrayD<f64>) -> Result<Self> {
        ensure!(
            values.ndim() >= 2 && !values.is_empty() && values.shape().last() > Some(&1),
            "its shape is {:?}; a table is by state, and then by action",
            values.shape()
        );
        if let Some((place, value)) =
            values.indexed_iter().find(|&(_, &value)| value.is_nan() || value == f64::INFINITY)
        {
            bail!("the value at {:?} is {value}", ndarray::Dimension::slice(&place));
        }
        Ok(Self(values.as_standard_layout().into_owned()))
    }

    /// The sizes of the states' dimensions, and the number of actions.
    fn shape(&self) -> (&[usize], usize) {
        let (actions, sizes) = self.0.shape().split_last().expect("there are two dimensions");
        (sizes, *actions)
    }

    /// How many states it has.
    pub fn states(&self) -> usize {
        self.shape().0.iter().product()
    }

    /// A discrete input for each dimension of the states.
    pub fn interface(&self) -> Interface {
        let (sizes, actions) = self.shape();
        let mut interface = Interface::plain(sizes.len(), actions);
        for (input, &size) in interface.inputs.iter_mut().zip(sizes) {
            input.kind = Kind::Choice { start: 0, count: size as u32 };
        }
        if let [lone] = &mut interface.inputs[..] {
            lone.path.clear();
        }
        interface
    }

    /// Its policy for these inputs, whose real ones have their edges in the settings, and the share
    /// of the states in which that takes one of the table's best actions.
    pub fn to_policy(&self, interface: &Interface, settings: &Settings) -> Result<(PolicyFile, f64)> {
        let (sizes, actions) = self.shape();
        ensure!(
            actions == interface.actions(),
            "the table has {actions} actions and the environment has {}",
            interface.actions()
        );
        interface.check_limits()?;
        ensure!(settings.table.tilings == 1, "an imported table has plain bins; leave out tilings");
        let (mut bins, mut example) = (Vec::new(), Vec::new());
        for (input, edges) in interface.inputs.iter().zip(Edges::by_input(&settings.edges, interface)?) {
            let (count, value) = match (input.kind, edges) {
                (Kind::Choice { start, .. }, _) => (width(input.kind), start as f32),
                (Kind::Real, Some(stated)) => (stated.edges.len() + 1, 0.0),
                (Kind::Real, None) => bail!(
                    "the input {} is real; give the edges of its bins under [edges], with --config",
                    describe(input)
                ),
            };
            bins.push(count);
            example.push(value);
        }
        let states = bins.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
        ensure!(
            sizes == bins || sizes == [states],
            "the table's states are {sizes:?} and the environment's are {bins:?}"
        );

        let (rows, examples) = (self.0.to_shape((states, actions))?, [example]);
        let stated = Stated {
            interface,
            binning: &Binning::fit(&examples, interface, settings, [0; 2])?,
            examples: &examples,
            peak: self
                .0
                .iter()
                .filter(|value| value.is_finite())
                .fold(0.0, |peak, value| value.abs().max(peak)),
            usual_reward: None,
            row: &|state, values, allowed| {
                // Minus infinity is how a table masks an action.
                for ((value, is_allowed), &own) in values.iter_mut().zip(allowed).zip(rows.row(state)) {
                    (*value, *is_allowed) = if own.is_finite() { (own, true) } else { (0.0, false) };
                }
            },
        };
        let policy = stated.to_policy(settings)?;
        let mut agreed = 0;
        for (stored, own) in policy.table_values()?.iter().zip(rows.axis_iter(Axis(0))) {
            let chosen = own[Mask::ALL.best(stored)?.0];
            agreed += usize::from(own.iter().all(|&value| value <= chosen));
        }
        Ok((policy, agreed as f64 / states as f64))
    }
}
