//! What holds for one update, under every rule.

use agent_core::{
    Error, Fraction, Mask, Random,
    table::{Learner, Learning, Next, Number, Q8_8, Q16_16, QLearner, Rule, Saturations, Shape, Wide},
};
use rand::{RngExt, SeedableRng};

use crate::{SWEEPING, assert_near, fraction, learner, learning, look};

const RULES: [Rule; 6] = [
    Rule::QLearning,
    Rule::Sarsa,
    Rule::ExpectedSarsa,
    Rule::OffPolicyExpectedSarsa(Fraction::ONE),
    Rule::DoubleQLearning,
    SWEEPING,
];

/// The value that one state with one action settles at, when every fifth step has this `ending`.
fn settle<N: Number>(
    learning: Learning,
    discount: f64,
    reward: f32,
    ending: Next<'_, &[u32]>,
) -> (f64, Saturations) {
    let mut learner = learner::<N>(&[0.0], Shape::new(1, 1), discount, learning);
    for step in 1..=200_000 {
        learner.explore(&[0], Mask::ALL).unwrap();
        learner.learn(reward, if step % 5 == 0 { ending } else { Next::Continues(&[0], Mask::ALL) }).unwrap();
    }
    (look(&mut learner, &[0])[0], learner.saturations())
}

for_each_number!(a_time_limit_bootstraps_and_an_end_does_not);
fn a_time_limit_bootstraps_and_an_end_does_not<N: Number>() {
    for rule in RULES {
        let (truncated, _) =
            settle::<N>(learning(rule, 0.01, 0.1), 0.9, 1.0, Next::Truncated(&[0], Mask::ALL));
        let (terminated, _) = settle::<N>(learning(rule, 0.01, 0.1), 0.9, 1.0, Next::Terminated);
        assert_near(&[truncated, terminated], &[10.0, 1.0 / (1.0 - 0.8 * 0.9)], 0.15);
    }
}

for_each_number!(changes_below_one_unit_still_add_up);
fn changes_below_one_unit_still_add_up<N: Number>() {
    for reward in [1.0, -1.0] {
        let (value, saturations) =
            settle::<N>(learning(Rule::QLearning, 0.01, 0.0), 0.99, reward, Next::Continues(&[0], Mask::ALL));
        assert_near(&[value], &[100.0 * f64::from(reward)], 0.5);
        assert_eq!(saturations.total(), 0);
    }
}

#[test]
fn a_discount_near_one_still_wears_a_small_value_down() {
    let mut values = [[Q16_16(1000)]; 200];
    let mut learner = QLearner::new(&mut values, fraction(0.9999), Fraction::ONE, Fraction::ZERO);
    for state in 0..200 {
        learner.explore(state, Mask::ALL).unwrap();
        (0..10_000).for_each(|_| _ = learner.step(Q16_16(0), state, Mask::ALL).unwrap());
    }
    let mean = learner.values().iter().map(|value| f64::from(value.0)).sum::<f64>() / 200.0;
    assert_near(&[mean], &[1000.0 * 0.9999_f64.powi(10_000)], 4.0);
}

for_each_number!(values_that_do_not_fit_saturate_and_are_counted);
fn values_that_do_not_fit_saturate_and_are_counted<N: Number>() {
    for (rule, sign) in RULES.into_iter().flat_map(|rule| [(rule, 1.0), (rule, -1.0)]) {
        for (reward, too_large) in [(N::LIMIT.to_f64() as f32 / 4.0, 0), (f32::MAX, 200_000)] {
            let (value, saturations) =
                settle::<N>(learning(rule, 1.0, 0.0), 1.0, sign * reward, Next::Continues(&[0], Mask::ALL));
            assert_near(&[value / N::LIMIT.to_f64()], &[sign.into()], 1e-4);
            assert!(
                saturations.rewards == too_large && saturations.values > 199_000,
                "{rule:?}: {saturations:?}"
            );
        }
    }
}

for_each_number!(a_masked_action_is_never_taken_or_bootstrapped_from);
fn a_masked_action_is_never_taken_or_bootstrapped_from<N: Number>() {
    let mask = Mask::only(&[true, false, true]);
    let softmax = Learning {
        exploration: agent_core::table::Exploration::Softmax(1.0),
        ..learning(Rule::ExpectedSarsa, 0.2, 0.0)
    };
    for learning in RULES.map(|rule| learning(rule, 0.2, 0.5)).into_iter().chain([softmax]) {
        let mut learner = learner::<N>(&[0.0, N::LIMIT.to_f64(), 0.0], Shape::new(1, 3), 0.5, learning);
        learner.explore(&[0], mask).unwrap();
        (0..2000).for_each(|_| assert_ne!(learner.step(1.0, &[0], mask).unwrap(), 1));
        let values = look(&mut learner, &[0]);
        assert_near(&[values[0], values[2]], &[2.0; 2], 0.05);
        assert_eq!(learner.explore(&[0], Mask::only(&[false; 3])), Err(Error::AllMasked));
    }
}

