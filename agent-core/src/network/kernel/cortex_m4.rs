use super::{SPARE_TERMS, Term, Terms};
use crate::network::Layer;

/// The name of the kernel in this build.
pub const KERNEL: &str = "cortex-m4";

core::arch::global_asm!(include_str!("cortex_m4.s"), options(raw));

unsafe extern "C" {
    fn fieldq_accumulate(
        weights: *const i16,
        terms: *mut Term,
        biases: *const i32,
        sums: *mut i32,
        rows: usize,
        terms_end: *const Term,
    );
}

/// # Safety
/// As the parent module states.
#[inline]
pub unsafe fn accumulate(layer: &Layer<'_>, mut terms: Terms<'_>, sums: &mut [i32]) {
    let end = terms.end;
    // SAFETY: the padding takes the spare terms, and names column 0, which every layer has. The
    // routine reads the listed columns and the biases, which are word-aligned, rewrites the
    // terms in place, and writes `rows` sums.
    unsafe {
        (0..SPARE_TERMS).for_each(|_| terms.push(Term::new(0, 0)));
        let (weights, biases) = (layer.pairs.as_ptr(), layer.biases.as_ptr());
        fieldq_accumulate(weights, terms.start, biases, sums.as_mut_ptr(), layer.padded_rows(), end);
    }
}
