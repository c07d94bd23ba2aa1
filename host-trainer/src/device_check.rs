//! Runs the same updates on a device and on the CPU, and compares them, for every switch.

use std::time::Instant;

use agent_core::{Action, Random, format::ActionKind};
use anyhow::Result;
use host_core::{
    features::Features,
    interface::Interface,
    settings::{AgentKind, Dueling, LossKind, NetworkSettings, TargetKind},
};
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use tch::Device;

use crate::{
    dqn::{Learner, LearnerState, Teacher},
    replay::Transition,
};

const INPUTS: usize = 8;
const ACTIONS: usize = 4;
/// Few enough that rounding has not yet sent the two runs apart.
const COMPARED_UPDATES: usize = 10;
const TIMED_UPDATES: u32 = 100;
const TOLERANCE: f32 = 1e-3;

/// How a device compares with the CPU.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// The preset or the switches.
    pub learner: &'static str,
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
pub fn compare_with_cpu(device: Device) -> Result<Vec<Comparison>> {
    let preset = NetworkSettings::preset;
    let rainbow = preset(AgentKind::Rainbow);
    let learners = [
        ("rainbow", rainbow.clone()),
        ("dqn, huber", NetworkSettings { loss: LossKind::Huber, target_period: 4, ..preset(AgentKind::Dqn) }),
        ("qr-dqn", preset(AgentKind::QrDqn)),
        (
            "two-hot, max dueling",
            NetworkSettings { loss: LossKind::TwoHot, dueling: Dueling::Max, ..rainbow.clone() },
        ),
        (
            "hl-gauss, no target",
            NetworkSettings { loss: LossKind::HlGauss, target: TargetKind::None, ..rainbow.clone() },
        ),
        (
            "squared, two time scales",
            NetworkSettings { loss: LossKind::Squared, target: TargetKind::TwoTimescale, ..rainbow },
        ),
    ];
    let (choices, mut controls) = (Interface::plain(INPUTS, ACTIONS), Interface::plain(INPUTS, 1));
    controls.action_parts[0].kind = ActionKind::Continuous { low: 0.0, high: ACTIONS as f32, whole: false };
    let cases = learners.map(|(name, settings)| (name, &choices, settings));
    let cases = cases.into_iter().chain([("nfqca", &controls, preset(AgentKind::Nfqca))]);
    cases.map(|(name, interface, settings)| compare(name, device, interface, &settings)).collect()
}

fn compare(
    learner: &'static str,
    device: Device,
    interface: &Interface,
    settings: &NetworkSettings,
) -> Result<Comparison> {
    let (ours, cpu) = (trial(device, interface, settings)?, trial(Device::Cpu, interface, settings)?);
    // `total_cmp` ranks NaN highest, so it cannot hide.
    let difference = |a: &[f32], b: &[f32]| {
        a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap_or(f32::NAN)
    };
    let (loss_difference, q_difference) =
        (difference(&ours.losses, &cpu.losses), difference(&ours.q_values, &cpu.q_values));
    Ok(Comparison {
        learner,
        device: format!("{:?}", ours.device),
        agrees: loss_difference <= TOLERANCE && q_difference <= TOLERANCE,
        loss_difference,
        q_difference,
        update_microseconds: ours.update_microseconds,
        cpu_update_microseconds: cpu.update_microseconds,
    })
}

fn trial(device: Device, interface: &Interface, settings: &NetworkSettings) -> Result<Trial> {
    let mut random = Random::seed_from_u64(0);
    let state =
        LearnerState::new(Features::identity(interface, 1)?, interface, settings, Random::seed_from_u64(1))?;
    let mut learner = Learner::new(state, interface, settings, device);
    let transitions: Vec<Transition> =
        (0..settings.batch).map(|index| transition(index, interface, &mut random)).collect();
    let batch: Vec<_> =
        transitions.iter().map(|transition| (transition, random.random_range(0.1..1.0))).collect();

    let losses = (0..COMPARED_UPDATES).flat_map(|_| learner.update(&batch)).collect();
    let q_values = Teacher::new(&learner.checkpoint(), interface, settings)?
        .q_values(transitions.iter().map(|transition| &transition.state[..]));
    let started = Instant::now();
    (0..TIMED_UPDATES).for_each(|_| drop(learner.update(&batch)));
    let update_microseconds = (started.elapsed() / TIMED_UPDATES).as_secs_f64() * 1e6;
    Ok(Trial { device: learner.device(), losses, q_values, update_microseconds })
}

/// Some of these are terminal, and some have masks.
fn transition(index: usize, interface: &Interface, random: &mut Random) -> Transition {
    let mut state = || (0..INPUTS).map(|_| random.random_range(-1.0..1.0)).collect();
    Transition {
        state: state(),
        next_state: state(),
        action: if interface.actions() > 0 {
            Action::Index(index % ACTIONS)
        } else {
            Action::Controls([(index % ACTIONS) as f32].into())
        },
        reward: random.random_range(-0.5..0.5),
        discount: if index.is_multiple_of(5) { 0.0 } else { 0.95 },
        next_allowed: if index.is_multiple_of(3) { vec![false, true, true, false] } else { Vec::new() },
    }
}
