//! How actions are chosen, and how that changes with time.

use agent_core::{
    Fraction, Mask,
    table::{Decay, Exploration, Learner, Learning, Next, Number, Q16_16, Rule, Schedule, Shape},
};

use crate::{assert_near, fraction, learner, learning, look};

fn shares<N: Number>(learner: &mut Learner<'_, N>, mask: Mask<'_>) -> Vec<f64> {
    let mut shares = vec![0.0; learner.shape().actions];
    (0..100_000).for_each(|_| shares[learner.explore(&[0], mask).unwrap()] += 1e-5);
    shares
}

for_each_number!(epsilon_is_shared_evenly_and_so_are_ties);
fn epsilon_is_shared_evenly_and_so_are_ties<N: Number>() {
    let mut learner = learner::<N>(
        &[5.0, 1.0, 5.0, -0.0, 5.0],
        Shape::new(1, 5),
        0.9,
        learning(Rule::QLearning, 0.1, 0.25),
    );
    assert_near(&shares(&mut learner, Mask::ALL), &[0.3, 0.05, 0.3, 0.05, 0.3], 0.006);
    let masked = shares(&mut learner, Mask::only(&[false, true, true, true, true]));
    assert_near(&masked, &[0.0, 0.0625, 0.4375, 0.0625, 0.4375], 0.006);
}

#[test]
fn runs_of_random_actions_and_neighbouring_seeds_are_independent() {
    let mut learner =
        learner::<Q16_16>(&[0.0, 1.0, 2.0, 3.0], Shape::new(1, 4), 0.9, learning(Rule::QLearning, 0.1, 1.0));
    for reseeds in [false, true] {
        let mut counts = [0.0_f64; 256];
        for seed in 0..51_200 {
            if reseeds {
                learner.seed(if seed % 2 == 0 { seed } else { seed << 32 });
            }
            counts[(0..4).fold(0, |run, _| 4 * run + learner.explore(&[0], Mask::ALL).unwrap())] += 1.0;
        }
        // With 255 degrees of freedom, chance puts this within 170 to 360 all but once in 10,000.
        let chi_squared: f64 = counts.iter().map(|count| (count - 200.0).powi(2) / 200.0).sum();
        assert!((170.0..360.0).contains(&chi_squared), "{chi_squared}");
    }
}

for_each_number!(softmax_chooses_and_expects_by_its_odds);
fn softmax_chooses_and_expects_by_its_odds<N: Number>() {
    let values = [1.0, -0.5, 2.25, -100.0, 2.0_f64];
    let odds = values.map(|value| (value / 0.8).exp());
    let exact = odds.map(|own| own / odds.iter().sum::<f64>());
    // The table holds half of each value, and the temperature is in the task's units.
    let softmax = Learning {
        exploration: Exploration::Softmax(1.6),
        value_exponent: -1,
        ..learning(Rule::ExpectedSarsa, 1.0, 0.0)
    };
    let mut learner = learner::<N>(&[values, [0.0; 5]].concat(), Shape::new(2, 5), 1.0, softmax);
    assert_near(&shares(&mut learner, Mask::ALL), &exact, 0.006);
    let action = learner.explore(&[1], Mask::ALL).unwrap();
    learner.learn(0.0, Next::Continues(&[0], Mask::ALL)).unwrap();
    let mean = values.iter().zip(exact).map(|(value, share)| value * share).sum();
    assert_near(&look(&mut learner, &[1])[action..=action], &[mean], 0.005);
}

#[test]
fn schedules_follow_their_formulas() {
    for steps in [1, 7, 1000, 3_000_000] {
        for time in [0, 1, 5, 999, 1000, 70_000, 2_999_999, 40_000_000, u32::MAX] {
            let elapsed = f64::from(time) / f64::from(steps);
            let shapes = [
                (Decay::Constant, 1.0),
                (Decay::Linear, (1.0 - elapsed).max(0.0)),
                (Decay::Exponential, (-elapsed).exp2()),
                (Decay::Harmonic, 1.0 / (1.0 + elapsed)),
            ];
            for (decay, left) in shapes {
                let found = Schedule { start: fraction(0.9), end: fraction(0.1), decay, steps }.at(time);
                assert_near(&[found.to_f64()], &[0.1 + 0.8 * left], 2e-4);
            }
        }
    }
}

#[test]
fn epsilon_falls_with_the_steps_learned_from() {
    let falling = Schedule { start: Fraction::ONE, end: Fraction::ZERO, decay: Decay::Linear, steps: 100 };
    let settings =
        Learning { exploration: Exploration::EpsilonGreedy(falling), ..learning(Rule::QLearning, 0.0, 0.0) };
    let mut learner = learner::<f32>(&[1.0, 0.0], Shape::new(1, 2), 0.9, settings);
    for exact in [0.5, 0.25, 0.0, 0.0] {
        assert_near(&shares(&mut learner, Mask::ALL)[1..], &[exact], 0.006);
        (0..50).for_each(|_| _ = learner.step(0.0, &[0], Mask::ALL).unwrap());
    }
}

#[test]
fn sarsa_takes_the_action_that_it_bootstrapped_from() {
    let mut learner =
        learner::<f32>(&[0.0, 0.0, 3.0, 7.0], Shape::new(2, 2), 1.0, learning(Rule::Sarsa, 1.0, 1.0));
    for _ in 0..50 {
        let first = learner.explore(&[0], Mask::ALL).unwrap();
        let second = learner.step(0.0, &[1], Mask::ALL).unwrap();
        assert_eq!(learner.values()[first], [3.0, 7.0][second]);
    }
}
