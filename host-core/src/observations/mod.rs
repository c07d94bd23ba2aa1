//! Reads observations as users write them, and writes actions back.

mod csv_file;
mod json_line;

pub use csv_file::read_csv;
pub use json_line::{JsonLines, MAX_LINE_BYTES, Query};
