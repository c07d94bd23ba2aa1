//! One module for each command: its arguments, and how its result is shown.

pub mod act;
pub mod adapt;
pub mod bench;
pub mod bundle;
pub mod doctor;
pub mod eval;
pub mod flash;
pub mod image;
pub mod import;
pub mod inspect;
pub mod merge;
pub mod monitor;
pub mod new;
pub mod plan;
pub mod practice;
pub mod predict;
pub mod pull;
pub mod repack;
pub mod sign;
pub mod status;
pub mod study;
pub mod sweep;
pub mod train;
