//! The planners that back up every state once in each sweep.
//!
//! In whatever order, and whichever of the old and the new values each backup reads, no residual
//! afterwards is above the discount times the largest change.

use std::{
    mem,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use agent_core::Random;
use rand::{SeedableRng, seq::SliceRandom};

use super::{Method, Options, Order, Plan, Problem, Span, predecessors::Predecessors, q_value};
use crate::model::Model;

/// From this many transitions, a sweep is worth more than starting threads for it.
const LARGE_MODEL: usize = 200_000;

/// The bits of values, which threads may read and write at once.
struct Shared(Vec<AtomicU64>);

impl Shared {
    fn of(values: &[f64]) -> Self {
        Self(values.iter().map(|value| AtomicU64::new(value.to_bits())).collect())
    }

    #[inline]
    fn get(&self, state: usize) -> f64 {
        f64::from_bits(self.0[state].load(Relaxed))
    }
}

pub(super) fn on_states(
    problem: Problem<'_>,
    options: Options,
    plan: &mut Plan,
    watch: &mut dyn FnMut(&Plan),
) {
    let (model, states) = (problem.model, problem.model.states());
    let order = if options.method == Method::Async { options.order } else { Order::Forward };
    let mut sequence: Vec<u32> = match order {
        Order::Forward | Order::Random => (0..states as u32).collect(),
        Order::Backward => (0..states as u32).rev().collect(),
        Order::Outward => Predecessors::of(model).outward(model),
    };
    let cores = if model.transitions() < LARGE_MODEL {
        1
    } else {
        thread::available_parallelism().map_or(1, usize::from)
    };
    let is_synchronous = options.method == Method::ValueIteration;
    let threads = match options.threads {
        _ if options.method == Method::GaussSeidel => 1,
        threads => threads.unwrap_or(if is_synchronous { cores } else { 1 }),
    };
    if !is_synchronous {
        problem.start_low(plan);
    }
    let (mut values, mut spare) =
        (Shared::of(&plan.values), is_synchronous.then(|| Shared::of(&plan.values)));
    // Where nothing ends, a change that all states share is one that they will go on making, less
    // the discount each time. Adding it up leaves only the spread of the changes (MacQueen, 1966).
    let extrapolates = is_synchronous && !model.has_ends();
    // A fixed order that jumps about would wait on memory for every state.
    let laid_out = (order == Order::Outward).then(|| model.laid_out_as(&sequence));
    let mut random = Random::seed_from_u64(options.seed);
    loop {
        if order == Order::Random {
            sequence.shuffle(&mut random);
        }
        let (changes, span) =
            sweep(problem, laid_out.as_ref(), &sequence, &values, spare.as_ref().unwrap_or(&values), threads);
        spare.iter_mut().for_each(|spare| mem::swap(spare, &mut values));
        let shared = if extrapolates { changes.0.midpoint(changes.1) } else { 0.0 };
        let rest = if extrapolates { shared * problem.gamma / (1.0 - problem.gamma) } else { 0.0 };
        (0..states).for_each(|state| plan.values[state] = values.get(state) + rest);
        plan.backups += states as u64;
        let residual = problem.gamma * Span(changes.0 - shared, changes.1 - shared).magnitude();
        let is_settled = problem.settles(plan, residual, span.with(span.0 + rest).with(span.1 + rest));
        watch(plan);
        if is_settled {
            return;
        }
    }
}

/// Backs up the states of `sequence`, whose choices may be `laid_out` in its order. Returns the
/// spans of their changes and of their new values.
fn sweep(
    problem: Problem<'_>,
    laid_out: Option<&Model>,
    sequence: &[u32],
    from: &Shared,
    to: &Shared,
    threads: usize,
) -> (Span, Span) {
    let (problem, size) =
        (Problem { model: laid_out.unwrap_or(problem.model), ..problem }, sequence.len().div_ceil(threads));
    let part = |first: usize| {
        let states = sequence.iter().map(|&state| state as usize).enumerate().skip(first).take(size);
        states.fold((Span::EMPTY, Span::ZERO), |(changes, span), (place, state)| {
            let row = if laid_out.is_some() { place } else { state };
            let (old, new) = (from.get(state), problem.back_up(row, |next| from.get(next)).0);
            to.0[state].store(new.to_bits(), Relaxed);
            (changes.with(new - old), span.with(new))
        })
    };
    thread::scope(|scope| {
        let workers: Vec<_> =
            (size..sequence.len()).step_by(size).map(|first| scope.spawn(move || part(first))).collect();
        workers.into_iter().fold(part(0), |(changes, span), worker| {
            let theirs = worker.join().expect("a sweep does not panic");
            (changes.join(theirs.0), span.join(theirs.1))
        })
    })
}

pub(super) fn on_actions(problem: Problem<'_>, plan: &mut Plan, watch: &mut dyn FnMut(&Plan)) {
    let (model, states) = (problem.model, problem.model.states());
    let choices = || (0..states).flat_map(|state| model.choices(state));
    let mut q_values = vec![0.0; choices().count()];
    loop {
        let (mut changes, mut span) = (Span::ZERO, Span::ZERO);
        for (old, choice) in q_values.iter_mut().zip(choices()) {
            let new = q_value(model, problem.gamma, choice, |next| plan.values[next]);
            (changes, span) = (changes.with(new - mem::replace(old, new)), span.with(new));
        }
        let mut rest = &q_values[..];
        for (state, value) in plan.values[..states].iter_mut().enumerate() {
            let own = rest.split_off(..model.choices(state).len()).expect("each choice has a value");
            *value = own.iter().copied().reduce(f64::max).unwrap_or(0.0);
        }
        plan.backups += states as u64;
        let is_settled = problem.settles(plan, problem.gamma * changes.magnitude(), span);
        watch(plan);
        if is_settled {
            return;
        }
    }
}
