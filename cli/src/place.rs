//! Where a command runs a policy: here, on an emulated board, or on one at a serial port.

use std::{path::PathBuf, time::Duration};

use agent_core::link::PACKET_BYTES;
use anyhow::{Context, Result};
use clap::{Args, value_parser};
use host_core::{
    board::{self, Address, Visit},
    fleet::require_running,
    play::{Decider, board_decider, decider},
    policy::PolicyFile,
};
use host_link::{Board, Machine};

use crate::{output::Bar, paths::check_distinct};

#[derive(Args)]
#[command(next_help_heading = "Board")]
pub struct Place {
    /// The board in QEMU: microbit (Cortex-M0), mps2-an385 (M3), mps2-an386 (M4F), mps3-an547 (M55) or riscv-virt (RV32IMAC).
    #[arg(long, value_name = "BOARD", value_parser = Machine::named)]
    pub emulate: Option<Machine>,
    /// Keeps that board's flash between commands. It is made when missing.
    #[arg(long, value_name = "IMG", requires = "emulate")]
    flash_file: Option<PathBuf>,
    /// The board at a serial port, as in /dev/ttyACM0.
    #[arg(long, value_name = "DEV", conflicts_with_all = ["emulate", "flash_file"])]
    port: Option<PathBuf>,
    /// That port's speed.
    #[arg(long, default_value_t = 115_200, requires = "port", value_parser = value_parser!(u32).range(1..))]
    baud: u32,
    /// The most bytes in a frame, where a radio is in between: 48 or more.
    #[arg(long, value_name = "N", requires = "port", value_parser = value_parser!(u16).range(PACKET_BYTES as i64..))]
    packet_bytes: Option<u16>,
    /// How long that board may stay silent.
    #[arg(long, value_name = "SECONDS", default_value_t = 20, requires = "port", value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
}

impl Place {
    /// The board, if it outlasts the command.
    pub fn address(&self) -> Option<Address> {
        let (baud, packet_bytes, patience) =
            (self.baud, self.packet_bytes.map(usize::from), Duration::from_secs(self.timeout.into()));
        let port = self.port.clone().map(|path| Address::Port { path, baud, packet_bytes, patience });
        port.or(self
            .emulate
            .zip(self.flash_file.clone())
            .map(|(machine, file)| Address::Emulated(machine, file)))
    }

    /// The same, for a command that is of no use without one.
    pub fn required(&self) -> Result<Address> {
        self.address().context("name a board, with --port DEV or with --emulate BOARD --flash-file IMG")
    }

    /// Refuses files to write of which two are one, or one is the board's flash.
    pub fn check_distinct<'p>(&'p self, paths: impl Iterator<Item = &'p PathBuf>) -> Result<()> {
        check_distinct(paths.chain(&self.flash_file))
    }

    /// Lends `work` that board.
    pub fn visit<T>(&self, visit: Visit, work: impl FnOnce(&mut Board) -> Result<T>) -> Result<T> {
        self.required()?.visit(visit, None, |_| (), work)
    }

    /// Lends `work` a board that runs `file`, with its policy as it was sent; or none, to run here.
    pub fn with_board<T>(
        &self,
        file: &PolicyFile,
        work: impl FnOnce(Option<&mut Board>, &PolicyFile) -> Result<T>,
    ) -> Result<T> {
        match (self.address(), self.emulate) {
            (Some(_), _) => self.visit(Visit::Changes, |board| {
                let own = require_running(board, file, &mut Bar::new())?;
                work(Some(board), &own)
            }),
            (None, Some(machine)) => work(Some(&mut boot(machine, file)?), file),
            (None, None) => work(None, file),
        }
    }

    /// Starts the policy here or on the board, and lends `work` its decisions.
    pub fn run<T>(&self, file: &PolicyFile, work: impl FnOnce(&mut dyn Decider) -> Result<T>) -> Result<T> {
        self.with_board(file, |board, _| match board {
            None => file.with_agent(|agent| work(&mut decider(agent))),
            Some(board) => work(&mut board_decider(board, file.interface())),
        })
    }
}

/// Boots an emulated board, whose log goes to standard error.
fn boot(machine: Machine, file: &PolicyFile) -> Result<Board> {
    board::boot(machine, file, move |line| eprintln!("{}: {line}", machine.name))
}
