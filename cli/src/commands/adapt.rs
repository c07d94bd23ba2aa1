use std::{fmt, path::PathBuf};

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use host_core::{
    adapt::{Description, Options, add_corrections},
    policy::PolicyFile,
    simulator::Simulator,
};
use serde::Serialize;

use crate::{environment::Environment, output::Bar, paths::check_replaces, written::Written};

#[derive(Args)]
pub struct Adapt {
    /// A policy with a network. It needs the environment that it was trained for.
    policy: PathBuf,
    #[command(flatten)]
    environment: Environment,
    /// Where to write the policy.
    #[arg(long, value_name = "POLICY")]
    out: PathBuf,
    /// Replace that file if it exists.
    #[arg(long)]
    overwrite: bool,
    /// Only set the policy's corrections back to zero.
    #[arg(long, conflicts_with_all = ["env", "size", "bound", "always", "horizon", "env_arg"])]
    reset: bool,
    /// The most that the corrections may take.
    #[arg(long, default_value = "4KiB", value_parser = |text: &str| parse_size::parse_size(text))]
    size: u64,
    /// The most that they may change a Q-value, in units of reward [default: about twice the mean gap between actions].
    #[arg(long)]
    bound: Option<f64>,
    /// Explore and learn all the time, and not only while the return is down.
    #[arg(long)]
    always: bool,
    /// Cut episodes off after this many steps [default: the run's, or the task's time limit].
    #[arg(long, value_name = "STEPS", value_parser = value_parser!(u32).range(1..=100_000))]
    horizon: Option<u32>,
    /// Decides every random choice.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

#[derive(Serialize)]
pub struct Adapted {
    #[serde(flatten)]
    written: Written,
    corrections: Description,
}

impl Adapt {
    pub fn run(self) -> Result<Adapted> {
        check_replaces(&self.out, self.overwrite)?;
        let file = PolicyFile::read(&self.policy)?;
        let adapting = if self.reset {
            Description::of(&file).context("the policy has no corrections to reset")?;
            file.with_corrections_learned(&[], 0)?
        } else {
            let (source, setup) = self.environment.choose(&self.policy, &file, self.horizon)?;
            let options =
                Options { size: self.size as usize, bound: self.bound, always: self.always, seed: self.seed };
            add_corrections(&file, &mut Simulator::open(&source, setup)?, options, &mut Bar::new())?
        };
        Ok(Adapted {
            written: Written::write(&adapting, self.out)?,
            corrections: Description::of(&adapting).context("the policy has corrections")?,
        })
    }
}

impl fmt::Display for Adapted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:13}", self.written)?;
        self.corrections.fmt(f)
    }
}
