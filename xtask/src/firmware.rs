//! Builds and checks the firmware's workspace.

use std::fs;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::targets;

/// Each board's crate, and its target.
pub const BOARDS: [(&str, &str); 2] =
    [("microbit", "thumbv6m-none-eabi"), ("mps2-an386", "thumbv7em-none-eabihf")];

/// Builds every board's firmware, and the programs that measure the bare agent on it, into `.tools/firmware`.
pub fn build(sh: &Shell) -> Result<()> {
    targets::install(sh)?;
    let folder = sh.create_dir(".tools/firmware")?;
    for (board, target) in BOARDS {
        cargo(sh, "build", target, &["--package", board])?;
        cargo(sh, "build", target, &["--package", "bare", "--bin", "tabular", "--bin", "steps"])?;
        for (program, name) in
            [(board, board), ("tabular", &format!("{board}-tabular")), ("steps", &format!("{board}-steps"))]
        {
            // A running `fieldq` may be reading the old file, so the new one takes its place whole.
            let staged = folder.join(format!("{name}.new"));
            sh.copy_file(format!("firmware/target/{target}/release/{program}"), &staged)?;
            fs::rename(&staged, staged.with_extension("elf"))?;
        }
    }
    Ok(())
}

/// Checks formatting and lints for each core, and links the proof that the agent cannot panic.
pub fn check(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check --manifest-path firmware/Cargo.toml").run()?;
    for (board, target) in BOARDS {
        cargo(sh, "clippy", target, &["--package", board, "--package", "bare", "--", "--deny", "warnings"])?;
        cargo(sh, "build", target, &["--package", "bare"])?;
        // Each core has a kernel that a host build never sees.
        cargo(
            sh,
            "clippy",
            target,
            &["--manifest-path", "../agent-core/Cargo.toml", "--", "--deny", "warnings"],
        )?;
    }
    Ok(())
}

fn cargo(sh: &Shell, command: &str, target: &str, arguments: &[&str]) -> Result<()> {
    let sysroot = targets::cargo_arguments(sh, target)?;
    let _inside = sh.push_dir("firmware");
    Ok(cmd!(
        sh,
        "cargo {command} {sysroot...} --release --locked --target-dir target --target {target} {arguments...}"
    )
    .run()?)
}
