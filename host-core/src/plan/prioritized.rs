//! Prioritized sweeping. Each state's priority bounds its residual: a change elsewhere adds to it
//! as much as it could move the state's backup, and a backup clears it.

use std::{collections::VecDeque, mem};

use super::{Plan, Problem, Span, predecessors::Predecessors};

pub(super) fn solve(problem: Problem<'_>, plan: &mut Plan, watch: &mut dyn FnMut(&Plan)) {
    let (states, predecessors) = (problem.model.states(), Predecessors::of(problem.model));
    let (mut queue, mut span) = (Queue::new(states), Span::ZERO);
    problem.start_low(plan);
    for state in 0..states {
        queue.raise(state, (problem.back_up(state, |next| plan.values[next]).0 - plan.values[state]).abs());
        span = span.with(plan.values[state]);
    }
    plan.backups += states as u64;
    loop {
        let (state, residual) = queue.pop().unzip();
        let is_settled = problem.settles(plan, residual.unwrap_or(0.0), span);
        let Some(state) = state.filter(|_| !is_settled) else { return };
        let value = problem.back_up(state, |next| plan.values[next]).0;
        let change = problem.gamma * (value - mem::replace(&mut plan.values[state], value)).abs();
        for &(earlier, probability) in predecessors.to(state) {
            queue.raise(earlier as usize, change * probability);
        }
        (span, plan.backups) = (span.with(value), plan.backups + 1);
        if plan.backups.is_multiple_of(states as u64) {
            watch(plan);
        }
    }
}

/// States by their priority's power of two, which needs no heap. Within one, first come is first served.
struct Queue {
    priorities: Vec<f64>,
    levels: Vec<VecDeque<u32>>,
    /// No level above this holds anything.
    top: usize,
}

impl Queue {
    fn new(states: usize) -> Self {
        Self {
            priorities: vec![0.0; states],
            levels: vec![VecDeque::new(); level(f64::INFINITY) + 1],
            top: 0,
        }
    }

    /// A state that climbs a level leaves its old entry behind, to be passed over.
    #[inline]
    fn raise(&mut self, state: usize, amount: f64) {
        let before = level(self.priorities[state]);
        self.priorities[state] += amount;
        let after = level(self.priorities[state]);
        if after > before {
            self.levels[after].push_back(state as u32);
            self.top = self.top.max(after);
            if self.levels[after].len() > 2 * self.priorities.len() {
                self.tidy(after);
            }
        }
    }

    /// Keeps one entry for each state that is still on this level.
    #[cold]
    fn tidy(&mut self, place: usize) {
        let mut seen = vec![false; self.priorities.len()];
        self.levels[place].retain(|&state| {
            level(self.priorities[state as usize]) == place && !mem::replace(&mut seen[state as usize], true)
        });
    }

    /// One of the most urgent states, and a bound on every priority.
    fn pop(&mut self) -> Option<(usize, f64)> {
        while self.top > 0 {
            match self.levels[self.top].pop_front().map(|state| state as usize) {
                None => self.top -= 1,
                Some(state) if level(self.priorities[state]) == self.top => {
                    self.priorities[state] = 0.0;
                    return Some((state, f64::from_bits((self.top as u64 + 1) << FRACTION_BITS)));
                }
                Some(_) => (),
            }
        }
        None
    }
}

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

#[inline]
fn level(priority: f64) -> usize {
    (priority.to_bits() >> FRACTION_BITS) as usize
}
