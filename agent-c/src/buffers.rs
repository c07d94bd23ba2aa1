//! Turns a caller's pointers into references. Each function here relies on the caller's counts
//! being true, and on nothing else using the memory meanwhile.

use core::{mem::MaybeUninit, slice};

use agent_core::{Action, Error, Mask, format::Interface, table::Next};

use crate::status::*;

/// Where an action led: one of the three values below.
pub type fieldq_outcome = u32;

/// The values of an outcome.
#[repr(C)]
pub enum fieldq_outcomes {
    /// The task goes on from these inputs.
    FIELDQ_CONTINUES = 0,
    /// The episode was cut off, as by a time limit. The value of these inputs still counts.
    FIELDQ_TRUNCATED = 1,
    /// The episode ended, and nothing follows. The inputs and the mask are not read.
    FIELDQ_TERMINATED = 2,
}

use fieldq_outcomes::*;

#[inline(always)]
pub fn check<T>(pointer: *const T) -> Result<()> {
    match pointer {
        _ if pointer.is_null() => Err(FIELDQ_NULL_POINTER),
        _ if !pointer.is_aligned() => Err(FIELDQ_MISALIGNED),
        _ => Ok(()),
    }
}

#[inline(always)]
pub unsafe fn items<'a, T>(pointer: *const T, count: usize) -> Result<&'a [T]> {
    // SAFETY: see the module.
    check(pointer).map(|()| unsafe { slice::from_raw_parts(pointer, count) })
}

#[inline(always)]
pub unsafe fn items_mut<'a, T>(pointer: *mut T, count: usize) -> Result<&'a mut [T]> {
    // SAFETY: see the module.
    check(pointer).map(|()| unsafe { slice::from_raw_parts_mut(pointer, count) })
}

/// Room for one result.
#[inline(always)]
pub unsafe fn place<'a, T>(pointer: *mut T) -> Result<&'a mut MaybeUninit<T>> {
    // SAFETY: see the module.
    check(pointer).map(|()| unsafe { &mut *pointer.cast() })
}

/// Room for several.
pub struct Room<'a, T>(&'a mut [MaybeUninit<T>]);

impl<T> Room<'_, T> {
    pub unsafe fn new(pointer: *mut T, count: usize) -> Result<Self> {
        // SAFETY: see the module.
        unsafe { items_mut(pointer.cast(), count) }.map(Self)
    }

    pub fn require(&self, count: usize) -> Result<()> {
        if self.0.len() < count { Err(FIELDQ_SHORT_BUFFER) } else { Ok(()) }
    }

    pub fn fill(self, values: impl Iterator<Item = T>) {
        self.0.iter_mut().zip(values).for_each(|(place, value)| _ = place.write(value));
    }
}

impl Room<'_, f32> {
    /// Takes the values of the action that `decide` gives. That is a step, so the room is checked first.
    pub fn fill_with_action(
        self,
        interface: &Interface<'_>,
        decide: impl FnOnce() -> core::result::Result<Action, Error>,
    ) -> Result<()> {
        self.require(interface.action_parts.iter().count())?;
        self.fill(interface.action_values(&decide()?));
        Ok(())
    }
}

#[inline(always)]
pub unsafe fn mask<'a>(allowed: *const bool, actions: usize) -> Result<Mask<'a>> {
    if allowed.is_null() && actions == 0 {
        return Ok(Mask::ALL);
    }
    // SAFETY: see the module.
    unsafe { items(allowed, actions) }.map(Mask::only)
}

/// What the two `advance` functions share: `learn` gets the next state, and gives the next action, if any.
#[inline(always)]
pub unsafe fn advance(
    outcome: fieldq_outcome,
    (inputs, input_count): (*const f32, usize),
    (allowed, actions): (*const bool, usize),
    action: *mut u32,
    learn: impl FnOnce(Next<'_, &[f32]>) -> core::result::Result<Option<usize>, Error>,
) -> Result<()> {
    // SAFETY: see the module.
    let state = || unsafe { Result::Ok((items(inputs, input_count)?, mask(allowed, actions)?)) };
    let (next, action) = match outcome {
        _ if outcome == FIELDQ_TERMINATED as u32 => (Next::Terminated, None),
        _ if outcome == FIELDQ_TRUNCATED as u32 => {
            (state().map(|(inputs, mask)| Next::Truncated(inputs, mask))?, None)
        }
        _ if outcome == FIELDQ_CONTINUES as u32 => {
            // SAFETY: see the module.
            (state().map(|(inputs, mask)| Next::Continues(inputs, mask))?, Some(unsafe { place(action) }?))
        }
        _ => return Err(FIELDQ_BAD_ARGUMENT),
    };
    if let (Some(chosen), Some(action)) = (learn(next)?, action) {
        action.write(chosen as u32);
    }
    Ok(())
}
