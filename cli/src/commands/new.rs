use std::{fmt, path::PathBuf};

use anyhow::Result;
use clap::Args;
use host_core::starter;
use serde::Serialize;

#[derive(Args)]
pub struct New {
    /// The folder for them, which is made if it is missing.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

#[derive(Serialize)]
pub struct Started {
    simulator: PathBuf,
    settings: PathBuf,
}

impl New {
    pub fn run(self) -> Result<Started> {
        starter::write(&self.folder).map(|[simulator, settings]| Started { simulator, settings })
    }
}

impl fmt::Display for Started {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "simulator  {}", self.simulator.display())?;
        writeln!(f, "settings   {}", self.settings.display())?;
        writeln!(
            f,
            "next       in that folder: fieldq train gym:simulator.py:Simulator --config run.toml --out runs/first"
        )
    }
}
