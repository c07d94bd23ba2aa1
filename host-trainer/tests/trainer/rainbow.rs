use agent_core::Random;
use host_core::{features::Features, interface::Interface, settings::RainbowSettings};
use host_trainer::{
    device_check::compare_with_cpu,
    rainbow::{Extremes, Learner, ReturnRange, Support, Teacher, project},
    replay::Transition,
};
use rand::{RngExt, SeedableRng};
use tch::{Device, Tensor};

use crate::{replay::transition, tasks::assert_near};

fn learner(settings: &RainbowSettings, seed: u64) -> Learner {
    tch::set_num_threads(1);
    let features = Features::identity(&Interface::plain(1, 3)).unwrap();
    let mut learner = Learner::new(features, 3, settings, Device::Cpu, Random::seed_from_u64(seed)).unwrap();
    learner.support = Support { low: -2.0, high: 12.0 };
    learner
}

fn calm_values(learner: &Learner, settings: &RainbowSettings, input: f32) -> Vec<f32> {
    Teacher::new(&learner.checkpoint(), 3, settings).unwrap().q_values([&[input][..]])
}

#[test]
fn the_projection_equals_its_definition_on_atoms_and_past_the_edges() {
    let mut random = Random::seed_from_u64(1);
    let mut cases =
        vec![(0.0, 1.0), (3.0, 1.0), (4.0, 0.0), (10.0, 0.0), (-50.0, 0.9), (50.0, 0.9), (2.0, 0.5)];
    cases.extend((0..200).map(|_| (random.random_range(-8.0..14.0_f32), random.random::<f32>())));
    for (shift, discount) in cases {
        let weights: Vec<f32> = (0..11).map(|_| random.random()).collect();
        let masses: Vec<f32> = weights.iter().map(|weight| weight / weights.iter().sum::<f32>()).collect();
        // Equation 7 of Bellemare, Dabney and Munos (2017).
        let share = |to: usize, from: usize| {
            (1.0 - ((shift + discount * from as f32).clamp(0.0, 10.0) - to as f32).abs()).max(0.0)
        };
        let expected: Vec<f32> =
            (0..11).map(|to| (0..11).map(|from| share(to, from) * masses[from]).sum()).collect();

        let row = |values: &[f32]| Tensor::from_slice(values).unsqueeze(0);
        let projected =
            Vec::<f32>::try_from(project(&row(&masses), &row(&[shift]), &row(&[discount])).squeeze())
                .unwrap();
        assert_near(&projected, &expected, 1e-5);
        assert_near(&[projected.iter().sum()], &[1.0], 1e-5);
    }
}

#[test]
fn an_observation_has_the_same_values_alone_and_in_a_batch() {
    let settings = RainbowSettings::default();
    let learner = learner(&settings, 2);
    let checkpoint = learner.checkpoint();
    let batch = Teacher::new(&checkpoint, 3, &settings).unwrap().q_values([&[-3.0][..], &[0.5], &[2.0]]);
    assert_near(&batch[3..6], &calm_values(&learner, &settings, 0.5), 1e-5);
    assert!((batch[0] - batch[3]).abs() > 1e-3);
}

#[test]
fn noise_is_on_for_acting_and_off_in_a_checkpoint() {
    let settings = RainbowSettings::default();
    let mut noisy = learner(&settings, 3);
    assert_ne!(noisy.q_values([&[1.0][..]]), noisy.q_values([&[1.0][..]]));
    let mut silent = learner(&RainbowSettings { noise: 0.0, ..settings }, 3);
    assert_near(&calm_values(&noisy, &settings, 1.0), &silent.q_values([&[1.0][..]]), 1e-5);
}

