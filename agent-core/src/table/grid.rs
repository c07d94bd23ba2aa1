use core::{marker::PhantomData, ptr::NonNull, slice};

use crate::{Error, limits::MAX_ACTIONS};

/// Values in rows of equal length. Checking a state once spares a step three checks of an index.
/// It is a `&mut [N]` taken apart, since the kernels need to know its layout.
#[derive(Debug)]
#[repr(C)]
pub(super) struct Grid<'a, N> {
    first: NonNull<N>,
    len: usize,
    /// From 1 to [`MAX_ACTIONS`].
    actions: usize,
    states: usize,
    borrow: PhantomData<&'a mut [N]>,
}

// SAFETY: it is a `&mut [N]` in all but layout.
unsafe impl<N: Send> Send for Grid<'_, N> {}
// SAFETY: as above.
unsafe impl<N: Sync> Sync for Grid<'_, N> {}

impl<'a, N> Grid<'a, N> {
    /// The values divided into `states` rows of `actions`, if they are that many.
    #[inline(always)]
    pub fn new(values: &'a mut [N], states: usize, actions: usize) -> Option<Self> {
        let (len, first) = (values.len(), NonNull::from(values).cast());
        let fits = (1..=MAX_ACTIONS).contains(&actions) && states.checked_mul(actions) == Some(len);
        fits.then_some(Self { first, len, actions, states, borrow: PhantomData })
    }

    /// The same for rows whose length is in their type.
    #[inline(always)]
    pub fn of_rows<const ACTIONS: usize>(rows: &'a mut [[N; ACTIONS]]) -> Self {
        const { assert!(ACTIONS >= 1 && ACTIONS <= MAX_ACTIONS, "a table has 1 to 256 actions") };
        let (states, first) = (rows.len(), NonNull::from(rows).cast());
        Self { first, len: states * ACTIONS, actions: ACTIONS, states, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn actions(&self) -> usize {
        self.actions
    }

    #[inline(always)]
    pub fn values(&self) -> &[N] {
        // SAFETY: this is the slice that it borrows.
        unsafe { slice::from_raw_parts(self.first.as_ptr(), self.len) }
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [N] {
        // SAFETY: this is the slice that it borrows.
        unsafe { slice::from_raw_parts_mut(self.first.as_ptr(), self.len) }
    }

    /// The index of a state's first value, and its values.
    #[inline(always)]
    pub fn row(&self, state: usize) -> Result<(usize, &[N]), Error> {
        if state >= self.states {
            return Err(Error::UnknownState);
        }
        let start = state * self.actions;
        // SAFETY: there is at least one action, and every row lies within the values.
        unsafe {
            core::hint::assert_unchecked(self.actions > 0);
            Ok((start, self.values().get_unchecked(start..start + self.actions)))
        }
    }
}
