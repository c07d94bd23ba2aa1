use std::fmt;

use agent_core::table::{Decay, Exploration, Rule, Schedule, StepSize, Table};
use anyhow::Result;
use host_core::{policy::PolicyFile, settings::spell, statistics::Rounded, tabular::Binning};
use serde::Serialize;

use crate::output::SHOWN_STATES;

#[derive(Serialize)]
pub struct ShownTable {
    number: String,
    value_exponent: i8,
    tilings: usize,
    rule: String,
    n_step: u32,
    step_size: String,
    exploration: String,
    steps: u32,
    edges: Vec<Vec<f32>>,
    bin_names: Vec<Vec<String>>,
    q_values: Vec<Vec<f64>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    visits: Vec<Vec<u32>>,
    #[serde(skip)]
    labels: Vec<String>,
}

impl ShownTable {
    pub fn new(file: &PolicyFile, table: &Table<'_>) -> Result<Self> {
        let (learning, shape, binning) = (table.spec().learning, table.shape(), Binning::of(table));
        let mut visits = vec![vec![0_u32; shape.actions]; if learning.has_visits() { shape.rows } else { 0 }];
        for (row, counts) in (0..shape.rows).cycle().zip(table.visits().chunks(shape.actions)) {
            visits[row]
                .iter_mut()
                .zip(counts)
                .for_each(|(total, &count)| *total = total.saturating_add(count));
        }
        let names = |input| {
            binning
                .names
                .iter()
                .filter(|(own, _)| usize::from(*own) == input)
                .map(|(_, name)| name.clone())
                .collect()
        };
        let labelled =
            if shape.tilings == 1 && !binning.names.is_empty() { shape.rows.min(SHOWN_STATES) } else { 0 };
        Ok(Self {
            number: spell(table.spec().number),
            value_exponent: learning.value_exponent,
            tilings: shape.tilings,
            rule: match learning.rule {
                Rule::OffPolicyExpectedSarsa(epsilon) => {
                    format!("expected-sarsa, for epsilon {}", Rounded(epsilon.to_f64()))
                }
                Rule::PrioritizedSweeping(bounds) => format!(
                    "prioritized-sweeping, with {} outcomes, a queue of {} and {} backups",
                    bounds.outcomes, bounds.queue, bounds.backups
                ),
                rule => spell(rule),
            },
            n_step: learning.n_step,
            step_size: match learning.step_size {
                StepSize::ByStep(schedule) => describe(schedule, "steps"),
                StepSize::ByVisit(schedule) => describe(schedule, "visits"),
            },
            exploration: match learning.exploration {
                Exploration::EpsilonGreedy(schedule) => format!("epsilon {}", describe(schedule, "steps")),
                Exploration::Softmax(temperature) => format!("softmax at temperature {temperature}"),
            },
            steps: table.spec().steps,
            edges: table.bins().axes().iter().map(|(_, edges)| edges.to_vec()).collect(),
            bin_names: (0..table.bins().axes().all().len()).map(names).collect(),
            q_values: file.table_values()?,
            visits,
            labels: (0..labelled).map(binning.labeller(&file.interface())?).collect(),
        })
    }
}

fn describe(Schedule { start, end, decay, steps }: Schedule, unit: &str) -> String {
    let (start, end) = (Rounded(start.to_f64()), Rounded(end.to_f64()));
    match decay {
        Decay::Constant => start.to_string(),
        _ => format!("{start} to {end}, {} over {steps} {unit}", spell(decay)),
    }
}

impl fmt::Display for ShownTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, value_exponent, tilings, rule, n_step, steps, q_values, .. } = self;
        let (row, rows) = match tilings {
            1 => ("state", format!("{} states", q_values.len())),
            _ => ("tile ", format!("{tilings} tilings of {} tiles", q_values.len() / tilings)),
        };
        writeln!(
            f,
            "table        {rows} in {number}, scaled by 2^{value_exponent}; it has learned from {steps} steps"
        )?;
        writeln!(
            f,
            "learning     {rule}{}",
            if *n_step > 1 { format!(", with {n_step}-step returns") } else { String::new() }
        )?;
        writeln!(f, "step size    {}", self.step_size)?;
        writeln!(f, "exploring    {}", self.exploration)?;
        for (input, edges) in self.edges.iter().enumerate().filter(|(_, edges)| !edges.is_empty()) {
            writeln!(f, "edges {input:<6} {}", columns(edges.iter().map(|&edge| edge.into())))?;
        }
        for (state, values) in q_values.iter().take(SHOWN_STATES).enumerate() {
            write!(f, "{row} {state:<6} {}", columns(values.iter().copied()))?;
            self.visits.get(state).iter().try_for_each(|visits| write!(f, "  visits {visits:?}"))?;
            self.labels.get(state).iter().try_for_each(|label| write!(f, "  {}", label.escape_debug()))?;
            writeln!(f)?;
        }
        if q_values.len() > SHOWN_STATES {
            writeln!(f, "...          --json has them all")?;
        }
        Ok(())
    }
}

fn columns(numbers: impl Iterator<Item = f64>) -> String {
    numbers.map(|number| format!("{:>10} ", Rounded(number))).collect::<String>().trim_end().into()
}
