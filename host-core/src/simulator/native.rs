//! The built-in tasks, in this process.

use agent_core::Random;
use agent_envs::{Builtin, Step};
use anyhow::Result;
use rand::SeedableRng;

use super::{Backend, Command, Lane};

pub struct Native {
    copies: Vec<(Builtin, Random)>,
}

impl Native {
    pub fn new(task: Builtin) -> Self {
        Self { copies: vec![(task, Random::seed_from_u64(0))] }
    }
}

impl Backend for Native {
    fn run(&mut self, commands: &[(usize, Command)], lanes: &mut [Lane]) -> Result<()> {
        self.copies.resize(lanes.len(), self.copies[0].clone());
        for &(lane, command) in commands {
            let ((task, random), lane) = (&mut self.copies[lane], &mut lanes[lane]);
            let step = match command {
                Command::Step(action) => task.environment().step(action, random),
                Command::Reset(seed) => {
                    *random = Random::seed_from_u64(seed.into());
                    task.environment().reset(random);
                    Step { reward: 0.0, terminated: false }
                }
            };
            task.environment().observe(&mut lane.observation);
            (lane.reward, lane.terminated, lane.truncated) = (step.reward.into(), step.terminated, false);
        }
        Ok(())
    }
}
