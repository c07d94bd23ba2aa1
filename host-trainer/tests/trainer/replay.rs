use agent_core::Random;
use host_core::{
    play::one_by_one,
    seeds::{Purpose, Seeds},
    simulator::Lane,
};
use host_trainer::{
    experience::Experience,
    replay::{NStep, Replay, SumTree, Transition},
};
use rand::{RngExt, SeedableRng};

use crate::tasks::{assert_near, job, task};

pub fn transition(action: usize, reward: f64, discount: f64) -> Transition {
    Transition {
        state: vec![0.0],
        action: action.into(),
        reward,
        discount,
        next_state: vec![1.0],
        next_allowed: Vec::new(),
    }
}

/// Each observation is its step's number. The one after a reset is offset by a half, as a marker.
#[test]
fn n_step_returns_equal_a_brute_force_sum_and_stay_in_their_episode() {
    let (mut random, discount) = (Random::seed_from_u64(1), 0.9_f64);
    for n in [1, 3, 5] {
        let steps: Vec<Lane> = (1..=2000)
            .map(|step| Lane {
                observation: vec![step as f32],
                reward: random.random_range(-1.0..1.0),
                terminated: random.random_bool(0.1),
                truncated: random.random_bool(0.1) || step == 2000,
                ..Lane::default()
            })
            .collect();
        let cut_after: Vec<bool> = steps.iter().map(|_| random.random_bool(0.1)).collect();
        let (mut window, mut transitions) = (NStep::new(n, discount), Vec::new());
        for (step, after) in steps.iter().enumerate() {
            let marker = if step > 0 && steps[step - 1].ended() { 0.5 } else { 0.0 };
            window.push(vec![step as f32 + marker], step.into(), after, |transition| {
                transitions.push(transition)
            });
            if cut_after[step] {
                window.cut(after, |transition| transitions.push(transition));
            }
        }

        assert_eq!(transitions.len(), steps.len());
        for (start, transition) in transitions.iter().enumerate() {
            let last = (start..)
                .find(|&step| steps[step].ended() || cut_after[step] || step == start + n - 1)
                .unwrap();
            let reward: f64 =
                (start..=last).map(|step| discount.powi((step - start) as i32) * steps[step].reward).sum();
            let weight = if steps[last].terminated { 0.0 } else { discount.powi((last - start + 1) as i32) };
            assert_eq!((transition.action.index(), transition.state[0].floor()), (Some(start), start as f32));
            assert!(
                (transition.reward - reward).abs() < 1e-12 && (transition.discount - weight).abs() < 1e-12
            );
            assert_eq!(transition.next_state, steps[last].observation);
        }
    }
}

#[test]
fn ten_million_priority_updates_never_lead_to_an_empty_slot() {
    let (mut random, mut tree, filled) = (Random::seed_from_u64(2), SumTree::new(1000), 600);
    for update in 0..10_000_000 {
        tree.set(update % filled, f64::from(random.random::<f32>().powi(8)) * 1e9 + 1e-9);
    }
    let exact: f64 = (0..filled).map(|slot| tree.get(slot)).sum();
    assert!((tree.total() / exact - 1.0).abs() < 1e-12);
    let masses = (0..100_000).map(|_| random.random::<f64>()).chain([0.0, 1.0, 1.1]);
    assert!(masses.into_iter().all(|share| tree.find(share * tree.total()) < filled));
}

#[test]
fn draws_follow_priorities_and_weights_undo_them() {
    let (mut random, mut replay) = (Random::seed_from_u64(3), Replay::new(3, 0.5));
    (0..4).for_each(|action| replay.push(transition(action, 0.0, 0.0)));
    replay.reprioritize(&[0, 1, 2], &[1.0, 4.0, 49.0]).unwrap();
    assert!(replay.reprioritize(&[0, 1], &[100.0, f32::NAN]).unwrap_err().to_string().contains("NaN"));

    // The fourth transition took the first one's slot.
    let (mut draws, mut weights) = ([0.0_f32; 4], [0.0_f32; 4]);
    for _ in 0..1000 {
        for (transition, weight) in replay.weighted(&replay.draw(32, &mut random), 1.0) {
            draws[transition.action.index().unwrap()] += 1.0 / 32_000.0;
            weights[transition.action.index().unwrap()] += weight / 32_000.0;
        }
    }
    assert_near(&draws, &[0.0, 0.2, 0.7, 0.1], 0.005);
    assert_near(&weights, &[0.0, 0.1, 0.1, 0.1], 0.005);
}

#[test]
fn uniform_replay_draws_the_most_recent_steps_evenly_whatever_their_errors() {
    let mut replay = Replay::new(4, 0.0);
    (0..10).for_each(|action| replay.push(transition(action, 0.0, 0.0)));
    replay.reprioritize(&[0, 1], &[1000.0, 0.0]).unwrap();
    let mut draws = [0; 10];
    for (transition, weight) in replay.weighted(&replay.draw(400, &mut Random::seed_from_u64(4)), 1.0) {
        draws[transition.action.index().unwrap()] += weight as u32;
    }
    assert_eq!(draws, [0, 0, 0, 0, 0, 0, 100, 100, 100, 100]);
}

#[test]
fn random_play_gives_one_step_returns_whatever_the_untrained_network_prefers() {
    let (mut simulator, settings) = (task(1, 2, 100, |_, _, _| ()), job(0, 0.5).settings);
    let mut experience =
        Experience::start(&mut simulator, &settings, Seeds::new(0, Purpose::Training)).unwrap();
    for _ in 0..50 {
        experience.step(&mut simulator, &settings, 1.0, one_by_one(|_| Ok(0.into()))).unwrap();
    }
    let stored = experience.replay.weighted(&(0..390).collect::<Vec<_>>(), 1.0);
    assert!(stored.iter().all(|(transition, _)| transition.discount == 0.5));
}

/// An observation is its episode's wage, which each step pays, and the steps left in it.
#[test]
fn the_returns_of_environments_that_run_side_by_side_never_mix() {
    let mut simulator = task(2, 1, 100, |lane, action, random| match action {
        None => lane.observation = vec![random.random(), random.random_range(1..9) as f32],
        Some(_) => {
            lane.observation[1] -= 1.0;
            (lane.reward, lane.terminated) = (lane.observation[0].into(), lane.observation[1] == 0.0);
        }
    });
    let settings = job(0, 0.5).settings;
    let mut experience =
        Experience::start(&mut simulator, &settings, Seeds::new(0, Purpose::Training)).unwrap();
    for _ in 0..100 {
        experience.step(&mut simulator, &settings, 0.0, one_by_one(|_| Ok(0.into()))).unwrap();
    }
    for (transition, _) in experience.replay.weighted(&(0..700).collect::<Vec<_>>(), 1.0) {
        let (wage, left) = (transition.state[0], transition.state[1]);
        let steps = left.min(settings.network.n_step as f32);
        assert_eq!(transition.next_state, [wage, left - steps]);
        let discount = if steps == left { 0.0 } else { 0.5_f32.powf(steps) };
        let expected = [wage * (2.0 - 2.0 * 0.5_f32.powf(steps)), discount];
        assert_near(&[transition.reward as f32, transition.discount as f32], &expected, 1e-6);
    }
}
