//! Replay of n-step transitions, uniform or prioritized (Schaul et al., 2016).

mod n_step;
mod sum_tree;

use agent_core::{Action, Random};
use anyhow::{Result, ensure};
use rand::RngExt;
use serde::{Deserialize, Serialize};

pub use n_step::NStep;
pub use sum_tree::SumTree;

/// Added to every loss, so that a transition that is learned can still be drawn.
const PRIORITY_FLOOR: f64 = 1e-3;

/// One action, and where it had led some steps later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    /// What was seen before the action.
    pub state: Vec<f32>,
    /// The action.
    pub action: Action,
    /// The discounted sum of the rewards in between.
    pub reward: f64,
    /// The weight of the next state's value: zero if the episode terminated.
    pub discount: f64,
    /// What was seen afterwards.
    pub next_state: Vec<f32>,
    /// The actions that were allowed there; empty for all.
    pub next_allowed: Vec<bool>,
}

/// The most recent transitions, drawn in proportion to a power of their last loss. With an
/// exponent of zero, that is uniform.
#[derive(Debug, Serialize, Deserialize)]
pub struct Replay {
    transitions: Vec<Transition>,
    priorities: SumTree,
    capacity: usize,
    oldest: usize,
    exponent: f64,
    /// New transitions get this, so that each is soon drawn once.
    highest_priority: f64,
}

impl Replay {
    /// An empty replay.
    pub fn new(capacity: usize, priority_exponent: f64) -> Self {
        let priorities = SumTree::new(capacity);
        Self {
            transitions: Vec::new(),
            priorities,
            capacity,
            oldest: 0,
            exponent: priority_exponent,
            highest_priority: 1.0,
        }
    }

    /// Whether there is nothing to draw.
    pub fn is_empty(&self) -> bool {
        self.transitions.is_empty()
    }

    /// Stores a transition, in the place of the oldest once the replay is full.
    pub fn push(&mut self, transition: Transition) {
        self.priorities.set(self.oldest, self.highest_priority);
        match self.transitions.get_mut(self.oldest) {
            Some(oldest) => *oldest = transition,
            None => self.transitions.push(transition),
        }
        self.oldest = (self.oldest + 1) % self.capacity;
    }

    /// Draws one slot from each of `count` equal parts of the total priority.
    pub fn draw(&self, count: usize, random: &mut Random) -> Vec<usize> {
        let part = self.priorities.total() / count as f64;
        (0..count).map(|index| self.priorities.find((index as f64 + random.random::<f64>()) * part)).collect()
    }

    /// The transitions in `slots`, with importance weights of at most 1. An exponent of 1 undoes
    /// the bias of prioritization in full.
    pub fn weighted(&self, slots: &[usize], importance_exponent: f64) -> Vec<(&Transition, f32)> {
        let lowest = slots.iter().map(|&slot| self.priorities.get(slot)).fold(f64::MAX, f64::min);
        let weight = |slot| (lowest / self.priorities.get(slot)).powf(importance_exponent) as f32;
        slots.iter().map(|&slot| (&self.transitions[slot], weight(slot))).collect()
    }

    /// Sets the priorities of `slots` from their losses. If any is not finite, none is changed.
    pub fn reprioritize(&mut self, slots: &[usize], losses: &[f32]) -> Result<()> {
        ensure!(
            losses.iter().all(|loss| loss.is_finite()),
            "training diverged: a loss is NaN or infinite; lower learning_rate"
        );
        for (&slot, &loss) in slots.iter().zip(losses) {
            let priority = (f64::from(loss).max(0.0) + PRIORITY_FLOOR).powf(self.exponent);
            self.highest_priority = self.highest_priority.max(priority);
            self.priorities.set(slot, priority);
        }
        Ok(())
    }
}
