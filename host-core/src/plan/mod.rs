//! Solves a known model by dynamic programming, to within a stated error.

mod bound;
mod policy;
mod predecessors;
mod prioritized;
mod real_time;
mod sweeps;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use policy::to_policy;

use crate::model::{Choice, Model};
use bound::{Bound, Span};

/// The most backups of each state, on average. That is enough for a discount of 0.99999.
const MAX_SWEEPS: u64 = 10_000_000;

/// Which states are backed up when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Every state, from the values of the last sweep.
    #[default]
    ValueIteration,
    /// The same on the values of actions, which the bound then covers too.
    QIteration,
    /// Every state in turn, from the newest values.
    GaussSeidel,
    /// The same in any [`Order`], and across threads that do not wait for each other within a sweep.
    Async,
    /// The states that greedy episodes meet, from values that start too high.
    RealTime,
    /// The state whose value may be furthest from its backup.
    PrioritizedSweeping,
}

/// The order of an asynchronous sweep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// A new one for each sweep.
    #[default]
    Random,
    /// From the first state.
    Forward,
    /// From the last.
    Backward,
    /// From the best rewards, to the states that lead to them, and so on.
    Outward,
}

/// How to plan.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Which states are backed up when.
    pub method: Method,
    /// That of [`Method::Async`].
    pub order: Order,
    /// The discount.
    pub gamma: f64,
    /// The largest error to stop at. By default a millionth, or less for small rewards.
    pub tolerance: Option<f64>,
    /// The threads of value iteration and asynchronous sweeps. By default the first takes
    /// every core on a large model, and the second one, so that its result repeats.
    pub threads: Option<usize>,
    /// Decides random orders and episodes.
    pub seed: u64,
}

/// The values that a planner has found, or has so far.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The value of each state, and then the 0 of the end.
    pub values: Vec<f64>,
    /// For [`Method::RealTime`], the states that the greedy policy can reach. The others' values are upper bounds.
    pub solved: Option<Vec<bool>>,
    /// No solved value is further than this from the exact one.
    pub error_bound: f64,
    /// The bound to stop at. `f64` may be too coarse to reach it.
    pub tolerance: f64,
    /// How often all the actions of one state were valued.
    pub backups: u64,
}

impl Options {
    /// What is usually fastest for `model`: outward sweeps where episodes end, and else value iteration.
    pub fn suited_to(model: &Model, gamma: f64) -> Self {
        let method = if model.has_ends() { Method::Async } else { Method::ValueIteration };
        Self { method, order: Order::Outward, gamma, ..Self::default() }
    }
}

impl Plan {
    /// The value of each state that the bound covers.
    pub fn solved_values(&self) -> Vec<Option<f64>> {
        let is_solved = |state: usize| self.solved.as_ref().is_none_or(|solved| solved[state]);
        (0..self.values.len() - 1).map(|state| is_solved(state).then_some(self.values[state])).collect()
    }
}

/// Plans. `watch` sees the plan now and then: after each sweep, if there are sweeps.
pub fn solve(model: &Model, options: Options, mut watch: impl FnMut(&Plan)) -> Result<Plan> {
    let problem =
        Problem { model, gamma: options.gamma, bound: Bound::new(model, options.gamma, options.tolerance)? };
    let mut plan = Plan {
        values: vec![0.0; model.states() + 1],
        solved: None,
        error_bound: f64::INFINITY,
        tolerance: problem.bound.tolerance,
        backups: 0,
    };
    match options.method {
        Method::ValueIteration | Method::GaussSeidel | Method::Async => {
            sweeps::on_states(problem, options, &mut plan, &mut watch)
        }
        Method::QIteration => sweeps::on_actions(problem, &mut plan, &mut watch),
        Method::RealTime => real_time::solve(problem, options.seed, &mut plan, &mut watch),
        Method::PrioritizedSweeping => prioritized::solve(problem, &mut plan, &mut watch),
    }
    ensure!(
        !problem.is_spent(&plan),
        "the error may still be {:.1e} after {MAX_SWEEPS} sweeps; use a lower gamma or a higher --tolerance",
        plan.error_bound
    );
    Ok(plan)
}

/// The exact values of a model, to within the default tolerance.
pub fn values(model: &Model, gamma: f64) -> Result<Vec<f64>> {
    Ok(solve(model, Options::suited_to(model, gamma), |_| ())?.values)
}

/// What `choice` is worth, if the states are worth `value`.
#[inline]
pub fn q_value(model: &Model, gamma: f64, choice: &Choice, value: impl Fn(usize) -> f64) -> f64 {
    choice.reward + gamma * model.expect(choice, value)
}

#[derive(Clone, Copy)]
struct Problem<'m> {
    model: &'m Model,
    gamma: f64,
    bound: Bound,
}

impl<'m> Problem<'m> {
    /// Values below the exact ones, for planners that read their own newest values. From there good
    /// news spreads in one pass. From 0, each dear detour would look better than the known way in turn.
    fn start_low(&self, plan: &mut Plan) {
        let best = |state| self.model.best_reward(state);
        let worst = (0..self.model.states()).filter_map(best).fold(0.0, f64::min);
        if self.gamma < 1.0 && self.model.has_ends() {
            let going_on = (0..self.model.states()).filter(|&state| best(state).is_some());
            going_on.for_each(|state| plan.values[state] = worst / (1.0 - self.gamma));
        }
    }

    /// The Bellman backup of `state`, and the first choice that earns it.
    #[inline]
    fn back_up(&self, state: usize, value: impl Fn(usize) -> f64) -> (f64, Option<&'m Choice>) {
        let valued = self
            .model
            .choices(state)
            .iter()
            .map(|choice| (q_value(self.model, self.gamma, choice, &value), Some(choice)));
        valued.reduce(|best, next| if next.0 > best.0 { next } else { best }).unwrap_or((0.0, None))
    }

    /// Notes the error that this `residual` leaves in values within `span`, and says whether to stop.
    fn settles(&self, plan: &mut Plan, residual: f64, span: Span) -> bool {
        plan.error_bound = self.bound.error(residual, span);
        self.bound.is_met(residual, span) || self.is_spent(plan)
    }

    fn is_spent(&self, plan: &Plan) -> bool {
        plan.backups >= MAX_SWEEPS * self.model.states() as u64
    }
}
