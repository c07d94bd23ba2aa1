//! Builds what `fieldq bundle` hands out: the C library for each core, and the package `agent-core`.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::{firmware::cargo, notices};

/// The name of each library, and its target.
pub const CORES: [(&str, &str); 8] = [
    ("cortex-m0", "thumbv6m-none-eabi"),
    ("cortex-m3", "thumbv7m-none-eabi"),
    ("cortex-m4", "thumbv7em-none-eabi"),
    ("cortex-m4-hard", "thumbv7em-none-eabihf"),
    ("cortex-m33", "thumbv8m.main-none-eabi"),
    ("cortex-m33-hard", "thumbv8m.main-none-eabihf"),
    ("rv32imc", "riscv32imc-unknown-none-elf"),
    ("x86-64", "x86_64-unknown-linux-gnu"),
];
const HEADER: &str = "agent-c/include/fieldq.h";

/// Fills `.tools/lib`.
pub fn build(sh: &Shell) -> Result<()> {
    let work = sh.create_temp_dir()?;
    for (core, target) in CORES {
        cargo(sh, "build", target, &["--package", "agent-c"])?;
        let archive = sh.current_dir().join(format!("firmware/target/{target}/release/libagent_c.a"));
        let folder = sh.create_dir(format!(".tools/lib/{core}"))?;
        seal(sh, &archive, work.path(), &folder.join("libfieldq.new"), target.contains("linux"))?;
        fs::rename(folder.join("libfieldq.new"), folder.join("libfieldq.a"))?;
    }
    sh.write_file(".tools/lib/LICENSES.txt", notices::of(sh, &[("firmware", CORES[0].1, "agent-c")])?)?;
    cmd!(sh, "cargo package --quiet --package agent-core --allow-dirty --no-verify --exclude-lockfile --target-dir target").run()?;
    sh.remove_path(".tools/lib/agent-core")?;
    let (folder, version) = (sh.create_dir(".tools/lib/agent-core")?, env!("CARGO_PKG_VERSION"));
    Ok(cmd!(sh, "tar -xf target/package/agent-core-{version}.crate --strip-components 1 --touch -C {folder}")
        .quiet()
        .run()?)
}

/// Makes of Rust's archive one object that needs no symbol, and defines none but ours. Rust's own `memcpy` and
/// soft floats become local, so they meet neither the user's C library nor another library in Rust.
/// Each function keeps a section of its own, for the user's linker to drop.
fn seal(sh: &Shell, archive: &Path, work: &Path, library: &Path, is_host: bool) -> Result<()> {
    let tools = Path::new(&cmd!(sh, "rustc --print target-libdir").read()?).with_file_name("bin");
    let (object, header) = (work.join("fieldq.o"), sh.read_file(HEADER)?);
    let functions =
        header.split([' ', '*', '\n']).filter_map(|word| word.split_once('(')).map(|(name, _)| name);
    let roots =
        functions.filter(|name| name.starts_with("fieldq_")).map(|name| format!("--undefined={name}"));
    cmd!(
        sh,
        "{tools}/rust-lld -flavor gnu --relocatable --unique --gc-sections {roots...} {archive} -o {object}"
    )
    .quiet()
    .run()?;
    let kept = is_host.then_some("--keep-section=.note.GNU-stack");
    // Newlib's assembly has no note on its stack, and GNU ld warns if only some objects have one.
    let unwanted = [".llvm*", ".ARM.exidx*", ".ARM.extab*", ".eh_frame", ".comment", ".note.GNU-stack"]
        .map(|name| format!("--remove-section={name}"));
    cmd!(
        sh,
        "{tools}/rust-objcopy --strip-debug --wildcard --keep-global-symbol=fieldq_* {kept...} {unwanted...} {object}"
    )
    .quiet()
    .run()?;
    sh.remove_path(library)?;
    cmd!(sh, "ar crsD {library} {object}").quiet().run().context("`ar` is part of binutils")
}
