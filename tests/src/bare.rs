//! The agent's instructions, code and stack, from the programs in `firmware/bare`.

use std::{collections::HashMap, fs, io::Write, process::Command};

use host_core::policy::PolicyFile;
use host_link::Machine;
use object::{Object, ObjectSection, ObjectSymbol};
use tempfile::NamedTempFile;

use crate::programs::{firmware, succeed};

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

/// The ELF file of one of the programs.
pub fn image(machine: Machine, program: &str) -> Vec<u8> {
    fs::read(firmware(&format!("{}-{program}", machine.name))).unwrap()
}

fn command(machine: Machine, program: &str) -> Command {
    let mut qemu = machine.qemu(&firmware(&format!("{}-{program}", machine.name)));
    qemu.arg("-semihosting");
    qemu
}

/// Those of each number type and way to call, on this board.
pub fn step_counts(machine: Machine) -> Vec<StepCount> {
    let count = |line: &str| {
        let [number, calls, mean, most] = line.split(' ').collect::<Vec<_>>().try_into().unwrap();
        StepCount {
            number: number.into(),
            calls: calls.into(),
            mean: mean.parse().unwrap(),
            most: most.parse().unwrap(),
        }
    };
    succeed(&mut command(machine, "steps")).lines().map(count).collect()
}

/// The mean of each figure that the program `decide` prints. QEMU is given the further `arguments`.
pub fn decide(
    machine: Machine,
    policy: &PolicyFile,
    observations: &[Vec<f32>],
    arguments: &[&str],
) -> HashMap<String, f64> {
    let (mut job, policy) = (NamedTempFile::new().unwrap(), policy.packed_for(machine.has_helium).unwrap());
    let count = (observations.len() as u32).to_le_bytes();
    job.write_all(&[policy.bytes(), &count, bytemuck::cast_slice(&observations.concat())].concat()).unwrap();
    let elf = image(machine, "decide");
    let address = object::File::parse(&*elf).unwrap().symbol_by_name("__job").unwrap().address();
    let mut qemu = command(machine, "decide");
    qemu.args(["-device", &format!("loader,file={},addr={address},force-raw=on", job.path().display())])
        .args(arguments);
    let mut figures = HashMap::<String, Vec<f64>>::new();
    for (name, value) in succeed(&mut qemu).lines().map(|line| line.split_once(' ').unwrap()) {
        figures.entry(name.into()).or_default().push(value.parse().unwrap());
    }
    figures
        .into_iter()
        .map(|(name, values)| (name, values.iter().sum::<f64>() / values.len() as f64))
        .collect()
}

/// The code and constants of a whole program, `tabular` or `network`, less its table of interrupts.
pub fn code_bytes(machine: Machine, program: &str) -> u64 {
    let elf = image(machine, program);
    let file = object::File::parse(&*elf).unwrap();
    [".text", ".rodata", ".data"].iter().map(|name| file.section_by_name(name).unwrap().size()).sum()
}
