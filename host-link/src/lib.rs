//! Reaches a board that runs the fieldq firmware: on a serial port, in QEMU, or over any [`Wire`].
//! Also makes the images that go onto a blank one.

mod board;
mod emulator;
mod firmware;
pub mod home;
pub mod image;
mod machine;
mod managing;
mod playing;
mod storage;
mod target;
mod wire;

pub use board::{Board, Listener};
pub use emulator::{Emulator, attach_socket};
pub use firmware::Firmware;
pub use machine::{MACHINES, Machine};
pub use managing::Status;
pub use storage::Storage;
pub use target::{Chip, TARGETS, Target};
pub use wire::{Serial, Wire};
