//! Bins that the user places and names: `volts = ["low", 3.3, "normal", 3.9, "full"]`.

use std::collections::BTreeMap;

use agent_core::format::Kind;
use anyhow::{Context, Result, bail, ensure};

use crate::interface::{Field, Interface, describe, width};

/// For each input, by name or path, its list.
pub type StatedEdges = BTreeMap<String, Vec<toml::Value>>;

/// The bins of one input.
#[derive(Clone, Debug)]
pub struct Edges {
    /// Where they meet. A discrete input has none.
    pub edges: Vec<f32>,
    /// One for each bin, or none.
    pub names: Vec<String>,
}

impl Edges {
    /// What is `stated` for each of the inputs.
    pub fn by_input(stated: &StatedEdges, interface: &Interface) -> Result<Vec<Option<Self>>> {
        let mut all = vec![None; interface.inputs.len()];
        for (key, list) in stated {
            let input = interface.find_input(key).context("under [edges]")?;
            let field = &interface.inputs[input];
            let edges = Self::read(list, field).with_context(|| format!("`{key}` under [edges]"))?;
            ensure!(all[input].replace(edges).is_none(), "[edges] has {} twice", describe(field));
        }
        Ok(all)
    }

    fn read(list: &[toml::Value], field: &Field) -> Result<Self> {
        let (mut edges, mut names) = (Vec::new(), Vec::new());
        for item in list {
            match item {
                toml::Value::String(name) => names.push(name.clone()),
                toml::Value::Integer(edge) => edges.push(*edge as f32),
                toml::Value::Float(edge) => edges.push(*edge as f32),
                _ => bail!("{item} is neither an edge nor a name"),
            }
        }
        if field.kind != Kind::Real {
            let values = width(field.kind);
            ensure!(
                edges.is_empty() && names.len() == values,
                "it is discrete, so it takes no edges and {values} names"
            );
        } else if !names.is_empty() {
            let alternates = list.iter().enumerate().all(|(place, item)| item.is_str() == (place % 2 == 0));
            ensure!(
                alternates && names.len() > edges.len(),
                "names and edges take turns, as in [\"low\", 3.3, \"high\"]"
            );
        }
        ensure!(
            edges.iter().all(|edge| edge.is_finite()),
            "an edge must be finite; the outer bins have no end"
        );
        if let Some(pair) = edges.windows(2).find(|pair| pair[0] >= pair[1]) {
            bail!("the edges must rise, and {} follows {}", pair[1], pair[0]);
        }
        Ok(Self { edges, names })
    }
}
