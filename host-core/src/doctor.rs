//! Tries each thing that some command needs.

use std::{
    ffi::OsStr,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, ensure};
use host_link::{Firmware, TARGETS, home};
use serde::Serialize;

use crate::{
    bundle::CORES,
    installation,
    worker::{self, Order},
};

const GET_TRAINER: &str = "the wheel has it; in a checkout run `cargo xtask build`; or `pip install torch==2.11.0`, and then `cargo install` the package host-trainer from where fieldq came, with LIBTORCH_USE_PYTORCH=1";

/// A program from the system, what needs it, and its Debian packages.
const PROGRAMS: [(&str, &str, &str); 4] = [
    ("qemu-system-arm", "--emulate", "qemu-system-arm"),
    ("qemu-system-riscv32", "--emulate riscv-virt", "qemu-system-misc"),
    ("arm-none-eabi-gcc", "building a bundle for Arm", "gcc-arm-none-eabi libnewlib-arm-none-eabi"),
    ("cmake", "building a bundle for C", "cmake make"),
];

/// What was found of one thing.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What it is.
    pub name: &'static str,
    /// What needs it.
    pub needed_for: &'static str,
    /// Whether it works.
    pub works: bool,
    /// Its version or its place, or else what is wrong.
    pub detail: String,
    /// How to get it, unless it works.
    pub cure: Option<String>,
}

fn finding(name: &'static str, needed_for: &'static str, found: Result<String>, cure: &str) -> Finding {
    let (works, cure) = (found.is_ok(), found.is_err().then(|| cure.into()));
    Finding { name, needed_for, works, detail: found.unwrap_or_else(|error| error.to_string()), cure }
}

/// All of them, with this interpreter for Gymnasium.
pub fn examine(python: &Path) -> Result<Vec<Finding>> {
    let (trainer, home) = (installation::trainer()?, home::folder());
    let absent = |path: &Path| anyhow!("there is no {}", path.display());
    let gpu: Result<Option<String>> = if trainer.exists() {
        worker::run(&trainer, &Order::TryGpu, &mut |_| ())
    } else {
        Err(absent(&trainer))
    };
    let trains = gpu.as_ref().map(|_| trainer.display().to_string()).map_err(|error| anyhow!("{error:#}"));
    let gpu = gpu
        .context("it takes the trainer")
        .and_then(|why| why.map_or(Ok("CUDA works".into()), |why| Err(anyhow!(why))));
    let version = "import gymnasium, sys; print(gymnasium.__version__, 'in', sys.executable)";
    let firmware = TARGETS
        .into_iter()
        .try_for_each(|target| Firmware::of(target).map(drop).map_err(|_| absent(&home.join("firmware"))));
    let lib = home.join("lib");
    let libraries =
        CORES.iter().chain(&["agent-core"]).map(|name| lib.join(name)).find(|path| !path.exists());
    let mut findings = vec![
        finding("trainer", "training and shrinking networks", trains, GET_TRAINER),
        finding(
            "GPU",
            "large networks; others are faster without",
            gpu,
            "an NVIDIA GPU, and a driver for CUDA 13",
        ),
        finding(
            "Gymnasium",
            "gym: environments",
            first_line(python, &["-c", version]),
            &format!("`{} -m pip install gymnasium`, or choose another with --python", python.display()),
        ),
        finding(
            "firmware",
            "--emulate and image",
            firmware.map(|()| home.join("firmware").display().to_string()),
            home::MISSING,
        ),
        finding(
            "libraries",
            "bundle",
            libraries.map_or(Ok(lib.display().to_string()), |path| Err(absent(&path))),
            home::MISSING,
        ),
    ];
    findings.extend(PROGRAMS.map(|(name, needed_for, packages)| {
        finding(
            name,
            needed_for,
            first_line(name, &["--version"]),
            &format!("`sudo apt-get install {packages}`"),
        )
    }));
    let probe = first_line("probe-rs", &["--version"]);
    findings.push(finding("probe-rs", "image --probe", probe, "`cargo install --locked probe-rs-tools`"));
    Ok(findings)
}

fn first_line(program: impl AsRef<OsStr>, arguments: &[&str]) -> Result<String> {
    let output = Command::new(&program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot start {}", program.as_ref().display()))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or("it failed")
    );
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().into())
}
