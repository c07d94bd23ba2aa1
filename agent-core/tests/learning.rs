//! The tabular learners, against values that can be worked out by hand.

use agent_core::{
    Error, Fraction, Mask, Random,
    table::{Learner, Learning, Next, Number, Q8_8, Q16_16, Rule},
};
use rand::{RngExt, SeedableRng};

const RULES: [Rule; 2] = [Rule::QLearning, Rule::Sarsa];

fn fraction(value: f64) -> Fraction {
    Fraction::new(value).unwrap()
}

fn learner<N: Number>(
    values: &mut [N],
    actions: usize,
    rule: Rule,
    [step_size, discount, epsilon]: [f64; 3],
) -> Learner<'_, N> {
    let learning =
        Learning { rule, step_size: fraction(step_size), epsilon: fraction(epsilon), value_exponent: 0 };
    Learner::new(values, actions, fraction(discount), learning).unwrap()
}

/// The value that one state with one action settles at, when every fifth step has this `ending`.
fn settle<N: Number>(rule: Rule, rates: [f64; 3], reward: f32, ending: Next<'_, usize>) -> (f64, u32) {
    let mut values = [N::zeroed()];
    let mut learner = learner(&mut values, 1, rule, rates);
    for step in 1..=200_000 {
        learner.explore(0, Mask::ALL).unwrap();
        learner.learn(reward, if step % 5 == 0 { ending } else { Next::Continues(0, Mask::ALL) }).unwrap();
    }
    (learner.values()[0].to_f64(), learner.saturations())
}

/// Declares a test that runs for each number type.
macro_rules! for_each_number {
    ($test:ident) => {
        mod $test {
            #[test]
            fn q16_16() {
                super::$test::<agent_core::table::Q16_16>();
            }

            #[test]
            fn q8_8() {
                super::$test::<agent_core::table::Q8_8>();
            }

            #[test]
            fn f32() {
                super::$test::<f32>();
            }
        }
    };
}

for_each_number!(a_time_limit_bootstraps_and_an_end_does_not);
fn a_time_limit_bootstraps_and_an_end_does_not<N: Number>() {
    for rule in RULES {
        let (truncated, _) = settle::<N>(rule, [0.01, 0.9, 0.1], 1.0, Next::Truncated(0, Mask::ALL));
        assert!((truncated - 10.0).abs() < 0.1, "{truncated}");
        let (terminated, _) = settle::<N>(rule, [0.01, 0.9, 0.1], 1.0, Next::Terminated);
        assert!((terminated - 1.0 / (1.0 - 0.8 * 0.9)).abs() < 0.1, "{terminated}");
    }
}

for_each_number!(changes_below_one_unit_still_add_up);
fn changes_below_one_unit_still_add_up<N: Number>() {
    for reward in [1.0, -1.0] {
        let (value, saturations) =
            settle::<N>(Rule::QLearning, [0.01, 0.99, 0.0], reward, Next::Continues(0, Mask::ALL));
        assert!((value - 100.0 * f64::from(reward)).abs() < 0.5, "{value}");
        assert_eq!(saturations, 0);
    }
}

for_each_number!(values_that_do_not_fit_saturate_and_are_counted);
fn values_that_do_not_fit_saturate_and_are_counted<N: Number>() {
    for sign in [1.0, -1.0] {
        for reward in [N::LIMIT.to_f64() as f32 / 4.0, f32::MAX] {
            let (value, saturations) =
                settle::<N>(Rule::QLearning, [1.0, 1.0, 0.0], sign * reward, Next::Continues(0, Mask::ALL));
            assert_eq!(value, f64::from(sign) * N::LIMIT.to_f64());
            assert!(saturations > 199_000);
        }
    }
}

