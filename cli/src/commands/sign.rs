//! `keygen` and `sign`.

use std::{fmt, path::PathBuf};

use anyhow::Result;
use clap::Args;
use host_core::{fleet::keys, policy::PolicyFile};
use host_link::Target;
use serde::Serialize;

use crate::{
    paths::{check_distinct, check_replaces},
    written::Written,
};

#[derive(Args)]
pub struct Keygen {
    /// Where to write the secret key, as in fleet.key. The public one goes beside it, as fleet.pub.
    #[arg(long, value_name = "KEY")]
    out: PathBuf,
}

#[derive(Serialize)]
pub struct Keys {
    secret_key: PathBuf,
    public_key: PathBuf,
    public_bytes: [u8; 32],
}

#[derive(Args)]
pub struct Sign {
    /// The policy file.
    policy: PathBuf,
    /// The secret key.
    #[arg(long)]
    key: PathBuf,
    /// Its number among your releases. A board that has confirmed it refuses any lower one.
    #[arg(long, value_name = "N")]
    sequence: u32,
    /// First put a network's weights in this board's order, which cannot be done afterwards [default: as they are].
    #[arg(long, value_parser = Target::named)]
    board: Option<Target>,
    /// Where to write the signed policy.
    #[arg(long, value_name = "POLICY")]
    out: PathBuf,
    /// Replace that file if it exists.
    #[arg(long)]
    overwrite: bool,
}

impl Keygen {
    pub fn run(self) -> Result<Keys> {
        let (public_bytes, public_key) = keys::generate(&self.out)?;
        Ok(Keys { secret_key: self.out, public_key, public_bytes })
    }
}

impl Sign {
    pub fn run(self) -> Result<Written> {
        check_replaces(&self.out, self.overwrite)?;
        check_distinct([&self.key, &self.out])?;
        let file = PolicyFile::read(&self.policy)?;
        let file = self.board.map_or(Ok(file.clone()), |board| file.packed_for(board.has_helium()))?;
        Written::write(&keys::sign(&file, &self.key, self.sequence)?, self.out)
    }
}

impl fmt::Display for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "secret     {}: keep it safe, since boards that trust it take updates from no other",
            self.secret_key.display()
        )?;
        writeln!(f, "public     {}", self.public_key.display())?;
        writeln!(f, "in Rust    Key::new({:?})", self.public_bytes)
    }
}
