//! Each loss, projection and dueling head, against its definition in plain loops.

use agent_core::Random;
use host_core::settings::{Dueling, LossKind, NetworkSettings};
use host_trainer::dqn::{Loss, Support, join_streams};
use rand::{RngExt, SeedableRng};
use tch::{Kind, Tensor};

use crate::tasks::assert_near;

const ATOMS: usize = 11;
const HUBER: f64 = 3.0;
const QUANTILE_HUBER: f64 = 0.5;
const SMOOTHING: f64 = 0.75;

fn softmax(logits: &[f64]) -> Vec<f64> {
    logits.iter().map(|logit| logit.exp() / logits.iter().map(|logit| logit.exp()).sum::<f64>()).collect()
}

fn mean_atom(logits: &[f64]) -> f64 {
    softmax(logits).iter().enumerate().map(|(atom, mass)| atom as f64 * mass).sum()
}

/// An atom's share of a place: equation 7 of Bellemare, Dabney and Munos (2017).
fn share(atom: usize, place: f64) -> f64 {
    (1.0 - (place.clamp(0.0, 10.0) - atom as f64).abs()).max(0.0)
}

fn huber(error: f64, width: f64) -> f64 {
    if error.abs() <= width { error * error / 2.0 } else { width * (error.abs() - width / 2.0) }
}

fn plain_target(kind: LossKind, next: &[f64], shift: f64, discount: f64) -> Vec<f64> {
    let mean = (shift + discount * mean_atom(next)).clamp(0.0, 10.0);
    match kind {
        LossKind::Squared | LossKind::Huber | LossKind::Quantile => {
            next.iter().map(|place| (shift + discount * place).clamp(-10.0, 10.0)).collect()
        }
        LossKind::C51 => {
            let moved = |to| {
                softmax(next)
                    .iter()
                    .enumerate()
                    .map(|(from, mass)| mass * share(to, shift + discount * from as f64))
                    .sum()
            };
            (0..ATOMS).map(moved).collect()
        }
        LossKind::TwoHot => (0..ATOMS).map(|atom| share(atom, mean)).collect(),
        LossKind::HlGauss => {
            // The density, summed over a thousand slices of each bin.
            let density = |place: f64| (-0.5 * ((place - mean) / SMOOTHING).powi(2)).exp();
            let bin = |atom: usize| {
                (0..1000).map(|slice| density(atom as f64 - 0.4995 + 0.001 * f64::from(slice))).sum::<f64>()
            };
            let total: f64 = (0..ATOMS).map(bin).sum();
            (0..ATOMS).map(|atom| bin(atom) / total).collect()
        }
    }
}

fn plain_loss(kind: LossKind, outputs: &[f64], target: &[f64]) -> f64 {
    match kind {
        LossKind::Squared => (outputs[0] - target[0]).powi(2),
        LossKind::Huber => huber(outputs[0] - target[0], HUBER),
        LossKind::Quantile => {
            let mut sum = 0.0;
            for (index, output) in outputs.iter().enumerate() {
                let level = (2 * index + 1) as f64 / (2 * ATOMS) as f64;
                for error in target.iter().map(|target| target - output) {
                    sum += (level - f64::from(error < 0.0)).abs() * huber(error, QUANTILE_HUBER)
                        / QUANTILE_HUBER;
                }
            }
            sum / (ATOMS * ATOMS) as f64
        }
        _ => target.iter().zip(softmax(outputs)).map(|(target, mass)| -target * mass.ln()).sum(),
    }
}

fn loss(kind: LossKind) -> Loss {
    let (huber_width, quantile_width) = (HUBER / 20.0, QUANTILE_HUBER / 20.0);
    Loss::new(&NetworkSettings {
        loss: kind,
        atoms: ATOMS,
        huber_width,
        quantile_width,
        smoothing: SMOOTHING,
        ..NetworkSettings::default()
    })
}

fn tensor(values: &[f64], rows: usize) -> Tensor {
    Tensor::from_slice(values).to_kind(Kind::Float).view([rows as i64, -1])
}

#[track_caller]
fn assert_equals(tensor: &Tensor, expected: impl IntoIterator<Item = f64>, tolerance: f32) {
    let values = Vec::<f32>::try_from(tensor.detach().flatten(0, -1)).unwrap();
    assert_near(&values, &expected.into_iter().map(|value| value as f32).collect::<Vec<_>>(), tolerance);
}