fn update_is_the_exact_one_rounded<N: Number<Wide = Q16_16>>(unit: f64) {
    let (mut random, limit) = (Random::seed_from_u64(1), N::LIMIT.to_f64());
    for seed in 0..100_000 {
        let [value, next] = [(); 2].map(|()| N::from_f64(random.random_range(-limit..limit)));
        let [step_size, discount] = [(); 2].map(|()| f64::from(random.random_range(0..=1024)) / 1024.0);
        let reward =
            Q16_16::scaled(random.random_range(-1000.0..1000.0), random.random_range(-8..=4)).unwrap();
        let target = reward.to_f64() + discount * next.to_f64();
        let exact = value.to_f64() + step_size * (target - value.to_f64());

        let mut rows = [[value], [next]];
        let mut learner = QLearner::new(&mut rows, fraction(discount), fraction(step_size), Fraction::ZERO);
        learner.seed(seed);
        learner.explore(0, Mask::ALL).unwrap();
        learner.learn(reward, Next::Continues(1, Mask::ALL)).unwrap();
        let updated = learner.values()[0].to_f64();
        let overflows = target.abs().max((target - value.to_f64()).abs()) > 32_768.0 || exact.abs() > limit;
        if learner.saturations().total() > 0 {
            // It falls short, but never turns around.
            assert!(
                (overflows || exact.abs() > limit - unit)
                    && (updated - value.to_f64()) * (exact - value.to_f64()) >= 0.0
            );
        } else {
            // The discount rounds to Q16.16, and the step to the table's own unit.
            assert!((updated - exact).abs() < unit + 1.0 / 65_536.0, "{updated} against {exact}");
        }
    }
}

#[test]
fn a_fixed_point_update_is_the_exact_one_rounded() {
    update_is_the_exact_one_rounded::<Q16_16>(1.0 / 65_536.0);
    update_is_the_exact_one_rounded::<Q8_8>(1.0 / 256.0);
}

for_each_number!(the_plain_path_equals_the_general_one_and_a_step_equals_its_two_halves);
fn the_plain_path_equals_the_general_one_and_a_step_equals_its_two_halves<N: Number>() {
    let live = |count_visits: bool, is_fused: bool| {
        let learning = Learning { count_visits, ..learning(Rule::QLearning, 0.3, 0.2) };
        let (mut learner, mut random) =
            (learner::<N>(&[0.0; 15], Shape::new(5, 3), 0.9, learning), Random::seed_from_u64(2));
        let mut actions: Vec<usize> = vec![learner.explore(&[0], Mask::ALL).unwrap()];
        for _ in 0..5000 {
            let (reward, state): (f32, [u32; 1]) =
                (random.random_range(-1.0..1.0), [random.random_range(0..5)]);
            if !is_fused {
                learner.learn(reward, Next::Continues(&state, Mask::ALL)).unwrap();
            }
            actions.push(
                if is_fused {
                    learner.step(reward, &state, Mask::ALL)
                } else {
                    learner.explore(&state, Mask::ALL)
                }
                .unwrap(),
            );
        }
        assert_eq!(
            (learner.steps(), learner.visits().iter().sum::<u32>()),
            (5000, if count_visits { 5000 } else { 0 })
        );
        (actions, learner.values().to_vec())
    };
    assert!(
        [(false, false), (true, false), (true, true)]
            .iter()
            .all(|&(visits, fused)| live(visits, fused) == live(false, true))
    );
}

#[test]
fn a_bad_report_changes_nothing_and_a_good_one_counts_once() {
    for rule in RULES {
        let mut learner = learner::<f32>(&[0.0], Shape::new(1, 1), 0.9, learning(rule, 0.5, 0.0));
        assert_eq!(learner.explore(&[1], Mask::ALL), Err(Error::UnknownState));
        assert_eq!(learner.explore(&[0, 0], Mask::ALL), Err(Error::UnknownState));
        assert_eq!(
            learner.explore(&[0], Mask::only(&[true; 2])),
            Err(Error::MaskLength { needed: 1, given: 2 })
        );
        learner.explore(&[0], Mask::ALL).unwrap();
        assert_eq!(learner.learn(f32::NAN, Next::Terminated), Err(Error::RewardNotFinite));
        assert_eq!(learner.learn(1.0, Next::Continues(&[u32::MAX], Mask::ALL)), Err(Error::UnknownState));
        assert_eq!(learner.learn(1.0, Next::Terminated), Ok(()));
        assert_eq!(learner.learn(1.0, Next::Terminated), Err(Error::NoPendingAction));
        assert_eq!(learner.values().iter().sum::<f32>(), 0.5);
    }
}

#[test]
fn too_little_memory_is_refused_with_both_figures() {
    let (learning, shape) = (learning(SWEEPING, 0.5, 0.0), Shape::new(1, 1));
    let (words, mut values) = (learning.work_words(shape), [0.0]);
    let mut work = vec![0; words - 1];
    let refusal = Learner::<f32>::new(&mut values, &mut work, shape, Fraction::ONE, learning).unwrap_err();
    assert_eq!(refusal, Error::RamTooSmall { needed: 4 * words, given: 4 * words - 4 });
}
