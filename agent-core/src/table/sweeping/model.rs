use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::{
    Fraction,
    table::{Wide, dice::Dice},
};

/// The `next` of an outcome that ends its episode.
pub(super) const END: u16 = u16::MAX;
/// When an action has been tried this often its counts are halved, so the model follows a change.
const MEMORY: u16 = 1024;

/// One place that one action has led to from one state.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Outcome {
    /// The index of the action's value.
    pub cell: u32,
    /// A bit for each action that was allowed in `next`.
    pub allowed: u32,
    /// The bits of the mean reward.
    pub reward: u32,
    pub next: u16,
    pub count: u16,
}

/// The outcomes that have been seen, as many as fit, in the order of their cells.
#[derive(Debug)]
pub(super) struct Model<'a> {
    pub room: &'a mut [Outcome],
    pub len: usize,
    /// Whether it has had to forget something.
    pub is_crowded: bool,
}

impl<'a> Model<'a> {
    pub fn new(room: &'a mut [Outcome]) -> Self {
        Self { room, len: 0, is_crowded: false }
    }

    pub fn all(&self) -> &[Outcome] {
        self.room.get(..self.len).unwrap_or_default()
    }

    pub fn all_mut(&mut self) -> &mut [Outcome] {
        self.room.get_mut(..self.len).unwrap_or_default()
    }

    /// The outcomes of one action in one state.
    pub fn of(&self, cell: u32) -> &[Outcome] {
        self.room.get(self.range(cell)).unwrap_or_default()
    }

    /// How many samples those stand for. Only the counts of a forged state wrap, here and elsewhere.
    pub fn samples(&self, cell: u32) -> u16 {
        self.of(cell).iter().map(|outcome| outcome.count).fold(0, u16::wrapping_add)
    }

    /// Counts one sample, whose `count` is 1.
    pub fn add<W: Wide>(&mut self, sample: Outcome, dice: &mut Dice) {
        let is_old = self.samples(sample.cell) >= MEMORY;
        let range = self.range(sample.cell);
        let outcomes = self.room.get_mut(range).unwrap_or_default();
        outcomes.iter_mut().filter(|_| is_old).for_each(|outcome| outcome.count /= 2);
        match outcomes.iter_mut().find(|known| (known.next, known.allowed) == (sample.next, sample.allowed)) {
            Some(known) => {
                known.count = known.count.wrapping_add(1);
                let [mean, reward]: [W; 2] = [known.reward, sample.reward].map(bytemuck::must_cast);
                known.reward =
                    bytemuck::must_cast(mean.toward(reward, Fraction::ratio(1, known.count.into())));
            }
            None => self.insert(sample, dice),
        }
    }

    fn insert(&mut self, mut moving: Outcome, dice: &mut Dice) {
        if self.len == self.room.len() {
            // All the outcomes of an action go together, since the rest of them would be biased.
            let victim = self.room.get(((dice.roll() >> 16) as usize * self.len) >> 16);
            let Range { start, end } = victim.map_or(0..0, |victim| self.range(victim.cell));
            let cells = core::cell::Cell::from_mut(self.all_mut()).as_slice_of_cells();
            cells.iter().skip(start).zip(cells.iter().skip(end)).for_each(|(to, from)| to.set(from.get()));
            (self.len, self.is_crowded) = (self.len - (end - start), true);
        }
        let place = self.range(moving.cell).end;
        self.len += 1;
        self.all_mut().iter_mut().skip(place).for_each(|outcome| core::mem::swap(outcome, &mut moving));
    }

    fn range(&self, cell: u32) -> Range<usize> {
        let start = self.all().partition_point(|outcome| outcome.cell < cell);
        start..start + self.all().iter().skip(start).take_while(|outcome| outcome.cell == cell).count()
    }
}
