//! A policy, and what it has become on a board.

use agent_core::{network::Layout, table::Saturations};
use anyhow::{Result, ensure};

use super::{Growth, PolicyFile};

impl PolicyFile {
    /// Whether the two differ in no more than their layouts, sequence numbers and what follows them.
    pub fn is_same_policy(&self, other: &Self) -> Result<bool> {
        let plain = |file: &Self| file.repacked(Layout::Columns)?.with_sequence(0);
        Ok(plain(self)? == plain(other)?)
    }

    /// How many words its agent's [`State`](agent_core::State) has.
    pub fn state_words(&self) -> usize {
        self.with_agent(|agent| Ok(agent.with_state(|state| state.words())))
            .expect("the policy was started before")
    }

    /// The policy with what an agent of it has learned that is in this `state`, and that one's
    /// saturations. If it has learned nothing, that is this file.
    pub fn after(&self, state: &[u32]) -> Result<(Self, Saturations)> {
        if state.is_empty() || !self.learns() {
            return Ok((self.clone(), Saturations::default()));
        }
        ensure!(state.len() == self.state_words(), "what was learned is of another policy");
        self.with_agent(|agent| {
            agent.with_state(|own| own.set(0, state));
            let learned = agent.learned()?;
            if learned.steps == self.policy().steps() {
                return Ok((self.clone(), learned.saturations));
            }
            let mut file = self.with_learned(learned)?;
            if let Ok(growth) = Growth::between(Some(self), &file) {
                file = file.with_growth(&growth)?;
            }
            Ok((file, learned.saturations))
        })
    }
}
