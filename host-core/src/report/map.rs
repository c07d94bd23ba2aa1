//! The action that a policy takes, drawn over two of its inputs.

use agent_core::{
    Action, Agent,
    format::{ActionKind, Kind},
};
use anyhow::Result;
use plotters::prelude::*;

use super::{
    action_label,
    charts::{Axis, COLOURS, plot},
    input_label,
};
use crate::{
    influence::{by_influence, decide_afresh},
    interface::Interface,
    statistics::{Rounded, quantile},
};

/// With more inputs than this, a slice through two says little.
const MAX_INPUTS: usize = 12;
const CELLS: usize = 64;
const MAX_CHOICES: u32 = 512;
const MAX_LEGEND: usize = 24;

pub struct Map {
    pub svg: String,
    pub legend: Vec<(RGBColor, String)>,
    /// The inputs that are not drawn, each with the value that it is held at.
    pub held: Vec<String>,
}

/// The map over the two inputs that most often change the action, if the task is small.
pub fn draw(agent: &mut Agent<'_>, interface: &Interface, visited: &[Vec<f32>]) -> Result<Option<Map>> {
    let is_large = |kind| matches!(kind, Kind::Choice { count, .. } if count > MAX_CHOICES);
    if visited.is_empty()
        || interface.inputs.len() > MAX_INPUTS
        || interface.inputs.iter().any(|input| is_large(input.kind))
    {
        return Ok(None);
    }
    let mut drawn: Vec<usize> = by_influence(agent, visited)?.into_iter().take(2).collect();
    drawn.sort_unstable();

    let median = |input: usize| {
        let mut values: Vec<f32> = visited.iter().map(|observation| observation[input]).collect();
        values.sort_by(f32::total_cmp);
        quantile(&values, 0.5)
    };
    let mut observation: Vec<f32> = (0..interface.inputs.len()).map(median).collect();
    let held = (0..observation.len()).filter(|input| !drawn.contains(input));
    let held = held
        .map(|input| {
            format!("{} at {}", input_label(&interface.inputs[input]), Rounded(observation[input].into()))
        })
        .collect();

    let [x, y] = [0, 1].map(|place| Side::new(interface, drawn.get(place).copied(), visited));
    let (mut runs, mut seen) = (Vec::new(), Vec::new());
    for row in 0..y.cells {
        let mut actions = Vec::new();
        for column in 0..x.cells {
            x.set(column, &mut observation);
            y.set(row, &mut observation);
            actions.push(shade(interface, &decide_afresh(agent, &observation)?));
        }
        let mut start = 0;
        for run in actions.chunk_by(|a, b| a == b) {
            let corners = [(x.edge(start), y.edge(row)), (x.edge(start + run.len()), y.edge(row + 1))];
            runs.push(Rectangle::new(corners, run[0].1.mix(0.75).filled()));
            start += run.len();
        }
        seen.extend(actions);
        seen.sort_by_key(|&(order, ..)| order);
        seen.dedup();
    }
    let svg = plot(&x.axis, &y.axis, &[], |chart| {
        chart.draw_series(runs)?;
        let radius = if y.axis.whole { 3 } else { 1 };
        let dot = |observation: &Vec<f32>| {
            Circle::new((x.place(observation), y.place(observation)), radius, BLACK.filled())
        };
        chart.draw_series(visited.iter().map(dot))?;
        Ok(())
    })?;
    let legend = seen.into_iter().take(MAX_LEGEND).map(|(_, colour, label)| (colour, label)).collect();
    Ok(Some(Map { svg, legend, held }))
}

/// The order, colour and label of an action. An amount goes from blue through grey to orange, and
/// an actor shows its first part.
fn shade(interface: &Interface, action: &Action) -> (usize, RGBColor, String) {
    const STEPS: f32 = 8.0;
    let blend = |share: f32| {
        let (RGBColor(r, g, b), weight) =
            (COLOURS[if share < 0.5 { 0 } else { 5 }], (2.0 * share - 1.0).abs());
        let [r, g, b] = [r, g, b].map(|full| (f32::from(full) * weight + 225.0 * (1.0 - weight)) as u8);
        RGBColor(r, g, b)
    };
    match (action, interface.action_parts[0].kind) {
        (Action::Controls(controls), ActionKind::Continuous { low, high, .. }) => {
            let share = ((controls[0] - low) / (high - low).max(f32::MIN_POSITIVE) * STEPS).round() / STEPS;
            (
                (share * STEPS) as usize,
                blend(share),
                format!("about {}", Rounded((low + share * (high - low)).into())),
            )
        }
        (action, kind) => {
            let index = action.index().unwrap_or_default();
            let colour = match (kind, COLOURS.get(index)) {
                (ActionKind::Levels { count, .. }, _) if interface.action_parts.len() == 1 => {
                    blend(index as f32 / (count - 1) as f32)
                }
                (_, Some(&colour)) => colour,
                (_, None) => {
                    let (r, g, b) =
                        HSLColor((index as f64 * 0.618).fract(), 0.6, 0.3 + 0.2 * (index % 3) as f64).rgb();
                    RGBColor(r, g, b)
                }
            };
            (index, colour, action_label(interface, index))
        }
    }
}

/// One axis of the map, cut into cells. A task with one input has a side with none.
struct Side {
    input: Option<usize>,
    axis: Axis,
    cells: usize,
}

impl Side {
    fn new(interface: &Interface, input: Option<usize>, visited: &[Vec<f32>]) -> Self {
        let Some(index) = input else {
            return Self {
                input,
                axis: Axis { title: String::new(), range: -0.5..0.5, whole: true },
                cells: 1,
            };
        };
        let title = input_label(&interface.inputs[index]);
        match interface.inputs[index].kind {
            Kind::Real => Self {
                input,
                axis: Axis::around(&title, visited.iter().map(|seen| seen[index].into())),
                cells: CELLS,
            },
            Kind::Choice { start, count } => {
                let low = f64::from(start) - 0.5;
                Self {
                    input,
                    axis: Axis { title, range: low..low + f64::from(count), whole: true },
                    cells: count as usize,
                }
            }
        }
    }

    fn edge(&self, cell: usize) -> f64 {
        self.axis.range.start
            + (self.axis.range.end - self.axis.range.start) * cell as f64 / self.cells as f64
    }

    fn set(&self, cell: usize, observation: &mut [f32]) {
        let middle = (self.edge(cell) + self.edge(cell + 1)) / 2.0;
        if let Some(input) = self.input {
            observation[input] = if self.axis.whole { middle.round() } else { middle } as f32;
        }
    }

    fn place(&self, observation: &[f32]) -> f64 {
        self.input.map_or(0.0, |input| observation[input].into())
    }
}
