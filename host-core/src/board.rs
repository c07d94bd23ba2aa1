//! Reaches a board, and puts a policy on an emulated one.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use agent_core::limits::MAX_PIXELS;
use anyhow::{Context, Result, ensure};
use host_link::{Board, Emulator, Firmware, Machine, Serial, Storage, Target};

use crate::{files, policy::PolicyFile};

/// Where a board is that outlasts a command.
#[derive(Clone, Debug)]
pub enum Address {
    /// On a serial port.
    Port {
        /// The device.
        path: PathBuf,
        /// Its speed.
        baud: u32,
        /// The most bytes in a frame, if a radio is in between.
        packet_bytes: Option<usize>,
        /// How long the board may stay silent.
        patience: Duration,
    },
    /// In QEMU, with its flash in this file, which is made when missing.
    Emulated(Machine, PathBuf),
}

/// What a visit does to a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    /// Nothing, so it works even where the flash is worn out.
    Looks,
    /// Something that must be saved before the power may go.
    Changes,
}

impl Address {
    /// Lends `work` the board. `log` gets each line that it logs, if its `firmware` is known, as an emulated one's is.
    pub fn visit<T>(
        &self,
        visit: Visit,
        firmware: Option<&Firmware>,
        log: impl FnMut(&str) + 'static,
        work: impl FnOnce(&mut Board) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Port { path, baud, packet_bytes, patience } => {
                let listener = firmware.map_or(Ok(Box::new(|_: &[u8]| ()) as _), |own| own.listener(log))?;
                let board = Board::connect(Serial::open(path, *baud)?, *packet_bytes, *patience, listener);
                let mut board = board.with_context(|| {
                    format!("no fieldq firmware answers on {} at {baud} baud", path.display())
                })?;
                let result = work(&mut board);
                let slept =
                    if visit == Visit::Changes && !board.is_silent() { board.sleep() } else { Ok(()) };
                result.and_then(|result| slept.map(|()| result))
            }
            Self::Emulated(machine, path) => {
                let (storage, _lock) = open_flash_file(*machine, path)?;
                let (mut board, mut emulator) = Emulator::boot(*machine, &storage, log, |_| Ok(()))?;
                let (result, slept) = (work(&mut board), board.sleep());
                let kept = emulator.storage().and_then(|now| {
                    if now == storage { Ok(()) } else { files::write(path, &now.to_file()?) }
                });
                result.and_then(|result| kept.and(slept).map(|()| result))
            }
        }
    }
}

/// Keeps other commands off it until the file is dropped.
fn open_flash_file(machine: Machine, path: &Path) -> Result<(Storage, File)> {
    if !path.exists() {
        files::write(path, &Storage::blank(machine.target(), None).to_file()?)?;
    }
    let lock = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(lock.try_lock().is_ok(), "another fieldq command is using {}", path.display());
    let storage = Storage::from_file(machine.target(), &files::read(path)?);
    Ok((storage.with_context(|| format!("{} is not a usable flash file", path.display()))?, lock))
}

/// Boots a new board with the policy, in the layout that suits it. `log` gets each line that it logs.
pub fn boot(machine: Machine, file: &PolicyFile, log: impl FnMut(&str) + 'static) -> Result<Board> {
    check_reach(machine.name, file)?;
    let storage =
        Storage::with_sole_policy(machine.target(), file.packed_for(machine.has_helium)?.board_bytes())?;
    let mut board = Emulator::boot(machine, &storage, log, |_| Ok(()))?.0;
    // A new agent on the host has this seed too.
    board.seed(0).with_context(|| format!("{} did not start the policy", machine.name))?;
    Ok(board)
}

/// Refuses a policy whose observations are more than the link of the board with this `name` carries.
pub fn check_reach(name: &str, file: &PolicyFile) -> Result<()> {
    let (most, inputs) =
        (Target::named(name).map_or(MAX_PIXELS, |target| target.link_inputs), file.policy().inputs());
    ensure!(
        inputs <= most,
        "an observation has {inputs} numbers, and our firmware for {name} takes up to {most} from a host"
    );
    Ok(())
}
