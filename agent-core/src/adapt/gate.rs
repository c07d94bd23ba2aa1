//! Learning costs return, since it explores. So it waits until the return has dropped.

use serde::{Deserialize, Serialize};

use crate::{state::Trade, table::Q16_16};

/// The running mean moves by one part in `2^MEMORY_SHIFT` with each return. That makes its own
/// deviation an eleventh of theirs, so chance alone hardly ever opens the gate.
const MEMORY_SHIFT: u32 = 6;

/// The returns that the network earned before it was flashed, in the critic's Q16.16.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GateSpec {
    /// See [`Blocks`].
    pub block_steps: u32,
    /// Their mean, where the running mean starts.
    pub expected: i64,
    /// It learns while the running mean is below this.
    pub threshold: i64,
    /// A lower return counts as this, so that one disaster does not open the gate.
    pub floor: i64,
}

/// Cuts rewards into returns, where an episode terminates or after so many steps. A task need not
/// have episodes, and the time limit of one that has may differ in the field.
#[derive(Clone, Copy, Debug, Default)]
pub struct Blocks {
    steps: u32,
    total: i64,
}

impl Blocks {
    /// Adds a reward, and gives the return that it completes.
    pub fn add(&mut self, reward: Q16_16, terminated: bool, block_steps: u32) -> Option<i64> {
        // Only a forged state is near a limit.
        (self.steps, self.total) = (self.steps.wrapping_add(1), self.total.wrapping_add(reward.0.into()));
        (terminated || self.steps >= block_steps).then(|| core::mem::take(self).total)
    }
}

#[derive(Debug)]
pub(super) struct Gate {
    blocks: Blocks,
    mean: i64,
}

impl Gate {
    pub fn new(spec: &GateSpec) -> Self {
        Self { blocks: Blocks::default(), mean: spec.expected }
    }

    pub fn is_open(&self, spec: &GateSpec) -> bool {
        self.mean < spec.threshold
    }

    pub fn trade(&mut self, trade: &mut Trade<'_>) {
        trade.word(&mut self.blocks.steps);
        trade.long(&mut self.blocks.total);
        trade.long(&mut self.mean);
    }

    /// Forgets the rewards of an episode that was broken off.
    pub fn drop_return(&mut self) {
        self.blocks = Blocks::default();
    }

    pub fn add(&mut self, spec: &GateSpec, reward: Q16_16, terminated: bool) {
        if let Some(total) = self.blocks.add(reward, terminated, spec.block_steps) {
            // Rounding away from zero lets the mean reach a steady return.
            let distance = total.max(spec.floor).saturating_sub(self.mean);
            self.mean += (distance >> MEMORY_SHIFT)
                + i64::from(distance > 0 && distance.trailing_zeros() < MEMORY_SHIFT);
        }
    }
}
