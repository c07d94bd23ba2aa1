//! What the inputs and actions of a log are, where no policy says so.

use std::collections::BTreeSet;

use agent_core::{
    format::{ActionKind, Kind},
    limits::{MAX_ACTIONS, MAX_CHOICE},
};
use anyhow::{Context, Result, ensure};

use super::{columns::key, log_file::Sheet};
use crate::sheet::cell;
use crate::{interface::Interface, model::Labels, sheet};

/// What programs write for a value that is missing. A spreadsheet's errors start with `#`.
const MISSING: [&str; 4] = ["nan", "na", "n/a", "null"];

/// Inputs are real numbers, but for a lone one that is headed `state` and holds whole numbers or names.
pub fn infer(sheets: &[Sheet]) -> Result<Interface> {
    let first = &sheets[0].columns;
    let mut interface = Interface::plain(first.inputs.len(), 1);
    for (input, &place) in interface.inputs.iter_mut().zip(&first.inputs) {
        let heading = &first.headings[place];
        let unit = heading.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
        let (name, unit) = unit.filter(|(_, unit)| unit.parse::<u8>().is_err()).unwrap_or((heading, ""));
        (input.name, input.unit) = (name.trim().into(), unit.trim().into());
    }
    let is_state =
        matches!(&interface.inputs[..], [input] if ["state", "s"].contains(&key(&input.name).as_str()));
    let (mut actions, mut states) = (Labels::default(), is_state.then(Labels::default));
    let (mut codes, mut numbers) = (BTreeSet::new(), BTreeSet::new());
    for sheet @ Sheet { columns, .. } in sheets {
        sheet.rows(|row| {
            let code =
                present(cell(row, columns.action)).and_then(|own| actions.code(own)).context("action")?;
            if codes.insert(code) {
                numbers.extend(
                    sheet::plain_number::<f64>(cell(row, columns.action))
                        .filter(|own| own.fract() == 0.0)
                        .map(|own| own as i32),
                );
            }
            ensure!(
                codes.len() <= MAX_ACTIONS,
                "action: there are over {MAX_ACTIONS}; logs train discrete actions only"
            );
            for own in columns.inputs.iter().chain(&columns.next).map(|&place| cell(row, place)) {
                states = states
                    .take()
                    .filter(|_| sheet::plain_number::<f64>(own).is_none_or(|number| number.fract() == 0.0));
                if let Some(states) = states.as_mut().filter(|_| !own.is_empty()) {
                    present(own).and_then(|own| states.code(own)).context("state")?;
                    ensure!(states.count() < MAX_CHOICE as usize, "state: they span over {}", MAX_CHOICE - 1);
                }
            }
            Ok(())
        })?;
    }
    let levels = levels(&numbers).filter(|_| numbers.len() == codes.len() && !first.is_indexed);
    ensure!(
        levels.is_some() || actions.count() <= MAX_ACTIONS,
        "the actions span over {MAX_ACTIONS} even steps; give them names"
    );
    let actions = actions.numbering();
    ensure!(actions.count > 0, "{} has no row below its header", sheets[0].path.display());
    interface.action_parts[0].kind = match first.is_indexed {
        true => {
            ActionKind::Choice { start: 0, count: actions.count.saturating_add_signed(actions.start).max(1) }
        }
        false => levels.unwrap_or(ActionKind::Choice { start: actions.start, count: actions.count }),
    };
    interface.action_names = actions.names;
    if let Some(states) = states.map(|states| states.numbering()).filter(|states| states.count > 0) {
        interface.inputs[0].kind = Kind::Choice { start: states.start, count: states.count };
        interface.inputs[0].path.clear();
        interface.state_names = states.names;
    }
    Ok(interface)
}

fn present(cell: &str) -> Result<&str> {
    let is_missing = cell.starts_with('#') || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word));
    ensure!(!is_missing, "`{cell}` stands for a missing value");
    Ok(cell)
}

/// The fewest evenly spaced levels that have all these numbers, unless those are one apart.
fn levels(numbers: &BTreeSet<i32>) -> Option<ActionKind> {
    let (&low, &high) = (numbers.first()?, numbers.last()?);
    let fits = |steps: &i32| {
        (high - low) % steps == 0 && numbers.iter().all(|own| (own - low) % ((high - low) / steps) == 0)
    };
    let steps = (1..(high - low).min(MAX_ACTIONS as i32)).find(fits)?;
    Some(ActionKind::Levels { low: low as f32, high: high as f32, whole: true, count: steps as u32 + 1 })
}
