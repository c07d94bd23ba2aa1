//! The statistics of the export check, and the seeds behind each figure.

use std::collections::HashSet;

use host_core::{
    check::{Finding, Verdict},
    play::{Episode, one_by_one, play},
    seeds::{Purpose, Seeds},
    simulator::{Setup, Simulator, Source},
    statistics::Moments,
};

/// The teacher scores 100 and random play 0, so the student may lose 2.
fn finding(episodes: usize, student: impl Fn(usize) -> f64) -> Finding {
    let episode = |total| Episode { total, steps: 1 };
    let student: Vec<_> = (0..episodes).map(student).map(episode).collect();
    Verdict::weigh(&vec![episode(100.0); episodes], &student, 0.0, 0.02).finding
}

#[test]
fn a_student_passes_only_when_its_loss_is_shown_to_be_small() {
    assert_eq!(finding(200, |_| 98.5), Finding::Passed);
    assert_eq!(finding(200, |_| 97.5), Finding::Failed);
    let rarely_fails = |episode| if episode % 100 == 0 { 0.0 } else { 100.0 };
    assert_eq!(finding(200, rarely_fails), Finding::Unclear);
    assert_eq!(finding(800, rarely_fails), Finding::Passed);
}

#[test]
fn no_seed_serves_two_purposes() {
    let purposes =
        [Purpose::Training, Purpose::Selection, Purpose::Distillation, Purpose::Check, Purpose::Report];
    let ours = purposes.into_iter().flat_map(|purpose| Seeds::new(7, purpose).take(10_000));
    assert_eq!(ours.chain(0..10_000).collect::<HashSet<_>>().len(), 60_000);
}

#[test]
fn episodes_played_side_by_side_equal_those_played_alone() {
    let mut simulator = Simulator::open(&Source::Builtin("cartpole".into()), Setup::default()).unwrap();
    let actor = || one_by_one(|lane| Ok(usize::from(lane.observation[2] > 0.0).into()));
    let seeds: Vec<u32> = (0..50).collect();
    let alone: Vec<Episode> =
        seeds.iter().map(|&seed| play(&mut simulator, &[seed], actor()).unwrap()[0]).collect();
    assert_eq!(play(&mut simulator, &seeds, actor()).unwrap(), alone);
    assert!(alone.iter().all(|episode| episode.total == f64::from(episode.steps)) && alone[0] != alone[1]);
}

#[test]
fn a_confidence_interval_follows_students_t() {
    for (count, t) in [(5, 2.776), (16, 2.131), (100, 1.984)] {
        let sample: Moments = (0..count).map(f64::from).collect();
        assert!((sample.interval() / sample.standard_error() / t - 1.0).abs() < 0.01);
    }
}
