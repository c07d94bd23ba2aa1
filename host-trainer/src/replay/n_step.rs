use std::collections::VecDeque;

use agent_core::Action;
use host_core::simulator::Lane;
use serde::{Deserialize, Serialize};

use super::Transition;

/// Joins the steps of one environment into transitions of up to `n` steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NStep {
    n: usize,
    discount: f64,
    /// The state, action and reward of each step that is not yet in a transition.
    window: VecDeque<(Vec<f32>, Action, f64)>,
}

impl NStep {
    /// An empty window.
    pub fn new(n: usize, discount: f64) -> Self {
        Self { n, discount, window: VecDeque::new() }
    }

    /// Adds a step whose outcome is in `after`, and emits each transition that it completes. The
    /// end of an episode completes all of them, so none spans two episodes.
    pub fn push(&mut self, state: Vec<f32>, action: Action, after: &Lane, emit: impl FnMut(Transition)) {
        self.window.push_back((state, action, after.reward));
        self.complete(if after.ended() { 0 } else { self.n - 1 }, after, emit);
    }

    /// Ends every open transition at `lane`. Called before a random action, it keeps what that
    /// action costs out of the earlier steps' returns, as in Watkins's Q(lambda).
    pub fn cut(&mut self, lane: &Lane, emit: impl FnMut(Transition)) {
        self.complete(0, lane, emit);
    }

    /// Emits transitions that end at `lane`, until only `keep` steps are open.
    fn complete(&mut self, keep: usize, lane: &Lane, mut emit: impl FnMut(Transition)) {
        while self.window.len() > keep {
            let reward =
                self.window.iter().rev().fold(0.0, |later, (_, _, reward)| reward + self.discount * later);
            // A time limit is no part of the task, so a truncated episode still bootstraps.
            let discount = if lane.terminated { 0.0 } else { self.discount.powi(self.window.len() as i32) };
            let (state, action, _) = self.window.pop_front().expect("the window is not empty");
            let (next_state, next_allowed) = (lane.state().to_vec(), lane.allowed.clone());
            emit(Transition { state, action, reward, discount, next_state, next_allowed });
        }
    }
}
