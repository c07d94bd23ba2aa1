//! The cost of a decision on the emulated boards, beside the best int8 peer's.

use fieldq_tests::{
    bare::{code_bytes, decide},
    costs::{PEER_CYCLES, PEER_INSTRUCTIONS, mean_cost, sweep},
    cycles::traced_cost,
    networks::{Benchmark, SHAPES, TINY_SHAPES},
};
use host_core::counting::worst_case;
use host_link::MACHINES;

fn main() {
    let shapes = [&TINY_SHAPES[..], &SHAPES].concat();
    let benchmarks: Vec<_> = shapes.iter().map(|&shape| Benchmark::new(shape)).collect();
    println!("| Net | Inputs, width, actions | Zeros | File bytes | RAM bytes |\n|---|---|--:|--:|--:|");
    for ((name, inputs, width, actions), benchmark) in shapes.iter().zip(&benchmarks) {
        let (policy, zeros) = (benchmark.policy.policy(), 100.0 * benchmark.zero_share());
        let (file, ram) = (policy.file_bytes(), policy.ram_bytes());
        println!("| {name} | {inputs}, {width}, {actions} | {zeros:.0}% | {file} | {ram} |");
    }

    println!(
        "\n| Core | Net | Instructions | Best peer | Ratio | Cycles | Best peer | Ratio | From `f32` | From integers | At worst |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (core, machine) in MACHINES.into_iter().enumerate() {
        for (net, Benchmark { policy, observations, .. }) in benchmarks.iter().enumerate() {
            let (ours, peer) =
                (mean_cost(machine, policy, observations), f64::from(PEER_INSTRUCTIONS[core][net]));
            let ([_, cycles], peer_cycles) =
                (traced_cost(machine, policy, observations), f64::from(PEER_CYCLES[core][net]));
            let raw = decide(machine, policy, observations, &[]);
            println!(
                "| {} | {} | {ours:.0} | {peer} | {:.2} | {cycles:.0} | {peer_cycles} | {:.2} | {:.0} | {:.0} | {} |",
                machine.core,
                shapes[net].0,
                peer / ours,
                peer_cycles / cycles,
                raw["float_instructions"],
                raw["integer_instructions"],
                worst_case(machine, policy).unwrap(),
            );
        }
    }

    println!("\n| Core | M with no zeros | Ratio | Cycles | Ratio |\n|---|--:|--:|--:|--:|");
    let (dense, net) = (Benchmark::without_zeros(SHAPES[1]), TINY_SHAPES.len() + 1);
    for (core, machine) in MACHINES.into_iter().enumerate() {
        let ours = mean_cost(machine, &dense.policy, &dense.observations);
        let [_, cycles] = traced_cost(machine, &dense.policy, &dense.observations[..1]);
        let [peer, peer_cycles] = [PEER_INSTRUCTIONS, PEER_CYCLES].map(|peers| f64::from(peers[core][net]));
        println!(
            "| {} | {ours:.0} | {:.2} | {cycles:.0} | {:.2} |",
            machine.core,
            peer / ours,
            peer_cycles / cycles
        );
    }

    println!(
        "\n| Core | Code bytes | Stack to start | Stack to act | Stack with `Agent` |\n|---|--:|--:|--:|--:|"
    );
    for machine in MACHINES {
        let figures = decide(machine, &dense.policy, &dense.observations[..1], &[]);
        let [start, act, agent] = ["network_stack", "act_stack", "agent_stack"].map(|name| figures[name]);
        println!("| {} | {} | {start} | {act} | {agent} |", machine.core, code_bytes(machine, "network"));
    }

    println!("\n| Shape | Weights | {} |", MACHINES.map(|machine| machine.core).join(" | "));
    println!("|---|--:|{}", "--:|".repeat(MACHINES.len()));
    for point in sweep() {
        let cells = point.costs.map(|(cost, excess)| format!("{cost:.0} ({:+.0}%)", 100.0 * excess));
        let (_, inputs, width, actions) = point.shape;
        println!("| {inputs}, {width}, {actions} | {} | {} |", point.weights, cells.join(" | "));
    }
}
