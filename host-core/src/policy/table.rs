//! Lays a table out as the device reads it.

use agent_core::{
    Error, Model,
    format::ModelSpec,
    table::{Bins, TableSpec},
};
use anyhow::Result;

use super::{Label, PolicyFile};

/// A table that is ready to be written.
#[derive(Clone, Copy, Debug)]
pub struct TableContents<'a> {
    /// How it is stored and learned.
    pub spec: TableSpec,
    /// How observations become states.
    pub bins: Bins<'a>,
    /// The values' bytes, state by state.
    pub values: &'a [u8],
}

impl TableContents<'_> {
    /// The policy file of this table.
    pub fn to_file(&self, label: Label<'_>) -> Result<PolicyFile> {
        let mut data = bytemuck::cast_slice(self.bins.axes()).to_vec();
        data.extend(self.bins.edges().flat_map(|(_, edges)| bytemuck::cast_slice(edges)));
        data.extend(self.values);
        PolicyFile::assemble(label, ModelSpec::Table(self.spec), data)
    }
}

impl PolicyFile {
    /// A table's values in units of reward, by state and action.
    pub fn table_values(&self) -> Result<Vec<Vec<f64>>> {
        self.with_agent(|agent| {
            let table = agent.table()?;
            (0..table.bins().states()).map(|state| Ok(table.q_values(state)?.real().collect())).collect()
        })
    }

    /// The next policy in this table's sequence, with the `values` that a board has learned.
    pub fn with_table_values(&self, values: &[u8]) -> Result<Self> {
        let policy = self.policy();
        let Model::Table(table) = policy.model() else { return Err(Error::NotATable.into()) };
        TableContents { spec: table.spec(), bins: table.bins(), values }.to_file(Label {
            interface: &self.interface(),
            discount: policy.body().discount,
            sequence: policy.body().sequence.saturating_add(1),
            examples: &self.examples(),
        })
    }
}
