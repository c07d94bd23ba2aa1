//! A CSV file with a header and then one transition a row.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use agent_core::{
    format::{ActionKind, Kind},
    limits::{MAX_ACTIONS, MAX_CHOICE},
};
use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;

use super::{
    Model, Transition,
    header::{Column, EXPECTED, Header},
    labels::Labels,
};
use crate::{files, interface::Interface, sheet};

/// Each of so many states with no rows is held against all the others, in case it is one of them misspelt.
const CHECKED_DEAD_ENDS: usize = 100;

/// Reads the model in a file.
pub fn read_csv(path: &Path) -> Result<Model> {
    let read = |text: String| {
        let rows = Rows::parse(&text)?;
        drop(text);
        rows.into_model()
    };
    read(files::read_text(path)?).with_context(|| format!("cannot use {}", path.display()))
}

/// A file's transitions, whose states are still [codes](Labels::code).
#[derive(Default)]
struct Rows {
    transitions: Vec<Transition>,
    actions: Vec<u32>,
    starts: HashMap<u32, f64>,
    state_labels: Labels,
    action_labels: Labels,
    marks_ends: bool,
    marks_starts: bool,
}

impl Rows {
    fn parse(text: &str) -> Result<Self> {
        let (separator, mut marks) = (Header::separator(text), sheet::Marks::default());
        // A comma can only be inside a cell that is quoted, or that has another separator.
        if separator != b',' || text.contains('"') {
            Self::for_each(text, separator, |header, _, row| {
                let cells = [Column::Probability, Column::Reward].map(|column| header.cell(row, column));
                cells.into_iter().flatten().for_each(|cell| marks.see(cell));
                Ok(())
            })?;
        }
        let decimal_comma = marks.is_comma(separator);
        let mut rows = Self::default();
        Self::for_each(text, separator, |header, line, row| rows.push(header, line, row, decimal_comma))?;
        Ok(rows)
    }

    /// Shows `visit` each row below the header.
    fn for_each(
        text: &str,
        separator: u8,
        mut visit: impl FnMut(&Header, u64, &StringRecord) -> Result<()>,
    ) -> Result<()> {
        let mut header = None;
        sheet::for_each_row(text.as_bytes(), separator, |line, row| {
            let visited = match &header {
                Some(header) => visit(header, line, row),
                None => Header::read(row).map(|found| header = found),
            };
            visited.with_context(|| format!("line {line}"))
        })?;
        header.map(drop).with_context(|| format!("it has no header; {EXPECTED}"))
    }

    fn push(&mut self, header: &Header, line: u64, row: &StringRecord, decimal_comma: bool) -> Result<()> {
        ensure!(
            row.iter()
                .enumerate()
                .all(|(place, cell)| header.is_headed.get(place) == Some(&true) || cell.trim().is_empty()),
            "it has more cells than the header has headings; if a comma is a decimal mark, use a point"
        );
        let cell = |column| header.cell(row, column);
        let required = |column| cell(column).unwrap_or_default();
        let state = self.state_labels.code(required(Column::State)).context("state")?;
        self.actions.push(self.action_labels.code(required(Column::Action)).context("action")?);
        let ends = cell(Column::Done).map_or(Ok(false), sheet::flag).context("terminated")?;
        let next = match required(Column::Next) {
            "" if ends => None,
            next => Some(self.state_labels.code(next).context("next_state")?).filter(|_| !ends),
        };
        let unit = |cell: &str| if header.is_in_percent && !cell.ends_with('%') { 0.01 } else { 1.0 };
        let probability = cell(Column::Probability)
            .map_or(Ok(1.0), |cell| share(cell, decimal_comma).map(|share| share * unit(cell)))
            .context("probability")?;
        let reward = sheet::number(required(Column::Reward), decimal_comma).context("reward")?;
        self.transitions.push(Transition { state, action: 0, next, probability, reward, line: line as u32 });

        let weight = |cell| sheet::flag(cell).map(f64::from).or_else(|_| share(cell, decimal_comma));
        if let Some(weight) =
            cell(Column::Start).map(weight).transpose().context("start")?.filter(|&weight| weight != 0.0)
        {
            let earlier = self.starts.insert(state, weight).unwrap_or(weight);
            ensure!(
                earlier == weight,
                "its start is {weight}, and an earlier row of its state has {earlier}"
            );
        }
        (self.marks_ends, self.marks_starts) = (cell(Column::Done).is_some(), cell(Column::Start).is_some());
        Ok(())
    }

