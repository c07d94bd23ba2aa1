//! What a task or a policy observes and does.

mod actions;
mod image;

use agent_core::{
    Model, Policy,
    format::{self, ActionKind, Kind},
    limits::{MAX_ACTIONS, MAX_CHOICE, MAX_CONTROLS, MAX_INPUTS},
};
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use actions::Levels;
pub use image::{Image, Sight};

/// One number in an observation, or with [`ActionKind`] in an action.
pub type Field<Values = Kind> = format::Field<String, Values>;

const MISMATCH: &str = "the policy was made for other inputs or actions than this environment has";

/// The owned form of [`format::Interface`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// One field for each number in an observation.
    pub inputs: Vec<Field>,
    /// The parts of an action.
    pub action_parts: Vec<Field<ActionKind>>,
    /// One name for each action, or none.
    pub action_names: Vec<String>,
    /// For a lone discrete input, one name for each of its values, or none. Only a table stores them.
    #[serde(default)]
    pub state_names: Vec<String>,
    /// If the inputs are the numbers of an image.
    #[serde(default)]
    pub image: Option<Image>,
    /// The inputs in the order of Gymnasium's `flatten`, if that is known. A policy does not store it.
    #[serde(default)]
    pub flat_order: Vec<usize>,
}

impl Interface {
    /// A list of `inputs` unnamed numbers, and `actions` unnamed actions from 0.
    pub fn plain(inputs: usize, actions: usize) -> Self {
        Self {
            inputs: (0..inputs).map(|input| unnamed(format!("/{input}"), Kind::Real)).collect(),
            action_parts: vec![unnamed(
                String::new(),
                ActionKind::Choice { start: 0, count: actions as u32 },
            )],
            action_names: Vec::new(),
            state_names: Vec::new(),
            image: None,
            flat_order: Vec::new(),
        }
    }

    /// That of a built-in task.
    pub fn of_task(spec: &agent_envs::Spec) -> Self {
        Self {
            inputs: spec.inputs.iter().copied().map(owned).collect(),
            action_names: spec.actions.iter().map(|&name| name.into()).collect(),
            ..Self::plain(0, spec.actions.len())
        }
    }

    /// That of a policy.
    pub fn of_policy(policy: &Policy<'_>) -> Self {
        let interface = policy.body().interface;
        let own = Self {
            image: None,
            flat_order: Vec::new(),
            inputs: interface.inputs.iter().map(owned).collect(),
            action_parts: interface.action_parts.iter().map(owned).collect(),
            action_names: interface.action_names.iter().map(String::from).collect(),
            state_names: match policy.model() {
                Model::Table(table) if matches!(table.bins().axes().all(), [axis] if axis.choices > 0) => {
                    table.spec().bin_names.iter().map(|(_, name)| name.into()).collect()
                }
                _ => Vec::new(),
            },
        };
        let Model::ImageNetwork(network) = policy.model() else { return own };
        let image = Image::of_policy(&own.inputs[0].path, network.image(), policy.inputs());
        own.with_image(image)
    }

    /// Refuses what no policy file can hold, before any time goes into training.
    pub fn check_limits(&self) -> Result<()> {
        let (inputs, actions, names) = (self.inputs.len(), self.actions(), self.action_names.len());
        ensure!(
            (1..=MAX_INPUTS).contains(&inputs) || self.image.is_some(),
            "an observation has {inputs} numbers; the limit is 1 to {MAX_INPUTS}, unless it is an image"
        );
        let has_levels = self.action_parts.iter().any(|part| matches!(part.kind, ActionKind::Levels { .. }));
        let cure = if has_levels { ", so use fewer --levels, or --agent nfqca" } else { "" };
        ensure!(actions <= MAX_ACTIONS, "there are {actions} actions; the limit is {MAX_ACTIONS}{cure}");
        let controls = self.ranges().len();
        ensure!(controls <= MAX_CONTROLS, "an action has {controls} dimensions; the limit is {MAX_CONTROLS}");
        ensure!(!self.action_parts.is_empty(), "an action has no parts");
        ensure!(
            names == 0 || names == actions,
            "there are {names} action names; give one for each of the {actions} actions, or for each of an action's {} parts",
            self.action_parts.len()
        );
        let bad_input = self.inputs.iter().find(|input| !input.kind.is_valid()).map(describe);
        match bad_input.or(self.action_parts.iter().find(|part| !part.kind.is_valid()).map(describe)) {
            Some(field) => {
                bail!("{field} is past the limit: ±{MAX_CHOICE} for whole numbers, and an f32 for a range")
            }
            None => Ok(()),
        }
    }

