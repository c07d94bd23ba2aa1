//! `cargo xtask`: set-up, tests, the demo and benchmarks. Each task first fetches what it lacks.

mod demo;
mod dist;
mod firmware;
mod gpu;
mod libraries;
mod notices;
mod setup;
mod targets;

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Parser;
use xshell::{Shell, cmd};

/// fieldq's project tasks. Each first fetches what it lacks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Train, export, and run on the emulated boards.
    Demo,
    /// Check formatting, lints and types, and run every test.
    Test,
    /// Fetch libtorch, Gymnasium, QEMU and the bare-metal targets.
    Setup,
    /// Build `fieldq`, its trainer and the firmware.
    Build,
    /// Build the firmware and the C libraries alone.
    Firmware,
    /// Build the Python wheel into `dist`.
    Dist,
    /// Run one of the worked jobs.
    Example {
        /// Which one.
        #[arg(value_parser = ["balancer", "solar_node", "lora_fleet"])]
        name: String,
        /// Its own options: --short, --seed N, --out DIR.
        #[arg(allow_hyphen_values = true)]
        options: Vec<String>,
    },
    /// Run benchmarks.
    Bench {
        /// Which ones.
        #[arg(default_values = ["board", "speed"], value_parser = ["board", "import", "tabular", "planning", "textbook", "adapting", "learning", "unseen", "family", "ablation", "interfaces", "commands", "field", "speed", "pixels"])]
        names: Vec<String>,
    },
    /// Cut the power of the emulated micro:bit 1,000 times, during saves and updates.
    PowerCuts,
    /// Make the folder `gpu-bundle`, for a GPU host that has only Python and PyTorch.
    GpuBundle,
}

fn main() -> Result<()> {
    let task = Task::parse();
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask is in the checkout")?);
    match task {
        Task::Setup => setup::everything(&sh),
        Task::Firmware => for_boards(&sh),
        Task::Build => build(&sh),
        Task::Demo => build(&sh).and_then(|()| demo::run(&sh)),
        Task::Test => test(&sh),
        Task::Dist => build(&sh).and_then(|()| dist::make(&sh)),
        Task::Example { name, options } => {
            build(&sh)?;
            setup::c_tools(&sh)?;
            let _path = sh.push_env("PATH", path(&sh)?);
            Ok(cmd!(sh, ".tools/venv/bin/python -m examples.{name} {options...}").run()?)
        }
        Task::PowerCuts => {
            build(&sh)?;
            Ok(cmd!(sh, "cargo bench --workspace --bench power-cuts").run()?)
        }
        Task::GpuBundle => gpu::make(&sh),
        Task::Bench { names } => {
            build(&sh)?;
            setup::peers(&sh)?;
            setup::c_tools(&sh)?;
            if names.iter().any(|name| ["import", "field", "speed"].contains(&name.as_str())) {
                setup::baselines(&sh)?;
            }
            names.iter().try_for_each(|name| Ok(cmd!(sh, "cargo bench --workspace --bench {name}").run()?))
        }
    }
}

/// Where cargo puts release programs, this one among them.
fn programs() -> Result<PathBuf> {
    Ok(env::current_exe()?.parent().context("a program is in a folder")?.into())
}

/// A `PATH` on which our programs and the pinned Gymnasium go before any that the machine has.
fn path(sh: &Shell) -> Result<String> {
    Ok(format!(
        "{}:{}/.tools/venv/bin:{}",
        programs()?.display(),
        sh.current_dir().display(),
        sh.var("PATH")?
    ))
}

fn build(sh: &Shell) -> Result<()> {
    setup::everything(sh)?;
    for_boards(sh)?;
    build_host(sh)
}

fn for_boards(sh: &Shell) -> Result<()> {
    firmware::build(sh)?;
    libraries::build(sh)
}

/// Every task uses the release profile, so that torch-sys is compiled once.
fn build_host(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo build --release --locked --workspace --exclude xtask").run()?)
}

fn test(sh: &Shell) -> Result<()> {
    setup::everything(sh)?;
    setup::linters(sh)?;
    setup::c_tools(sh)?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, ".tools/venv/bin/ruff format --check").run()?;
    cmd!(sh, ".tools/venv/bin/ruff check").run()?;
    cmd!(sh, ".tools/venv/bin/mypy").run()?;
    firmware::check(sh)?;
    cmd!(sh, "cargo clippy --release --locked --workspace --all-targets -- --deny warnings").run()?;
    cmd!(sh, "cargo test --release --locked --workspace").run()?;
    // This builds it alone, as a user of the registry would.
    cmd!(sh, "cargo package --package agent-core --allow-dirty").run()?;
    cmd!(sh, "cargo doc --locked --no-deps --package agent-core")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    dist::make(sh)?;
    dist::test(sh)?;
    gpu::make(sh)?;
    gpu::try_on_cpu(sh)
}
