//! The folder that goes to a GPU host.

use std::fs;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{build_host, programs, setup};

const FOLDER: &str = "gpu-bundle";
const FILES: [&str; 5] = [
    "xtask/gpu/gpu_check.py",
    "xtask/gpu/cv2.py",
    "tests/peers/lean_rainbow.py",
    "tests/peers/stopwatch.py",
    "docs/atari.toml",
];
/// What Pong needs besides NumPy, for each of these versions of Python.
const WHEELS: [&str; 4] = ["ale-py", "gymnasium", "cloudpickle==3.1.3", "farama-notifications==0.0.6"];
const PYTHONS: [&str; 3] = ["3.11", "3.12", "3.13"];
const MAX_BYTES: u64 = 60 << 20;

pub fn make(sh: &Shell) -> Result<()> {
    setup::for_trainer(sh)?;
    build_host(sh)?;
    sh.remove_path(FOLDER)?;
    let folder = sh.create_dir(FOLDER)?;
    for program in ["fieldq", "fieldq-trainer"] {
        sh.copy_file(programs()?.join(program), &folder)?;
    }
    FILES.iter().try_for_each(|file| sh.copy_file(file, &folder))?;
    let wheels = folder.join("wheels");
    for python in PYTHONS {
        cmd!(sh, ".tools/venv/bin/python -m pip download --quiet --no-deps --only-binary :all: --python-version {python} --dest {wheels} --constraint xtask/requirements.txt {WHEELS...}").run()?;
    }
    let bytes = [sh.read_dir(&folder)?, sh.read_dir(&wheels)?]
        .concat()
        .iter()
        .map(|file| Ok(fs::metadata(file)?.len()))
        .sum::<Result<u64>>()?;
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
