//! End-to-end tests: policy files, quantization, Gymnasium, the emulated boards, the command.

mod bad_input;
mod boards;
mod check;
mod command;
mod format;
mod gymnasium;
mod history;
mod inference;
mod observations;
mod runs;
mod settings;
mod spaces;
mod tables;
