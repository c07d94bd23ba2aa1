//! Runs the harness that `FUZZ_TARGET` names. With the policies in the folder `FUZZ_SEEDS`, it first seeds
//! the corpus that is its first argument.
#![no_main]

use std::{env, sync::LazyLock};

use fieldq_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let target = TARGETS.into_iter().find(|target| target.name == name).expect("FUZZ_TARGET names a harness");
    if let Some((folder, corpus)) = env::var_os("FUZZ_SEEDS").zip(env::args_os().nth(1)) {
        target.sow(folder.as_ref(), corpus.as_ref()).expect("the seeds are written");
    }
    target
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&TARGET), |input: &[u8]| (TARGET.run)(input));
