use serde::{Deserialize, Serialize};

use crate::limits::MAX_CONTROLS;

/// The values of a continuous action, one for each of its parts.
pub type Controls = heapless::Vec<f32, MAX_CONTROLS>;

/// What a policy has decided. [`Policy::action_values`](crate::Policy::action_values) gives
/// either kind as the simulator knows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// One of the policy's actions.
    Index(usize),
    /// The output of an actor, not yet rounded where a part is whole.
    Controls(Controls),
}

impl Action {
    /// The index, unless the action is continuous.
    pub fn index(&self) -> Option<usize> {
        match *self {
            Self::Index(index) => Some(index),
            Self::Controls(_) => None,
        }
    }

    /// The values of a continuous action, or none.
    pub fn controls(&self) -> &[f32] {
        match self {
            Self::Index(_) => &[],
            Self::Controls(controls) => controls,
        }
    }
}

impl From<usize> for Action {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}
