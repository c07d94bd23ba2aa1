use std::{fmt, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use host_core::{
    fleet::merge::{Sources, merge},
    policy::PolicyFile,
};
use serde::Serialize;

use crate::{
    paths::{check_distinct, check_replaces},
    written::Written,
};

#[derive(Args)]
pub struct Merge {
    /// The tables, from `pull` or `practice`.
    #[arg(value_name = "POLICY", required = true)]
    policies: Vec<PathBuf>,
    /// The policy that they all descend from [default: the one that each was flashed with].
    #[arg(long, value_name = "POLICY")]
    start: Option<PathBuf>,
    /// Where to write the merged table.
    #[arg(long, value_name = "POLICY")]
    out: PathBuf,
    /// Replace that file if it exists.
    #[arg(long)]
    overwrite: bool,
}

#[derive(Serialize)]
pub struct Merged {
    #[serde(flatten)]
    written: Written,
    #[serde(flatten)]
    sources: Sources,
}

impl Merge {
    pub fn run(self) -> Result<Merged> {
        check_replaces(&self.out, self.overwrite)?;
        let is_out = |path| check_distinct([path, &self.out]).is_err();
        ensure!(
            !self.policies.iter().any(is_out),
            "{} is among the tables, so an earlier merge would count again; name another --out",
            self.out.display()
        );
        let start = self.start.as_deref().map(PolicyFile::read).transpose()?;
        let (file, sources) = merge(&self.policies, start.as_ref())?;
        Ok(Merged { written: Written::write(&file, self.out)?, sources })
    }
}

impl fmt::Display for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Sources { steps, from_nothing, by_visits, learned_values, values } = &self.sources;
        let total: u64 = steps.iter().copied().map(u64::from).sum();
        writeln!(
            f,
            "{:11}merged     {} tables, with {total} steps since their start",
            self.written,
            steps.len()
        )?;
        if *from_nothing {
            writeln!(
                f,
                "start      none is recorded, so each counts as trained from nothing; if they share one, name it with --start"
            )?;
        }
        writeln!(f, "learned    {learned_values} of {values} values")?;
        match by_visits {
            true => writeln!(f, "weighted   by each value's visits"),
            false => writeln!(
                f,
                "weighted   by the steps of the boards that changed a value; train with --count-visits to weigh by visits"
            ),
        }
    }
}
