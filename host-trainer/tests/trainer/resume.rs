//! A run that carries on from a checkpoint.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use anyhow::bail;
use host_core::{
    run::{Job, Run, RunFolder},
    settings::TargetKind,
    simulator::Simulator,
};

use crate::tasks::{checkpoint, job, learn, task, train};

/// Trains until the first checkpoint at or past `steps`, which it reads back from a folder.
fn interrupt(simulator: &mut Simulator, job: &Job, stored: Option<Run>, steps: u64) -> Run {
    let directory = tempfile::tempdir().unwrap();
    let folder = RunFolder(directory.path().into());
    let mut save = |run: &Run| {
        if run.env_steps >= steps {
            folder.saver(true)(run)?;
            bail!("interrupted");
        }
        Ok(())
    };
    assert_eq!(train(job, simulator, stored, &mut save).unwrap_err().to_string(), "interrupted");
    folder.load().unwrap()
}

fn resume(simulator: &mut Simulator, job: &Job, stored: Run) -> Run {
    train(job, simulator, Some(stored), &mut |_: &Run| Ok(())).unwrap()
}

#[test]
fn a_run_that_is_stopped_twice_ends_exactly_as_one_that_is_not() {
    for target in [TargetKind::Average, TargetKind::TwoTimescale] {
        let mut job = job(9000, 0.99);
        (job.source, job.settings.history) = (host_core::simulator::Source::Builtin("cartpole".into()), 2);
        (job.settings.network.target, job.settings.network.replay_capacity) = (target, 3000);
        let whole = learn(&mut job.simulator().unwrap(), &job);

        job.settings.checkpoint_seconds = 0.0;
        let first = interrupt(&mut job.simulator().unwrap(), &job, None, 1);
        let second = interrupt(&mut job.simulator().unwrap(), &job, Some(first.clone()), 5000);
        assert!(first.env_steps < 2048 && second.env_steps < 9000);
        let resumed = resume(&mut job.simulator().unwrap(), &job, second);
        assert_eq!(checkpoint(&resumed).parameters, checkpoint(&whole).parameters);
        let curve = |run: &Run| {
            run.metrics.iter().map(|row| (row.steps, row.greedy_return, row.loss)).collect::<Vec<_>>()
        };
        assert!(curve(&resumed) == curve(&whole) && resumed.state == whole.state);
    }
}

#[test]
fn a_simulator_that_ignores_its_seed_starts_its_episodes_again() {
    // Its masks and ends follow a count of all calls, so the stored actions no longer fit.
    let calls = Arc::new(AtomicU32::new(0));
    let wayward = || {
        let calls = calls.clone();
        task(1, 3, 50, move |lane, action, _| {
            assert!(action.is_none_or(|action| lane.allowed[action] && lane.observation[0] == 0.0));
            calls.store(calls.load(Relaxed).wrapping_mul(1_664_525).wrapping_add(1_013_904_223), Relaxed);
            let draw = calls.load(Relaxed) >> 16;
            (lane.reward, lane.terminated) =
                ((action == Some(2)).into(), action.is_some() && draw.is_multiple_of(20));
            (lane.observation[0], lane.allowed) =
                (lane.terminated.into(), vec![draw.is_multiple_of(3), !draw.is_multiple_of(3), true]);
        })
    };
    let mut job = job(5000, 0.5);
    job.settings.checkpoint_seconds = 0.0;
    let stored = interrupt(&mut wayward(), &job, None, 2100);
    assert!(stored.env_steps < 5000);
    assert_eq!(resume(&mut wayward(), &job, stored).env_steps, 5000);
}
