//! Which environment a policy plays in: the one that is named, or that of its run.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use host_core::{
    policy::PolicyFile,
    progress::Progress,
    run::RunFolder,
    simulator::{Setup, Source},
};

use crate::{
    options::{EnvArgs, Python},
    output::Bar,
};

#[derive(Args)]
pub struct Environment {
    /// A built-in task, gym:ID, gym:file.py:ClassName, rust:PROGRAM or a CSV file of transitions [default: that of the run in the policy's folder, with its arguments and horizon].
    #[arg(long)]
    env: Option<String>,
    #[command(flatten)]
    env_args: EnvArgs,
    #[command(flatten)]
    python: Python,
}

impl Environment {
    /// Where the `file` at the path `policy` is to play. A named environment takes nothing from a
    /// run, so that any two policies meet the same one.
    pub fn choose(&self, policy: &Path, file: &PolicyFile, horizon: Option<u32>) -> Result<(Source, Setup)> {
        let (folder, mut bar) = (RunFolder::of_policy(policy), Bar::new());
        let setup = Setup { arguments: self.env_args.arguments(), horizon, ..Setup::for_policy(file) };
        let Some(env) = &self.env else {
            let job = folder.load().context("name an environment with --env")?.job;
            let source = self.python.stored_source(&job)?;
            bar.note(format!("playing in the run's environment, {source}"));
            let arguments = job.settings.env_args.into_iter().chain(setup.arguments).collect();
            return Ok((source, Setup { arguments, horizon: horizon.or(job.settings.horizon), ..setup }));
        };
        let mut trained = folder.settings().map(|settings| settings.env_args).unwrap_or_default();
        trained.retain(|name, _| !setup.arguments.contains_key(name));
        if folder.has_run() && !trained.is_empty() {
            let spelled: Vec<String> =
                trained.iter().map(|(name, value)| format!("{name}={value}")).collect();
            bar.note(format!(
                "note: the run had {}, and --env takes nothing from it; leave --env out to play as it trained",
                spelled.join(", ")
            ));
        }
        Ok((self.python.source(env)?, setup))
    }
}