pub const LOSSES: [LossKind; 6] = [
    LossKind::Squared,
    LossKind::Huber,
    LossKind::C51,
    LossKind::Quantile,
    LossKind::TwoHot,
    LossKind::HlGauss,
];

#[test]
fn each_target_loss_gradient_and_priority_equals_its_definition() {
    let mut random = Random::seed_from_u64(1);
    // The first land exactly on atoms, on both edges, and past them.
    let mut backups = vec![
        (0.0, 1.0),
        (3.0, 1.0),
        (4.0, 0.0),
        (0.0, 0.0),
        (10.0, 0.0),
        (-50.0, 0.9),
        (50.0, 0.9),
        (2.0, 0.5),
    ];
    backups.extend((0..40).map(|_| (random.random_range(-8.0..14.0), random.random::<f64>())));
    let (rows, (shifts, discounts)): (_, (Vec<f64>, Vec<f64>)) =
        (backups.len(), backups.iter().copied().unzip());
    for kind in LOSSES {
        let (loss, width) = (loss(kind), loss(kind).outputs as usize);
        let [next, outputs]: [Vec<f64>; 2] =
            [(); 2].map(|()| (0..rows * width).map(|_| random.random_range(-3.0..3.0)).collect());
        let expected: Vec<Vec<f64>> = next
            .chunks(width)
            .zip(&backups)
            .map(|(next, &(shift, discount))| plain_target(kind, next, shift, discount))
            .collect();
        let target = loss.target(&tensor(&next, rows), &tensor(&shifts, rows), &tensor(&discounts, rows));
        assert_equals(&target, expected.concat(), 2e-5);
        let classifies = matches!(kind, LossKind::C51 | LossKind::TwoHot | LossKind::HlGauss);
        if classifies {
            assert_equals(&target.sum_dim_intlist(1, false, Kind::Float), vec![1.0; rows], 1e-5);
        }

        let (leaf, pairs) =
            (tensor(&outputs, rows).set_requires_grad(true), || outputs.chunks(width).zip(&expected));
        let (losses, errors) = loss.score(&leaf, &target);
        assert_equals(&losses, pairs().map(|(outputs, target)| plain_loss(kind, outputs, target)), 2e-4);
        let error = |(outputs, target): (&[f64], &Vec<f64>)| match kind {
            LossKind::Squared | LossKind::Huber => (outputs[0] - target[0]).abs(),
            LossKind::Quantile => plain_loss(kind, outputs, target),
            _ => target
                .iter()
                .zip(softmax(outputs))
                .filter(|(mass, _)| **mass > 0.0)
                .map(|(mass, ours)| mass * (mass / ours).ln())
                .sum(),
        };
        assert_equals(&errors, pairs().map(error), 2e-4);

        losses.sum(Kind::Float).backward();
        let slope = |(outputs, target): (&[f64], &Vec<f64>), index: usize| {
            let [below, above] = [-1e-6, 1e-6].map(|nudge| {
                let mut nudged = outputs.to_vec();
                nudged[index] += nudge;
                plain_loss(kind, &nudged, target)
            });
            (above - below) / 2e-6
        };
        assert_equals(
            &leaf.grad(),
            pairs().flat_map(|pair| (0..width).map(move |index| slope(pair, index))),
            2e-4,
        );
        let mean = |outputs: &[f64]| {
            if classifies { mean_atom(outputs) } else { outputs.iter().sum::<f64>() / width as f64 }
        };
        assert_equals(&loss.mean(&leaf), outputs.chunks(width).map(mean), 1e-5);
    }
}

#[test]
fn the_ends_of_each_loss_are_those_of_the_support() {
    for loss in LOSSES.map(loss) {
        let ((origin, unit), (first, last)) = (loss.ruler(Support { low: -3.0, high: 47.0 }), loss.ends());
        assert_near(&[first, last].map(|place| (origin + unit * place) as f32), &[-3.0, 47.0], 1e-5);
    }
}

#[test]
fn dueling_heads_subtract_the_mean_or_the_highest_advantage_of_their_own_state() {
    let streams = tensor(&[1.0, 5.0, 3.0, 100.0, -4.0, 0.0, -2.0, 7.0], 2).unsqueeze(2);
    assert_equals(&join_streams(&streams, Dueling::Mean), [98.0, 102.0, 100.0, 5.0, 9.0, 7.0], 1e-5);
    assert_equals(&join_streams(&streams, Dueling::Max), [96.0, 100.0, 98.0, 3.0, 7.0, 5.0], 1e-5);
    assert_eq!(join_streams(&streams, Dueling::None), streams);
}
