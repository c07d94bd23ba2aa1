//! Prioritized sweeping (Moore and Atkeson, 1993): after a real step, the values that it has
//! changed are passed back through a learned model, the largest changes first.

mod model;
mod queue;

use bytemuck::{Zeroable, must_cast};

use super::{Number, QLearner, Sweeping, Wide, number::nearest};
use crate::{Fraction, Mask, state::Trade};
use model::{END, Model, Outcome};
use queue::Queue;

/// In a model that is too small for its task, an action is swept only with this many samples.
/// Otherwise the outcomes that happen to be swept most would count for more than their share, for ever.
const TRUSTED_SAMPLES: u16 = 8;

#[derive(Debug)]
pub(super) struct Sweeper<'a> {
    model: Model<'a>,
    queue: Queue<'a>,
}

impl<'a> Sweeper<'a> {
    const OUTCOME_WORDS: usize = size_of::<Outcome>() / size_of::<u32>();

    pub const fn words(bounds: Sweeping) -> usize {
        bounds.outcomes as usize * Self::OUTCOME_WORDS + bounds.queue as usize * 2
    }

    /// There are [`Sweeper::words`] of `words`, and they are zero.
    pub fn new(bounds: Sweeping, mut words: &'a mut [u32]) -> Option<Self> {
        let outcomes = words.split_off_mut(..usize::from(bounds.outcomes) * Self::OUTCOME_WORDS)?;
        let model = Model::new(bytemuck::try_cast_slice_mut(outcomes).ok()?);
        Some(Self { model, queue: Queue::new(words.as_chunks_mut().0) })
    }

    pub fn trade(&mut self, trade: &mut Trade<'_>) {
        trade.size(&mut self.model.len, self.model.room.len());
        trade.flag(&mut self.model.is_crowded);
    }

    pub fn arrays(&mut self) -> [&mut [u32]; 2] {
        [bytemuck::must_cast_slice_mut(self.model.room), self.queue.entries.as_flattened_mut()]
    }

    /// Changes each reward in the model.
    pub fn rescale<W: Wide>(&mut self, change: impl Fn(W) -> W) {
        for outcome in self.model.all_mut() {
            outcome.reward = must_cast(change(must_cast(outcome.reward)));
        }
    }

    /// Adds a real step to the model. `next` is a state of the table, with a valid mask.
    pub fn record<N: Number>(
        &mut self,
        table: &mut QLearner<'_, N>,
        cell: u32,
        reward: N::Wide,
        next: Option<(u32, Mask<'_>)>,
    ) {
        let bits = |mask: Mask<'_>| {
            (0..table.grid.actions()).rev().fold(0, |bits, a| bits << 1 | u32::from(mask.allows(a)))
        };
        let (next, allowed) = next.map_or((END, 0), |(state, mask)| (state as u16, bits(mask)));
        let sample = Outcome { cell, allowed, reward: must_cast(reward), next, count: 1 };
        self.model.add::<N::Wide>(sample, &mut table.dice);
    }

    /// Backs up `cell`, and then up to `backups` of the most urgent others.
    pub fn sweep<N: Number>(
        &mut self,
        table: &mut QLearner<'_, N>,
        mut cell: u32,
        backups: u16,
        step_size: impl Fn(u32) -> Fraction,
    ) {
        for left in (0..=backups).rev() {
            self.back_up(table, cell, step_size(cell));
            let Some(urgent) = (left > 0).then(|| self.queue.pop()).flatten() else { break };
            cell = urgent;
        }
    }

    fn back_up<N: Number>(
        &mut self,
        table: &mut QLearner<'_, N>,
        cell: u32,
        step_size: Fraction,
    ) -> Option<()> {
        let (mut target, mut samples, noise) = (N::Wide::zeroed(), 0, table.td.noise());
        for outcome in self.model.of(cell).iter().filter(|outcome| outcome.count > 0) {
            samples = outcome.count.wrapping_add(samples);
            let own = table.td.target(must_cast(outcome.reward), best_after(table, outcome), noise);
            target = target.toward(own, Fraction::ratio(outcome.count.into(), samples.into()));
        }
        // A backup is worth one step for each sample behind it. So one sample in a new model does not
        // undo what a good table knows.
        let value = table.grid.values_mut().get_mut(cell as usize)?;
        let before = value.widen();
        table.td.update(value, target, N::Wide::rate(step_size.repeated(samples)), noise);
        let after = value.widen();

        let (low, high) = if before < after { (before, after) } else { (after, before) };
        let (change, state) =
            (nearest(high.minus(low)), (cell as usize).checked_div(table.grid.actions())? as u16);
        let mut rest = if low < high { self.model.all() } else { &[] }.iter();
        while let Some(earlier) = next_leading_to(state, &mut rest) {
            let samples = self.model.samples(earlier.cell);
            if (samples >= TRUSTED_SAMPLES || !self.model.is_crowded) && high >= best_after(table, earlier) {
                let likelihood = Fraction::ratio(earlier.count.into(), samples.into());
                // The bits of numbers that are not negative sort as the numbers do.
                self.queue.push(earlier.cell, must_cast(N::Wide::zeroed().toward(change, likelihood)));
            }
        }
        Some(())
    }
}

/// Most of a sweep is this search. On its own, its loop keeps to the registers of a Cortex-M0.
#[inline(never)]
fn next_leading_to<'m>(state: u16, outcomes: &mut core::slice::Iter<'m, Outcome>) -> Option<&'m Outcome> {
    let mut rest = outcomes.clone();
    let found = rest.find(|outcome| outcome.next == state);
    *outcomes = rest;
    found
}

/// The value of the state that an outcome leads to.
fn best_after<N: Number>(table: &QLearner<'_, N>, outcome: &Outcome) -> N::Wide {
    let values = table.grid.row(outcome.next.into()).unwrap_or_default().1;
    let allowed = (0..u32::BITS).zip(values).filter(|&(action, _)| outcome.allowed >> action & 1 == 1);
    let best = allowed.map(|(_, &value)| value).reduce(|best, value| if value > best { value } else { best });
    best.unwrap_or(N::zeroed()).widen()
}
