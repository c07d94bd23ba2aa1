//! Real-time dynamic programming (Barto, Bradtke and Singh, 1995). Values start too high and stay
//! so. Once every state that the greedy policy can reach has settled, no other can be better.

use std::mem;

use agent_core::Random;
use rand::SeedableRng;

use super::{Plan, Problem, Span};

pub(super) fn solve(problem: Problem<'_>, seed: u64, plan: &mut Plan, watch: &mut dyn FnMut(&Plan)) {
    let (model, mut random) = (problem.model, Random::seed_from_u64(seed));
    let going_on = (0..model.states()).filter(|&state| !model.choices(state).is_empty());
    going_on.for_each(|state| plan.values[state] = problem.bound.ceiling);
    let mut reached = vec![false; model.states()];
    loop {
        let (found, residual, span) = survey(problem, plan, &mut reached);
        if problem.settles(plan, residual, span) {
            plan.solved = Some(reached);
            return;
        }
        watch(plan);
        // States that episodes rarely meet would hold up the bound, so the survey's are backed up too.
        for &state in found.iter().rev() {
            plan.values[state] = problem.back_up(state, |next| plan.values[next]).0;
            reached[state] = false;
        }
        let mut state = model.states();
        for _ in &found {
            if state == model.states() {
                state = model.sample_start(&mut random);
            }
            let (value, choice) = problem.back_up(state, |next| plan.values[next]);
            plan.values[state] = value;
            state = choice.map_or(model.states(), |choice| model.sample(choice, &mut random).next);
        }
        plan.backups += 2 * found.len() as u64;
    }
}

/// Marks the states that the greedy policy can reach. Returns them, nearest first, with their
/// largest residual and the span of their values.
fn survey(problem: Problem<'_>, plan: &mut Plan, reached: &mut [bool]) -> (Vec<usize>, f64, Span) {
    let mut is_new =
        |state: &usize| reached.get_mut(*state).is_some_and(|reached| !mem::replace(reached, true));
    let mut found: Vec<usize> =
        problem.model.starts.iter().map(|&(state, _)| state as usize).filter(&mut is_new).collect();
    let (mut done, mut residual, mut span) = (0, 0.0_f64, Span::ZERO);
    while let Some(&state) = found.get(done) {
        let (value, choice) = problem.back_up(state, |next| plan.values[next]);
        (done, residual, span) =
            (done + 1, residual.max((value - plan.values[state]).abs()), span.with(plan.values[state]));
        let nexts =
            choice.into_iter().flat_map(|choice| problem.model.outcomes(choice)).map(|outcome| outcome.next);
        found.extend(nexts.filter(&mut is_new));
    }
    plan.backups += found.len() as u64;
    (found, residual, span)
}
