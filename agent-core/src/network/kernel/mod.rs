//! The multiply-adds of one layer. `portable` is the definition, and the others must equal it.
//!
//! Each kernel is `unsafe fn accumulate(layer, terms, sums)`. It sets the first
//! `layer.padded_rows()` sums to the biases plus each term's input times its column. The caller
//! gives `sums` that long, [`SPARE_TERMS`] of room after the terms, terms whose offsets are
//! columns of the layer, each at most once, and inputs within the layer's limit.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

#[cfg_attr(kernel = "cortex-m0", path = "cortex_m0.rs")]
#[cfg_attr(kernel = "cortex-m4", path = "cortex_m4.rs")]
#[cfg_attr(kernel = "portable", path = "portable.rs")]
mod selected;

pub use selected::KERNEL;
pub(super) use selected::accumulate;

/// How many terms a kernel may append, as padding or as an end marker.
pub(super) const SPARE_TERMS: usize = 4;

/// One input of a layer, and where its column of weights starts.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Term {
    input: i32,
    /// In bytes from the layer's first weight.
    offset: u32,
}

impl Term {
    #[inline]
    pub fn new(input: i32, offset: usize) -> Self {
        Self { input, offset: offset as u32 }
    }
}

/// A list of terms that grows with no bounds check, which would cost a fifth of its loop.
pub(super) struct Terms<'a> {
    start: *mut Term,
    end: *mut Term,
    room: PhantomData<&'a mut [Term]>,
}

impl<'a> Terms<'a> {
    #[inline]
    pub fn new(room: &'a mut [Term]) -> Self {
        let start = room.as_mut_ptr();
        Self { start, end: start, room: PhantomData }
    }

    /// # Safety
    /// The room is not yet full.
    #[inline]
    pub unsafe fn push(&mut self, term: Term) {
        // SAFETY: `end` points into the room, which this list borrows.
        unsafe {
            self.end.write(term);
            self.end = self.end.add(1);
        }
    }
}
