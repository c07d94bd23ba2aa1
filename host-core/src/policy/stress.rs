//! Twins of a policy that take the longest paths through the device's code.
//!
//! A decision's cost depends on the data only through a few branches: how an input is shifted and
//! clamped, whether a unit is zero or saturated, and how often the best action changes. A twin
//! has the policy's shape, with numbers that send every such branch the same way.

use agent_core::{
    Model,
    adapt::{Corrections, Pairs},
    format::Kind,
    network::{Layer, Network, Scaler},
    table::{Axis, Bins, Number, NumberType, Q8_8, Q16_16, Table},
};
use anyhow::Result;

use super::{IntegerLayer, IntegerNetwork, Label, PolicyFile, TableContents};
use crate::interface::Sight;

/// Covers zero, underflow, the usual range, the clamp and overflow, when scaled by 1.
const MAGNITUDES: [f32; 6] = [0.0, 1e-20, 1.0, 1000.0, 1e6, f32::INFINITY];

/// Policies and observations to time together. The slowest pair is the worst case.
#[derive(Debug)]
pub struct Stress {
    /// The twins.
    pub policies: Vec<PolicyFile>,
    /// What to give each of them.
    pub episodes: Vec<Vec<Vec<f32>>>,
}

/// The twins of `file`.
pub fn worst_cases(file: &PolicyFile) -> Result<Stress> {
    let (policy, interface) = (file.policy(), file.interface());
    let label = Label { interface: &interface, discount: policy.body().discount, sequence: 0, examples: &[] };
    let mut policies = Vec::new();
    for (high, rising) in [(false, false), (false, true), (true, false), (true, true)] {
        for side in [-1, 0, 1] {
            match policy.model() {
                Model::Network(network) => {
                    let twin = network_twin(network, network.layers(), side, high, rising).to_file(label)?;
                    match policy.corrections() {
                        Some(own) => (-1..=1)
                            .try_for_each(|side| correct(&twin, own, side).map(|twin| policies.push(twin)))?,
                        None => policies.push(twin),
                    }
                }
                Model::ImageNetwork(network) => {
                    let sight =
                        Some(Sight { window: network.image().window, exponent: 0, offset: side * 100_000 });
                    let twin = network_twin(network.dense(), network.layers(), side, high, rising);
                    policies.push(IntegerNetwork { sight, ..twin }.to_file(label)?);
                }
                Model::Table(table) => {
                    let (axes, values) =
                        (table.bins().axes().all(), twin_values(table, policy.actions(), high, rising));
                    let edges = twin_edges(axes, side);
                    let bins = Bins::tiled(axes, &edges, table.bins().tilings())?;
                    policies.push(
                        TableContents { bins, values: &values, ..TableContents::of(table) }.to_file(label)?,
                    );
                }
            }
        }
    }
    let observation = |value: f32| {
        let inputs = interface.inputs.iter().map(|input| match input.kind {
            Kind::Real => value,
            Kind::Choice { start, count } => (start + if value > 0.0 { count as i32 - 1 } else { 0 }) as f32,
        });
        inputs.collect()
    };
    let values = MAGNITUDES.iter().flat_map(|&magnitude| [magnitude, -magnitude]);
    let mut episodes: Vec<Vec<f32>> = values.clone().map(|value| vec![value]).collect();
    if policy.history() > 1 {
        // A history starts full of one value. Then comes any other, or changes that overflow throughout.
        episodes =
            values.clone().flat_map(|past| values.clone().map(move |present| vec![past, present])).collect();
        episodes.push([f32::INFINITY, f32::NEG_INFINITY].repeat(policy.history()));
    }
    Ok(Stress {
        policies,
        episodes: episodes.into_iter().map(|values| values.into_iter().map(observation).collect()).collect(),
    })
}

/// The inputs are centered far to one `side` of zero. Every unit is active, and saturated if
/// `high`. The advantages rise or fall with the action.
fn network_twin<'a>(
    network: &Network<'a>,
    layers: impl Iterator<Item = Layer<'a>>,
    side: i32,
    high: bool,
    rising: bool,
) -> IntegerNetwork {
    let offset = side * 100_000;
    let scaler = |&scaler: &Scaler| {
        if scaler.choices == 0 { Scaler { offset, exponent: 0, choices: 0 } } else { scaler }
    };
    let layers = layers.map(|layer| {
        let (rows, columns) = (usize::from(layer.spec.rows), layer.spec.columns.into());
        let lowest = if high { 1 << 16 } else { 1 };
        let biases = (0..rows).map(|row| lowest + if rising { row } else { rows - row } as i32).collect();
        // The limit decides how wide Helium's inputs are, so it stays.
        IntegerLayer {
            input_shift: 0,
            input_limit: layer.spec.input_limit,
            weights: vec![vec![0; columns]; rows],
            biases,
        }
    });
    IntegerNetwork {
        history: network.spec().history,
        sight: None,
        scalers: network.scalers().iter().map(scaler).collect(),
        layers: layers.collect(),
        value_shift: 0,
        // This puts an actor's outputs inside their ranges, which takes the most comparisons.
        scale: 1.0 / 100_003.0,
    }
}

/// Gives a twin corrections of the same shape. Their longest path asks the gate, and finds it open.
fn correct(twin: &PolicyFile, own: &Corrections<'_>, side: i32) -> Result<PolicyFile> {
    let (axes, mut spec) = (own.pairs().axes().all(), own.spec());
    (spec.steps, spec.gate.threshold) = (0, i64::MAX);
    let edges = twin_edges(axes, side);
    twin.with_corrections(Some((spec, Pairs::new(axes, &edges, own.pairs().pairs())?, &[])))
}

/// The edges lie to one `side` of zero, or around it.
fn twin_edges(axes: &[Axis], side: i32) -> Vec<f32> {
    let edges = |count: i32| (0..count).map(move |edge| (edge - count / 2 + side * (count + 2)) as f32);
    axes.iter().flat_map(|axis| edges(axis.edges as i32)).collect()
}

/// The values are positive if `high`, and rise or fall with the action.
fn twin_values(table: &Table<'_>, actions: usize, high: bool, rising: bool) -> Vec<u8> {
    fn row<N: Number>(values: impl Iterator<Item = f64>) -> Vec<u8> {
        bytemuck::cast_slice(&values.map(N::from_f64).collect::<Vec<_>>()).to_vec()
    }
    let (middle, slope) = (if high { 64.0 } else { -64.0 }, if rising { 0.125 } else { -0.125 });
    let values = (0..actions).map(|action| middle + slope * action as f64);
    let row = match table.spec().number {
        NumberType::Q16_16 => row::<Q16_16>(values),
        NumberType::Q8_8 => row::<Q8_8>(values),
        NumberType::F32 => row::<f32>(values),
    };
    row.repeat(table.values().len() / row.len())
}
