use std::{fmt, path::PathBuf};

use anyhow::Result;
use clap::Args;
use host_core::{
    counting::{Counts, count},
    observations::read_csv,
    policy::PolicyFile,
};
use host_link::Machine;
use serde::Serialize;

use crate::output::Bar;

#[derive(Args)]
pub struct Bench {
    /// The policy file.
    policy: PathBuf,
    /// microbit (Cortex-M0), mps2-an385 (M3), mps2-an386 (M4F), mps3-an547 (M55) or riscv-virt (RV32IMAC).
    #[arg(long, value_name = "BOARD", value_parser = Machine::named)]
    emulate: Machine,
    /// A CSV file: a header, then one observation a row [default: the policy's known answers].
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Counted {
    board: &'static str,
    core: &'static str,
    #[serde(flatten)]
    counts: Counts,
}

impl Bench {
    pub fn run(self) -> Result<Counted> {
        let file = PolicyFile::read(&self.policy)?;
        let observations = match &self.inputs {
            Some(path) => read_csv(path, &file.interface())?,
            None => file.examples(),
        };
        let counts = count(self.emulate, &file, &observations, &mut Bar::new())?;
        Ok(Counted { board: self.emulate.name, core: self.emulate.core, counts })
    }
}

impl fmt::Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "instructions on the emulated {} ({}), over {} observations",
            self.board, self.core, self.counts.observations
        )?;
        writeln!(f, "{:>9.0}  from quantized input to action, on average", self.counts.network_instructions)?;
        writeln!(f, "{:>9.0}  from raw input to action, on average", self.counts.decision_instructions)?;
        writeln!(f, "{:>9}  from raw input to action, at worst", self.counts.worst_case_instructions)?;
        self.counts.step_instructions.iter().try_for_each(|step| {
            writeln!(f, "{step:>9.0}  to learn from a reward and choose again, on average")
        })
    }
}
