//! What a task or a policy observes and does.

use agent_core::{
    Policy,
    format::{self, Kind},
    limits::{MAX_ACTIONS, MAX_CHOICE, MAX_INPUTS},
};
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

/// One number in an observation or an action.
pub type Field = format::Field<String>;

/// The owned form of [`format::Interface`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// One field for each number in an observation.
    pub inputs: Vec<Field>,
    /// The parts of an action, each a choice.
    pub action_parts: Vec<Field>,
    /// One name for each action, or none.
    pub action_names: Vec<String>,
}

impl Interface {
    /// A list of `inputs` unnamed numbers, and `actions` unnamed actions from 0.
    pub fn plain(inputs: usize, actions: usize) -> Self {
        let field = |path, kind| Field { path, name: String::new(), unit: String::new(), kind };
        Self {
            inputs: (0..inputs).map(|input| field(format!("/{input}"), Kind::Real)).collect(),
            action_parts: vec![field(String::new(), Kind::Choice { start: 0, count: actions as u32 })],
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

    /// How many actions there are.
    pub fn actions(&self) -> usize {
        self.action_parts.iter().fold(1, |actions, part| actions.saturating_mul(width(part.kind)))
    }

    /// Refuses what no policy file can hold, before any time goes into training.
    pub fn check_limits(&self) -> Result<()> {
        let (inputs, actions, names) = (self.inputs.len(), self.actions(), self.action_names.len());
        ensure!(
            (1..=MAX_INPUTS).contains(&inputs),
            "an observation has {inputs} numbers; the limit is 1 to {MAX_INPUTS}"
        );
        ensure!(actions <= MAX_ACTIONS, "there are {actions} actions; the limit is {MAX_ACTIONS}");
        ensure!(names == 0 || names == actions, "there are {names} action names for {actions} actions");
        match self.inputs.iter().chain(&self.action_parts).find(|field| !field.kind.is_valid()) {
            Some(field) => bail!("{} is past the limit of ±{MAX_CHOICE}", describe(field)),
            None => Ok(()),
        }
    }

    /// Refuses a `task` that this policy or run was not made for. Names and units count only
    /// where both sides have them, so a built-in task and its Gymnasium twin agree.
    pub fn check_matches(&self, task: &Self) -> Result<()> {
        let agree = |ours: &str, theirs: &str| ours.is_empty() || theirs.is_empty() || ours == theirs;
        let refusal = "the policy was made for other inputs or actions than this environment has";
        for (what, ours, theirs) in
            [("inputs", &self.inputs, &task.inputs), ("action parts", &self.action_parts, &task.action_parts)]
        {
            ensure!(ours.len() == theirs.len(), "{refusal}: {} {what} against {}", ours.len(), theirs.len());
            for (ours, theirs) in ours.iter().zip(theirs) {
                let same = ours.path == theirs.path && ours.kind == theirs.kind;
                let same = same && agree(&ours.name, &theirs.name) && agree(&ours.unit, &theirs.unit);
                ensure!(same, "{refusal}: among the {what}, {} against {}", describe(ours), describe(theirs));
            }
        }
        for (ours, theirs) in self.action_names.iter().zip(&task.action_names) {
            ensure!(agree(ours, theirs), "{refusal}: the action `{ours}` against `{theirs}`");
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

/// A field's name and place, with its unit or its values.
pub fn describe(field: &Field) -> String {
    let label = match (field.name.as_str(), field.path.strip_prefix('/')) {
        ("", None) => "the value".into(),
        ("", Some(path)) => format!("`{path}`"),
        (name, None) => format!("`{name}`"),
        (name, Some(path)) => format!("`{name}` at `{path}`"),
    };
    match field.kind {
        Kind::Real if field.unit.is_empty() => label,
        Kind::Real => format!("{label} ({})", field.unit),
        Kind::Choice { start, count } => {
            format!("{label} ({start} to {})", i64::from(start) + i64::from(count) - 1)
        }
    }
}

fn owned(field: format::Field<&str>) -> Field {
    Field { path: field.path.into(), name: field.name.into(), unit: field.unit.into(), kind: field.kind }
}
