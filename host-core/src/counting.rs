//! Counts a policy's instructions on an emulated board.

use agent_core::Mask;
use anyhow::{Context, Result};
use host_link::{Board, Machine};
use serde::Serialize;

use crate::{
    board::boot,
    policy::{PolicyFile, worst_cases},
    progress::Progress,
};

/// What a policy costs. `docs/commands.md` says what each count spans.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "see above")]
pub struct Counts {
    pub observations: usize,
    pub network_instructions: f64,
    pub decision_instructions: f64,
    pub worst_case_instructions: u32,
    pub step_instructions: Option<f64>,
}

/// Over these `observations`, of which there is at least one.
pub fn count(
    machine: Machine,
    file: &PolicyFile,
    observations: &[Vec<f32>],
    progress: &mut dyn Progress,
) -> Result<Counts> {
    let (mut board, interface) = (boot(machine, file, |_| ())?, file.interface());
    let (mut network, mut decision, mut worst) = (0.0, 0.0, 0);
    for (done, observation) in (1..).zip(observations) {
        let cost = board.count_decision(observation, false).map_err(|error| interface.explain(error));
        let cost = cost.with_context(|| format!("observation {done}"))?;
        (network, decision) = (network + f64::from(cost.network), decision + f64::from(cost.decision));
        worst = worst.max(cost.decision);
        progress.advance("counting", done, observations.len() as u64, String::new());
    }
    Ok(Counts {
        observations: observations.len(),
        network_instructions: network / observations.len() as f64,
        decision_instructions: decision / observations.len() as f64,
        worst_case_instructions: worst.max(worst_case(machine, file)?),
        step_instructions: file.learns().then(|| count_steps(&mut board, observations)).transpose()?,
    })
}

/// The mean cost of learning on the way through the observations, again and again, with rewards of 0.
fn count_steps(board: &mut Board, observations: &[Vec<f32>]) -> Result<f64> {
    const WARM_UP: usize = 32;
    const STEPS: usize = 200;
    board.explore(&observations[0], Mask::ALL)?;
    let path = observations.iter().cycle().skip(1).take(WARM_UP + STEPS);
    let costs: Vec<u32> =
        path.map(|observation| board.count_step(0.0, observation)).collect::<Result<_>>()?;
    Ok(costs[WARM_UP..].iter().map(|&cost| f64::from(cost)).sum::<f64>() / STEPS as f64)
}

/// The most instructions that a decision can take, from raw input to action.
pub fn worst_case(machine: Machine, file: &PolicyFile) -> Result<u32> {
    let (stress, mut worst) = (worst_cases(file)?, 0);
    for twin in &stress.policies {
        let mut board = boot(machine, twin, |_| ())?;
        for (step, observation) in stress.episodes.iter().flat_map(|episode| episode.iter().enumerate()) {
            worst = worst.max(board.count_decision(observation, step == 0)?.decision);
        }
    }
    Ok(worst)
}
