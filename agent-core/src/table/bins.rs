use super::{Axes, Axis, Shape};
use crate::{
    Error, Part,
    error::require,
    limits::{MAX_TABLE_VALUES, MAX_TILINGS},
};

/// Room for the rows of one state.
pub type Tiles = heapless::Vec<u32, MAX_TILINGS>;

/// Turns a raw observation into a state. The last input varies fastest.
///
/// ```
/// use agent_core::table::{Axis, Bins, Tiles};
///
/// let charging = Axis { start: 0, choices: 2, edges: 0 };
/// let volts = Axis { start: 0, choices: 0, edges: 2 };
/// let axes = [charging, volts];
/// let bins = Bins::new(&axes, &[3.3, 3.9])?;
/// assert_eq!(bins.states(), 6);
/// assert_eq!(bins.rows(&[0.0, 3.3], &mut Tiles::new())?, [1]);
/// assert_eq!(bins.rows(&[1.0, 250.0], &mut Tiles::new())?, [5]);
/// # Ok::<(), agent_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Bins<'a> {
    axes: Axes<'a>,
    states: u32,
    /// The base-2 logarithm of the tilings.
    shift: u32,
}

impl<'a> Bins<'a> {
    /// Checks `edges`, which holds the finite, rising edges of each real input in turn.
    pub fn new(axes: &'a [Axis], edges: &'a [f32]) -> Result<Self, Error> {
        Self::tiled(axes, edges, 1)
    }

    /// Tile coding: `tilings` coarse grids, whose tiles span that many bins of each real input.
    /// Grid `t` is moved by `t * (2 * input + 1)` bins, so that no two line up along a diagonal.
    pub fn tiled(axes: &'a [Axis], edges: &'a [f32], tilings: usize) -> Result<Self, Error> {
        require(tilings.is_power_of_two() && tilings <= MAX_TILINGS, Part::Table)?;
        let states = axes.iter().fold(1, |states: usize, axis| states.saturating_mul(axis.tiles(tilings)));
        require(states.saturating_mul(tilings) <= MAX_TABLE_VALUES, Part::Table)?;
        Ok(Self { axes: Axes::new(axes, edges)?, states: states as u32, shift: tilings.trailing_zeros() })
    }

    /// How many states there are, or tiles in each tiling.
    pub fn states(&self) -> usize {
        self.states as usize
    }

    /// How many tilings there are.
    pub fn tilings(&self) -> usize {
        1 << self.shift
    }

    /// That of a table over these bins.
    pub fn shape(&self, actions: usize) -> Shape {
        Shape { tilings: self.tilings(), ..Shape::new(self.states() << self.shift, actions) }
    }

    /// The inputs' axes and edges.
    pub fn axes(&self) -> Axes<'a> {
        self.axes
    }

    /// The row of a raw observation in each tiling. With one tiling, that is its state.
    #[inline]
    pub fn rows<'t>(&self, observation: &[f32], tiles: &'t mut Tiles) -> Result<&'t [u32], Error> {
        tiles.clear();
        if self.shift == 0 {
            _ = tiles.push(self.state(observation)?);
        } else {
            self.tiles(observation, tiles)?;
        }
        Ok(tiles)
    }

    #[inline(never)]
    fn state(&self, observation: &[f32]) -> Result<u32, Error> {
        let mut state = 0;
        self.axes
            .locate(observation, |_, axis, bin| state = state * axis.choices.max(axis.edges + 1) + bin)?;
        Ok(state)
    }

    #[inline(never)]
    fn tiles(&self, observation: &[f32], tiles: &mut Tiles) -> Result<(), Error> {
        // A tiling's number is the leading digit of its rows.
        (0..1 << self.shift).for_each(|tiling| _ = tiles.push(tiling));
        self.axes.locate(observation, |input, axis, bin| {
            for (tiling, row) in (0..).zip(tiles.iter_mut()) {
                let (tile, count) = axis.tile(input, bin, tiling, self.shift);
                *row = *row * count + tile;
            }
        })
    }
}
