use std::{fmt, path::PathBuf};

use agent_core::{
    Mask,
    table::{Next, Saturations},
};
use agent_envs::Builtin;
use anyhow::Result;
use clap::{Args, value_parser};
use host_core::{
    policy::PolicyFile,
    practice::{Length, Pupil, World, practice},
    simulator::{Setup, Simulator, Source, builtin},
    statistics::Rounded,
};
use host_link::Board;
use serde::Serialize;

use crate::{
    options::{EnvArgs, Place, Python, boot, check_replaces},
    output::Bar,
};

#[derive(Args)]
pub struct Practice {
    /// A table, or a network with corrections. `train --agent q-learning --steps 0` makes an empty table.
    policy: PathBuf,
    /// Any environment. With --emulate, a built-in task runs on the chip too.
    #[arg(long)]
    env: String,
    /// How many episodes to learn from [default: 1000, unless --steps is given].
    #[arg(long, value_parser = value_parser!(u64).range(1..))]
    episodes: Option<u64>,
    /// Stop with the episode that makes this many steps.
    #[arg(long, value_parser = value_parser!(u64).range(1..))]
    steps: Option<u64>,
    /// Cut episodes off after this many steps [default: the task's time limit].
    #[arg(long, value_name = "STEPS", value_parser = value_parser!(u32).range(1..))]
    horizon: Option<u32>,
    /// Decides every random choice.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where to write the policy with what it has learned.
    #[arg(long, value_name = "POLICY")]
    out: PathBuf,
    /// Replace that file if it exists.
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    env_args: EnvArgs,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    python: Python,
}

#[derive(Serialize)]
pub struct Practiced {
    policy: PathBuf,
    policy_bytes: usize,
    episodes: u64,
    env_steps: u64,
    exploring_return: f64,
    late_return: f64,
    saturations: Saturations,
}

impl Practice {
    pub fn run(self) -> Result<Practiced> {
        check_replaces(&self.out, self.overwrite)?;
        let (file, source) = (PolicyFile::read(&self.policy)?, self.python.source(&self.env)?);
        source.check_spares(&self.out)?;
        let setup =
            Setup { arguments: self.env_args.arguments(), horizon: self.horizon, ..Setup::for_policy(&file) };
        let simulator = Simulator::open(&source, setup)?;
        file.interface().check_matches(simulator.interface())?;
        let mut world = match source {
            Source::Builtin(name) if self.horizon.is_none() => World::Beside(builtin(&name)?),
            _ => World::Host(simulator),
        };
        let episodes = self.episodes.unwrap_or(if self.steps.is_some() { u64::MAX } else { 1000 });
        let length = Length { episodes, steps: self.steps.unwrap_or(u64::MAX) };
        let mut teach =
            |pupil: &mut dyn Pupil| practice(&file, pupil, &mut world, length, self.seed, &mut Bar::new());
        let done = match self.place.emulate {
            None => file.with_agent(|agent| teach(agent))?,
            Some(machine) => teach(&mut OnBoard(boot(machine, &file)?))?,
        };
        done.policy.write(&self.out)?;
        Ok(Practiced {
            policy: self.out,
            policy_bytes: done.policy.bytes().len(),
            episodes: done.length.episodes,
            env_steps: done.length.steps,
            exploring_return: done.exploring_return,
            late_return: done.late_return,
            saturations: done.saturations,
        })
    }
}

struct OnBoard(Board);

impl Pupil for OnBoard {
    fn seed(&mut self, seed: u64) -> Result<()> {
        self.0.seed(seed)
    }

    fn explore(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize> {
        self.0.explore(observation, mask)
    }

    fn advance(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>> {
        self.0.advance(reward, next)
    }

    fn practice(
        &mut self,
        task: &mut Builtin,
        episodes: u32,
        steps: u32,
        seed: u64,
    ) -> Result<agent_core::link::Practice> {
        self.0.practice(task.environment().spec().name, episodes, steps, seed)
    }

    fn read_learned(&mut self) -> Result<(Vec<u8>, u32, Saturations)> {
        self.0.read_learned()
    }
}

impl fmt::Display for Practiced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Saturations { rewards, values } = self.saturations;
        writeln!(f, "policy     {}: {} bytes", self.policy.display(), self.policy_bytes)?;
        writeln!(
            f,
            "learned    from {} steps; {rewards} rewards and {values} values met a limit",
            self.env_steps
        )?;
        writeln!(
            f,
            "exploring  {} on average over {} episodes, and {} in the last quarter",
            Rounded(self.exploring_return),
            self.episodes,
            Rounded(self.late_return)
        )
    }
}
