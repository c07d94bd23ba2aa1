//! Runs the same Rainbow updates on a device and on the CPU, and compares them.

use std::time::Instant;

use agent_core::Random;
use anyhow::Result;
use host_core::{features::Features, interface::Interface, settings::RainbowSettings};
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use tch::Device;

use crate::{
    rainbow::{Learner, Support},
    replay::Transition,
};

const INPUTS: usize = 8;
const ACTIONS: usize = 4;
/// Few enough that rounding has not yet sent the two runs apart.
const COMPARED_UPDATES: usize = 10;
const TIMED_UPDATES: u32 = 300;
const TOLERANCE: f32 = 1e-3;

/// How a device compares with the CPU.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// Where the device's parameters really were.
    pub device: String,
    /// Whether both differences are within the tolerance.
    pub agrees: bool,
    /// The largest difference in a transition's loss, over all compared updates.
    pub loss_difference: f32,
    /// The largest difference in a Q-value afterwards, on a support from -1 to 1.
    pub q_difference: f32,
    /// The time of one update on the device.
    pub update_microseconds: f64,
    /// The time of one update on the CPU.
    pub cpu_update_microseconds: f64,
}

struct Trial {
    device: Device,
    losses: Vec<f32>,
    q_values: Vec<f32>,
    update_microseconds: f64,
}

/// Compares `device` with the CPU, from the same weights, noise and transitions.
pub fn compare_with_cpu(device: Device) -> Result<Comparison> {
    let (ours, cpu) = (trial(device)?, trial(Device::Cpu)?);
    // `total_cmp` ranks NaN highest, so it cannot hide.
    let difference = |a: &[f32], b: &[f32]| {
        a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap_or(f32::NAN)
    };
    let (loss_difference, q_difference) =
        (difference(&ours.losses, &cpu.losses), difference(&ours.q_values, &cpu.q_values));
    Ok(Comparison {
        device: format!("{:?}", ours.device),
        agrees: loss_difference <= TOLERANCE && q_difference <= TOLERANCE,
        loss_difference,
        q_difference,
        update_microseconds: ours.update_microseconds,
        cpu_update_microseconds: cpu.update_microseconds,
    })
}

fn trial(device: Device) -> Result<Trial> {
    let (settings, mut random) = (RainbowSettings::default(), Random::seed_from_u64(0));
    let features = Features::identity(&Interface::plain(INPUTS, ACTIONS))?;
    let mut learner = Learner::new(features, ACTIONS, &settings, device, Random::seed_from_u64(1))?;
    learner.support = Support { low: -1.0, high: 1.0 };
    let transitions: Vec<Transition> =
        (0..settings.batch).map(|index| transition(index, &mut random)).collect();
    let batch: Vec<_> =
        transitions.iter().map(|transition| (transition, random.random_range(0.1..1.0))).collect();

    let losses = (0..COMPARED_UPDATES).flat_map(|_| learner.update(&batch)).collect();
    let q_values = learner.q_values(transitions.iter().map(|transition| &transition.observation[..]));
    let started = Instant::now();
    (0..TIMED_UPDATES).for_each(|_| drop(learner.update(&batch)));
    let update_microseconds = (started.elapsed() / TIMED_UPDATES).as_secs_f64() * 1e6;
    Ok(Trial { device: learner.device(), losses, q_values, update_microseconds })
}

/// Some of these are terminal, and some have masks.
fn transition(index: usize, random: &mut Random) -> Transition {
    let mut observation = || (0..INPUTS).map(|_| random.random_range(-1.0..1.0)).collect();
    Transition {
        observation: observation(),
        next_observation: observation(),
        action: index % ACTIONS,
        reward: random.random_range(-0.5..0.5),
        discount: if index.is_multiple_of(5) { 0.0 } else { 0.95 },
        next_allowed: if index.is_multiple_of(3) { vec![false, true, true, false] } else { Vec::new() },
    }
}
