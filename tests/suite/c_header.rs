//! The header is what `agent-c` says.

use std::fs;

use cbindgen::{Builder, Config};
use fieldq_tests::programs::checkout;

#[test]
fn the_header_is_generated_from_the_library() {
    let (folder, mut generated) = (checkout("agent-c"), Vec::new());
    let header = Some(fs::read_to_string(folder.join("preface.h")).unwrap());
    let config = Config { header, ..Config::from_file(folder.join("cbindgen.toml")).unwrap() };
    Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut generated);
    let path = folder.join("include/fieldq.h");
    if fs::read(&path).unwrap() != generated {
        fs::write(&path, generated).unwrap();
        panic!("{} was out of date, and has been written anew", path.display());
    }
}
