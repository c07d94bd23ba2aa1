//! What a task or a policy observes and does.

use agent_core::{
    Action, Policy,
    format::{self, ActionKind, Kind},
    limits::{MAX_ACTIONS, MAX_CHOICE, MAX_CONTROLS, MAX_INPUTS},
};
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

/// One number in an observation, or with [`ActionKind`] in an action.
pub type Field<Values = Kind> = format::Field<String, Values>;

/// The default levels of each dimension: the most of these that make no more than the actions
/// beside them. Odd numbers keep the middle of the range, which is often "do nothing".
const DEFAULT_LEVELS: [(usize, usize); 4] = [(7, 32), (5, 32), (3, MAX_ACTIONS), (2, usize::MAX)];

const MISMATCH: &str = "the policy was made for other inputs or actions than this environment has";

/// What becomes of the continuous parts of an action.
#[derive(Clone, Debug)]
pub enum Levels {
    /// They stay so, for an actor.
    Continuous,
    /// Each gets levels: by default, one number for all, or a number for each.
    Stated(Vec<u32>),
    /// Each gets those of the same part here, if it has any.
    Like(Interface),
}

/// The owned form of [`format::Interface`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// One field for each number in an observation.
    pub inputs: Vec<Field>,
    /// The parts of an action.
    pub action_parts: Vec<Field<ActionKind>>,
    /// One name for each action, or none.
    pub action_names: Vec<String>,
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
        Self {
            inputs: interface.inputs.iter().map(owned).collect(),
            action_parts: interface.action_parts.iter().map(owned).collect(),
            action_names: interface.action_names.iter().map(String::from).collect(),
        }
    }

    /// How many actions there are; zero if they are continuous.
    pub fn actions(&self) -> usize {
        self.action_parts.iter().fold(1, |actions, part| actions.saturating_mul(part.kind.count()))
    }

    /// The lowest and the highest value of each continuous part of an action.
    pub fn ranges(&self) -> Vec<[f32; 2]> {
        let range = |part: &Field<ActionKind>| match part.kind {
            ActionKind::Continuous { low, high } => Some([low, high]),
            _ => None,
        };
        self.action_parts.iter().filter_map(range).collect()
    }

    /// The environment's own value for each part of `action`.
    pub fn action_values(&self, action: &Action) -> impl Iterator<Item = f32> {
        ActionKind::values(self.action_parts.iter().map(|part| part.kind), self.actions(), action)
    }

    /// The same, with `levels` applied to the continuous parts.
    pub fn with_levels(mut self, levels: &Levels) -> Result<Self> {
        let dimensions = self.ranges().len();
        let counts: Vec<usize> = match levels {
            Levels::Continuous => {
                let problem = "nfqca needs actions that are all a Box of real numbers; use another --agent";
                ensure!(dimensions == self.action_parts.len(), problem);
                return Ok(self);
            }
            Levels::Like(other) => {
                let parts = self.action_parts.iter().zip(&other.action_parts);
                parts
                    .filter(|(ours, _)| ours.kind.count() == 0)
                    .map(|(_, theirs)| theirs.kind.count())
                    .collect()
            }
            Levels::Stated(counts) if counts.is_empty() => {
                let choices: f64 =
                    self.action_parts.iter().map(|part| part.kind.count().max(1) as f64).product();
                let fits = |&(levels, most): &(usize, usize)| {
                    choices * (levels as f64).powi(dimensions as i32) <= most as f64
                };
                vec![DEFAULT_LEVELS.into_iter().find(fits).map_or(2, |(levels, _)| levels); dimensions]
            }
            Levels::Stated(counts) => {
                let given = counts.len();
                ensure!(
                    dimensions > 0,
                    "levels are for actions that are a Box of real numbers, and these are not"
                );
                ensure!(
                    given == 1 || given == dimensions,
                    "there are {given} numbers of levels, and an action has {dimensions} dimensions"
                );
                counts.iter().cycle().take(dimensions).map(|&count| count as usize).collect()
            }
        };
        for (part, count) in self.action_parts.iter_mut().filter(|part| part.kind.count() == 0).zip(counts) {
            if let (ActionKind::Continuous { low, high }, 2..) = (part.kind, count) {
                part.kind = ActionKind::Levels { low, high, count: count as u32 };
            }
        }
        Ok(self)
    }

    /// Turns a mask with an entry for each value of each part into one with an entry for each
    /// action. One that has those already stays as it is.
    pub fn expand_mask(&self, allowed: &mut Vec<bool>) -> Result<()> {
        let (actions, counts) = (self.actions(), || self.action_parts.iter().map(|part| part.kind.count()));
        ensure!(actions > 0, "the environment gives an action mask, which continuous actions cannot follow");
        if self.action_parts.len() > 1 && allowed.len() == counts().sum::<usize>() {
            let mut rest = &allowed[..];
            *allowed = counts().fold(vec![true], |earlier, count| {
                let values = rest.split_off(..count).expect("the counts add up");
                earlier
                    .iter()
                    .flat_map(|&earlier| values.iter().map(move |&value| earlier && value))
                    .collect()
            });
        }
        ensure!(
            allowed.len() == actions,
            "the action mask has {} entries for {actions} actions",
            allowed.len()
        );
        Ok(())
    }

    /// Refuses what no policy file can hold, before any time goes into training.
    pub fn check_limits(&self) -> Result<()> {
        let (inputs, actions, names) = (self.inputs.len(), self.actions(), self.action_names.len());
        ensure!(
            (1..=MAX_INPUTS).contains(&inputs),
            "an observation has {inputs} numbers; the limit is 1 to {MAX_INPUTS}"
        );
        let has_levels = self.action_parts.iter().any(|part| matches!(part.kind, ActionKind::Levels { .. }));
        let cure = if has_levels { ", so use fewer --levels, or --agent nfqca" } else { "" };
        ensure!(actions <= MAX_ACTIONS, "there are {actions} actions; the limit is {MAX_ACTIONS}{cure}");
        let controls = self.ranges().len();
        ensure!(controls <= MAX_CONTROLS, "an action has {controls} dimensions; the limit is {MAX_CONTROLS}");
        ensure!(!self.action_parts.is_empty(), "an action has no parts");
        ensure!(names == 0 || names == actions, "there are {names} action names for {actions} actions");
        let bad_input = self.inputs.iter().find(|input| !input.kind.is_valid()).map(describe);
        match bad_input.or(self.action_parts.iter().find(|part| !part.kind.is_valid()).map(describe)) {
            Some(field) => {
                bail!("{field} is past the limit: ±{MAX_CHOICE} for a choice, and an f32 for a range")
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
        Ok(())
    }

    /// Adds the input's name to an error that only has its number.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        use agent_core::Error::{NotANumber, UnknownChoice};
        match error.downcast_ref() {
            Some(&(NotANumber { input } | UnknownChoice { input })) => {
                error.context(format!("bad value for {}", describe(&self.inputs[input])))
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
            Self::Levels { low, high, count } => Some(format!("{count} levels from {low} to {high}")),
            Self::Continuous { low, high } => Some(format!("any number from {low} to {high}")),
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
