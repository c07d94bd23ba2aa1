//! Value-based reinforcement learning for microcontrollers: Q-tables that learn on the board,
//! and int8 dueling networks that can adapt there. There is no heap, and nothing here panics.
//!
//! [`Policy::load`] checks a policy file once, in place. An [`Agent`] joins it with RAM that the
//! caller owns, and turns raw observations into actions. A [`Device`] keeps policy and agent in
//! flash, through power cuts and updates.
//!
//! The examples use two policies for a heater, which see the temperature inside and outside in °C.
//!
//! ```
//! use agent_core::{Agent, Aligned, Mask, Policy};
//!
//! static FILE: &Aligned<[u8]> = &Aligned(*include_bytes!("../samples/heater-network.fqp"));
//!
//! let (policy, mut ram) = (Policy::load(&FILE.0)?, Aligned([0; 64]));
//! let mut agent = Agent::new(&policy, &mut ram.0)?;
//! let action = agent.act(&[21.5, 10.0], Mask::ALL)?;
//! assert_eq!(policy.action_name(action), Some("high"));
//! # Ok::<(), agent_core::Error>(())
//! ```
//!
//! | To | Start from |
//! |---|---|
//! | Run a network, in the least flash | [`network::NetworkPolicy`] |
//! | Run any policy, and learn in RAM | [`Agent`] |
//! | Keep that in flash, log, and take updates | [`Device`], on a [`storage::Flash`] |
//! | Learn an array of your own, with no file | [`table::QLearner`] or [`table::Learner`] |
#![no_std]

mod action;
pub mod adapt;
mod agent;
mod device;
mod error;
mod float;
pub mod format;
mod fraction;
pub mod limits;
pub mod link;
mod mask;
pub mod network;
mod policy;
mod q_values;
mod reading;
pub mod signature;
mod state;
pub mod storage;
pub mod table;

pub use action::{Action, Controls};
pub use agent::{Agent, Aligned};
pub use device::{Config, Device};
pub use error::{Error, Part};
pub use fraction::Fraction;
pub use mask::Mask;
pub use policy::{Model, Policy};
pub use q_values::QValues;
pub use reading::{Fixed, Reading};
pub use state::State;

/// The assembly for this core, from the folder of the caller.
#[cfg(q_kernel)]
macro_rules! kernel_source {
    () => {
        cfg_select! {
            kernel = "cortex-m0" => { include_str!("thumb1.s") }
            kernel = "rv32" => { include_str!("rv32.s") }
            _ => { include_str!("thumb2.s") }
        }
    };
}
#[cfg(q_kernel)]
use kernel_source;

/// The random generator of agents and simulators: 16 bytes of state, and only 32-bit operations.
pub type Random = rand_xoshiro::Xoshiro128PlusPlus;
