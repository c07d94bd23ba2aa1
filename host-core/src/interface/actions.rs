//! The actions of an interface: their values, the levels of a `Box`, and masks over several parts.

use agent_core::{Action, format::ActionKind, limits::MAX_ACTIONS};
use anyhow::{Result, ensure};

use super::{Field, Interface, MISMATCH};

/// The default levels of each dimension: the most of these that make no more than the actions
/// beside them. Odd numbers keep the middle of the range, which is often "do nothing".
const DEFAULT_LEVELS: [(usize, usize); 4] = [(7, 32), (5, 32), (3, MAX_ACTIONS), (2, usize::MAX)];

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

impl Interface {
    /// How many actions there are; zero if they are continuous.
    pub fn actions(&self) -> usize {
        self.action_parts.iter().fold(1, |actions, part| actions.saturating_mul(part.kind.count()))
    }

    /// The lowest and the highest value of each continuous part of an action.
    pub fn ranges(&self) -> Vec<[f32; 2]> {
        let range = |part: &Field<ActionKind>| match part.kind {
            ActionKind::Continuous { low, high, .. } => Some([low, high]),
            _ => None,
        };
        self.action_parts.iter().filter_map(range).collect()
    }

    /// The environment's own value for each part of `action`.
    pub fn action_values(&self, action: &Action) -> impl Iterator<Item = f32> {
        ActionKind::values(self.action_parts.iter().map(|part| part.kind), self.actions(), action)
    }

    /// Refuses what a board has answered unless it is one of the actions.
    pub fn check_action(&self, action: Action) -> Result<Action> {
        let is_known = match &action {
            Action::Index(index) => *index < self.actions(),
            Action::Controls(controls) => self.actions() == 0 && controls.len() == self.action_parts.len(),
        };
        ensure!(is_known, "the board has chosen {action:?}, and the policy has no such action");
        Ok(action)
    }

    /// The same, with `levels` applied to the continuous parts.
    pub fn with_levels(mut self, levels: &Levels) -> Result<Self> {
        let dimensions = self.ranges().len();
        let counts: Vec<usize> = match levels {
            Levels::Continuous => {
                let problem = "nfqca needs actions that are all a Box; use another --agent";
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
                ensure!(dimensions > 0, "levels are for actions that are a Box, and these are not");
                ensure!(
                    given == 1 || given == dimensions,
                    "there are {given} numbers of levels, and an action has {dimensions} dimensions"
                );
                counts.iter().cycle().take(dimensions).map(|&count| count as usize).collect()
            }
        };
        for (part, count) in self.action_parts.iter_mut().filter(|part| part.kind.count() == 0).zip(counts) {
            if let (ActionKind::Continuous { low, high, whole }, 2..) = (part.kind, count) {
                let distinct = if whole { (high - low + 1.0) as u32 } else { u32::MAX };
                part.kind = ActionKind::Levels { low, high, whole, count: distinct.clamp(2, count as u32) };
            }
        }
        let continuous = self.ranges().len();
        ensure!(
            continuous == 0 || continuous == self.action_parts.len(),
            "{MISMATCH}: their actions have other parts"
        );
        Ok(self)
    }

    /// The same, where one name for each part of an action, and not for each action, names the parts.
    pub fn with_named_parts(mut self) -> Self {
        if self.action_names.len() == self.action_parts.len() && self.action_names.len() != self.actions() {
            self.action_parts
                .iter_mut()
                .zip(self.action_names.drain(..))
                .for_each(|(part, name)| part.name = name);
        }
        self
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
}
