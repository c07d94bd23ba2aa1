//! Options that several commands share.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use host_core::{
    installation,
    run::Job,
    settings::Settings,
    simulator::{Arguments, Source, parse_argument},
};
use host_link::Machine;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

/// Reads a word as the settings file would, in any letter case.
pub fn word<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.to_lowercase().replace('_', "-").into_deserializer())
}

pub fn probability(text: &str) -> Result<f64> {
    let value = text.parse()?;
    ensure!((0.0..=1.0).contains(&value), "a probability is from 0 to 1");
    Ok(value)
}

/// Lets an option that was given win over a setting.
pub fn set<T>(setting: &mut T, option: Option<impl Into<T>>) {
    if let Some(value) = option {
        *setting = value.into();
    }
}

#[derive(Args)]
pub struct Python {
    /// The interpreter for a gym: environment or a .zip [default: the one that `fieldq doctor` names].
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

impl Python {
    /// The chosen interpreter, in a form that holds in any working directory.
    pub fn chosen(&self) -> Result<Option<PathBuf>> {
        Ok(match &self.python {
            Some(path) if path.components().count() > 1 => Some(std::path::absolute(path)?),
            name => name.clone(),
        })
    }

    pub fn source(&self, env: &str) -> Result<Source> {
        let chosen = self.chosen()?;
        Source::parse(env, || chosen.unwrap_or_else(installation::python))
    }

    /// The environment of a stored job, in its own interpreter unless another was chosen.
    pub fn stored_source(&self, job: &Job) -> Result<Source> {
        let mut source = job.source.clone();
        if let Source::Gymnasium { python, .. } = &mut source {
            set(python, self.chosen()?);
        }
        Ok(source)
    }
}

#[derive(Args)]
pub struct EnvArgs {
    /// An argument for a gym: environment's constructor, as in gravity=-9.8. Repeat it for more.
    #[arg(long, value_name = "NAME=VALUE", value_parser = |text: &str| parse_argument(text).map(|pair| Arguments::from([pair])).map_err(|error| format!("{error:#}")))]
    env_arg: Vec<Arguments>,
}

impl EnvArgs {
    pub fn arguments(&self) -> Arguments {
        self.env_arg.iter().flat_map(Arguments::clone).collect()
    }
}

#[derive(Args)]
pub struct ExportOptions {
    /// Decides every random choice [default: 0, or the run's].
    #[arg(long)]
    seed: Option<u64>,
    /// The most that the policy file may take, as in 800 or 4KiB.
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size::parse_size(text))]
    budget: Option<u64>,
    /// The most RAM that its buffer may take.
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size::parse_size(text))]
    ram: Option<u64>,
    /// The most instructions that a decision may take on the --board, at worst.
    #[arg(long, value_name = "N")]
    instructions: Option<usize>,
    /// The emulated board that those caps are for: microbit, mps2-an385, mps2-an386, mps3-an547 or riscv-virt.
    #[arg(long, value_parser = Machine::named)]
    board: Option<Machine>,
    /// The student's hidden layers, as in 16,16 [default: the smallest that keep the return].
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = "Networks")]
    hidden: Option<Vec<usize>>,
    /// How hard the student is pushed toward zero activations, which the kernels skip [default: 0.3].
    #[arg(long, value_name = "WEIGHT", help_heading = "Networks")]
    sparsity: Option<f64>,
    /// The share of the teacher's gain over random play that the student may lose [default: 0.02].
    #[arg(long, value_name = "SHARE", help_heading = "Networks")]
    margin: Option<f64>,
    #[command(flatten)]
    pub python: Python,
}

impl ExportOptions {
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        set(&mut settings.seed, self.seed);
        set(&mut settings.export.budget, self.budget.map(|bytes| bytes as usize));
        set(&mut settings.export.ram, self.ram.map(|bytes| bytes as usize));
        set(&mut settings.export.instructions, self.instructions);
        set(&mut settings.export.board, self.board.map(|machine| machine.name.to_string()));
        set(&mut settings.export.hidden, self.hidden.clone());
        set(&mut settings.export.sparsity, self.sparsity);
        set(&mut settings.export.margin, self.margin);
        settings.check()
    }
}
