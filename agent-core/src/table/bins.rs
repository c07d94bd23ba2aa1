use bytemuck::{Pod, Zeroable};

use crate::{Error, Part, error::require, float, format::Kind, limits::MAX_TABLE_VALUES};

/// How one input divides the states of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Axis {
    /// The lowest value of a choice.
    pub start: i32,
    /// How many values a choice has; zero for a real input.
    pub choices: u32,
    /// How many edges divide a real input; zero for a choice.
    pub edges: u32,
}

impl Axis {
    /// The values that the input takes.
    pub fn kind(&self) -> Kind {
        Kind::from_record(self.start, self.choices)
    }

    /// How many bins the input has.
    pub fn bins(&self) -> usize {
        self.choices.max(self.edges.saturating_add(1)) as usize
    }
}

/// Turns a raw observation into a state. The last input varies fastest. A value on an edge
/// belongs to the bin above it, and the outer bins are unbounded.
///
/// ```
/// use agent_core::table::{Axis, Bins};
///
/// let charging = Axis { start: 0, choices: 2, edges: 0 };
/// let volts = Axis { start: 0, choices: 0, edges: 2 };
/// let axes = [charging, volts];
/// let bins = Bins::new(&axes, &[3.3, 3.9])?;
/// assert_eq!(bins.states(), 6);
/// assert_eq!(bins.state(&[0.0, 3.3]), Ok(1));
/// assert_eq!(bins.state(&[1.0, 250.0]), Ok(5));
/// # Ok::<(), agent_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Bins<'a> {
    axes: &'a [Axis],
    edges: &'a [f32],
    states: usize,
}

impl<'a> Bins<'a> {
    /// Checks `edges`, which holds the finite, rising edges of each real input in turn.
    pub fn new(axes: &'a [Axis], edges: &'a [f32]) -> Result<Self, Error> {
        let states = axes.iter().fold(1, |states: usize, axis| states.saturating_mul(axis.bins()));
        require(states <= MAX_TABLE_VALUES, Part::Table)?;
        let bins = Self { axes, edges, states };
        for (axis, edges) in bins.edges() {
            let counted = edges.len() == axis.edges as usize && (axis.choices == 0 || edges.is_empty());
            let rising = edges.is_sorted_by(|&low, &high| float::sort_key(low) < float::sort_key(high));
            require(counted && rising && edges.iter().all(|&edge| float::is_finite(edge)), Part::Inputs)?;
        }
        Ok(bins)
    }

    /// How many states there are.
    pub fn states(&self) -> usize {
        self.states
    }

    /// One axis for each input.
    pub fn axes(&self) -> &'a [Axis] {
        self.axes
    }

    /// Each axis with its edges.
    pub fn edges(&self) -> impl Iterator<Item = (&'a Axis, &'a [f32])> + use<'a> {
        let mut rest = self.edges;
        self.axes.iter().map(move |axis| (axis, rest.split_off(..axis.edges as usize).unwrap_or_default()))
    }

    /// The state of a raw observation.
    pub fn state(&self, observation: &[f32]) -> Result<usize, Error> {
        if observation.len() != self.axes.len() {
            return Err(Error::InputCount { needed: self.axes.len(), given: observation.len() });
        }
        let mut state = 0;
        for (input, ((axis, edges), &value)) in self.edges().zip(observation).enumerate() {
            let bin = if float::is_nan(value) {
                return Err(Error::NotANumber { input });
            } else if axis.choices == 0 {
                edges.partition_point(|&edge| float::sort_key(edge) <= float::sort_key(value))
            } else {
                float::to_choice(value, axis.start, axis.choices).ok_or(Error::UnknownChoice { input })?
                    as usize
            };
            state = state * axis.bins() + bin;
        }
        Ok(state)
    }
}
