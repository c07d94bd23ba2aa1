//! Reads observations as users write them, and writes actions back.

mod csv_file;
mod form;
mod json_line;

pub use csv_file::read_csv;
pub use form::{Form, Node, action_json, read_mask};
pub use json_line::{JsonLines, MAX_LINE_BYTES, Query};
