use std::fs;

use anyhow::{Context, Result};

/// The most memory that a running process has had, in bytes. It is named by its number, or `self`.
pub fn peak_memory(process: &str) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the process has ended")?;
    Ok(line.trim_end_matches("kB").trim().parse::<u64>()? << 10)
}
