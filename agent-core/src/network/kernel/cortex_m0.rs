use super::{Term, Terms};
use crate::network::Layer;

/// The name of the kernel in this build.
pub const KERNEL: &str = "cortex-m0";

core::arch::global_asm!(include_str!("cortex_m0.s"), options(raw));

unsafe extern "C" {
    fn fieldq_accumulate(
        weights: *const i16,
        terms: *const Term,
        biases: *const i32,
        sums: *mut i32,
        rows: usize,
    );
}

/// # Safety
/// As the parent module states.
#[inline]
pub unsafe fn accumulate(layer: &Layer<'_>, mut terms: Terms<'_>, sums: &mut [i32]) {
    // SAFETY: the end marker takes one spare term. The routine reads the listed columns and the
    // biases, which are word-aligned, and writes `rows` sums.
    unsafe {
        terms.push(Term { input: 0, offset: u32::MAX });
        let (weights, biases) = (layer.pairs.as_ptr(), layer.biases.as_ptr());
        fieldq_accumulate(weights, terms.start, biases, sums.as_mut_ptr(), layer.padded_rows());
    }
}
