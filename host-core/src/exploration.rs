//! Random play on the host.

use agent_core::{Action, Mask, Random, format::between};
use rand::{RngExt, seq::IteratorRandom};
use rand_distr::{Distribution, Zipf};
use serde::{Deserialize, Serialize};

use crate::interface::Interface;

/// The longest that a random action is held, unless a setting says otherwise.
pub const MAX_HOLD: u32 = 50;
/// The exponent of the holds' Zipf distribution. At the paper's 2, holds long enough to build up
/// momentum are too rare for a short run to meet.
const HOLD_EXPONENT: f64 = 1.3;

/// An allowed action, drawn evenly. The mask allows at least one.
pub fn random_action(mask: Mask<'_>, interface: &Interface, random: &mut Random) -> Action {
    match (0..interface.actions()).filter(|&action| mask.allows(action)).choose(random) {
        Some(action) => Action::Index(action),
        None => Action::Controls(
            interface.ranges().iter().map(|&[low, high]| between(low, high, random.random())).collect(),
        ),
    }
}

/// Epsilon-greedy exploration that holds each random action for a heavy-tailed number of steps
/// (Dabney, Ostrovski and Barreto, 2021). It reaches states that single random steps never do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeldRandom {
    max_hold: u32,
    action: Action,
    steps_left: u32,
}

impl HeldRandom {
    /// Holds for up to `max_hold` steps. With 1, this is plain epsilon-greedy.
    pub fn new(max_hold: u32) -> Self {
        Self { max_hold, action: Action::Index(0), steps_left: 0 }
    }

    /// The held action, or with probability `epsilon` a new one, or else `None`.
    pub fn next(
        &mut self,
        epsilon: f64,
        mask: Mask<'_>,
        interface: &Interface,
        random: &mut Random,
    ) -> Option<Action> {
        if self.steps_left == 0 || self.action.index().is_some_and(|action| !mask.allows(action)) {
            if !random.random_bool(epsilon) {
                self.steps_left = 0;
                return None;
            }
            let holds =
                Zipf::new(f64::from(self.max_hold), HOLD_EXPONENT).expect("a hold has at least one step");
            self.steps_left = holds.sample(random) as u32;
            self.action = random_action(mask, interface, random);
        }
        self.steps_left -= 1;
        Some(self.action.clone())
    }
}
