//! Builds and checks the firmware's workspace.

use std::{collections::BTreeSet, fs};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{libraries::CORES, targets};

/// Each emulated board's crate, and its target.
pub const EMULATED: [(&str, &str); 5] = [
    ("microbit", "thumbv6m-none-eabi"),
    ("mps2-an385", "thumbv7m-none-eabi"),
    ("mps2-an386", "thumbv7em-none-eabihf"),
    ("mps3-an547", "thumbv8m.main-none-eabihf"),
    ("riscv-virt", "riscv32imac-unknown-none-elf"),
];

/// Those of the boards that are only built.
const OTHERS: [(&str, &str); 3] = [
    ("pico", "thumbv6m-none-eabi"),
    ("nrf52840-dk", "thumbv7em-none-eabihf"),
    ("esp32-c3", "riscv32imc-unknown-none-elf"),
];

/// Each board, and its target.
pub fn boards() -> impl Iterator<Item = (&'static str, &'static str)> {
    EMULATED.into_iter().chain(OTHERS)
}

/// The target of each board and of each C library.
pub fn targets() -> BTreeSet<&'static str> {
    boards().chain(CORES).map(|(_, target)| target).collect()
}

/// The programs in `firmware/bare` that measure the agent.
const MEASURES: [&str; 4] = ["tabular", "steps", "network", "decide"];

/// Builds every board's firmware, and the programs that measure the bare agent, into `.tools/firmware`.
pub fn build(sh: &Shell) -> Result<()> {
    targets::install(sh)?;
    let folder = sh.create_dir(".tools/firmware")?;
    let publish = |target: &str, program: &str, name: &str| {
        // A running `fieldq` may be reading the old file, so the new one takes its place whole.
        let staged = folder.join(format!("{name}.new"));
        sh.copy_file(format!("firmware/target/{target}/release/{program}"), &staged)?;
        anyhow::Ok(fs::rename(&staged, staged.with_extension("elf"))?)
    };
    for (board, target) in boards() {
        cargo(sh, "build", target, &["--package", board])?;
        publish(target, board, board)?;
    }
    for (board, target) in EMULATED {
        let mut arguments = bare(board);
        arguments.extend(MEASURES.iter().flat_map(|&program| ["--bin", program]));
        cargo(sh, "build", target, &arguments)?;
        MEASURES.iter().try_for_each(|program| publish(target, program, &format!("{board}-{program}")))?;
    }
    Ok(())
}

/// Checks formatting and lints for each core, and links the proof that the agent cannot panic.
pub fn check(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check --manifest-path firmware/Cargo.toml").run()?;
    let lint =
        |target, what: &[&str]| cargo(sh, "clippy", target, &[what, &["--", "--deny", "warnings"]].concat());
    OTHERS.into_iter().try_for_each(|(board, target)| lint(target, &["--package", board]))?;
    for (board, target) in EMULATED {
        lint(target, &["--package", board, "--package", "bare", "--package", "agent-c"])?;
        // Each core has a kernel that a host build never sees.
        lint(target, &["--manifest-path", "../agent-core/Cargo.toml", "--features", "helium"])?;
        cargo(sh, "build", target, &bare(board))?;
    }
    Ok(())
}

/// The arguments that build `firmware/bare` with the kernels of this board.
fn bare(board: &str) -> Vec<&'static str> {
    let features = if board == "mps3-an547" { "agent-core/helium" } else { "" };
    vec!["--package", "bare", "--features", features]
}

/// Runs cargo in the firmware's workspace.
pub fn cargo(sh: &Shell, command: &str, target: &str, arguments: &[&str]) -> Result<()> {
    let sysroot = targets::cargo_arguments(sh, target)?;
    let _inside = sh.push_dir("firmware");
    Ok(cmd!(
        sh,
        "cargo {command} {sysroot...} --release --locked --target-dir target --target {target} {arguments...}"
    )
    .run()?)
}
