//! One module for each command: its arguments, and how its result is shown.

pub mod act;
pub mod bench;
pub mod eval;
pub mod inspect;
pub mod practice;
pub mod train;
