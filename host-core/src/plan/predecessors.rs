//! A model's transitions, turned around.

use crate::model::Model;

pub(super) struct Predecessors {
    /// For each state and the end, the index of its first entry; and then their count.
    firsts: Vec<u32>,
    /// A state, and the highest probability with which one of its actions leads here.
    entries: Vec<(u32, f64)>,
}

impl Predecessors {
    pub fn of(model: &Model) -> Self {
        let mut firsts = vec![0; model.states() + 2];
        for_each_link(model, |_, next, _| firsts[next] += 1);
        (1..firsts.len()).for_each(|state| firsts[state] += firsts[state - 1]);
        let mut entries = vec![(0, 0.0); firsts[model.states()] as usize];
        for_each_link(model, |state, next, probability| {
            firsts[next] -= 1;
            entries[firsts[next] as usize] = (state as u32, probability);
        });
        Self { firsts, entries }
    }

    #[inline]
    pub fn to(&self, state: usize) -> &[(u32, f64)] {
        &self.entries[self.firsts[state] as usize..self.firsts[state + 1] as usize]
    }

    /// Every state, by its distance from the best reward. Among equal rewards, an end is better.
    pub fn outward(&self, model: &Model) -> Vec<u32> {
        let mut sources: Vec<(usize, (f64, bool))> =
            (0..model.states()).map(|state| (state, (f64::MIN, false))).collect();
        for (state, outcome) in model.all_outcomes() {
            let merit = (outcome.reward, outcome.next == model.states());
            sources[state].1 = if merit > sources[state].1 { merit } else { sources[state].1 };
        }
        sources.sort_by(|a, b| b.1.partial_cmp(&a.1).expect("rewards are finite"));
        let (mut order, mut seen, mut done) = (Vec::new(), vec![false; model.states()], 0);
        let mut add = |order: &mut Vec<u32>, state: u32| {
            order.extend((!std::mem::replace(&mut seen[state as usize], true)).then_some(state))
        };
        for equals in sources.chunk_by(|a, b| a.1 == b.1) {
            equals.iter().for_each(|&(state, _)| add(&mut order, state as u32));
            while let Some(&state) = order.get(done) {
                self.to(state as usize).iter().for_each(|&(earlier, _)| add(&mut order, earlier));
                done += 1;
            }
        }
        order
    }
}

/// Shows `visit` each pair of a state and a next one, once, with its highest probability.
fn for_each_link(model: &Model, mut visit: impl FnMut(usize, usize, f64)) {
    let mut links = Vec::new();
    for state in 0..model.states() {
        links.clear();
        for choice in model.choices(state) {
            links.extend(
                model.outcomes(choice).map(|outcome| (outcome.next, choice.action, outcome.probability)),
            );
        }
        links.sort_unstable_by_key(|&(next, action, _)| (next, action));
        for same in links.chunk_by(|a, b| a.0 == b.0) {
            let of_action = |outcomes: &[(_, _, f64)]| outcomes.iter().map(|outcome| outcome.2).sum();
            visit(state, same[0].0, same.chunk_by(|a, b| a.1 == b.1).map(of_action).fold(0.0, f64::max));
        }
    }
}
