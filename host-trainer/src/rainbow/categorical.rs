//! Distributions over atoms (Bellemare, Dabney and Munos, 2017). Everything here is measured in
//! atoms, from 0 at the lowest, so it does not depend on the scale of the rewards.

use tch::{Kind, Tensor};

fn atom_numbers(like: &Tensor) -> Tensor {
    Tensor::arange(*like.size().last().expect("the last dimension is atoms"), (Kind::Float, like.device()))
}

/// The mean of each distribution that `logits` has along its last dimension.
pub fn mean_atom(logits: &Tensor) -> Tensor {
    logits.softmax(-1, Kind::Float).matmul(&atom_numbers(logits))
}

/// The Bellman projection. The mass at atom `i` of each row moves to `shift + discount * i`, and
/// is shared between the two atoms around that place. `shift` and `discount` are columns.
pub fn project(probabilities: &Tensor, shift: &Tensor, discount: &Tensor) -> Tensor {
    let last = (probabilities.size()[1] - 1) as f64;
    let place = shift.addcmul(discount, &atom_numbers(probabilities)).clamp(0.0, last);
    // Taking the upper atom as `lower + 1`, not as the ceiling, keeps mass that lands on an atom.
    let lower = place.floor().clamp_max(last - 1.0);
    let upper_mass = probabilities * (place - &lower);
    let lower = lower.to_kind(Kind::Int64);
    probabilities.zeros_like().scatter_add(1, &lower, &(probabilities - &upper_mass)).scatter_add(
        1,
        &(lower + 1),
        &upper_mass,
    )
}
