//! The host's work that needs no libtorch: simulators, evaluation, tabular training,
//! planning, quantization, import, policy files, run folders and fleets. Whatever acts or learns here calls `agent-core`.

pub mod adapt;
pub mod board;
pub mod bundle;
pub mod caps;
pub mod check;
pub mod counting;
pub mod doctor;
pub mod exploration;
pub mod features;
pub mod fleet;
pub mod import;
pub mod installation;
pub mod interface;
pub mod launch;
pub mod lessons;
pub mod model;
pub mod observations;
pub mod offline;
pub mod plan;
pub mod play;
pub mod policy;
pub mod practice;
pub mod predict;
pub mod progress;
pub mod quantize;
pub mod report;
pub mod run;
pub mod seeds;
pub mod settings;
pub mod simulator;
pub mod starter;
pub mod statistics;
pub mod students;
pub mod sweep;
pub mod tabular;
pub mod values_file;
pub mod worker;

mod files;
mod influence;
mod memory;
mod sheet;

pub use memory::peak_memory;
