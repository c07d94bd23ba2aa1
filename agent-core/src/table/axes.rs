//! Where each raw input lies among its bins and tiles.

use bytemuck::{Pod, Zeroable};

use crate::{Error, Part, error::require, float, format::Kind};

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
    /// That of an input of this kind, which has `edges` if it is real.
    pub const fn new(kind: Kind, edges: u32) -> Self {
        match kind {
            Kind::Choice { start, count } => Self { start, choices: count, edges: 0 },
            Kind::Real => Self { start: 0, choices: 0, edges },
        }
    }

    /// The values that the input takes.
    pub fn kind(&self) -> Kind {
        Kind::from_record(self.start, self.choices)
    }

    /// How many bins the input has.
    pub fn bins(&self) -> usize {
        self.tiles(1)
    }

    /// How many tiles of one of these `tilings` cover the input.
    pub fn tiles(&self, tilings: usize) -> usize {
        (self.choices as usize).max((self.edges as usize).div_ceil(tilings.max(1)).saturating_add(1))
    }

    /// The tile of a bin in one of `2^shift` tilings, and how many tiles there are.
    #[inline(always)]
    pub(crate) fn tile(&self, input: usize, bin: u32, tiling: u32, shift: u32) -> (u32, u32) {
        let last = (1 << shift) - 1;
        match self.choices {
            0 => (
                (bin + ((tiling * (2 * input as u32 + 1)) & last)) >> shift,
                ((self.edges + last) >> shift) + 1,
            ),
            choices => (bin, choices),
        }
    }

    #[inline(always)]
    fn bin(&self, edges: &[f32], input: usize, value: f32) -> Result<u32, Error> {
        if float::is_nan(value) {
            Err(Error::NotANumber { input })
        } else if self.choices == 0 {
            Ok(edges.partition_point(|&edge| float::sort_key(edge) <= float::sort_key(value)) as u32)
        } else {
            float::to_choice(value, self.start, self.choices).ok_or(Error::UnknownChoice { input })
        }
    }
}

/// The axis of each input, with checked edges. A value on an edge belongs to the bin above it, and
/// the outer bins are unbounded.
#[derive(Clone, Copy, Debug)]
pub struct Axes<'a> {
    axes: &'a [Axis],
    edges: &'a [f32],
}

impl<'a> Axes<'a> {
    /// Checks `edges`, which holds the finite, rising edges of each real input in turn.
    pub(crate) fn new(axes: &'a [Axis], edges: &'a [f32]) -> Result<Self, Error> {
        let all = Self { axes, edges };
        for (axis, edges) in all.iter() {
            let counted = edges.len() == axis.edges as usize && (axis.choices == 0 || edges.is_empty());
            let rising = edges.is_sorted_by(|&low, &high| float::sort_key(low) < float::sort_key(high));
            require(counted && rising && edges.iter().all(|&edge| float::is_finite(edge)), Part::Inputs)?;
        }
        Ok(all)
    }

    /// One for each input.
    pub fn all(&self) -> &'a [Axis] {
        self.axes
    }

    /// Each axis with its edges.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&'a Axis, &'a [f32])> + use<'a> {
        let mut rest = self.edges;
        self.axes.iter().map(move |axis| (axis, rest.split_off(..axis.edges as usize).unwrap_or_default()))
    }

    /// The bin that `value` is in, counted from 0.
    pub fn bin(&self, input: usize, value: f32) -> Result<usize, Error> {
        let unknown = Error::InputCount { needed: self.axes.len(), given: input.saturating_add(1) };
        let (axis, edges) = self.iter().nth(input).ok_or(unknown)?;
        axis.bin(edges, input, value).map(|bin| bin as usize)
    }

    /// Shows `visit` each input of a raw observation, with its axis and its bin.
    #[inline(always)]
    pub(crate) fn locate(
        &self,
        observation: &[f32],
        mut visit: impl FnMut(usize, &Axis, u32),
    ) -> Result<(), Error> {
        if observation.len() != self.axes.len() {
            return Err(Error::InputCount { needed: self.axes.len(), given: observation.len() });
        }
        for (input, ((axis, edges), &value)) in self.iter().zip(observation).enumerate() {
            visit(input, axis, axis.bin(edges, input, value)?);
        }
        Ok(())
    }
}
