//! Joins the tables of a fleet. Each value becomes the mean of the boards' own, weighted by how
//! often each has updated it since their common start. So a board that never met a state has no say in it.

use std::{collections::BTreeMap, path::Path};

use agent_core::{
    Model,
    table::{Learning, Number, Table},
};
use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use crate::{
    policy::{Growth, Label, PolicyFile, TableContents, real_values},
    tabular::with_number,
};

/// What went into a merged table.
#[derive(Clone, Debug, Serialize)]
pub struct Sources {
    /// The steps of each table since the start.
    pub steps: Vec<u32>,
    /// Whether none says where it started, so that all that is in each counts as its own.
    pub from_nothing: bool,
    /// Whether the tables count visits. Otherwise a value that a board has changed weighs as its steps.
    pub by_visits: bool,
    /// How many values any board has updated.
    pub learned_values: usize,
    /// How many there are.
    pub values: usize,
}

/// Reads the tables one at a time. Without a `start`, they say themselves where they began; if none
/// does and they differ, each was trained from nothing.
pub fn merge(paths: &[impl AsRef<Path>], start: Option<&PolicyFile>) -> Result<(PolicyFile, Sources)> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let first = PolicyFile::read(paths.first().context("there is nothing to merge")?)?;
    let (mut origins, mut seen) = (Vec::new(), BTreeMap::new());
    for path in &paths {
        let file = PolicyFile::read(path)?;
        check_alike(start.unwrap_or(&first), &file)
            .with_context(|| format!("cannot merge {}", path.display()))?;
        origins.push((file.growth().map_or(file.identity(), |growth| growth.start), file.growth().is_some()));
        let own =
            |growth: Growth| if growth.sources.is_empty() { vec![file.identity()] } else { growth.sources };
        for source in file.growth().map(own).unwrap_or_default() {
            if let Some(other) = seen.insert(source, path) {
                bail!(
                    "what {} has learned is there twice, in {} too as a copy or by a merge, and would count double",
                    path.display(),
                    other.display()
                );
            }
        }
    }
    let stranger = origins.iter().position(|origin| origin.0 != origins[0].0).filter(|_| start.is_none());
    if let Some(stranger) = stranger.filter(|_| origins.iter().any(|&(_, has_grown)| has_grown)) {
        bail!(
            "{} and {} did not start from the same policy; name one that both descend from with --start",
            paths[0].display(),
            paths[stranger].display()
        );
    }

    let table = table_of(&first)?;
    let count = real_values(&table).count();
    let (mut sums, mut weights, mut visits) = (vec![0.0; count], vec![0.0; count], vec![0_u32; count]);
    let (mut steps, mut sequence, mut exponent) = (Vec::new(), 0, i8::MAX);
    let mut common = None;
    for path in &paths {
        let file = PolicyFile::read(path)?;
        let own = table_of(&file)?;
        let growth = match (start, stranger) {
            (Some(start), _) => Growth::between(Some(start), &file),
            (None, Some(_)) => Growth::between(None, &file),
            (None, None) => file.growth().map_or_else(|| Growth::between(Some(&file), &file), Ok),
        };
        let growth = growth.with_context(|| format!("cannot merge {}", path.display()))?;
        ensure!(
            growth.updates.len() == count,
            "{} is damaged: what it learned is of another table",
            path.display()
        );
        let unit = if own.spec().learning.has_visits() { 1.0 } else { f64::from(growth.steps.max(1)) };
        for (place, (value, &updates)) in real_values(&own).zip(&growth.updates).enumerate() {
            sums[place] += unit * f64::from(updates) * value;
            weights[place] += unit * f64::from(updates);
            visits[place] = visits[place].saturating_add(updates);
        }
        common.get_or_insert_with(|| growth.clone());
        steps.push(growth.steps);
        sequence = sequence.max(file.policy().body().sequence.saturating_add(1));
        exponent = exponent.min(own.spec().learning.value_exponent);
    }

    // The first table, less its own growth, is the start wherever that still matters.
    let own = common.context("there is a first table")?;
    let merged = real_values(&table).zip(sums.iter().zip(&weights)).map(|(value, (sum, &weight))| {
        f64::from(exponent).exp2() * if weight > 0.0 { sum / weight } else { value }
    });
    let (by_visits, from_nothing) = (table.spec().learning.has_visits(), stranger.is_some());
    let growth = Growth {
        start: start.map_or(origins[0].0, PolicyFile::identity),
        steps: steps.iter().fold(0, |sum, &own| sum.saturating_add(own)),
        updates: visits.iter().map(|&updates| if by_visits { updates } else { updates.min(1) }).collect(),
        sources: seen.into_keys().collect(),
    };
    for ((visits, stored), own) in visits.iter_mut().zip(table.visits()).zip(own.updates) {
        *visits = visits.saturating_add(stored.saturating_sub(own));
    }
    let contents = TableContents {
        learning: Learning { value_exponent: exponent, ..table.spec().learning },
        steps: table.spec().steps.saturating_sub(own.steps).saturating_add(growth.steps),
        values: &with_number!(table.spec().number, to_bytes(merged.collect())),
        visits: &visits,
        ..TableContents::of(&table)
    };
    let (interface, discount) = (&first.interface(), first.policy().body().discount);
    let file = contents.to_file(Label { interface, discount, sequence, examples: &first.examples() })?;
    let file = if from_nothing { file } else { file.with_growth(&growth)? };
    let learned_values = weights.iter().filter(|&&weight| weight > 0.0).count();
    Ok((file, Sources { steps, from_nothing, by_visits, learned_values, values: count }))
}

fn to_bytes<N: Number>(values: Vec<f64>) -> Vec<u8> {
    bytemuck::cast_slice(&values.into_iter().map(N::from_f64).collect::<Vec<_>>()).into()
}

fn table_of(file: &PolicyFile) -> Result<Table<'_>> {
    let Model::Table(table) = *file.policy().model() else {
        bail!("it is a network, and only tables merge; train a network on the boards' logs")
    };
    Ok(table)
}

/// Refuses a table whose values mean something else than those of `model`.
fn check_alike(model: &PolicyFile, file: &PolicyFile) -> Result<()> {
    let (theirs, ours) = (table_of(file)?, table_of(model)?);
    file.policy().require_fingerprint(model.policy().body().interface.fingerprint())?;
    let edges =
        |table: &Table<'_>| table.bins().axes().iter().map(|(_, edges)| edges.to_vec()).collect::<Vec<_>>();
    ensure!(
        edges(&ours) == edges(&theirs) && ours.shape() == theirs.shape(),
        "it has other bins than the first"
    );
    ensure!(
        model.gamma() == file.gamma(),
        "its discount is {}, and the first's {}",
        file.gamma(),
        model.gamma()
    );
    let form = |table: &Table<'_>| {
        let spec = table.spec();
        (spec.number, spec.learning.copies(), spec.learning.has_visits())
    };
    ensure!(
        form(&ours) == form(&theirs),
        "it differs from the first in its number type, its rule or in counting visits"
    );
    Ok(())
}
