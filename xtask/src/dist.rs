//! The Python wheel.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{firmware, notices, programs, setup::TORCH};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Packs what has been built into `dist`.
pub fn make(sh: &Shell) -> Result<()> {
    let stage = sh.create_temp_dir()?;
    let (stage, built) = (stage.path(), programs()?);
    let (package, about) =
        (stage.join("fieldq"), sh.create_dir(stage.join(format!("fieldq-{VERSION}.dist-info")))?);
    let (bin, boards) = (sh.create_dir(package.join("bin"))?, sh.create_dir(package.join("firmware"))?);
    for file in sh.read_dir("host-python/fieldq")?.into_iter().filter(|path| path.is_file()) {
        sh.copy_file(file, &package)?;
    }
    cmd!(sh, "cp -r .tools/lib {package}").quiet().run()?;
    for (program, place) in [
        ("fieldq", bin.join("fieldq")),
        ("fieldq-trainer", bin.join("fieldq-trainer")),
        ("libhost_python.so", package.join("_native.abi3.so")),
    ] {
        cmd!(sh, "strip {built}/{program} -o {place}").quiet().run()?;
    }
    cmd!(sh, ".tools/venv/bin/patchelf --set-rpath $ORIGIN/../../torch/lib {bin}/fieldq-trainer")
        .quiet()
        .run()?;
    for (board, _) in firmware::boards() {
        sh.copy_file(format!(".tools/firmware/{board}.elf"), &boards)?;
    }

    // The programs need the C library that they were built against, or a newer one.
    let glibc = cmd!(sh, "getconf GNU_LIBC_VERSION").read()?.replace("glibc ", "").replace('.', "_");
    let tag = format!("cp310-abi3-manylinux_{glibc}_x86_64");
    sh.write_file(
        about.join("WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;
    sh.write_file(about.join("entry_points.txt"), "[console_scripts]\nfieldq = fieldq.__main__:main\n")?;
    let on_host =
        ["fieldq", "host-trainer", "host-python"].map(|package| (".", "x86_64-unknown-linux-gnu", package));
    let builds: Vec<_> =
        firmware::boards().map(|(board, target)| ("firmware", target, board)).chain(on_host).collect();
    sh.write_file(about.join("licenses/LICENSES.txt"), notices::of(sh, &builds)?)?;
    let metadata = [
        "Metadata-Version: 2.4",
        "Name: fieldq",
        &format!("Version: {VERSION}"),
        "Summary: Value-based reinforcement learning for microcontrollers",
        "License-File: LICENSES.txt",
        "Requires-Python: >=3.10",
        &format!("Requires-Dist: {TORCH}"),
        "Requires-Dist: gymnasium>=1.0",
        "Requires-Dist: numpy",
        "Description-Content-Type: text/markdown",
        "",
        &sh.read_file("README.md")?,
    ];
    sh.write_file(about.join("METADATA"), metadata.join("\n"))?;
    sh.remove_path("dist")?;
    let dist = sh.create_dir("dist")?;
    Ok(cmd!(sh, ".tools/venv/bin/python -m wheel pack {stage} --dest-dir {dist}").quiet().run()?)
}

/// Installs it into a new virtual environment, which borrows its dependencies from ours, and tests it there.
pub fn test(sh: &Shell) -> Result<()> {
    let venv = sh.create_temp_dir()?;
    let (venv, wheels) = (venv.path(), sh.read_dir("dist")?);
    cmd!(sh, ".tools/venv/bin/python -m venv --without-pip {venv}").run()?;
    let packages =
        |python: &Path| cmd!(sh, "{python} -c 'import site; print(site.getsitepackages()[0])'").read();
    let python = venv.join("bin/python");
    sh.write_file(
        Path::new(&packages(&python)?).join("ours.pth"),
        packages(&sh.current_dir().join(".tools/venv/bin/python"))?,
    )?;
    cmd!(sh, "{python} -m pip install --quiet --no-deps --no-index {wheels...}").run()?;
    let tests = sh.current_dir().join("tests/python/test_wheel.py");
    Ok(cmd!(sh, "{python} {tests}").run()?)
}
