//! Lays a table out as the device reads it.

use agent_core::{
    Error, Model,
    format::{List, ModelSpec},
    table::{Bins, Learned, Learning, Number, NumberType, Table, TableSpec},
};
use anyhow::{Result, ensure};

use super::{Label, PolicyFile, axes_data, pack};
use crate::tabular::Binning;

/// A table that is ready to be written. [`TableSpec`] and [`Table`] explain the fields.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "they are those of the format")]
pub struct TableContents<'a> {
    pub number: NumberType,
    pub learning: Learning,
    pub steps: u32,
    pub bins: Bins<'a>,
    pub bin_names: Vec<(u8, String)>,
    pub values: &'a [u8],
    /// Empty stands for all zero.
    pub visits: &'a [u32],
}

impl<'a> TableContents<'a> {
    /// A table that has learned from no step.
    pub fn new<N: Number>(binning: &'a Binning, learning: Learning, values: &'a [N]) -> Result<Self> {
        let (bins, bin_names, values) =
            (binning.bins()?, binning.names.clone(), bytemuck::cast_slice(values));
        Ok(Self { number: N::TYPE, learning, steps: 0, bins, bin_names, values, visits: &[] })
    }

    /// Those of a stored table.
    pub fn of(table: &Table<'a>) -> Self {
        let TableSpec { number, learning, steps, bin_names, .. } = table.spec();
        let bin_names = bin_names.iter().map(|(input, name)| (input, name.into())).collect();
        Self {
            number,
            learning,
            steps,
            bins: table.bins(),
            bin_names,
            values: table.values(),
            visits: table.visits(),
        }
    }

    /// The same table with what a learner has made of it.
    pub fn with(self, Learned { values, visits, steps, .. }: Learned<'a>) -> Self {
        Self { values, visits, steps, ..self }
    }

    /// The policy file of this table.
    pub fn to_file(&self, label: Label<'_>) -> Result<PolicyFile> {
        let mut data = axes_data(self.bins.axes());
        data.extend(self.values);
        data.resize(data.len().next_multiple_of(4), 0);
        if self.learning.has_visits() {
            let count = self.values.len() / self.number.bytes();
            data.extend((0..count).flat_map(|value| self.visits.get(value).unwrap_or(&0).to_le_bytes()));
        }
        let (&Self { number, learning, steps, .. }, names) = (self, pack(&self.bin_names)?);
        let spec = TableSpec {
            number,
            tilings: self.bins.tilings() as u8,
            learning,
            steps,
            bin_names: List::new(&names),
        };
        PolicyFile::assemble(label, ModelSpec::Table(spec), None, data)
    }
}

impl PolicyFile {
    /// A table's values in units of reward, by state and action. With tile coding, by tile.
    pub fn table_values(&self) -> Result<Vec<Vec<f64>>> {
        self.with_agent(|agent| {
            let agent_core::Agent::Table(table) = agent else { return Err(Error::Frozen.into()) };
            let (rows, tilings) = (table.bins().shape(1).rows as u32, table.bins().tilings());
            (0..rows).map(|row| Ok(table.q_values(&vec![row; tilings])?.real().collect())).collect()
        })
    }

    /// The next policy in this one's sequence, with what it has `learned` in so many `steps`: the
    /// bytes of its values, and then of its visits.
    pub fn with_learned(&self, learned: &[u8], steps: u32) -> Result<Self> {
        let policy = self.policy();
        let Model::Table(table) = policy.model() else {
            return self.with_corrections_learned(learned, steps);
        };
        let bytes = table.values().len();
        ensure!(learned.len() == bytes + size_of_val(table.visits()), "what was learned is of another table");
        let (values, visits) = (&learned[..bytes], bytemuck::pod_collect_to_vec(&learned[bytes..]));
        TableContents { values, visits: &visits, steps, ..TableContents::of(table) }
            .to_file(self.successor(&self.interface(), &self.examples()))
    }
}
