use super::{Learning, Number, Shape, StepSize, Wide, td::Td};
use crate::Error;

/// How a [`Learner`](super::Learner) reads and writes its table. The value of an action is the mean
/// of its cells in every tiling and copy.
#[derive(Debug)]
pub(super) struct Layers<'a, W> {
    pub shape: Shape,
    pub visits: &'a mut [u32],
    /// The values of the state that was last looked at.
    row: &'a mut [W],
    /// The base-2 logarithm of the tilings.
    shift: u32,
    copies: usize,
}

impl<'a, W: Wide> Layers<'a, W> {
    /// The memory that they need.
    pub const fn words(shape: Shape, learning: &Learning) -> usize {
        shape.actions + if learning.has_visits() { shape.rows * shape.actions * learning.copies() } else { 0 }
    }

    /// Takes [`Layers::words`] from the front of `work`.
    pub fn new(shape: Shape, learning: &Learning, work: &mut &'a mut [u32]) -> Option<Self> {
        let (row, visits) =
            work.split_off_mut(..Self::words(shape, learning))?.split_at_mut_checked(shape.actions)?;
        let (row, shift) = (bytemuck::try_cast_slice_mut(row).ok()?, shape.tilings.trailing_zeros());
        Some(Self { shape, visits, row, shift, copies: learning.copies() })
    }

    /// Refuses rows that are no state of the table.
    #[inline]
    pub fn check(&self, rows: &[u32]) -> Result<(), Error> {
        let is_state =
            rows.len() == self.shape.tilings && rows.iter().all(|&row| (row as usize) < self.shape.rows);
        if is_state { Ok(()) } else { Err(Error::UnknownState) }
    }

    /// The values of a state in one copy, or in all together.
    pub fn look<N: Number<Wide = W>>(
        &mut self,
        values: &[N],
        rows: &[u32],
        copy: Option<usize>,
    ) -> Result<&[W], Error> {
        self.check(rows)?;
        let actions = self.shape.actions;
        let (size, starts) = (self.shape.rows * actions, rows.iter().map(|&row| row as usize * actions));
        let (first, joins) = (copy.unwrap_or(0) * size, copy.is_none() && self.copies == 2);
        let join = |first: W, second: W| W::mean([first, second].into_iter(), 1);
        if let &[row] = rows {
            let own = |offset: usize| values.get(offset + row as usize * actions..).unwrap_or_default();
            self.row.iter_mut().zip(own(first)).for_each(|(wide, value)| *wide = value.widen());
            if joins {
                self.row
                    .iter_mut()
                    .zip(own(size))
                    .for_each(|(wide, value)| *wide = join(*wide, value.widen()));
            }
            return Ok(self.row);
        }
        for (action, value) in self.row.iter_mut().enumerate() {
            *value = mean(values, first + action, starts.clone(), self.shift);
            if joins {
                *value = join(*value, mean(values, size + action, starts.clone(), self.shift));
            }
        }
        Ok(self.row)
    }

    /// Moves the mean of `cells` in one copy toward `target`.
    #[inline]
    pub fn update<N: Number<Wide = W>>(
        &mut self,
        (values, copy, cells): (&mut [N], usize, &[u32]),
        (td, target, noise): (&mut Td<W>, W, u32),
        (step_size, steps): (&StepSize, u32),
    ) {
        let (offset, cells) =
            (copy * self.shape.rows * self.shape.actions, cells.iter().map(|&cell| cell as usize));
        let td_error = td.keep(target.minus(mean(values, offset, cells.clone(), self.shift)));
        let mut shared = None;
        for cell in cells.map(|cell| offset + cell) {
            let rate = match self.visit(cell) {
                Some(visits) => W::rate(step_size.at(steps, visits)),
                None => *shared.get_or_insert_with(|| W::rate(step_size.at(steps, 0))),
            };
            if let Some(value) = values.get_mut(cell) {
                *value = td.keep(value.moved(td_error, rate, noise));
            }
        }
    }

    /// Counts a visit, and returns the count before it.
    #[inline]
    pub fn visit(&mut self, cell: usize) -> Option<u32> {
        self.visits.get_mut(cell).map(|visits| core::mem::replace(visits, visits.saturating_add(1)))
    }
}

/// The mean of the `2^shift` values at `offset` from each of `cells`.
#[inline]
pub(crate) fn mean<N: Number>(
    values: &[N],
    offset: usize,
    cells: impl Iterator<Item = usize>,
    shift: u32,
) -> N::Wide {
    let values = values.get(offset..).unwrap_or_default();
    N::mean(cells.map(|cell| values.get(cell).copied().unwrap_or(N::zeroed())), shift)
}
