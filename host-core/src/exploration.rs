//! Random play on the host.

use agent_core::{Mask, Random};
use rand::{RngExt, seq::IteratorRandom};
use rand_distr::{Distribution, Zipf};

/// The longest that a random action is held.
const MAX_HOLD: f64 = 50.0;
/// The exponent of the holds' Zipf distribution. At the paper's 2, holds long enough to build up
/// momentum are too rare for a short run to meet.
const HOLD_EXPONENT: f64 = 1.3;

/// An allowed action, drawn evenly. The mask allows at least one.
pub fn random_action(mask: Mask<'_>, actions: usize, random: &mut Random) -> usize {
    (0..actions).filter(|&action| mask.allows(action)).choose(random).expect("an action is allowed")
}

/// Epsilon-greedy exploration that holds each random action for a heavy-tailed number of steps
/// (Dabney, Ostrovski and Barreto, 2021). It reaches states that single random steps never do.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeldRandom {
    action: usize,
    steps_left: u32,
}

impl HeldRandom {
    /// The held action, or with probability `epsilon` a new one, or else `None`.
    pub fn next(
        &mut self,
        epsilon: f64,
        mask: Mask<'_>,
        actions: usize,
        random: &mut Random,
    ) -> Option<usize> {
        if self.steps_left == 0 || !mask.allows(self.action) {
            if !random.random_bool(epsilon) {
                self.steps_left = 0;
                return None;
            }
            let hold = Zipf::new(MAX_HOLD, HOLD_EXPONENT).expect("the constants are valid").sample(random);
            *self = Self { action: random_action(mask, actions, random), steps_left: hold as u32 };
        }
        self.steps_left -= 1;
        Some(self.action)
    }
}
