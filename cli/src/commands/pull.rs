use std::{fmt, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use host_core::{board::Visit, fleet::pull_into};
use serde::Serialize;

use crate::{output::Bar, paths::check_replaces, place::Place, written::Written};

#[derive(Args)]
pub struct Pull {
    /// Where to write the policy, with what it has learned.
    #[arg(long, value_name = "POLICY", required_unless_present = "log")]
    out: Option<PathBuf>,
    /// Take the spare policy: the one before, or one that was rolled back.
    #[arg(long, requires = "out")]
    spare: bool,
    /// Where to write the log of transitions, as CSV.
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Replace those files if they exist.
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(Serialize)]
pub struct Pulled {
    #[serde(flatten)]
    written: Option<Written>,
    learned_steps: u32,
    log: Option<PathBuf>,
    log_rows: Option<usize>,
}

impl Pull {
    pub fn run(self) -> Result<Pulled> {
        self.out.iter().chain(&self.log).try_for_each(|path| check_replaces(path, self.overwrite))?;
        self.place.check_distinct(self.out.iter().chain(&self.log))?;
        self.place.visit(Visit::Looks, |board| {
            let (status, which, mut bar) = (board.status()?, usize::from(self.spare), Bar::new());
            ensure!(!self.spare || status.slots[which].has_started(), "the board has no spare policy");
            let paths = [self.out.as_deref(), self.log.as_deref()];
            let (policy, log_rows) = pull_into(board, (&status, status.slots[which]), paths, &mut bar)?;
            let written = policy.zip(self.out.clone()).map(|(file, path)| Written::of(&file, path));
            Ok(Pulled {
                written,
                learned_steps: status.health.learned_steps[which],
                log: self.log.clone(),
                log_rows,
            })
        })
    }
}

impl fmt::Display for Pulled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(written) = &self.written {
            writeln!(f, "{written:11}learned    from {} steps on the board", self.learned_steps)?;
        }
        let mut log = self.log.iter().zip(self.log_rows);
        log.try_for_each(|(path, rows)| writeln!(f, "log        {}: {rows} transitions", path.display()))
    }
}
