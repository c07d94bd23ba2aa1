//! A network alone.

use core::ffi::c_void;

use agent_core::{
    Reading,
    format::Interface,
    network::{Inference, NetworkPolicy},
};

use crate::{
    buffers::{Room, items, items_mut, mask, place},
    handle::{Handle, expected},
    status::*,
};

/// A running network with no corrections. This is the smallest way to use a policy.
#[repr(C)]
pub struct fieldq_network {
    opaque: [usize; 30],
}

impl Handle for fieldq_network {
    type Value = (Inference<'static>, Interface<'static>);
    const KIND: u8 = 0x95;
}

#[inline(always)]
unsafe fn act(
    network: *mut fieldq_network,
    (inputs, input_count): (*const impl Reading, usize),
    (allowed, actions): (*const bool, usize),
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let ((inference, _), action) = (Handle::value(network)?, place(action)?);
        action.write(inference.act(items(inputs, input_count)?, mask(allowed, actions)?)? as u32);
        Ok(())
    })
}

/// Checks the policy file that starts at `policy`, starts it in `ram`, and runs its known answers.
/// Both are aligned to 4, and the weights are used in place. `fieldq inspect` shows the RAM that it
/// needs, and the `fingerprint` of its inputs and actions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_network_start(
    network: *mut fieldq_network,
    policy: *const c_void,
    policy_bytes: usize,
    fingerprint: u32,
    ram: *mut c_void,
    ram_bytes: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        Handle::start(network, |place| {
            let policy = NetworkPolicy::load(items(policy.cast(), policy_bytes)?)?;
            expected(fingerprint).map_or(Ok(()), |expected| policy.require_fingerprint(expected))?;
            place.write((policy.start(items_mut(ram.cast(), ram_bytes)?)?, policy.interface()));
            Ok(())
        })
    })
}

/// Gives the index of the best allowed action, with no floating-point operation. For a policy with a
/// history this is one step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_network_act(
    network: *mut fieldq_network,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    unsafe { act(network, (inputs, input_count), (allowed, actions), action) }
}

/// The same for whole readings, such as an ADC's counts. Equal numbers give equal actions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_network_act_int32(
    network: *mut fieldq_network,
    inputs: *const i32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    unsafe { act(network, (inputs, input_count), (allowed, actions), action) }
}

/// The same step, for the simulator's own value of each of the action's `parts`. This is the call for
/// continuous actions, which take no mask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_network_decide(
    network: *mut fieldq_network,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    values: *mut f32,
    parts: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let (inference, interface) = Handle::value(network)?;
        let (inputs, mask) = (items(inputs, input_count)?, mask(allowed, actions)?);
        Room::new(values, parts)?.fill_with_action(interface, || inference.decide(inputs, mask))
    })
}

/// Forgets the history of inputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_network_start_episode(network: *mut fieldq_network) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Handle::value(network).map(|(inference, _)| inference.start_episode()) })
}
