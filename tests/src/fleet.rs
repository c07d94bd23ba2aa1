//! A fleet of boards that are made of the device's own code, and logs of random play.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
    process::Command,
    thread,
    time::Duration,
};

use agent_core::Config;
use agent_envs::Builtin;
use host_core::{
    fleet::{Update, pull, update},
    policy::PolicyFile,
};
use rand::RngExt;
use tempfile::NamedTempFile;

use crate::{
    networks::seeded,
    programs::{Desk, number},
    radio::Shared,
};

/// Flashes each of so many boards with the desk's `start/policy.fqp` over a bad link, lets it learn
/// for so many `steps`, pulls and merges. Returns the sorted returns of the boards, and the merged one's.
pub fn learn_and_merge(desk: &Desk, task: &str, boards: u64, steps: u32, seed: u64) -> (Vec<f64>, f64) {
    let start = PolicyFile::read(&desk.path("start/policy.fqp")).unwrap();
    let learn = |id: u64| {
        let node =
            Shared::new(300, 9216, Config { snapshot_seconds: 0, ..Config::new("node", seed << 16 | id) });
        let (mut board, mut task) = (node.connect(0.1, id), Builtin::named(task).unwrap());
        update(&mut board, &start, Update::default(), &mut |_| ()).unwrap();
        let mut room = vec![0.0; start.policy().inputs()];
        node.wake(|device| {
            agent_envs::practice(device, task.environment(), &mut room, u32::MAX, steps, seed << 16 | id)
        })
        .unwrap();
        let [slot, _] = board.slots().unwrap();
        pull(&mut board, slot, &mut |_| ()).unwrap().write(&desk.path(&format!("{id}.fqp"))).unwrap();
        format!("{id}.fqp")
    };
    let names: Vec<String> = (0..boards).map(learn).collect();
    desk.json(&format!("merge {} --out merged.fqp --overwrite", names.join(" ")));
    let play = |name: &str| {
        number(&desk.json(&format!("eval {name} --env {task} --episodes 300 --seed 1000000")), "mean_return")
    };
    let mut returns: Vec<f64> = names.iter().map(|name| play(name)).collect();
    returns.sort_by(f64::total_cmp);
    (returns, play("merged.fqp"))
}

/// Writes so many rows of random play on a built-in task. Actions are given by their indices.
pub fn write_log(path: &Path, task: &str, rows: usize, seed: u64) {
    let (mut task, mut random) = (Builtin::named(task).unwrap(), seeded(seed));
    let (task, mut file) = (task.environment(), BufWriter::new(File::create(path).unwrap()));
    let names =
        task.spec().inputs.iter().map(|input| if input.name.is_empty() { "state" } else { input.name });
    let names: Vec<&str> = names.collect();
    writeln!(file, "{},action,reward,next_{},terminated", names.join(","), names.join(",next_")).unwrap();
    let (mut observation, mut steps_left) = (vec![0.0; names.len()], 0);
    for _ in 0..rows {
        if steps_left == 0 {
            task.reset(&mut random);
            steps_left = task.spec().horizon;
        }
        task.observe(&mut observation);
        observation.iter().for_each(|value| write!(file, "{value},").unwrap());
        let action = random.random_range(0..task.spec().actions.len());
        let step = task.step(action, &mut random);
        task.observe(&mut observation);
        write!(file, "{action},{},", step.reward).unwrap();
        observation.iter().for_each(|value| write!(file, "{value},").unwrap());
        writeln!(file, "{}", u8::from(step.terminated)).unwrap();
        steps_left = if step.terminated { 0 } else { steps_left - 1 };
    }
    file.flush().unwrap();
}

/// Runs `fieldq` with the words of `line`, and returns its result and the most memory that it was seen
/// to have had, in KiB. The kernel's own figure at the end would include its parent's.
pub fn with_peak_memory(desk: &Desk, line: &str) -> (serde_json::Value, u64) {
    let (printed, peak) = watched(desk.command(&format!("{line} --json")));
    (printed.parse().unwrap(), peak)
}

/// The same for any command, with its standard output.
pub fn watched(mut command: Command) -> (String, u64) {
    let [printed, messages] = [(); 2].map(|()| NamedTempFile::new().unwrap());
    command.stdout(printed.reopen().unwrap()).stderr(messages.reopen().unwrap());
    let (mut child, mut peak) = (command.spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        peak = host_core::peak_memory(&child.id().to_string()).map_or(peak, |bytes| bytes >> 10);
        thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success(), "{command:?}\n{}", io::read_to_string(messages).unwrap());
    (io::read_to_string(printed).unwrap(), peak)
}
