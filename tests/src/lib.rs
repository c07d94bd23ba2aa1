//! What the end-to-end tests and the benchmarks share.

pub mod bare;
pub mod c;
pub mod costs;
pub mod cycles;
pub mod fleet;
pub mod graphs;
pub mod images;
pub mod models;
pub mod networks;
pub mod nor;
pub mod power;
pub mod programs;
pub mod radio;
pub mod tables;
pub mod trials;
