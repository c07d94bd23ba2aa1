use std::{fmt, path::PathBuf};

use anyhow::Result;
use clap::Args;
use host_core::{
    bundle::{self, Platform},
    fleet::keys,
    policy::PolicyFile,
};
use serde::Serialize;

use crate::options::word;

#[derive(Args)]
pub struct Bundle {
    /// The policy file.
    policy: PathBuf,
    /// c, arduino, zephyr or rust.
    #[arg(long = "for", value_name = "PLATFORM", value_parser = word::<Platform>)]
    platform: Platform,
    /// What its types and functions start with, so that two policies can share a program.
    #[arg(long, default_value = "policy")]
    name: String,
    /// The folder to write [default: fieldq_NAME].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A public key. Its device then takes only policies that are signed with the secret one, as this one must be.
    #[arg(long, value_name = "KEY.pub")]
    trust: Option<PathBuf>,
    /// Replace the files of an earlier bundle in that folder. Any others stay.
    #[arg(long)]
    overwrite: bool,
}

#[derive(Serialize)]
pub struct Bundled {
    folder: PathBuf,
    policy_bytes: usize,
    ram_bytes: usize,
}

impl Bundle {
    pub fn run(self) -> Result<Bundled> {
        let folder = self.out.unwrap_or_else(|| format!("fieldq_{}", self.name).into());
        bundle::check_place(&folder, self.overwrite)?;
        let key = self.trust.as_deref().map(keys::read_public).transpose()?;
        let bundle = bundle::Bundle { platform: self.platform, name: &self.name, key };
        let file = bundle.write(&PolicyFile::read(&self.policy)?, &folder)?;
        Ok(Bundled { folder, policy_bytes: file.board_bytes().len(), ram_bytes: file.policy().ram_bytes() })
    }
}

impl fmt::Display for Bundled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "policy     {} bytes, and {} of RAM", self.policy_bytes, self.ram_bytes)?;
        writeln!(f, "next       {} says how to build it", self.folder.join("README.md").display())
    }
}
