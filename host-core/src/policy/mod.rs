//! Writes and reads policy files.

mod corrections;
mod learned;
mod network;
mod stress;
mod table;
mod trailer;

use std::path::Path;

use agent_core::{
    Agent, Fraction, Policy,
    adapt::CorrectionsSpec,
    format::{self, Body, List, ModelSpec, POLICY},
    table::Axes,
};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use network::{IntegerLayer, IntegerNetwork};
pub use stress::{Stress, worst_cases};
pub use table::{TableContents, real_values};
pub use trailer::Growth;

use crate::{files, interface::Interface};

/// How many known answers a file gets.
const KNOWN_ANSWERS: usize = 3;

/// The bytes of a policy that loads and passes its known-answer test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<u8>", into = "Vec<u8>")]
pub struct PolicyFile {
    /// Words, for their alignment.
    words: Vec<u32>,
    /// Those of the policy, without what follows it.
    policy_bytes: usize,
}

/// What a file says besides its model.
#[derive(Clone, Copy, Debug)]
pub struct Label<'a> {
    /// What the inputs and actions mean.
    pub interface: &'a Interface,
    /// The discount that the values assume.
    pub discount: Fraction,
    /// Orders the policies of one product.
    pub sequence: u32,
    /// Valid observations, or states that start with them, a few of which become the known answers.
    pub examples: &'a [Vec<f32>],
}

impl TryFrom<Vec<u8>> for PolicyFile {
    type Error = anyhow::Error;

    fn try_from(bytes: Vec<u8>) -> Result<Self> {
        Self::from_bytes(&bytes)
    }
}

impl From<PolicyFile> for Vec<u8> {
    fn from(file: PolicyFile) -> Self {
        file.bytes().into()
    }
}

impl PolicyFile {
    /// Checks `bytes`, which are one file and nothing more.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut file = Self { words: bytemuck::pod_collect_to_vec(bytes), policy_bytes: 0 };
        file.policy_bytes = Policy::load(&file.bytes()[..bytes.len()])?.file_bytes();
        trailer::check(&bytes[file.policy_bytes..])?;
        file.with_agent(|_| Ok(()))?;
        Ok(file)
    }

    /// Reads and checks a file.
    pub fn read(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a folder; a run's policy is the policy.fqp in it", path.display());
        Self::from_bytes(&files::read(path)?)
            .with_context(|| format!("{} is not a usable policy", path.display()))
    }

    /// Writes the whole file or nothing.
    pub fn write(&self, path: &Path) -> Result<()> {
        files::write(path, self.bytes())
    }

    /// The file.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// The loaded policy.
    pub fn policy(&self) -> Policy<'_> {
        Policy::load(self.bytes()).expect("the bytes were checked")
    }

    /// What its inputs and actions mean.
    pub fn interface(&self) -> Interface {
        Interface::of_policy(&self.policy())
    }

    /// Whether it can learn on a board.
    pub fn learns(&self) -> bool {
        self.with_agent(|agent| Ok(agent.learned().is_ok())).is_ok_and(|learns| learns)
    }

    /// Its discount, as it was most likely typed.
    pub fn gamma(&self) -> f64 {
        (self.policy().body().discount.to_f64() * 1e8).round() / 1e8
    }

    /// The observations of its known answers.
    pub fn examples(&self) -> Vec<Vec<f32>> {
        self.policy().known_answers().map(|(observation, _)| observation.to_vec()).collect()
    }

    /// Lends `work` an agent that runs the policy.
    pub fn with_agent<T>(&self, work: impl FnOnce(&mut Agent<'_>) -> Result<T>) -> Result<T> {
        let policy = self.policy();
        let mut ram = vec![0_u32; policy.ram_bytes().div_ceil(4)];
        work(&mut Agent::new(&policy, bytemuck::cast_slice_mut(&mut ram))?)
    }

    /// The label of the next policy in this one's sequence.
    fn successor<'a>(&self, interface: &'a Interface, examples: &'a [Vec<f32>]) -> Label<'a> {
        let (sequence, discount) =
            (self.policy().body().sequence.saturating_add(1), self.policy().body().discount);
        Label { interface, discount, sequence, examples }
    }

    /// The file for a model and its `data`, with answers that the device's code worked out.
    fn assemble(
        label: Label<'_>,
        model: ModelSpec<'_>,
        corrections: Option<CorrectionsSpec>,
        mut data: Vec<u8>,
    ) -> Result<Self> {
        data.resize(data.len().next_multiple_of(4), 0);
        // An image is large, and meets most of the weights.
        let answers = if matches!(model, ModelSpec::ImageNetwork) { 1 } else { KNOWN_ANSWERS };
        let spacing = label.examples.len().div_ceil(answers).max(1);
        let examples = label.examples.iter().step_by(spacing);
        Self::from_bytes(&encode(label, &model, corrections, 0, &data)?)?.with_agent(|agent| {
            for example in examples.clone() {
                let example = &example[..label.interface.inputs.len()];
                data.extend(bytemuck::cast_slice(example));
                data.extend(agent.digest(example)?.to_le_bytes());
            }
            Ok(())
        })?;
        Self::from_bytes(&encode(label, &model, corrections, examples.len() as u8, &data)?)
    }
}

fn encode(
    label: Label<'_>,
    model: &ModelSpec<'_>,
    corrections: Option<CorrectionsSpec>,
    known_answers: u8,
    data: &[u8],
) -> Result<Vec<u8>> {
    let Interface { inputs, action_parts, action_names, .. } = label.interface;
    let inputs = &inputs[if matches!(model, ModelSpec::ImageNetwork) { inputs.len() - 1 } else { 0 }..];
    let (inputs, action_parts, action_names) = (pack(inputs)?, pack(action_parts)?, pack(action_names)?);
    Ok(seal_body(Body {
        sequence: label.sequence,
        interface: format::Interface {
            inputs: List::new(&inputs),
            action_parts: List::new(&action_parts),
            action_names: List::new(&action_names),
        },
        discount: label.discount,
        model: model.clone(),
        corrections,
        known_answers,
        padding: &[],
        data,
    })?)
}

/// The whole file of `body`, with the padding that it needs.
fn seal_body(mut body: Body<'_>) -> postcard::Result<Vec<u8>> {
    body.padding = &[];
    let unpadded = postcard::to_allocvec(&body)?.len();
    body.padding = &[0; 3][..unpadded.next_multiple_of(4) - unpadded];
    Ok(seal(POLICY, &postcard::to_allocvec(&body)?))
}

/// A whole file of `format` around `body`.
pub fn seal(format: format::envelope::Format, body: &[u8]) -> Vec<u8> {
    [&format.header(body), body].concat()
}

fn axes_data(axes: Axes<'_>) -> Vec<u8> {
    let edges = axes.iter().flat_map(|(_, edges)| bytemuck::cast_slice::<_, u8>(edges));
    bytemuck::cast_slice(axes.all()).iter().chain(edges).copied().collect()
}

fn pack(items: &[impl Serialize]) -> postcard::Result<Vec<u8>> {
    items.iter().try_fold(Vec::new(), |bytes, item| postcard::to_extend(item, bytes))
}
