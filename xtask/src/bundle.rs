//! The folder that goes to a GPU host.

use std::fs;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{build_host, programs, setup};

const FOLDER: &str = "gpu-bundle";
const MAX_BYTES: u64 = 60 << 20;

pub fn make(sh: &Shell) -> Result<()> {
    setup::for_trainer(sh)?;
    build_host(sh)?;
    sh.remove_path(FOLDER)?;
    let folder = sh.create_dir(FOLDER)?;
    for program in ["fieldq", "fieldq-trainer"] {
        sh.copy_file(programs()?.join(program), &folder)?;
    }
    sh.copy_file("xtask/gpu_check.py", &folder)?;
    let bytes =
        sh.read_dir(&folder)?.iter().map(|file| Ok(fs::metadata(file)?.len())).sum::<Result<u64>>()?;
    ensure!(bytes < MAX_BYTES, "{FOLDER} has {bytes} bytes, and the limit is {MAX_BYTES}");
    eprintln!(
        "==> {FOLDER} has {} MiB. On the GPU host, run: python3 {FOLDER}/gpu_check.py",
        bytes.div_ceil(1 << 20)
    );
    Ok(())
}

pub fn try_on_cpu(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, ".tools/venv/bin/python {FOLDER}/gpu_check.py --device cpu").run()?)
}
