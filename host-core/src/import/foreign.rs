//! A Q-network from another trainer, and how it meets a task's inputs.

use agent_core::format::Kind;
use anyhow::{Context, Result, bail, ensure};

use super::{
    circuit::{Circuit, Unit},
    form::Form,
    layers::{Feed, arrange},
};
use crate::{
    features::Features,
    interface::{Field, Interface, describe, width},
    quantize::{FloatNetwork, HeadKind},
};

/// A Q-network as it was read.
#[derive(Debug)]
pub struct Foreign {
    pub(super) circuit: Circuit,
    /// The Q-value of each action.
    pub(super) outputs: Vec<Form>,
    /// The discount, if the file states it.
    pub gamma: Option<f64>,
}

impl Foreign {
    /// Its inputs and actions, as far as the file tells them.
    pub fn interface(&self) -> Interface {
        let field = |(input, path): (usize, &String)| Field {
            path: path.clone(),
            name: String::new(),
            unit: String::new(),
            kind: self.circuit.kind(input),
        };
        let mut inputs: Vec<Field> = self.circuit.paths.iter().enumerate().map(field).collect();
        if let [Field { path, kind: Kind::Choice { .. }, .. }] = &mut inputs[..]
            && path == "/0"
        {
            path.clear();
        }
        Interface { inputs, ..Interface::plain(0, self.outputs.len()) }
    }

    /// Whether its dueling head subtracts the highest advantage. The device subtracts the mean, which
    /// moves a state's Q-values together and changes no choice.
    pub fn subtracts_highest(&self) -> bool {
        let mut units = self.circuit.units.iter().zip(self.circuit.needed(&self.outputs));
        units.any(|(unit, is_needed)| is_needed && matches!(unit, Unit::Highest(_)))
    }

    /// The network over the inputs of `interface`. It is exact, unless there are `states`: then a
    /// clip of the inputs that none of them reaches is left to the device's own saturation.
    pub fn network(&self, interface: &Interface, states: Option<&[Vec<f32>]>) -> Result<FloatNetwork> {
        let feeds = self.feeds(interface)?;
        let (ours, theirs) = (self.outputs.len(), interface.actions());
        ensure!(ours == theirs, "the network has {ours} actions and the environment has {theirs}");
        let features = Features::identity(interface, 1)?;
        let ranges = states.map(|states| features.ranges(states));
        let (hidden, mut head) =
            arrange(&self.circuit, &self.outputs, &feeds, features.columns(), ranges.as_deref())?;
        let (weights, bias) = head.center(ours);
        head.weights.push(weights);
        head.biases.push(bias);
        Ok(FloatNetwork { history: 1, features, sight: None, hidden, head, head_kind: HeadKind::Dueling })
    }

    /// Matches its inputs to those of `interface`: by their paths, or in order, or else as the
    /// one-hot columns that Gymnasium's `flatten` makes.
    fn feeds(&self, interface: &Interface) -> Result<Vec<Feed>> {
        let (own, mut columns, mut feeds) = (self.interface().inputs, 0, Vec::new());
        let mut starts = Vec::new();
        for input in &interface.inputs {
            starts.push(columns);
            feeds.push(match input.kind {
                Kind::Real => Feed { value: Form::unit(columns), ..Feed::default() },
                Kind::Choice { start, count } => {
                    let places = (start..).zip(columns..columns + count);
                    let terms = places.clone().map(|(value, column)| (column, value.into())).collect();
                    Feed { value: Form { bias: 0.0, terms }, columns: places.collect() }
                }
            });
            columns += width(input.kind) as u32;
        }
        let find = |field: &Field| {
            let is_same =
                |other: &Field| [other.path.clone(), format!("{}/0", other.path)].contains(&field.path);
            interface.inputs.iter().position(is_same)
        };
        let flat = match &interface.flat_order[..] {
            [] => (0..feeds.len()).collect(),
            order => order.to_vec(),
        };
        let is_one_array = own.iter().all(|field| !field.path.contains(char::is_alphabetic));
        let places: Vec<usize> = match own.iter().map(find).collect::<Option<Vec<_>>>() {
            Some(places) if own.len() == feeds.len() => places,
            _ if is_one_array && own.len() == feeds.len() => flat,
            _ if is_one_array
                && own.len() == columns as usize
                && own.iter().all(|field| field.kind == Kind::Real) =>
            {
                let columns = flat.into_iter().flat_map(|input| {
                    starts[input]..starts[input] + width(interface.inputs[input].kind) as u32
                });
                return Ok(columns
                    .map(|column| Feed { value: Form::unit(column), ..Feed::default() })
                    .collect());
            }
            _ if own.len() == feeds.len() => {
                let unmatched =
                    own.iter().find(|field| find(field).is_none()).context("an input has no match")?;
                bail!(
                    "the environment has no input {}; name the network's inputs for the keys of its observations",
                    describe(unmatched)
                )
            }
            _ => bail!("the network has {} inputs and the environment has {}", own.len(), feeds.len()),
        };
        for (field, other) in own.iter().zip(places.iter().map(|&place| &interface.inputs[place])) {
            let suits = field.kind == Kind::Real || field.kind == other.kind;
            ensure!(
                suits,
                "the network takes {} where the environment gives {}",
                describe(field),
                describe(other)
            );
        }
        Ok(places.into_iter().map(|place| feeds[place].clone()).collect())
    }
}
