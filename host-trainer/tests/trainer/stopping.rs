//! When training ends, and how long it explores, if nothing is set.

use host_core::{
    run::Run,
    settings::{AgentKind, Settings},
    simulator::Simulator,
};
use rand::RngExt;

use crate::tasks::{job, learn, task};

fn learn_until_done(mut simulator: Simulator, steps: Option<u64>) -> Run {
    let mut job = job(0, 0.5);
    job.settings = Settings { gamma: 0.5, steps, ..Settings::preset(AgentKind::Dqn) };
    learn(&mut simulator, &job)
}

/// Action 0 pays 1 and action 1 nothing, except that its `jackpot`-th use pays 50.
fn lottery(jackpot: u32) -> Simulator {
    let mut tickets = 0;
    task(1, 2, 1, move |lane, action, _| {
        tickets += u32::from(action == Some(1));
        let prize = if tickets == jackpot { 50.0 } else { 0.0 };
        (lane.reward, lane.terminated) =
            (action.map_or(0.0, |action| [1.0, prize][action]), action.is_some());
    })
}

#[test]
fn training_ends_when_nothing_is_gained_and_waits_after_a_record() {
    assert!((34_000..38_000).contains(&learn_until_done(lottery(u32::MAX), None).env_steps));
    let run = learn_until_done(lottery(4000), None);
    let record = run.metrics.iter().find(|row| row.support_high > Some(50.0)).unwrap().steps;
    assert!(
        record > 10_000 && (record + 28_000..record + 38_000).contains(&run.env_steps),
        "{record} {}",
        run.env_steps
    );
}

#[test]
fn a_rare_disaster_in_random_play_does_not_keep_training_from_ending() {
    let risky = task(1, 2, 40, |lane, action, random| {
        lane.reward = match action {
            Some(1) if random.random_bool(0.004) => -1000.0,
            action => (action == Some(0)).into(),
        };
    });
    assert!(learn_until_done(risky, None).env_steps < 200_000);
}

#[test]
fn exploration_starts_over_until_something_is_found() {
    let highest_late_epsilon = |simulator| {
        let metrics = learn_until_done(simulator, Some(45_000)).metrics;
        metrics.iter().filter(|row| row.steps > 35_000).map(|row| row.epsilon).fold(0.0, f64::max)
    };
    assert!(highest_late_epsilon(task(1, 2, 10, |_, _, _| ())) > 0.2);
    assert!(highest_late_epsilon(lottery(u32::MAX)) < 0.011);
}
