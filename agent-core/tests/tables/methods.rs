//! Each method, against the values that it should converge to.

use agent_core::{
    Fraction, Mask, Random,
    table::{Decay, Learning, Next, Number, Q16_16, Rule, Schedule, Shape, StepSize, Sweeping, Turn},
};
use rand::{RngExt, SeedableRng};

use crate::{SWEEPING, assert_near, fraction, learner, learning, look};

const DISCOUNT: f64 = 0.7;
/// For each state and action of a task that never ends: two equally likely next states, each with its reward.
const TASK: [[[(u32, f32); 2]; 2]; 3] = [
    [[(0, 1.0), (1, 0.0)], [(2, -2.0), (2, -1.0)]],
    [[(2, 0.0), (0, 4.0)], [(1, -6.0), (0, 0.0)]],
    [[(0, -4.0), (1, 0.0)], [(2, 3.0), (1, 2.0)]],
];

/// The Q-values of the policy that is epsilon-greedy on them.
fn exact(epsilon: f64) -> Vec<f64> {
    let sweep = |values: [[f64; 2]; 3], _| {
        let worth = |[a, b]: [f64; 2]| (1.0 - epsilon) * a.max(b) + epsilon * a.midpoint(b);
        TASK.map(|state| {
            state.map(|outcomes| {
                outcomes
                    .iter()
                    .map(|&(next, reward)| {
                        (f64::from(reward) + DISCOUNT * worth(values[next as usize])) / 2.0
                    })
                    .sum()
            })
        })
    };
    (0..200).fold([[0.0; 2]; 3], sweep).concat()
}

fn by_visit(steps: u32) -> StepSize {
    StepSize::ByVisit(Schedule { start: Fraction::ONE, end: Fraction::ZERO, decay: Decay::Harmonic, steps })
}

for_each_number!(each_rule_converges_to_the_values_of_its_own_policy);
fn each_rule_converges_to_the_values_of_its_own_policy<N: Number>() {
    let rules = [
        (Rule::QLearning, 1, 0.0),
        (Rule::DoubleQLearning, 1, 0.0),
        (SWEEPING, 1, 0.0),
        (Rule::Sarsa, 1, 0.5),
        (Rule::Sarsa, 3, 0.5),
        (Rule::ExpectedSarsa, 1, 0.5),
        (Rule::OffPolicyExpectedSarsa(fraction(0.2)), 1, 0.2),
    ];
    for (rule, n_step, epsilon) in rules {
        let settings =
            Learning { n_step, step_size: by_visit(5), value_exponent: 3, ..learning(rule, 0.0, 0.5) };
        let (mut learner, mut random) =
            (learner::<N>(&[0.0; 6], Shape::new(3, 2), DISCOUNT, settings), Random::seed_from_u64(1));
        let (mut state, mut action) = (0, learner.explore(&[0], Mask::ALL).unwrap());
        for step in 0..300_000 {
            if step == 1000 {
                learner.rescale(4).unwrap();
            }
            let reward;
            (state, reward) = TASK[state as usize][action][random.random_range(0..2)];
            action = learner.step(reward, &[state], Mask::ALL).unwrap();
        }
        let values: Vec<f64> =
            (0..3).flat_map(|state| look(&mut learner, &[state])).map(|value| value / 16.0).collect();
        // The policies' values differ by 0.9 or more. A model remembers a thousand samples.
        assert_near(&values, &exact(epsilon), if rule == SWEEPING { 0.25 } else { 0.12 });
    }
}

#[test]
fn n_step_returns_equal_a_plain_sum_and_never_span_episodes_that_run_side_by_side() {
    let mut random = Random::seed_from_u64(3);
    for (n_step, round) in [1, 2, 5].into_iter().flat_map(|n_step| (0..40).map(move |round| (n_step, round)))
    {
        // Two lanes each play two episodes. No state is met twice, so each value learns one return.
        let lengths = [(); 4].map(|()| random.random_range(1..8_usize));
        let [start, rewards] =
            [(); 2].map(|()| (0..32).map(|_| f64::from(random.random_range(-8..8))).collect::<Vec<_>>());
        let settings = Learning { n_step: n_step as u32, ..learning(Rule::Sarsa, 1.0, 0.0) };
        let mut learner = learner::<f32>(&start, Shape::new(32, 1), 0.5, settings);
        let mut turns = [(); 2].map(|()| Turn::new(vec![0; Turn::words(n_step as u32, 1)].leak(), 1));
        let (terminates, mut expected) = (round % 2 == 0, start.clone());
        for (half, time, lane) in
            (0..2).flat_map(|half| (0..8).flat_map(move |time| [(half, time, 0), (half, time, 1)]))
        {
            let (first, length) = (8 * (2 * half + lane), lengths[2 * half + lane]);
            if time < length {
                let (state, is_last, ahead) = (first + time, time + 1 == length, n_step.min(length - time));
                learner.switch(&mut turns[lane]).unwrap();
                learner.explore(&[state as u32], Mask::ALL).unwrap();
                learner
                    .learn(
                        rewards[state] as f32,
                        Next::new(&[state as u32 + 1], Mask::ALL, is_last && terminates, is_last),
                    )
                    .unwrap();
                learner.switch(&mut turns[lane]).unwrap();
                let last = if terminates && time + ahead == length { 0.0 } else { start[state + ahead] };
                expected[state] =
                    rewards[state..state + ahead].iter().rev().fold(last, |sum, reward| reward + 0.5 * sum);
            }
        }
        assert_near(&learner.values().iter().map(|&value| value.into()).collect::<Vec<_>>(), &expected, 0.0);
    }
}

