use std::{fmt, path::PathBuf};

use agent_core::{
    Model,
    format::{ActionKind, POLICY},
};
use anyhow::Result;
use clap::Args;
use host_core::{
    interface::{Field, describe},
    observations::JsonLines,
    policy::PolicyFile,
    settings::spell,
    statistics::Rounded,
};
use serde::Serialize;

/// The most states whose values are shown as text. JSON has them all.
const SHOWN_STATES: usize = 64;

#[derive(Args)]
pub struct Inspect {
    /// The policy file.
    policy: PathBuf,
}

#[derive(Serialize)]
pub struct Inspected {
    format_version: u32,
    policy_bytes: usize,
    ram_bytes: usize,
    sequence: u32,
    fingerprint: u32,
    discount: f64,
    known_answers: u8,
    inputs: Vec<Field>,
    history: usize,
    action_parts: Vec<Field<ActionKind>>,
    actions: Vec<Action>,
    #[serde(flatten)]
    model: Shown,
}

#[derive(Serialize)]
struct Action {
    value: serde_json::Value,
    name: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "model", rename_all = "kebab-case")]
enum Shown {
    Network {
        columns: usize,
        hidden: Vec<u16>,
        weights: usize,
    },
    Table {
        rule: String,
        number: String,
        step_size: f64,
        epsilon: f64,
        value_exponent: i8,
        edges: Vec<Vec<f32>>,
        q_values: Vec<Vec<f64>>,
    },
}

impl Inspect {
    pub fn run(self) -> Result<Inspected> {
        let file = PolicyFile::read(&self.policy)?;
        let policy = file.policy();
        let (body, json) = (policy.body(), JsonLines::new(&policy));
        let action = |action: usize| {
            Ok(Action {
                value: json.action(&action.into()).parse()?,
                name: policy.action_name(action).map(String::from),
            })
        };
        Ok(Inspected {
            format_version: POLICY.version,
            policy_bytes: policy.file_bytes(),
            ram_bytes: policy.ram_bytes(),
            sequence: body.sequence,
            fingerprint: body.interface.fingerprint(),
            discount: body.discount.to_f64(),
            known_answers: body.known_answers,
            inputs: file.interface().inputs,
            history: policy.history(),
            action_parts: file.interface().action_parts,
            actions: (0..policy.actions()).map(action).collect::<Result<_>>()?,
            model: match policy.model() {
                Model::Network(network) => {
                    let columns = network.scalers().iter().map(|scaler| scaler.columns()).sum();
                    let mut rows: Vec<u16> = network.layers().iter().map(|layer| layer.spec().rows).collect();
                    let widths = || rows.iter().map(|&rows| usize::from(rows));
                    let weights = [columns]
                        .into_iter()
                        .chain(widths())
                        .zip(widths())
                        .map(|(columns, rows)| columns * rows)
                        .sum();
                    rows.pop();
                    Shown::Network { columns, hidden: rows, weights }
                }
                Model::Table(table) => {
                    let learning = table.spec().learning;
                    Shown::Table {
                        rule: spell(learning.rule),
                        number: spell(table.spec().number),
                        step_size: learning.step_size.to_f64(),
                        epsilon: learning.epsilon.to_f64(),
                        value_exponent: learning.value_exponent,
                        edges: table.bins().edges().map(|(_, edges)| edges.to_vec()).collect(),
                        q_values: file.table_values()?,
                    }
                }
            },
        })
    }
}

impl fmt::Display for Inspected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "file         {} bytes, format {}, sequence {}",
            self.policy_bytes, self.format_version, self.sequence
        )?;
        writeln!(f, "RAM          {} bytes", self.ram_bytes)?;
        writeln!(f, "fingerprint  {:#010x}", self.fingerprint)?;
        writeln!(f, "self-test    {} known answers pass", self.known_answers)?;
        writeln!(f, "discount     {}", Rounded(self.discount))?;
        for (index, input) in self.inputs.iter().enumerate() {
            writeln!(f, "input {index:<6} {}", describe(input))?;
        }
        if self.history > 1 {
            writeln!(f, "history      the last {} observations", self.history)?;
        }
        for (index, part) in self
            .action_parts
            .iter()
            .enumerate()
            .filter(|(_, part)| self.actions.is_empty() || !part.name.is_empty())
        {
            writeln!(f, "output {index:<5} {}", describe(part))?;
        }
        for (index, Action { value, name }) in self.actions.iter().enumerate() {
            writeln!(f, "action {index:<5} {value} {}", name.as_deref().unwrap_or_default().escape_debug())?;
        }
        match &self.model {
            Shown::Network { columns, hidden, weights } => {
                let shape =
                    hidden.iter().fold(columns.to_string(), |shape, units| format!("{shape} -> {units}"));
                let head = match self.actions.len() {
                    0 => format!("{} continuous", self.action_parts.len()),
                    actions => format!("value and {actions} advantages"),
                };
                writeln!(f, "network      {shape} -> {head}; {weights} int8 weights")
            }
            Shown::Table { rule, number, step_size, epsilon, value_exponent, edges, q_values } => {
                writeln!(
                    f,
                    "table        {} states in {number}, scaled by 2^{value_exponent}",
                    q_values.len()
                )?;
                writeln!(
                    f,
                    "learning     {rule}, step size {}, epsilon {}",
                    Rounded(*step_size),
                    Rounded(*epsilon)
                )?;
                for (input, edges) in edges.iter().enumerate().filter(|(_, edges)| !edges.is_empty()) {
                    writeln!(f, "edges {input:<6} {}", columns(edges.iter().map(|&edge| edge.into())))?;
                }
                for (state, values) in q_values.iter().take(SHOWN_STATES).enumerate() {
                    writeln!(f, "state {state:<6} {}", columns(values.iter().copied()))?;
                }
                if q_values.len() > SHOWN_STATES {
                    writeln!(f, "...          --json has every state")?;
                }
                Ok(())
            }
        }
    }
}

fn columns(numbers: impl Iterator<Item = f64>) -> String {
    numbers.map(|number| format!("{:>10} ", Rounded(number))).collect::<String>().trim_end().into()
}
