//! Lays a network's corrections out as the device reads them.

use agent_core::{
    Error,
    adapt::{CorrectionsSpec, Pairs},
};
use anyhow::{Result, ensure};

use super::{PolicyFile, axes_data};

impl PolicyFile {
    /// The next policy in this network's sequence, with these corrections in the place of any
    /// others. `values` are their bytes, which count only if they have learned from some steps.
    pub fn with_corrections(&self, corrections: Option<(CorrectionsSpec, Pairs<'_>, &[u8])>) -> Result<Self> {
        let policy = self.policy();
        let mut data = policy.model_data().to_vec();
        if let Some((spec, pairs, values)) = corrections {
            data.extend(axes_data(pairs.axes()));
            data.extend(pairs.pairs().as_flattened());
            data.resize(data.len().next_multiple_of(4), 0);
            data.extend(if spec.steps > 0 { values } else { &[] });
        }
        let (interface, examples, spec) =
            (self.interface(), self.examples(), corrections.map(|(spec, ..)| spec));
        Self::assemble(self.successor(&interface, &examples), policy.body().model.clone(), spec, data)
    }

    /// The next policy in this network's sequence, with the corrections that it has `learned` in
    /// so many `steps`. With no steps, they are 0 again.
    pub fn with_corrections_learned(&self, learned: &[u8], steps: u32) -> Result<Self> {
        let policy = self.policy();
        let stored = policy.corrections().ok_or(Error::Frozen)?;
        ensure!(
            steps == 0 || learned.len() == 2 * stored.count(),
            "what was learned is of other corrections"
        );
        self.with_corrections(Some((CorrectionsSpec { steps, ..stored.spec() }, stored.pairs(), learned)))
    }
}