for_each_number!(monte_carlo_is_the_mean_return_of_first_visits);
fn monte_carlo_is_the_mean_return_of_first_visits<N: Number>() {
    let settings = Learning { n_step: 12, step_size: by_visit(1), ..learning(Rule::MonteCarlo, 0.0, 0.0) };
    let (mut learner, mut random) =
        (learner::<N>(&[50.0; 4], Shape::new(4, 1), 0.9, settings), Random::seed_from_u64(4));
    let mut returns: [Vec<f64>; 4] = Default::default();
    for _ in 0..20 {
        let episode: Vec<(u32, f32)> = (0..random.random_range(1..=12))
            .map(|_| (random.random_range(0..4), random.random_range(-5.0..9.0)))
            .collect();
        for (time, &(state, reward)) in episode.iter().enumerate() {
            learner.explore(&[state], Mask::ALL).unwrap();
            let next = episode.get(time + 1).map(|&(next, _)| [next]);
            learner
                .learn(
                    reward,
                    next.as_ref().map_or(Next::Terminated, |next| Next::Continues(next, Mask::ALL)),
                )
                .unwrap();
            if episode[..time].iter().all(|&(earlier, _)| earlier != state) {
                returns[state as usize].push(
                    episode[time..].iter().rev().fold(0.0, |sum, &(_, reward)| f64::from(reward) + 0.9 * sum),
                );
            }
        }
    }
    let means = returns.each_ref().map(|returns| returns.iter().sum::<f64>() / returns.len() as f64);
    assert_near(&(0..4).flat_map(|state| look(&mut learner, &[state])).collect::<Vec<_>>(), &means, 0.015);
    assert_eq!(learner.visits(), returns.map(|returns| returns.len() as u32));
}

#[test]
fn a_floor_under_the_step_size_follows_a_change_that_a_plain_mean_does_not() {
    let floored =
        Schedule { start: Fraction::ONE, end: fraction(0.05), decay: Decay::Exponential, steps: 20 };
    let after_change = [StepSize::ByStep(floored), by_visit(1)].map(|step_size| {
        let mut learner = learner::<Q16_16>(
            &[0.0],
            Shape::new(1, 1),
            0.0,
            Learning { step_size, ..learning(Rule::QLearning, 0.0, 0.0) },
        );
        learner.explore(&[0], Mask::ALL).unwrap();
        (0..1000)
            .for_each(|step| _ = learner.step(if step < 900 { 0.0 } else { 1.0 }, &[0], Mask::ALL).unwrap());
        look(&mut learner, &[0])[0]
    });
    assert_near(&after_change, &[1.0 - 0.95_f64.powi(100), 0.1], 1e-3);
}

#[test]
fn double_q_learning_does_not_take_the_luckiest_gamble_for_a_good_one() {
    let [single, double] = [Rule::QLearning, Rule::DoubleQLearning].map(|rule| {
        let (mut learner, mut random) = (
            learner::<f32>(&[0.0; 16], Shape::new(2, 8), 1.0, learning(rule, 0.2, 1.0)),
            Random::seed_from_u64(5),
        );
        let episode = |_| {
            learner.explore(&[0], Mask::ALL).unwrap();
            learner.step(0.0, &[1], Mask::ALL).unwrap();
            learner.learn(if random.random() { 0.9 } else { -1.1 }, Next::Terminated).unwrap();
            look(&mut learner, &[0]).iter().sum::<f64>() / 8.0
        };
        (0..20_000).map(episode).sum::<f64>() / 20_000.0
    });
    assert!(single > 0.2 && (double + 0.1).abs() < 0.04, "{single}, {double}");
}

for_each_number!(a_sweep_passes_a_reward_back_as_far_as_its_cap);
fn a_sweep_passes_a_reward_back_as_far_as_its_cap<N: Number>() {
    for backups in [0, 3, 20] {
        let rule = Rule::PrioritizedSweeping(Sweeping { outcomes: 8, queue: 1, backups });
        let mut learner = learner::<N>(&[0.0; 8], Shape::new(8, 1), 0.5, learning(rule, 1.0, 0.0));
        learner.explore(&[0], Mask::ALL).unwrap();
        (1..8).for_each(|state| _ = learner.step(0.0, &[state], Mask::ALL).unwrap());
        learner.learn(64.0, Next::Terminated).unwrap();
        let exact: Vec<f64> = (0..8)
            .rev()
            .map(|distance| if distance <= backups { 64.0 / f64::from(1 << distance) } else { 0.0 })
            .collect();
        assert_near(&learner.values().iter().map(|value| value.to_f64()).collect::<Vec<_>>(), &exact, 0.0);
    }
}

#[test]
fn a_model_that_is_too_small_learns_as_q_learning_does() {
    let rule = Rule::PrioritizedSweeping(Sweeping { outcomes: 3, queue: 4, backups: 4 });
    let (mut learner, mut random) = (
        learner::<Q16_16>(&[0.0; 6], Shape::new(3, 2), DISCOUNT, learning(rule, 0.002, 1.0)),
        Random::seed_from_u64(6),
    );
    let (mut state, mut action) = (0, learner.explore(&[0], Mask::ALL).unwrap());
    for _ in 0..200_000 {
        let reward;
        (state, reward) = TASK[state as usize][action][random.random_range(0..2)];
        action = learner.step(reward, &[state], Mask::ALL).unwrap();
    }
    assert_near(&learner.values().iter().map(|value| value.to_f64()).collect::<Vec<_>>(), &exact(0.0), 0.4);
}
