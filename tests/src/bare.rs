//! The bare tabular agent's instructions and size, from the programs in `firmware/bare`.

use std::{fs, process::Command};

use host_link::Machine;
use object::{Object, ObjectSection};

use crate::programs::firmware;

/// The instructions of a Q-learning step.
#[derive(Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct StepCount {
    pub number: String,
    /// `step`, or `learn+explore`.
    pub calls: String,
    pub mean: f64,
    pub most: u32,
}

/// Those of each number type and way to call, on this board.
pub fn step_counts(machine: Machine) -> Vec<StepCount> {
    let mut qemu = Command::new("qemu-system-arm");
    qemu.args([
        "-machine",
        machine.name,
        "-nodefaults",
        "-display",
        "none",
        "-semihosting",
        "-icount",
        "shift=10",
    ]);
    let output = qemu.arg("-kernel").arg(firmware(&format!("{}-steps", machine.name))).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let count = |line: &str| {
        let [number, calls, mean, most] = line.split(' ').collect::<Vec<_>>().try_into().unwrap();
        StepCount {
            number: number.into(),
            calls: calls.into(),
            mean: mean.parse().unwrap(),
            most: most.parse().unwrap(),
        }
    };
    String::from_utf8(output.stdout).unwrap().lines().map(count).collect()
}

/// The code and constants of a whole program around that agent, less its table of interrupts.
pub fn code_bytes(machine: Machine) -> u64 {
    let elf = fs::read(firmware(&format!("{}-tabular", machine.name))).unwrap();
    let file = object::File::parse(&*elf).unwrap();
    [".text", ".rodata", ".data"].iter().map(|name| file.section_by_name(name).unwrap().size()).sum()
}
