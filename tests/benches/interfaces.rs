//! The time of one decision through each interface, and of each call from C and Python.

use std::{fs, hint::black_box, process::Command, time::Instant};

use agent_core::Mask;
use fieldq_tests::{
    bare,
    c::Project,
    networks::{Benchmark, SHAPES, TINY_SHAPES},
    programs::{Desk, boot, checkout, number, program, python, succeed},
    tables::table,
};
use host_core::policy::PolicyFile;
use host_link::{MACHINES, Machine};

/// Microseconds for each of `count` things that `work` does.
fn microseconds(count: usize, work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e6 / count as f64
}

fn instructions_from_c() {
    println!(
        "| Net | Core | Rust | `fieldq_network_act` | `fieldq_agent_act` | `fieldq_device_act` |\n|---|---|--:|--:|--:|--:|"
    );
    for shape in [TINY_SHAPES[0], SHAPES[0]] {
        let Benchmark { policy, observations, .. } = Benchmark::new(shape);
        for machine in [Machine::M0, Machine::M3, Machine::M4] {
            let rust = bare::decide(machine, &policy, &observations, &[])["float_instructions"];
            let more = Project::build(&policy, "count.c", Some(machine), None).counts(&observations);
            let more = more.map(|count| format!("{:+.0}", count - rust)).join(" | ");
            println!("| {} | {} | {rust:.0} | {more} |", shape.0, machine.core);
        }
    }
}

/// The name and the microseconds of each call.
fn time_calls(policy: &PolicyFile) -> Vec<(String, f64)> {
    let project = Project::build(policy, "calls.c", None, Some("-O2"));
    let mut module = Command::new(python());
    module.args([
        checkout("tests/python/calls.py"),
        program("libhost_python.so"),
        project.desk.path("policy.fqp"),
    ]);
    let printed = project.run(&[]) + &succeed(module.arg(format!("{:?}", policy.examples()[0])));
    printed
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(name, time)| (name.into(), time.parse().unwrap()))
        .collect()
}

fn calls() {
    let network = |width| Benchmark::new(("", 31, width, 9)).policy;
    let times = [network(61), network(241), table(500, 0), table(5000, 0)].each_ref().map(time_calls);
    println!("\n| Call | Network of 7 KB | 70 KB | Table of 1,000 values | 10,000 |\n|---|--:|--:|--:|--:|");
    let only_networks = times[0].iter().filter(|(name, _)| name.starts_with("network"));
    for (name, _) in only_networks.chain(&times[2]) {
        let cell = |times: &Vec<(String, f64)>| {
            times.iter().find(|own| own.0 == *name).map(|own| format!("{:.2}", own.1.max(0.0)))
        };
        println!(
            "| `{name}` | {} |",
            times.each_ref().map(|times| cell(times).unwrap_or_default()).join(" | ")
        );
    }
    println!();
}

fn main() {
    instructions_from_c();
    calls();
    let desk = Desk::default();
    println!("| Network | Rust | `act` | Link: {} |", MACHINES.map(|machine| machine.core).join(" | "));
    println!("|---|--:|--:|{}", "--:|".repeat(MACHINES.len()));
    for shape in [("4, 16, 2", 4, 16, 2), ("31, 200, 9", 31, 200, 9)] {
        let Benchmark { policy, observations, .. } = Benchmark::new(shape);
        let stream = |count| observations.iter().cycle().take(count);
        let linked = MACHINES.map(|machine| {
            let mut board = boot(machine, &policy);
            microseconds(1000, || {
                stream(1000).for_each(|observation| _ = board.decide(observation, Mask::ALL, false).unwrap())
            })
        });
        let in_rust = |agent: &mut agent_core::Agent<'_>| {
            Ok(microseconds(100_000, || {
                stream(100_000).for_each(|observation| _ = black_box(agent.act(observation, Mask::ALL)))
            }))
        };
        let rust = policy.with_agent(in_rust).unwrap();
        policy.write(&desk.path("policy.fqp")).unwrap();
        let lines: String = stream(100_000).map(|observation| format!("{observation:?}\n")).collect();
        let piped = microseconds(100_000, || drop(desk.text("act policy.fqp", &lines)));
        let linked = linked.map(|time| format!("{time:.0} µs")).join(" | ");
        println!("| {} | {rust:.2} µs | {piped:.1} µs | {linked} |", shape.0);
    }

    println!("\n| Environment | One step of `eval` | One step of tabular training |\n|---|--:|--:|");
    fs::copy(program("tank"), desk.path("tank")).unwrap();
    for task in ["cartpole", "gym:CartPole-v1", "rust:tank"] {
        let trained =
            desk.json(&format!("train {task} --agent q-learning --steps 300000 --out run --overwrite"));
        let started = Instant::now();
        let played = desk.json(&format!("eval run/policy.fqp --env {task} --episodes 2000"));
        let playing = started.elapsed().as_secs_f64() * 1e6 / number(&played, "steps");
        let learning = number(&trained, "train_seconds") * 1e6 / number(&trained, "env_steps");
        println!("| `{task}` | {playing:.2} µs | {learning:.2} µs |");
    }
}
