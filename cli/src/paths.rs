//! Refuses paths before any work is done.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// Refuses, before any work, a file that is not to be replaced or has no folder to go in.
pub fn check_replaces(out: &Path, overwrite: bool) -> Result<()> {
    ensure!(!out.is_dir(), "{} is a folder; name a file", out.display());
    ensure!(overwrite || !out.exists(), "{} exists; replace it with --overwrite", out.display());
    ensure!(
        std::path::absolute(out)?.parent().is_some_and(Path::is_dir),
        "the folder of {} does not exist",
        out.display()
    );
    Ok(())
}

/// Refuses one file that is named for two things.
pub fn check_distinct<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> Result<()> {
    let mut seen = Vec::new();
    for path in paths {
        let own = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        ensure!(!seen.contains(&own), "{} is named for two different things", path.display());
        seen.push(own);
    }
    Ok(())
}