/// From input 0 every action leads to input 1, where the actions end with 1, 10 and 4.
#[test]
fn targets_bootstrap_from_the_best_allowed_action() {
    let mut transitions: Vec<Transition> = [1.0, 10.0, 4.0]
        .into_iter()
        .enumerate()
        .map(|(action, reward)| Transition { observation: vec![1.0], ..transition(action, reward, 0.0) })
        .collect();
    let masks = [vec![], vec![true, false, true], vec![true, false, false]];
    transitions.extend(
        masks
            .into_iter()
            .enumerate()
            .map(|(action, next_allowed)| Transition { next_allowed, ..transition(action, 1.0, 0.5) }),
    );
    let settings = RainbowSettings::default();
    let mut learner = learner(&settings, 4);
    let batch: Vec<_> = transitions.iter().map(|transition| (transition, 1.0)).collect();
    let losses = (0..600).map(|_| learner.update(&batch)).last().unwrap();
    assert_near(&calm_values(&learner, &settings, 1.0), &[1.0, 10.0, 4.0], 0.1);
    assert_near(&calm_values(&learner, &settings, 0.0), &[6.0, 3.0, 1.5], 0.1);
    assert_near(&losses, &[0.0; 6], 0.1);
}

/// The target network is held at its start, where it rates the next actions in one order. The
/// online network then learns that the target's worst is best, and that is what must be valued.
#[test]
fn the_online_network_picks_the_next_action_and_the_target_values_it() {
    let settings = RainbowSettings { target_rate: 1e-9, noise: 0.0, ..RainbowSettings::default() };
    let mut learner = learner(&settings, 5);
    let frozen = calm_values(&learner, &settings, 1.0);
    let worst = (0..3).min_by(|&a, &b| frozen[a].total_cmp(&frozen[b])).unwrap();
    let gap = frozen.iter().fold(0.0, |gap: f32, value| gap.max(value - frozen[worst]));

    let ending = |action| Transition {
        observation: vec![1.0],
        ..transition(action, if action == worst { 11.0 } else { 0.0 }, 0.0)
    };
    let transitions = [ending(0), ending(1), ending(2), transition(0, 0.0, 1.0)];
    let batch: Vec<_> = transitions.iter().map(|transition| (transition, 1.0)).collect();
    (0..1000).for_each(|_| drop(learner.update(&batch)));
    assert_near(&calm_values(&learner, &settings, 0.0)[..1], &[frozen[worst]], gap / 3.0);
}

#[test]
fn importance_weights_weigh_the_gradient() {
    let settings = RainbowSettings::default();
    let (mut learner, low, high) = (learner(&settings, 6), transition(0, 0.0, 0.0), transition(0, 10.0, 0.0));
    (0..600).for_each(|_| drop(learner.update(&[(&low, 1.0), (&high, 0.25)])));
    assert_near(&calm_values(&learner, &settings, 0.0)[..1], &[2.0], 0.3);
}

#[test]
fn the_support_covers_every_return_seen_and_little_more() {
    let mut range = ReturnRange::new(0.9);
    range.add(&[0.0; 5], true);
    range.add(&[0.0, 0.01], true);
    assert!((0.01..0.02).contains(&range.support().high));
    range.add(&[-1.0; 5], false);
    assert!((-12.0..=-10.0).contains(&range.support().low));
}

#[test]
fn a_stalled_support_narrows_to_greedy_play_and_widens_when_that_meets_a_risk() {
    let greedy = |rewards: &[f64]| {
        let mut extremes = Extremes::new(1.0);
        extremes.add(rewards, true);
        extremes
    };
    let mut range = ReturnRange::new(1.0);
    range.add(&[-1000.0, 2.0], true);
    assert!(!range.review(greedy(&[1.0, 1.0]), false) && range.review(greedy(&[1.0, 1.0]), true));
    range.add(&[-1000.0, 3.0], true);
    assert!((-1.0..=0.0).contains(&range.support().low) && (3.0..4.0).contains(&range.support().high));
    assert!(!range.review(greedy(&[-1000.0]), true) && range.support().low <= -1000.0);
}

#[test]
fn the_device_check_repeats_exactly_on_the_cpu() {
    tch::set_num_threads(1);
    let comparison = compare_with_cpu(Device::Cpu).unwrap();
    assert_eq!((comparison.agrees, comparison.loss_difference, comparison.q_difference), (true, 0.0, 0.0));
}
