//! Chooses the tiles of a network's corrections within a size.

use agent_core::{adapt::Pairs, format::Kind, limits::MAX_TILINGS, table::Axis};
use anyhow::{Context, Result};

use crate::{
    interface::{Interface, width},
    statistics::quantile,
};

/// The most inputs whose pairs the tilings can all have.
const MAX_INPUTS: usize = 6;
/// Finer tiles would learn too slowly for the field.
const MAX_TILES: usize = 8;
/// The share of the values at each end that the range leaves out.
const OUTLIER_SHARE: f64 = 0.005;

pub struct Tiling {
    axes: Vec<Axis>,
    edges: Vec<f32>,
    pub pairs: Vec<[u8; 2]>,
}

impl Tiling {
    /// The most tilings that fit `size` bytes, and then the finest tiles, over the first of the `ranked` inputs.
    pub fn fit(
        interface: &Interface,
        observations: &[Vec<f32>],
        ranked: &[usize],
        size: usize,
    ) -> Result<Self> {
        let sorted = |input: usize| {
            let mut values: Vec<f32> = observations.iter().map(|observation| observation[input]).collect();
            values.sort_by(f32::total_cmp);
            values
        };
        let inputs = &ranked[..ranked.len().min(MAX_INPUTS)];
        let seen: Vec<Vec<f32>> = (0..interface.inputs.len())
            .map(|input| if inputs.contains(&input) { sorted(input) } else { Vec::new() })
            .collect();
        let is_real = |&input: &usize| interface.inputs[input].kind == Kind::Real;
        let groups = groups(interface, inputs);
        // Tilings of the same discrete inputs would all be alike.
        let most = if inputs.iter().any(is_real) {
            MAX_TILINGS
        } else {
            groups.len().next_power_of_two().min(MAX_TILINGS)
        };
        let with = |(tilings, tiles): (usize, usize)| {
            let mut tiling = Self {
                axes: Vec::new(),
                edges: Vec::new(),
                pairs: groups.iter().cycle().take(tilings).copied().collect(),
            };
            for (field, seen) in interface.inputs.iter().zip(&seen) {
                let edges = if field.kind == Kind::Real && !seen.is_empty() {
                    edges(seen, (tiles - 1) * tilings)
                } else {
                    Vec::new()
                };
                tiling.axes.push(Axis::new(field.kind, edges.len() as u32));
                tiling.edges.extend(edges);
            }
            tiling
        };
        let bytes = |tiling: &Self| {
            tiling.checked().map_or(usize::MAX, |pairs| 2 * pairs.rows() * (interface.actions() + 1))
        };
        let shapes = (0..=most.ilog2())
            .rev()
            .flat_map(|log| (3..=MAX_TILES).rev().map(move |tiles| (1 << log, tiles)));
        shapes.map(with).find(|tiling| bytes(tiling) <= size).with_context(|| {
            format!("the smallest corrections need {} bytes, and the size is {size}", bytes(&with((1, 3))))
        })
    }

    pub fn checked(&self) -> Result<Pairs<'_>> {
        Ok(Pairs::new(&self.axes, &self.edges, &self.pairs)?)
    }
}

/// Each pair of `inputs`, those of the first ones first. A discrete input with many values stays alone.
fn groups(interface: &Interface, inputs: &[usize]) -> Vec<[u8; 2]> {
    let (alone, paired): (Vec<usize>, Vec<usize>) =
        inputs.iter().partition(|&&input| width(interface.inputs[input].kind) > 2 * MAX_TILES);
    let pairs = (0..paired.len())
        .flat_map(|second| (0..second).map(move |first| [first, second]))
        .map(|pair| pair.map(|place| paired[place]));
    let singles = alone.iter().chain(paired.iter().filter(|_| paired.len() == 1)).map(|&input| [input; 2]);
    pairs.chain(singles).map(|pair| pair.map(|input| input as u8)).collect()
}

/// Edges halfway between even shares of the sorted `values` and even shares of their range. So
/// they are finest where the network plays, and still reach where a changed world may take it.
fn edges(values: &[f32], count: usize) -> Vec<f32> {
    let [low, high] = [OUTLIER_SHARE, 1.0 - OUTLIER_SHARE].map(|share| f64::from(quantile(values, share)));
    let edge = |share: f64| f64::from(quantile(values, share)).midpoint(low + share * (high - low)) as f32;
    let mut edges: Vec<f32> = (1..=count).map(|place| edge(place as f64 / (count + 1) as f64)).collect();
    edges.dedup();
    edges
}
