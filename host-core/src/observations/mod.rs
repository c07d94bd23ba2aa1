//! Reads observations as users write them, and writes actions back.

mod action;
mod csv_file;
mod json_line;

pub use action::action_json;
pub use csv_file::read_csv;
pub use json_line::{JsonLines, MAX_LINE_BYTES, Query};
