//! Any policy, in RAM.

use core::ffi::c_void;

use agent_core::{Agent, Policy, format::Interface};

use crate::{
    buffers::{Room, advance, fieldq_outcome, items, items_mut, mask, place},
    handle::{Handle, expected},
    status::*,
};

/// A running policy of any kind. A table, or a network with corrections, learns in its RAM.
#[repr(C)]
pub struct fieldq_agent {
    alignment: u64,
    opaque: [usize; 114],
}

impl Handle for fieldq_agent {
    type Value = (Agent<'static>, Interface<'static>);
    const KIND: u8 = 0xa9;
}

/// As `fieldq_network_start`, for any policy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_start(
    agent: *mut fieldq_agent,
    policy: *const c_void,
    policy_bytes: usize,
    fingerprint: u32,
    ram: *mut c_void,
    ram_bytes: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        Handle::start(agent, |place| {
            let policy = Policy::load(items(policy.cast(), policy_bytes)?)?;
            expected(fingerprint).map_or(Ok(()), |expected| policy.require_fingerprint(expected))?;
            place.write((Agent::new(&policy, items_mut(ram.cast(), ram_bytes)?)?, policy.body().interface));
            Ok(())
        })
    })
}

/// As `fieldq_network_act`. Nothing is explored or learned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_act(
    agent: *mut fieldq_agent,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let ((agent, _), action) = (Handle::value(agent)?, place(action)?);
        action.write(agent.act(items(inputs, input_count)?, mask(allowed, actions)?)? as u32);
        Ok(())
    })
}

/// As `fieldq_network_decide`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_decide(
    agent: *mut fieldq_agent,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    values: *mut f32,
    parts: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let (agent, interface) = Handle::value(agent)?;
        let (inputs, mask) = (items(inputs, input_count)?, mask(allowed, actions)?);
        Room::new(values, parts)?.fill_with_action(interface, || agent.decide(inputs, mask))
    })
}

/// Gives the value of each of the `actions`, in units of reward. This is no step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_q_values(
    agent: *mut fieldq_agent,
    inputs: *const f32,
    input_count: usize,
    values: *mut f32,
    actions: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let ((agent, _), room) = (Handle::value(agent)?, Room::new(values, actions)?);
        let values = agent.q_values(items(inputs, input_count)?)?;
        room.require(values.exact().count()).map(|()| room.fill(values.real().map(|value| value as f32)))
    })
}

/// Gives them as the integers that the policy works with, which are the same on every core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_exact_values(
    agent: *mut fieldq_agent,
    inputs: *const f32,
    input_count: usize,
    values: *mut i64,
    actions: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let ((agent, _), room) = (Handle::value(agent)?, Room::new(values, actions)?);
        let values = agent.q_values(items(inputs, input_count)?)?;
        room.require(values.exact().count()).map(|()| room.fill(values.exact()))
    })
}

/// Forgets the history of inputs, and any action that waits for its reward.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_start_episode(agent: *mut fieldq_agent) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Handle::value(agent).map(|(agent, _)| agent.start_episode()) })
}

/// Restarts the random streams of learning. Give each board its own seed, or a fleet explores in step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_seed(agent: *mut fieldq_agent, seed: u64) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Handle::value(agent).map(|(agent, _)| agent.seed(seed)) })
}

/// Starts an episode of learning: chooses an allowed action, as the policy's exploration says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_explore(
    agent: *mut fieldq_agent,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let ((agent, _), action) = (Handle::value(agent)?, place(action)?);
        let (inputs, mask) = (items(inputs, input_count)?, mask(allowed, actions)?);
        agent.start_episode();
        action.write(agent.explore(inputs, mask)? as u32);
        Ok(())
    })
}

/// Learns from the `reward` of the last action, which led to these inputs. If the `outcome` is
/// `FIELDQ_CONTINUES` it chooses the next action, and otherwise `action` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_agent_advance(
    agent: *mut fieldq_agent,
    reward: f32,
    outcome: fieldq_outcome,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let (agent, _) = Handle::value(agent)?;
        advance(outcome, (inputs, input_count), (allowed, actions), action, |next| {
            agent.advance(reward, next)
        })
    })
}
