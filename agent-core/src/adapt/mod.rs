//! Corrections to a flashed network, which it learns in the field.
//!
//! A student's values are off by more than the gaps between its actions, so updating their sum as a
//! Q-table would be updated can spoil the policy. Here the temporal-difference error first goes to a
//! correction of the state's value, the critic. The same error then moves the corrections of the
//! actions, the actor, by how unlikely each choice was. Both are small tile-coded tables.

mod adapter;
mod gate;
mod pairs;

use serde::{Deserialize, Serialize};

pub use adapter::Adapter;
pub use gate::{Blocks, GateSpec};
pub use pairs::Pairs;

use crate::{
    Error, Fraction, Part,
    error::require,
    float,
    format::Data,
    limits::MAX_TABLE_VALUES,
    table::{Q8_8, Turn},
};

/// How corrections are stored and learned, as a policy file states it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CorrectionsSpec {
    /// See [`Pairs`].
    pub tilings: u8,
    /// The rewards in a return.
    pub n_step: u8,
    /// An action's correction, in Q16.16, is shifted right by this much into the network's units.
    /// So it is at most `2^(23 - action_shift)` of those.
    pub action_shift: u8,
    /// A value of the network is shifted left by this much, or right if negative, into the critic's Q16.16.
    pub value_shift: i8,
    /// What a reward is multiplied by for the critic.
    pub reward_scale: f32,
    /// That of the softmax while it learns, in the network's units.
    pub temperature: i32,
    /// The critic's step size.
    pub critic_step: Fraction,
    /// The actor's step size is this, times `2^actor_shift`.
    pub actor_step: Fraction,
    /// See `actor_step`.
    pub actor_shift: u8,
    /// When it learns.
    pub gate: GateSpec,
    /// The steps that it has learned from. With none, the file leaves out the values, which are 0.
    pub steps: u32,
}

/// Checked corrections.
#[derive(Clone, Copy, Debug)]
pub struct Corrections<'a> {
    spec: CorrectionsSpec,
    pairs: Pairs<'a>,
    actions: usize,
    values: &'a [Q8_8],
}

impl<'a> Corrections<'a> {
    pub(crate) fn load(
        spec: &CorrectionsSpec,
        inputs: usize,
        actions: usize,
        data: &mut Data<'a>,
    ) -> Result<Self, Error> {
        let (axes, edges) = data.take_axes(inputs)?;
        let pairs = Pairs::new(axes, edges, data.take(spec.tilings.into())?)?;
        let count = pairs.rows().saturating_mul(actions + 1);
        let shifts_fit =
            spec.action_shift < 32 && spec.actor_shift < 31 && spec.value_shift.unsigned_abs() < 64;
        let rates_fit = spec.n_step > 0 && spec.temperature > 0 && float::is_finite(spec.reward_scale);
        require(actions > 0 && count <= MAX_TABLE_VALUES && shifts_fit && rates_fit, Part::Corrections)?;
        Ok(Self { spec: *spec, pairs, actions, values: data.take(if spec.steps > 0 { count } else { 0 })? })
    }

    /// How they are stored and learned.
    pub fn spec(&self) -> CorrectionsSpec {
        self.spec
    }

    /// How observations become tiles.
    pub fn pairs(&self) -> Pairs<'a> {
        self.pairs
    }

    /// For each tile, the correction of each action and then that of the value. Empty if all are 0.
    pub fn values(&self) -> &'a [Q8_8] {
        self.values
    }

    /// How many of those there are once it has learned.
    pub fn count(&self) -> usize {
        self.pairs.rows() * (self.actions + 1)
    }

    /// The RAM that they need besides the network's.
    pub fn ram_bytes(&self) -> usize {
        4 * (self.count().div_ceil(2) + Turn::words(self.spec.n_step.into(), self.step_words()))
    }

    /// What a step keeps: the network's value, the action, each action's odds, and the tiles.
    fn step_words(&self) -> usize {
        2 + self.actions + usize::from(self.spec.tilings)
    }
}
