use crate::{
    Error, Part,
    error::require,
    limits::MAX_TILINGS,
    table::{Axes, Axis, Tiles},
};

/// Tile coding in which each tiling sees two of the inputs, or one if it names that twice. Its size
/// then does not grow with their number. Tiles are those of [`Bins::tiled`](crate::table::Bins::tiled).
#[derive(Clone, Copy, Debug)]
pub struct Pairs<'a> {
    axes: Axes<'a>,
    pairs: &'a [[u8; 2]],
    rows: usize,
}

impl<'a> Pairs<'a> {
    /// Checks the edges, and one of `pairs` for each tiling.
    pub fn new(axes: &'a [Axis], edges: &'a [f32], pairs: &'a [[u8; 2]]) -> Result<Self, Error> {
        require(pairs.len().is_power_of_two() && pairs.len() <= MAX_TILINGS, Part::Corrections)?;
        let tiles = |input: u8| axes.get(usize::from(input)).map(|axis| axis.tiles(pairs.len()));
        let add = |rows: usize, &[first, second]: &[u8; 2]| {
            rows.checked_add(tiles(first)?.checked_mul(if first == second { 1 } else { tiles(second)? })?)
        };
        let rows = pairs.iter().try_fold(0, add).ok_or(Error::Malformed(Part::Corrections))?;
        Ok(Self { axes: Axes::new(axes, edges)?, pairs, rows })
    }

    /// The inputs' axes and edges.
    pub fn axes(&self) -> Axes<'a> {
        self.axes
    }

    /// The inputs of each tiling.
    pub fn pairs(&self) -> &'a [[u8; 2]] {
        self.pairs
    }

    /// How many tiles the tilings have together.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The row of a raw observation in each tiling.
    pub fn tiles<'t>(&self, observation: &[f32], tiles: &'t mut Tiles) -> Result<&'t [u32], Error> {
        let (shift, mut sizes) = (self.pairs.len().trailing_zeros(), Tiles::new());
        tiles.clear();
        self.pairs.iter().for_each(|_| _ = (tiles.push(0), sizes.push(1)));
        self.axes.locate(observation, |input, axis, bin| {
            for (tiling, ((row, size), pair)) in tiles.iter_mut().zip(&mut sizes).zip(self.pairs).enumerate()
            {
                if pair[0] == input as u8 || pair[1] == input as u8 {
                    let (tile, count) = axis.tile(input, bin, tiling as u32, shift);
                    (*row, *size) = (*row * count + tile, *size * count);
                }
            }
        })?;
        tiles.iter_mut().zip(&sizes).fold(0, |first, (row, size)| {
            *row += first;
            first + size
        });
        Ok(tiles)
    }
}
