use std::fmt;

use anyhow::Result;
use clap::Args;
use host_core::{
    doctor::{Finding, examine},
    installation,
};
use serde::Serialize;

use crate::options::Python;

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    python: Python,
}

#[derive(Serialize)]
pub struct Findings {
    findings: Vec<Finding>,
}

impl Doctor {
    pub fn run(self) -> Result<Findings> {
        Ok(Findings { findings: examine(&self.python.chosen()?.unwrap_or_else(installation::python))? })
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { name, needed_for, works, detail, cure } in &self.findings {
            writeln!(f, "{:<8} {name:<20} {detail}", if *works { "ok" } else { "missing" })?;
            if let Some(cure) = cure {
                writeln!(f, "{:<29} needed for {needed_for}\n{:<29} to get it: {cure}", "", "")?;
            }
        }
        Ok(())
    }
}
