use std::{fmt, path::PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use host_core::{
    interface::Interface, policy::PolicyFile, progress::Progress, simulator::builtin, statistics::Rounded,
};
use host_link::Machine;
use serde::Serialize;

use crate::{options::boot, output::Bar};

/// The episodes of one request, so that the board answers often.
const ROUND_EPISODES: u32 = 10;

#[derive(Args)]
pub struct Practice {
    /// A policy with a table. `train --agent q-learning --steps 0` makes an empty one.
    policy: PathBuf,
    /// The built-in task, which also runs on the chip.
    #[arg(long)]
    env: String,
    /// microbit (Cortex-M0) or mps2-an386 (Cortex-M4F).
    #[arg(long, value_name = "BOARD", value_parser = Machine::named)]
    emulate: Machine,
    /// How many episodes to learn from.
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
    episodes: u32,
    /// Decides every random choice.
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Where to write the policy with what the board has learned.
    #[arg(long, value_name = "POLICY")]
    out: PathBuf,
    /// Replace that file if it exists.
    #[arg(long)]
    overwrite: bool,
}

#[derive(Serialize)]
pub struct Practiced {
    policy: PathBuf,
    policy_bytes: usize,
    episodes: u32,
    env_steps: u64,
    exploring_return: f64,
    saturations: u64,
}

impl Practice {
    pub fn run(self) -> Result<Practiced> {
        ensure!(
            !self.env.starts_with("gym:"),
            "the task runs on the chip, so it must be a built-in one, such as cliff-walking"
        );
        let (file, task) = (PolicyFile::read(&self.policy)?, builtin(&self.env)?.environment().spec());
        file.interface().check_matches(&Interface::of_task(task))?;
        ensure!(
            self.overwrite || !self.out.exists(),
            "{} exists; replace it with --overwrite",
            self.out.display()
        );
        let (mut board, mut bar) = (boot(self.emulate, &file)?, Bar::new());
        let (mut env_steps, mut reward, mut saturations) = (0, 0.0, 0);
        for done in (0..self.episodes).step_by(ROUND_EPISODES as usize) {
            bar.advance("learning", done.into(), self.episodes.into(), String::new());
            let seed = u64::from(self.seed) << 32 | u64::from(done);
            let round = board.practice(task.name, ROUND_EPISODES.min(self.episodes - done), seed)?;
            env_steps += u64::from(round.steps);
            reward += f64::from(round.reward);
            saturations += u64::from(round.saturations);
        }
        let learned = file.with_table_values(&board.read_table()?)?;
        learned.write(&self.out)?;
        Ok(Practiced {
            policy: self.out,
            policy_bytes: learned.bytes().len(),
            episodes: self.episodes,
            env_steps,
            exploring_return: reward / f64::from(self.episodes),
            saturations,
        })
    }
}

impl fmt::Display for Practiced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "policy     {}: {} bytes", self.policy.display(), self.policy_bytes)?;
        writeln!(
            f,
            "learned    from {} steps on the chip; {} updates saturated",
            self.env_steps, self.saturations
        )?;
        writeln!(
            f,
            "exploring  {} on average over {} episodes",
            Rounded(self.exploring_return),
            self.episodes
        )
    }
}