    /// Refuses a `task` that this policy or run was not made for. Names and units count only
    /// where both sides have them, so a built-in task and its Gymnasium twin agree.
    pub fn check_matches(&self, task: &Self) -> Result<()> {
        check_fields("inputs", &self.inputs, &task.inputs)?;
        check_fields("action parts", &self.action_parts, &task.action_parts)?;
        for (ours, theirs) in self.action_names.iter().zip(&task.action_names) {
            ensure!(agree(ours, theirs), "{MISMATCH}: the action `{ours}` against `{theirs}`");
        }
        for (ours, theirs) in self.state_names.iter().zip(&task.state_names) {
            ensure!(
                ours.to_lowercase() == theirs.to_lowercase(),
                "{MISMATCH}: the state `{ours}` against `{theirs}`"
            );
        }
        Ok(())
    }

    /// The input with this name, path or index, in any letter case.
    pub fn find_input(&self, key: &str) -> Result<usize> {
        let plain = |text: &str| text.trim_start_matches('/').to_lowercase().replace(['-', ' '], "_");
        let has_name = |input: &Field| plain(&input.name) == plain(key);
        let has_path = |input: &Field| [plain(key), plain(key) + "/0"].contains(&plain(&input.path));
        let named: Vec<usize> =
            (0..self.inputs.len()).filter(|&input| has_name(&self.inputs[input])).collect();
        match (&named[..], self.inputs.iter().position(has_path)) {
            (&[input], _) | ([], Some(input)) => Ok(input),
            ([], None) if let Some(input) = key.parse().ok().filter(|&input| input < self.inputs.len()) => {
                Ok(input)
            }
            _ => {
                let inputs: Vec<String> = self.inputs.iter().map(describe).collect();
                bail!("`{key}` is not one of the inputs, which are {}", inputs.join(", "))
            }
        }
    }

    /// Adds the input's name to an error that only has its number.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        use agent_core::Error::{NotANumber, UnknownChoice};
        match error.downcast_ref() {
            Some(&(NotANumber { input } | UnknownChoice { input }))
                if let Some(field) = self.inputs.get(input) =>
            {
                error.context(format!("bad value for {}", describe(field)))
            }
            _ => error,
        }
    }
}

/// How many values a choice has; 1 for a real number.
pub fn width(kind: Kind) -> usize {
    match kind {
        Kind::Real => 1,
        Kind::Choice { count, .. } => count as usize,
    }
}

/// Whether an input of this kind can have `value`.
pub fn admits(kind: Kind, value: f32) -> bool {
    match kind {
        Kind::Real => value.is_finite(),
        Kind::Choice { start, count } => {
            value.fract() == 0.0 && (0.0..count as f32).contains(&(value - start as f32))
        }
    }
}

fn agree(ours: &str, theirs: &str) -> bool {
    ours.is_empty() || theirs.is_empty() || ours == theirs
}

fn check_fields<V: Values>(what: &str, ours: &[Field<V>], theirs: &[Field<V>]) -> Result<()> {
    ensure!(ours.len() == theirs.len(), "{MISMATCH}: {} {what} against {}", ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        let same = ours.path == theirs.path && ours.kind == theirs.kind;
        let same = same && agree(&ours.name, &theirs.name) && agree(&ours.unit, &theirs.unit);
        ensure!(same, "{MISMATCH}: among the {what}, {} against {}", describe(ours), describe(theirs));
    }
    Ok(())
}

/// The kind of an input, or of a part of an action.
pub trait Values: Copy + PartialEq {
    /// The values in words, unless they are any number.
    fn spell(self) -> Option<String>;
}

impl Values for Kind {
    fn spell(self) -> Option<String> {
        let Self::Choice { start, count } = self else { return None };
        Some(format!("{start} to {}", i64::from(start) + i64::from(count) - 1))
    }
}

impl Values for ActionKind {
    fn spell(self) -> Option<String> {
        match self {
            Self::Choice { start, count } => Kind::Choice { start, count }.spell(),
            Self::Levels { low, high, count, .. } => Some(format!("{count} levels from {low} to {high}")),
            Self::Continuous { low, high, whole: false } => Some(format!("any number from {low} to {high}")),
            Self::Continuous { low, high, whole: true } => {
                Some(format!("any whole number from {low} to {high}"))
            }
        }
    }
}

/// A field's name and place, with its unit or its values.
pub fn describe(field: &Field<impl Values>) -> String {
    let label = match (field.name.as_str(), field.path.strip_prefix('/')) {
        ("", None) => "the value".into(),
        ("", Some(path)) => format!("`{path}`"),
        (name, None) => format!("`{name}`"),
        (name, Some(path)) => format!("`{name}` at `{path}`"),
    };
    match field.kind.spell() {
        None if field.unit.is_empty() => label,
        values => format!("{label} ({})", values.as_ref().unwrap_or(&field.unit)),
    }
}

fn unnamed<V>(path: String, kind: V) -> Field<V> {
    Field { path, name: String::new(), unit: String::new(), kind }
}

fn owned<V>(field: format::Field<&str, V>) -> Field<V> {
    Field { path: field.path.into(), name: field.name.into(), unit: field.unit.into(), kind: field.kind }
}
