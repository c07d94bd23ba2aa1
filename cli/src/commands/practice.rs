use std::{fmt, path::PathBuf};

use agent_core::{Error, table::Saturations};
use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use host_core::{
    policy::PolicyFile,
    practice::{Length, Pupil, World, practice},
    simulator::{Simulator, Source, builtin},
    statistics::Rounded,
};
use serde::Serialize;

use crate::{environment::Environment, output::Bar, paths::check_replaces, place::Place};

#[derive(Args)]
pub struct Practice {
    /// A table, or a network with corrections. `train --agent q-learning --steps 0` makes an empty table. With --emulate, a built-in task runs on the chip too.
    policy: PathBuf,
    #[command(flatten)]
    environment: Environment,
    /// How many episodes to learn from [default: 1000, unless --steps is given].
    #[arg(long, value_parser = value_parser!(u64).range(1..))]
    episodes: Option<u64>,
    /// Stop with the episode that makes this many steps.
    #[arg(long, value_parser = value_parser!(u64).range(1..))]
    steps: Option<u64>,
    /// Cut episodes off after this many steps [default: the run's, or the task's time limit].
    #[arg(long, value_name = "STEPS", value_parser = value_parser!(u32).range(1..))]
    horizon: Option<u32>,
    /// Decides every random choice.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where to write the policy with what it has learned. A board with a --port or a --flash-file keeps that itself.
    #[arg(long, value_name = "POLICY", required_unless_present_any = ["port", "flash_file"])]
    out: Option<PathBuf>,
    /// Have such a board log its transitions. A network with no corrections then only plays.
    #[arg(long)]
    log: bool,
    /// Replace that file if it exists.
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(Serialize)]
pub struct Practiced {
    policy: Option<PathBuf>,
    policy_bytes: usize,
    episodes: u64,
    env_steps: u64,
    exploring_return: f64,
    late_return: f64,
    saturations: Saturations,
}

impl Practice {
    pub fn run(self) -> Result<Practiced> {
        self.out.iter().try_for_each(|out| check_replaces(out, self.overwrite))?;
        self.place.check_distinct(self.out.iter())?;
        ensure!(
            !self.log || self.place.address().is_some(),
            "--log is for a board with a --port or a --flash-file"
        );
        let file = PolicyFile::read(&self.policy)?;
        let (source, setup) = self.environment.choose(&self.policy, &file, self.horizon)?;
        self.out.iter().try_for_each(|out| source.check_spares(out))?;
        ensure!(file.learns() || self.log, Error::Frozen);
        let has_own_horizon = setup.horizon.is_none();
        let simulator = Simulator::open(&source, setup)?;
        file.interface().check_matches(simulator.interface())?;
        let mut world = match source {
            Source::Builtin(name) if has_own_horizon => World::Beside(builtin(&name)?),
            _ => World::Host(simulator),
        };
        let episodes = self.episodes.unwrap_or(if self.steps.is_some() { u64::MAX } else { 1000 });
        let length = Length { episodes, steps: self.steps.unwrap_or(u64::MAX) };
        let done = self.place.with_board(&file, |board, file| {
            let mut teach =
                |pupil: &mut dyn Pupil| practice(file, pupil, &mut world, length, self.seed, &mut Bar::new());
            match board {
                None => file.with_agent(|agent| teach(agent)),
                Some(board) => {
                    board.set_logging(self.log)?;
                    teach(board)
                }
            }
        })?;
        self.out.iter().try_for_each(|out| done.policy.write(out))?;
        Ok(Practiced {
            policy: self.out,
            policy_bytes: done.policy.board_bytes().len(),
            episodes: done.length.episodes,
            env_steps: done.length.steps,
            exploring_return: done.exploring_return,
            late_return: done.late_return,
            saturations: done.saturations,
        })
    }
}

impl fmt::Display for Practiced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Saturations { rewards, values } = self.saturations;
        if let Some(policy) = &self.policy {
            writeln!(f, "policy     {}: {} bytes", policy.display(), self.policy_bytes)?;
        }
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
