//! Small tasks, and a way to train on them.

use agent_core::Random;
use anyhow::Result;
use host_core::{
    interface::Interface,
    run::{Checkpoint, Job, Learned, Run},
    settings::Settings,
    simulator::{Backend, Command, Lane, Simulator, Source},
};
use host_trainer::{rainbow::Teacher, training::train};
use rand::SeedableRng;
use tch::Device;

/// Calls a function with the lane and the action, or with no action to start an episode.
struct Scripted<Step>(Step, Vec<Random>);

impl<Step: FnMut(&mut Lane, Option<usize>, &mut Random)> Backend for Scripted<Step> {
    fn run(&mut self, commands: &[(usize, Command)], lanes: &mut [Lane]) -> Result<()> {
        self.1.resize(lanes.len(), Random::seed_from_u64(0));
        for &(index, command) in commands {
            let (lane, random) = (&mut lanes[index], &mut self.1[index]);
            (lane.reward, lane.terminated, lane.truncated) = (0.0, false, false);
            match command {
                Command::Step(action) => self.0(lane, Some(action), random),
                Command::Reset(seed) => {
                    *random = Random::seed_from_u64(seed.into());
                    self.0(lane, None, random);
                }
            }
        }
        Ok(())
    }
}

pub fn task(
    inputs: usize,
    actions: usize,
    horizon: u32,
    step: impl FnMut(&mut Lane, Option<usize>, &mut Random) + 'static,
) -> Simulator {
    Simulator::new(Box::new(Scripted(step, Vec::new())), Interface::plain(inputs, actions), Some(horizon))
        .unwrap()
}

pub fn job(steps: u64, gamma: f64) -> Job {
    tch::set_num_threads(1);
    Job {
        source: Source::Builtin("unused".into()),
        settings: Settings { steps: Some(steps), gamma, ..Settings::default() },
    }
}

pub fn learn(simulator: &mut Simulator, job: &Job) -> Run {
    train(job, simulator, Device::Cpu, &mut |_| Ok(()), &mut |_| ()).unwrap()
}

pub fn checkpoint(run: &Run) -> &Checkpoint {
    let Learned::Teacher(checkpoint) = &run.learned else { panic!("Rainbow learns a teacher") };
    checkpoint
}

pub fn teacher(run: &Run) -> Teacher<'_> {
    Teacher::new(checkpoint(run), run.interface.actions(), &run.job.settings.rainbow).unwrap()
}

#[track_caller]
pub fn assert_near(values: &[f32], expected: &[f32], tolerance: f32) {
    let near = values.len() == expected.len()
        && values.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near, "{values:?} is not within {tolerance} of {expected:?}");
}
