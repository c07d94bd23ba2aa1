//! Picks the kernels for the target. Every kernel gives the same bits.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(r#"cargo::rustc-check-cfg=cfg(kernel, values("cortex-m0", "cortex-m4", "portable"))"#);
    // `cfg(target_feature = "dsp")` is never set on stable Rust, so the target's name decides.
    let target = env::var("TARGET").unwrap_or_default();
    let kernel = match target.split('-').next() {
        Some("thumbv6m") => "cortex-m0",
        Some("thumbv7em") => "cortex-m4",
        _ => "portable",
    };
    println!(r#"cargo::rustc-cfg=kernel="{kernel}""#);

    println!(r#"cargo::rustc-check-cfg=cfg(q_kernel, values("thumb", "fpu"))"#);
    if ["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m"].iter().any(|core| target.starts_with(core)) {
        println!(r#"cargo::rustc-cfg=q_kernel="thumb""#);
        if target.ends_with("hf") {
            println!(r#"cargo::rustc-cfg=q_kernel="fpu""#);
        }
    }
}
