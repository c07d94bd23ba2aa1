//! Options that several commands share.

use std::path::PathBuf;

use agent_core::Mask;
use anyhow::Result;
use clap::Args;
use host_core::{policy::PolicyFile, simulator::Source};
use host_link::{Board, Machine};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::installation;

/// Reads a word as the settings file would, in any letter case.
pub fn word<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.to_lowercase().into_deserializer())
}

/// The word for a value in the settings file.
pub fn spell(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

#[derive(Args)]
pub struct Python {
    /// The interpreter for a gym: environment [default: python3 if it has Gymnasium, else set-up's].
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
}

/// Decides the action for one observation.
pub type Decide<'a> = &'a mut dyn FnMut(&[f32], Mask<'_>) -> Result<usize>;

#[derive(Args)]
pub struct Place {
    /// Run the policy as firmware in QEMU: microbit (Cortex-M0) or mps2-an386 (Cortex-M4F).
    #[arg(long, value_name = "BOARD", value_parser = Machine::named)]
    emulate: Option<Machine>,
}

impl Place {
    /// Starts the policy here or on the board, and lends `work` its decisions.
    pub fn run<T>(&self, file: &PolicyFile, work: impl FnOnce(Decide<'_>) -> Result<T>) -> Result<T> {
        match self.emulate {
            None => file.with_agent(|agent| work(&mut |observation, mask| Ok(agent.act(observation, mask)?))),
            Some(machine) => {
                let mut board = boot(machine, file)?;
                work(&mut |observation, mask| board.act(observation, mask))
            }
        }
    }
}

/// Boots an emulated board, whose log goes to standard error.
pub fn boot(machine: Machine, file: &PolicyFile) -> Result<Board> {
    Board::emulate(machine, &installation::firmware(), file.bytes(), move |line| {
        eprintln!("{}: {line}", machine.name)
    })
}
