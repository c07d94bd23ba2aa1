//! Where the programs that `fieldq` starts are.

use std::{
    env,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::Result;
use host_link::home;

/// The worker that links libtorch, which is beside this program.
pub fn trainer() -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name("fieldq-trainer"))
}

/// `FIELDQ_PYTHON`, which the wheel sets to its own. Otherwise the user's `python3`, which has their
/// simulator's packages, if it has Gymnasium too; or the one that set-up made, if there is one.
pub fn python() -> PathBuf {
    if let Some(chosen) = env::var_os("FIELDQ_PYTHON") {
        return chosen.into();
    }
    let (own, ours) = (PathBuf::from("python3"), home::folder().join("venv/bin/python"));
    let has_gymnasium = || {
        let probe = "import importlib.util as u, sys; sys.exit(not u.find_spec('gymnasium'))";
        Command::new(&own)
            .args(["-c", probe])
            .stdin(Stdio::null())
            .output()
            .is_ok_and(|output| output.status.success())
    };
    if ours.exists() && !has_gymnasium() { ours } else { own }
}
