//! Records where libtorch is, so that the trainer starts with no environment variable set.

use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = env::var("DEP_TCH_LIBTORCH_LIB").expect("torch-sys exports its library folder");
    let folder = fs::canonicalize(folder).expect("libtorch is missing: run `cargo xtask setup`");
    // A RUNPATH, unlike an RPATH, yields to LD_LIBRARY_PATH on a host with another libtorch.
    println!("cargo::rustc-link-arg=-Wl,--enable-new-dtags,-rpath,{}", folder.display());
}
