//! Writes a folder that a firmware project can build: a policy as source, with the library that runs it.

mod names;
mod view;

use std::{
    collections::BTreeMap,
    fmt, fs,
    path::{Path, PathBuf},
};

use agent_core::signature::Key;
use anyhow::{Context, Result, ensure};
use host_link::home::{self, MISSING};
use minijinja::{Environment, UndefinedBehavior};
use serde::Deserialize;

use crate::{files, policy::PolicyFile};

/// The libraries for C, by the names of their folders.
pub const CORES: [&str; 8] = [
    "cortex-m0",
    "cortex-m3",
    "cortex-m4",
    "cortex-m4-hard",
    "cortex-m33",
    "cortex-m33-hard",
    "rv32imc",
    "x86-64",
];

/// Arduino looks under a board's `build.mcu`, and there first under its FPU and float ABI.
/// Some platforms state those two as whole flags, which recent versions of arduino-cli take as they are.
const ARDUINO_FOLDERS: [(&str, &str); 20] = [
    ("cortex-m0", "cortex-m0"),
    ("cortex-m0plus", "cortex-m0"),
    ("cortex-m23", "cortex-m0"),
    ("cortex-m3", "cortex-m3"),
    ("cortex-m4", "cortex-m4"),
    ("cortex-m4/fpv4-sp-d16-hard", "cortex-m4-hard"),
    ("cortex-m7", "cortex-m4"),
    ("cortex-m7/fpv4-sp-d16-hard", "cortex-m4-hard"),
    ("cortex-m7/fpv5-d16-hard", "cortex-m4-hard"),
    ("cortex-m33", "cortex-m33"),
    ("cortex-m33/fpv4-sp-d16-hard", "cortex-m33-hard"),
    ("cortex-m33/fpv5-sp-d16-hard", "cortex-m33-hard"),
    ("cortex-m7/fpv5-sp-d16-hard", "cortex-m4-hard"),
    ("cortex-m4/-mfpu=fpv4-sp-d16--mfloat-abi=hard", "cortex-m4-hard"),
    ("cortex-m7/-mfpu=fpv5-sp-d16--mfloat-abi=hard", "cortex-m4-hard"),
    ("cortex-m33/-mfpu=fpv5-sp-d16--mfloat-abi=hard", "cortex-m33-hard"),
    ("rv32imac", "rv32imc"),
    ("esp32c3", "rv32imc"),
    ("esp32c6", "rv32imc"),
    ("esp32h2", "rv32imc"),
];

/// Where a file goes, which is a template too, and its template.
type Template = (&'static str, &'static str);

macro_rules! templates {
    ($($path:literal <= $template:literal,)*) => {
        &[("README.md", include_str!("templates/README.md.jinja")), $(($path, include_str!($template))),*]
    };
}

const C: &[Template] = templates![
    "fieldq.h" <= "../../../agent-c/include/fieldq.h",
    "fieldq_{{ name }}.h" <= "templates/policy.h.jinja",
    "fieldq_{{ name }}.c" <= "templates/policy.c.jinja",
    "CMakeLists.txt" <= "templates/CMakeLists.txt.jinja",
    "core.cmake" <= "templates/core.cmake",
    "example/act.c" <= "templates/act.c.jinja",
    "example/device.c" <= "templates/device.c.jinja",
    "board/CMakeLists.txt" <= "templates/board/CMakeLists.txt",
    "board/board.h" <= "templates/board/board.h",
    "board/host.c" <= "templates/board/host.c",
    "board/link.ld" <= "templates/board/link.ld",
    "board/microbit.c" <= "templates/board/microbit.c",
    "board/mps.c" <= "templates/board/mps.c",
    "board/qemu.cmake" <= "templates/board/qemu.cmake",
    "board/ram_flash.c" <= "templates/board/ram_flash.c",
    "board/start.c" <= "templates/board/start.c",
];
const ARDUINO: &[Template] = templates![
    "src/fieldq.h" <= "../../../agent-c/include/fieldq.h",
    "src/fieldq_{{ name }}.h" <= "templates/policy.h.jinja",
    "src/fieldq_{{ name }}.c" <= "templates/policy.c.jinja",
    "library.properties" <= "templates/library.properties.jinja",
    "examples/Act/Act.ino" <= "templates/Act.ino.jinja",
];
const ZEPHYR: &[Template] = templates![
    "fieldq.h" <= "../../../agent-c/include/fieldq.h",
    "fieldq_{{ name }}.h" <= "templates/policy.h.jinja",
    "fieldq_{{ name }}.c" <= "templates/policy.c.jinja",
    "zephyr/module.yml" <= "templates/zephyr/module.yml.jinja",
    "zephyr/Kconfig" <= "templates/zephyr/Kconfig.jinja",
    "zephyr/CMakeLists.txt" <= "templates/zephyr/CMakeLists.txt.jinja",
    "example/CMakeLists.txt" <= "templates/zephyr/example.cmake.jinja",
    "example/prj.conf" <= "templates/zephyr/prj.conf.jinja",
    "example/src/main.c" <= "templates/act.c.jinja",
];
const RUST: &[Template] = templates![
    "Cargo.toml" <= "templates/rust/Cargo.toml.jinja",
    "src/lib.rs" <= "templates/rust/lib.rs.jinja",
    "examples/act.rs" <= "templates/rust/act.rs.jinja",
];

