//! Instructions per decision on the emulated boards, beside the best int8 peer's.

use fieldq_tests::{
    networks::{Benchmark, SHAPES},
    programs::boot,
};
use host_link::MACHINES;

/// The fewest instructions measured for CMSIS-NN or plain C, by board and shape.
/// `docs/performance.md` has their method.
const PEERS: [[u32; 3]; 2] = [[34_478, 121_257, 486_588], [14_744, 45_831, 181_509]];

fn main() {
    println!(
        "| Core | Net | Zeros | File bytes | RAM bytes | From raw input | From quantized input | Best peer | Ratio |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    for (machine, peers) in MACHINES.into_iter().zip(PEERS) {
        for (shape, peer) in SHAPES.into_iter().zip(peers) {
            let benchmark = Benchmark::new(shape);
            let mut board = boot(machine, &benchmark.policy);
            let costs: Vec<_> = benchmark
                .observations
                .iter()
                .map(|observation| board.count_decision(observation).unwrap())
                .collect();
            let network = costs.iter().map(|cost| f64::from(cost.network)).sum::<f64>() / costs.len() as f64;
            let decision =
                costs.iter().map(|cost| f64::from(cost.decision)).sum::<f64>() / costs.len() as f64;
            let (policy, zeros) = (benchmark.policy.policy(), 100.0 * benchmark.zero_share());
            let (core, name, file, ram) = (machine.core, shape.0, policy.file_bytes(), policy.ram_bytes());
            let ratio = f64::from(peer) / network;
            println!(
                "| {core} | {name} | {zeros:.0}% | {file} | {ram} | {decision:.0} | {network:.0} | {peer} | {ratio:.2} |"
            );
        }
    }
}