    fn into_model(mut self) -> Result<Model> {
        let (states, actions) = (self.state_labels.numbering(), self.action_labels.numbering());
        ensure!(!self.transitions.is_empty(), "it has no row below its header");
        ensure!(
            actions.count as usize <= MAX_ACTIONS,
            "its actions span {}; the limit is {MAX_ACTIONS}",
            actions.count
        );
        ensure!(
            states.count < MAX_CHOICE as u32,
            "its states span {}; the limit is {}",
            states.count,
            MAX_CHOICE - 1
        );
        let mut interface = Interface {
            image: None,
            action_names: actions.names.clone(),
            state_names: states.names.clone(),
            ..Interface::plain(1, 1)
        };
        interface.action_parts[0].kind = ActionKind::Choice { start: actions.start, count: actions.count };
        interface.inputs[0].kind = Kind::Choice { start: states.start, count: states.count };
        interface.inputs[0].path.clear();

        if !self.marks_starts {
            self.starts.insert(self.transitions[0].state, 1.0);
        }
        let mut starts: Vec<_> =
            self.starts.iter().map(|(&code, &weight)| (states.index(code), weight)).collect();
        starts.sort_by_key(|&(state, _)| state);
        let mut has_rows = vec![false; states.count as usize];
        for (transition, action) in self.transitions.iter_mut().zip(self.actions) {
            transition.state = states.index(transition.state);
            transition.next = transition.next.map(|next| states.index(next));
            transition.action = actions.index(action) as u8;
            has_rows[transition.state as usize] = true;
        }
        let dangling = |transition: &Transition| {
            Some((transition.line, transition.next.filter(|&next| !has_rows[next as usize])?))
        };
        if let Some((line, next)) = self.transitions.iter().find_map(dangling).filter(|_| self.marks_ends) {
            bail!(
                "line {line}: it does not end its episode, and its next state `{}` has no row of its own",
                states.label(next)
            );
        }
        let dead_ends: BTreeMap<u32, u32> =
            self.transitions.iter().filter_map(dangling).map(|(line, next)| (next, line)).collect();
        for (next, line) in dead_ends.into_iter().take(CHECKED_DEAD_ENDS) {
            let Some(name) = states.names.get(next as usize) else { break };
            let mut acting = states.names.iter().zip(&has_rows).filter(|&(_, &has_rows)| has_rows);
            if let Some((near, _)) = acting.find(|(other, _)| seems_misspelt(name, other)) {
                bail!(
                    "line {line}: `{name}` has no row of its own; write `{near}`, or if it ends the episode, add a column `terminated`"
                );
            }
        }
        Model::new(interface, starts, self.transitions)
    }
}

/// Whether two names differ by one slip in a word. Names such as `room 1` and `room B` differ on purpose.
fn seems_misspelt(name: &str, other: &str) -> bool {
    let words = |name: &str| {
        name.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase).collect::<Vec<_>>()
    };
    let is_slip = |(a, b): (&String, &String)| {
        a == b || (a.len().max(b.len()) >= 4 && format!("{a}{b}").chars().all(char::is_alphabetic))
    };
    name.len().abs_diff(other.len()) <= 2
        && strsim::osa_distance(name, other) == 1
        && words(name).iter().zip(&words(other)).all(is_slip)
}

/// A probability, also as `1/3` or `25%`.
fn share(cell: &str, decimal_comma: bool) -> Result<f64> {
    // No probability has thousands, so either mark is a decimal one.
    let number = |text: &str| {
        sheet::plain_number(text.trim()).map_or_else(|| sheet::number(cell, decimal_comma), Ok::<f64, _>)
    };
    match (cell.strip_suffix('%'), cell.split_once('/')) {
        (Some(percent), _) => Ok(number(percent)? / 100.0),
        (_, Some((part, whole))) => Ok(number(part)? / number(whole)?),
        _ => number(cell),
    }
}
