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

    println!(r#"cargo::rustc-check-cfg=cfg(q_kernel, values("thumb", "thumb2", "fpu"))"#);
    let is_any = |cores: &[&str]| cores.iter().any(|core| target.starts_with(core));
    let has_thumb2 = is_any(&["thumbv7m", "thumbv7em", "thumbv8m.main"]);
    let traits = [
        ("thumb", has_thumb2 || is_any(&["thumbv6m", "thumbv8m.base"])),
        ("thumb2", has_thumb2),
        ("fpu", has_thumb2 && target.ends_with("hf")),
    ];
    for (name, _) in traits.into_iter().filter(|&(_, has)| has) {
        println!(r#"cargo::rustc-cfg=q_kernel="{name}""#);
    }
}