for_each_number!(a_masked_action_is_never_taken_or_bootstrapped_from);
fn a_masked_action_is_never_taken_or_bootstrapped_from<N: Number>() {
    let mask = Mask::only(&[true, false, true]);
    for rule in RULES {
        let mut values = [N::zeroed(), N::LIMIT, N::zeroed()];
        let mut learner = learner(&mut values, 3, rule, [0.2, 0.5, 0.5]);
        for _ in 0..2000 {
            assert_ne!(learner.explore(0, mask), Ok(1));
            learner.learn(1.0, Next::Continues(0, mask)).unwrap();
        }
        assert!([0, 2].iter().all(|&action| (learner.values()[action].to_f64() - 2.0).abs() < 0.05));
        assert_eq!(learner.explore(0, Mask::only(&[false; 3])), Err(Error::AllMasked));
    }
}

fn update_is_the_exact_one_rounded<N: Number>(unit: f64) {
    let mut random = Random::seed_from_u64(1);
    let limit = N::LIMIT.to_f64();
    for _ in 0..100_000 {
        let [value, next] = [(); 2].map(|()| N::from_f64(random.random_range(-limit..limit)));
        let [step_size, discount] = [(); 2].map(|()| f64::from(random.random_range(0..=1024)) / 1024.0);
        let exponent = random.random_range(-8..=8);
        let reward = f64::from(random.random_range(-1000..1000)) / 8.0;
        let target = reward * f64::from(exponent).exp2() + discount * next.to_f64();
        let exact = value.to_f64() + step_size * (target - value.to_f64());

        let rates = N::rates(fraction(step_size), fraction(discount), exponent);
        let (updated, saturated) = value.update(reward as f32, next, &rates, &mut random);
        assert!((updated.to_f64() - exact.clamp(-limit, limit)).abs() < unit);
        assert!(saturated == (exact.abs() > limit) || (exact.abs() - limit).abs() < unit);
    }
}

#[test]
fn a_fixed_point_update_is_the_exact_one_rounded() {
    update_is_the_exact_one_rounded::<Q16_16>(1.0 / 65_536.0);
    update_is_the_exact_one_rounded::<Q8_8>(1.0 / 256.0);
}

#[test]
fn epsilon_is_shared_evenly_and_so_are_ties() {
    let mut values = [5, 1, 5, 0].map(Q16_16);
    let mut learner = learner(&mut values, 4, Rule::QLearning, [0.1, 0.9, 0.2]);
    let mut shares = [0.0_f64; 4];
    (0..100_000).for_each(|_| shares[learner.explore(0, Mask::ALL).unwrap()] += 1e-5);
    for (share, expected) in shares.into_iter().zip([0.45, 0.05, 0.45, 0.05]) {
        assert!((share - expected).abs() < 0.006, "{shares:?}");
    }
}

#[test]
fn sarsa_takes_the_action_that_it_bootstrapped_from() {
    let mut values = [0.0_f32, 0.0, 3.0, 7.0];
    let mut learner = learner(&mut values, 2, Rule::Sarsa, [1.0, 1.0, 1.0]);
    for _ in 0..50 {
        let first = learner.explore(0, Mask::ALL).unwrap();
        learner.learn(0.0, Next::Continues(1, Mask::ALL)).unwrap();
        let second = learner.explore(1, Mask::ALL).unwrap();
        assert_eq!(learner.values()[first], [3.0, 7.0][second]);
    }
}

#[test]
fn a_bad_report_changes_nothing_and_a_good_one_counts_once() {
    let mut values = [0.0_f32];
    let mut learner = learner(&mut values, 1, Rule::QLearning, [0.5, 0.9, 0.0]);
    assert_eq!(learner.explore(1, Mask::ALL), Err(Error::UnknownState));
    assert_eq!(learner.explore(0, Mask::only(&[true; 2])), Err(Error::MaskLength { needed: 1, given: 2 }));
    learner.explore(0, Mask::ALL).unwrap();
    assert_eq!(learner.learn(f32::NAN, Next::Terminated), Err(Error::RewardNotFinite));
    assert_eq!(learner.learn(1.0, Next::Continues(usize::MAX, Mask::ALL)), Err(Error::UnknownState));
    assert_eq!(learner.learn(1.0, Next::Terminated), Ok(()));
    assert_eq!(learner.learn(1.0, Next::Terminated), Err(Error::NoPendingAction));
    assert_eq!(learner.values(), [0.5]);
}
