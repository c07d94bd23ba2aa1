//! A Rust value in memory that C owns, behind a mark that says it has been started there.

use core::mem::MaybeUninit;

use crate::{buffers::check, status::*};

/// Accepts a policy for any inputs and actions.
pub const FIELDQ_ANY_FINGERPRINT: u32 = 0;

pub fn expected(fingerprint: u32) -> Option<u32> {
    (fingerprint != FIELDQ_ANY_FINGERPRINT).then_some(fingerprint)
}

#[repr(C)]
struct Marked<T> {
    mark: usize,
    value: MaybeUninit<T>,
}

/// An opaque struct of the header. Its functions rely on nothing else using it meanwhile.
pub trait Handle: Sized {
    /// What it holds.
    type Value;
    /// Sets its mark apart from those of the other kinds, and from null.
    const KIND: u8;

    #[inline(always)]
    fn mark(handle: *mut Self) -> usize {
        handle.addr() ^ usize::from(Self::KIND)
    }

    /// Has `start` write the value. If that fails, the handle is not started, whatever it was before.
    #[inline(always)]
    unsafe fn start(
        handle: *mut Self,
        start: impl FnOnce(&mut MaybeUninit<Self::Value>) -> Result<()>,
    ) -> Result<()> {
        const {
            assert!(size_of::<Marked<Self::Value>>() <= size_of::<Self>());
            assert!(align_of::<Marked<Self::Value>>() <= align_of::<Self>());
        }
        check(handle)?;
        let marked = handle.cast::<Marked<Self::Value>>();
        // SAFETY: the handle has the size and the alignment for it.
        unsafe {
            (*marked).mark = 0;
            start(&mut (*marked).value)?;
            (*marked).mark = Self::mark(handle);
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn pointer(handle: *mut Self) -> Result<*mut Self::Value> {
        check(handle)?;
        let marked = handle.cast::<Marked<Self::Value>>();
        // SAFETY: likewise.
        let (mark, value) = unsafe { ((*marked).mark, &raw mut (*marked).value) };
        if mark == Self::mark(handle) { Ok(value.cast()) } else { Err(FIELDQ_NOT_STARTED) }
    }

    #[inline(always)]
    unsafe fn value<'a>(handle: *mut Self) -> Result<&'a mut Self::Value> {
        // SAFETY: only `start` writes the mark, once there is a value.
        unsafe { Self::pointer(handle).map(|value| &mut *value) }
    }
}
