//! Harnesses for libFuzzer. `docs/fuzzing.md` says how to run them.
//!
//! Each mends the checksums of its input, and uses whatever is accepted. Errors are expected, and
//! panics are not.

mod board;
mod input;
mod onnx;
mod policy;
mod replies;

use std::{fs, path::Path};

use agent_core::format::ActionKind;
use anyhow::Result;
use fieldq_tests::{
    images::image_network,
    networks::{extreme_network, extreme_observation, seeded, to_file, to_file_with},
};
use host_core::{interface::Interface, policy::PolicyFile};

/// A harness.
#[derive(Clone, Copy)]
pub struct Target {
    /// What it is called.
    pub name: &'static str,
    /// Tries one input.
    pub run: fn(&[u8]),
    seeds: fn(&PolicyFile) -> Result<Vec<u8>>,
}

/// All of them.
pub const TARGETS: [Target; 6] = [
    Target { name: "policy", run: policy::file, seeds: policy::file_seed },
    Target { name: "state", run: policy::state, seeds: policy::state_seed },
    Target { name: "flash", run: board::flash, seeds: board::flash_seed },
    Target { name: "requests", run: board::requests, seeds: board::requests_seed },
    Target { name: "replies", run: replies::run, seeds: replies::seed },
    Target { name: "onnx", run: onnx::run, seeds: onnx::seed },
];

impl Target {
    /// Writes an input into `corpus` for each policy that suits: those in `folder`, and some random networks.
    pub fn sow(self, folder: &Path, corpus: &Path) -> Result<()> {
        let (mut files, random) = (Vec::new(), &mut seeded(0));
        for entry in fs::read_dir(folder)? {
            files.push(PolicyFile::read(&entry?.path())?);
        }
        for history in [1, 2, 3].repeat(4) {
            let mut network = extreme_network(history, random);
            files.push(to_file(&network, &[extreme_observation(&network.scalers, random)])?);
            files.push(image_network(81, random).1);
            let mut parts = Interface::plain(0, 1).action_parts;
            parts[0].kind = ActionKind::Continuous { low: -1.0, high: 2.0, whole: history == 2 };
            let head = network.layers.last_mut().expect("it has a head");
            head.biases.truncate(1);
            head.weights.truncate(1);
            files.push(to_file_with(parts, &network, &[])?);
        }
        let seeds = files.iter().filter_map(|file| (self.seeds)(file).ok());
        Ok(seeds
            .enumerate()
            .try_for_each(|(number, seed)| fs::write(corpus.join(format!("seed-{number}")), seed))?)
    }
}
