//! Fetches what the project needs. All of it goes into `.tools`, except for system packages and
//! Rust components, which are announced first.

use std::{env, os::unix::fs::symlink, path::PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::targets;

pub const TORCH: &str = "torch==2.11.0";
/// All that the wheel's CPU library needs of its 3 GiB of CUDA dependencies.
const CPU_DEPENDENCIES: [&str; 2] = ["nvidia-cuda-cupti==13.0.85", "nvidia-cuda-runtime==13.0.96"];
const PEERS: [&str; 2] = ["pymdptoolbox==4.0b3", "scipy==1.15.3"];
/// Its other dependencies are for drawing.
const MINATAR: [&str; 2] = ["--no-deps", "minatar==1.0.15"];
/// It pins an old Gymnasium, and works with ours.
const D3RLPY: [&str; 2] = ["--no-deps", "d3rlpy==2.8.1"];

pub fn everything(sh: &Shell) -> Result<()> {
    system_packages(sh, &[QEMU_ARM, QEMU_RISCV, VENV, COMPILER])?;
    python(sh)?;
    targets::install(sh)
}

/// What builds a bundle's C for Arm.
pub fn c_tools(sh: &Shell) -> Result<()> {
    system_packages(sh, &[ARM_GCC, NEWLIB, CMAKE, MAKE])
}

/// What the trainer alone needs.
pub fn for_trainer(sh: &Shell) -> Result<()> {
    system_packages(sh, &[VENV, COMPILER])?;
    python(sh)
}

pub fn linters(sh: &Shell) -> Result<()> {
    if !succeeds(cmd!(sh, "cargo fmt --version")) || !succeeds(cmd!(sh, "cargo clippy --version")) {
        announce("rustfmt and clippy, into your Rust toolchain");
        cmd!(sh, "rustup component add rustfmt clippy").run()?;
    }
    Ok(())
}

pub fn announce(what: &str) {
    eprintln!("==> Installing outside the checkout: {what}");
}

pub fn succeeds(command: Cmd<'_>) -> bool {
    command.quiet().ignore_stdout().ignore_stderr().run().is_ok()
}

/// A Debian package, and a command that succeeds once it is there.
type Package = (&'static str, &'static str, &'static [&'static str]);

const QEMU_ARM: Package = ("qemu-system-arm", "qemu-system-arm", &["--version"]);
const QEMU_RISCV: Package = ("qemu-system-misc", "qemu-system-riscv32", &["--version"]);
const VENV: Package = ("python3-venv", "python3", &["-c", "import ensurepip"]);
const COMPILER: Package = ("g++", "c++", &["--version"]);
const ARM_GCC: Package = ("gcc-arm-none-eabi", "arm-none-eabi-gcc", &["--version"]);
const NEWLIB: Package =
    ("libnewlib-arm-none-eabi", "arm-none-eabi-gcc", &["-E", "-xc", "-include", "newlib.h", "/dev/null"]);
const CMAKE: Package = ("cmake", "cmake", &["--version"]);
const MAKE: Package = ("make", "make", &["--version"]);

fn system_packages(sh: &Shell, packages: &[Package]) -> Result<()> {
    let is_missing = |(_, program, arguments): &&Package| !succeeds(sh.cmd(program).args(*arguments));
    let missing: Vec<&str> = packages.iter().filter(is_missing).map(|package| package.0).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(", ");
    ensure!(
        succeeds(cmd!(sh, "apt-get --version")),
        "install these with your package manager, and run this again: {names}"
    );
    announce(&format!("{names}, with apt-get"));
    let as_root = if cmd!(sh, "id -u").read()? == "0" { "env" } else { "sudo" };
    cmd!(sh, "{as_root} apt-get update").run()?;
    cmd!(
        sh,
        "{as_root} DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends {missing...}"
    )
    .run()?;
    Ok(())
}

fn python(sh: &Shell) -> Result<()> {
    let python = sh.current_dir().join(".tools/venv/bin/python");
    if !succeeds(cmd!(sh, "{python} -c 'import pip'")) {
        ensure!(
            succeeds(cmd!(sh, "python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'")),
            "PyTorch 2.11 needs Python 3.10 or later as `python3`"
        );
        cmd!(sh, "python3 -m venv --clear .tools/venv").run()?;
    }
    let requirements = "xtask/requirements.txt";
    pip(sh, "gymnasium", &["--requirement", requirements], sh.read_file(requirements)?)?;
    if own_libtorch(sh).is_some() {
        return Ok(());
    }
    let has_gpu = succeeds(cmd!(sh, "nvidia-smi -L"));
    let torch = if has_gpu { vec![TORCH] } else { [&["--no-deps", TORCH][..], &CPU_DEPENDENCIES].concat() };
    pip(sh, "libtorch", &torch, torch.join(" "))?;

    let link = sh.current_dir().join(".tools/libtorch");
    if !link.exists() {
        let version = cmd!(sh, "{python} -c 'import sys; print(*sys.version_info[:2], sep=\".\")'").read()?;
        _ = std::fs::remove_file(&link);
        symlink(format!("venv/lib/python{version}/site-packages/torch"), &link)
            .context("cannot link .tools/libtorch")?;
    }
    Ok(())
}

/// What the benchmarks measure beside fieldq.
pub fn peers(sh: &Shell) -> Result<()> {
    pip(sh, "peers", &PEERS, PEERS.join(" "))?;
    pip(sh, "minatar", &MINATAR, MINATAR.join(" "))
}

/// Other trainers, apart from the rest, since they need all 4.5 GiB of PyTorch.
pub fn baselines(sh: &Shell) -> Result<()> {
    if !sh.path_exists(".tools/baselines/bin/pip") {
        cmd!(sh, "python3 -m venv --clear .tools/baselines").run()?;
    }
    let requirements = "tests/peers/requirements.txt";
    pip_into(
        sh,
        ".tools/baselines",
        "trainers",
        &["--requirement", requirements],
        sh.read_file(requirements)?,
    )?;
    pip_into(sh, ".tools/baselines", "d3rlpy", &D3RLPY, D3RLPY.join(" "))
}

fn pip(sh: &Shell, what: &str, arguments: &[&str], pinned: String) -> Result<()> {
    pip_into(sh, ".tools/venv", what, arguments, pinned)
}

/// Installs into a virtual environment, unless it has what is `pinned` already.
fn pip_into(sh: &Shell, venv: &str, what: &str, arguments: &[&str], pinned: String) -> Result<()> {
    let stamp = format!("{venv}/{what}.installed");
    if sh.read_file(&stamp).ok().as_ref() != Some(&pinned) {
        eprintln!("==> Installing into {venv}: {what}");
        cmd!(sh, "{venv}/bin/python -m pip install --no-cache-dir --no-warn-conflicts {arguments...}")
            .run()?;
        sh.write_file(stamp, pinned)?;
    }
    Ok(())
}

/// The value of the variable through which the user has chosen a libtorch, if they have.
fn own_libtorch(sh: &Shell) -> Option<PathBuf> {
    let chosen = env::var_os("LIBTORCH_USE_PYTORCH").or(env::var_os("LIBTORCH")).map(PathBuf::from);
    chosen.filter(|path| *path != sh.current_dir().join(".tools/libtorch"))
}
