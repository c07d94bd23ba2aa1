//! The licences of the crates in what we hand out.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

/// Ours, and then those of the crates that are linked into `builds`: each a workspace's folder, a target and a package.
pub fn of(sh: &Shell, builds: &[(&str, &str, &str)]) -> Result<String> {
    let mut crates = BTreeMap::new();
    for (folder, target, package) in builds {
        let manifest = Path::new(folder).join("Cargo.toml");
        let linked = cmd!(sh, "cargo tree --locked --manifest-path {manifest} --target {target} --package {package} --edges normal,no-proc-macro --prefix none").read()?;
        let all: Value = cmd!(
            sh,
            "cargo metadata --locked --format-version 1 --manifest-path {manifest} --filter-platform {target}"
        )
        .read()?
        .parse()?;
        for own in all["packages"].as_array().context("cargo lists packages")? {
            let [name, version, licence, path] = ["name", "version", "license", "manifest_path"]
                .map(|key| own[key].as_str().unwrap_or_default());
            if !own["source"].is_null()
                && linked.lines().any(|line| line.trim_end_matches(" (*)") == format!("{name} v{version}"))
            {
                crates.insert(format!("{name} {version} ({licence})"), Path::new(path).with_file_name(""));
            }
        }
    }
    // Many share a text.
    let mut texts = BTreeMap::<String, Vec<&str>>::new();
    for (name, folder) in &crates {
        for file in sh.read_dir(folder)?.into_iter().filter(|file| file.is_file()) {
            let upper = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if ["LICEN", "COPY", "NOTICE"].iter().any(|start| upper.starts_with(start)) {
                texts.entry(sh.read_file(file)?).or_default().push(name);
            }
        }
    }
    let names: String = crates.keys().map(|name| format!("  {name}\n")).collect();
    let texts: String =
        texts.iter().map(|(text, names)| format!("\n==== {}\n\n{text}", names.join(", "))).collect();
    let others = "It is linked with Rust's own libraries (MIT OR Apache-2.0), and with these crates, whose source is on crates.io:";
    Ok(format!("fieldq\n\n{}\n{others}\n{names}{texts}", sh.read_file("LICENSE")?))
}