/// What builds the firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Platform {
    C,
    Arduino,
    Zephyr,
    Rust,
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// What to write.
#[derive(Clone, Copy, Debug)]
pub struct Bundle<'a> {
    /// What builds it.
    pub platform: Platform,
    /// What its identifiers start with.
    pub name: &'a str,
    /// With a public key, its device takes only signed policies.
    pub key: Option<[u8; 32]>,
}

impl Bundle<'_> {
    /// Writes the folder for `file`, and returns the policy as it is there. Other files in the folder stay.
    pub fn write(&self, file: &PolicyFile, folder: &Path) -> Result<PolicyFile> {
        names::check(self.name)?;
        let file = file.sent_to(false)?;
        if let Some(key) = self.key {
            let (policy, follows) = file.bytes().split_at(file.policy().file_bytes());
            Key::new(key).check(policy, follows).context("a device with this key would refuse the policy")?;
        }
        files::below(folder).filter(|path| files::is_unfinished(path)).try_for_each(fs::remove_file)?;
        files::write_all(folder, &self.files(&file)?).map(|()| file)
    }

    fn files(&self, file: &PolicyFile) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let store = home::folder().join("lib");
        ensure!(store.is_dir(), "the libraries for a bundle are not in {}; {MISSING}", store.display());
        let library = |folder: String, core: &str| {
            anyhow::Ok((
                Path::new(&folder).join("libfieldq.a"),
                files::read(&store.join(core).join("libfieldq.a"))?,
            ))
        };
        let by_core =
            |cores: &[&str]| cores.iter().map(|core| library(format!("lib/{core}"), core)).collect();
        let (templates, copied): (_, Result<BTreeMap<_, _>>) = match self.platform {
            Platform::C => (C, by_core(&CORES)),
            Platform::Zephyr => (ZEPHYR, by_core(&CORES[..CORES.len() - 1])),
            Platform::Arduino => (
                ARDUINO,
                ARDUINO_FOLDERS.iter().map(|(mcu, core)| library(format!("src/{mcu}"), core)).collect(),
            ),
            Platform::Rust => {
                let read = |path: PathBuf| Ok((path.strip_prefix(&store)?.into(), files::read(&path)?));
                let policy = ("src/policy.fqp".into(), file.board_bytes().to_vec());
                (RUST, files::below(&store.join("agent-core")).map(read).chain([Ok(policy)]).collect())
            }
        };
        let (mut contents, view, mut engine) = (copied?, view::of(file, self), Environment::new());
        contents.insert("LICENSES.txt".into(), files::read(&store.join("LICENSES.txt"))?);
        engine.set_trim_blocks(true);
        engine.set_keep_trailing_newline(true);
        engine.set_undefined_behavior(UndefinedBehavior::Strict);
        for (path, template) in templates {
            contents
                .insert(engine.render_str(path, &view)?.into(), engine.render_str(template, &view)?.into());
        }
        Ok(contents)
    }
}

/// Refuses a folder with files, unless it is a bundle that is to be replaced. Any other may have a
/// `CMakeLists.txt` or a `README.md` of the user's own.
pub fn check_place(folder: &Path, overwrite: bool) -> Result<()> {
    if files::below(folder).any(|file| !files::is_unfinished(&file)) {
        let is_one = files::read_text(&folder.join("README.md"))
            .is_ok_and(|text| text.contains("\nA fieldq policy for "));
        ensure!(
            is_one,
            "{} has files and is no bundle; a bundle needs a folder of its own",
            folder.display()
        );
        ensure!(overwrite, "{} has a bundle; replace it with --overwrite", folder.display());
    }
    Ok(())
}
