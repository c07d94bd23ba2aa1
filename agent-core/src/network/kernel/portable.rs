use core::slice;

use super::Terms;
use crate::network::{Layer, layer::unpack_weights};

/// The name of the kernel in this build.
pub const KERNEL: &str = "portable";

/// # Safety
/// As the parent module states.
pub unsafe fn accumulate(layer: &Layer<'_>, terms: Terms<'_>, sums: &mut [i32]) {
    // SAFETY: `start..end` is the part of the borrowed room that has been pushed.
    let terms = unsafe { slice::from_raw_parts(terms.start, terms.end.offset_from_unsigned(terms.start)) };
    let sums = sums.get_mut(..layer.padded_rows()).unwrap_or_default();
    sums.iter_mut().zip(layer.biases).for_each(|(sum, &bias)| *sum = bias);
    for term in terms {
        let column = layer.pairs.get(term.offset as usize / 2..).unwrap_or_default();
        for ([even_sum, odd_sum], &pair) in sums.as_chunks_mut().0.iter_mut().zip(column) {
            let [even, odd] = unpack_weights(pair);
            *even_sum += term.input * even;
            *odd_sum += term.input * odd;
        }
    }
}
