use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use host_core::policy::PolicyFile;
use host_link::Machine;

use crate::{paths::check_replaces, written::Written};

#[derive(Args)]
pub struct Repack {
    /// The policy file.
    policy: PathBuf,
    /// The emulated board with your core. Only mps3-an547, for Helium, wants an order of its own.
    #[arg(long, value_parser = Machine::named)]
    board: Machine,
    /// Where to write the policy.
    #[arg(long, value_name = "POLICY")]
    out: PathBuf,
    /// Replace that file if it exists.
    #[arg(long)]
    overwrite: bool,
}

impl Repack {
    pub fn run(self) -> Result<Written> {
        check_replaces(&self.out, self.overwrite)?;
        Written::write(&PolicyFile::read(&self.policy)?.packed_for(self.board.has_helium)?, self.out)
    }
}
