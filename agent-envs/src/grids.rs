//! Grid worlds of four rows. Cells are numbered row by row from the top left.

use agent_core::{
    Random,
    format::{Field, Kind},
};
use rand_core::Rng;

use crate::{DEFAULT_HORIZON, Environment, Spec, Step, write};

const ROWS: u32 = 4;

#[derive(Clone, Copy)]
enum Move {
    Up,
    Right,
    Down,
    Left,
}

/// The cell that a move leads to. The border blocks it.
fn walk<const COLUMNS: u32>(cell: u32, direction: Move) -> u32 {
    match direction {
        Move::Up if cell >= COLUMNS => cell - COLUMNS,
        Move::Down if cell < (ROWS - 1) * COLUMNS => cell + COLUMNS,
        Move::Left if !cell.is_multiple_of(COLUMNS) => cell - 1,
        Move::Right if cell % COLUMNS != COLUMNS - 1 => cell + 1,
        _ => cell,
    }
}

const fn cell_input(columns: u32) -> Field<&'static str> {
    Field { path: "", name: "cell", unit: "", kind: Kind::Choice { start: 0, count: ROWS * columns } }
}

/// Walk along a cliff, as in `CliffWalking-v1` (Sutton and Barto, example 6.6).
#[derive(Clone, Debug, Default)]
pub struct CliffWalking {
    /// Where the walker is, of 48.
    pub cell: u32,
}

impl CliffWalking {
    const START: u32 = 36;
    const GOAL: u32 = 47;
}

impl Environment for CliffWalking {
    fn spec(&self) -> &'static Spec {
        const SPEC: Spec = Spec {
            name: "cliff-walking",
            inputs: &[cell_input(12)],
            actions: &["up", "right", "down", "left"],
            horizon: DEFAULT_HORIZON,
        };
        &SPEC
    }

    fn reset(&mut self, _: &mut Random) {
        self.cell = Self::START;
    }

    fn step(&mut self, action: usize, _: &mut Random) -> Step {
        let cell = walk::<12>(self.cell, [Move::Up, Move::Right, Move::Down, Move::Left][action % 4]);
        let fell = Self::START < cell && cell < Self::GOAL;
        self.cell = if fell { Self::START } else { cell };
        Step { reward: if fell { -100.0 } else { -1.0 }, terminated: cell == Self::GOAL }
    }

    fn observe(&self, observation: &mut [f32]) {
        write(observation, &[self.cell.into()]);
    }
}

/// Cross slippery ice, as in `FrozenLake-v1`: two moves in three slide off at a right angle.
#[derive(Clone, Debug, Default)]
pub struct FrozenLake {
    /// Where the walker is, of 16.
    pub cell: u32,
}

impl FrozenLake {
    const HOLES: [u32; 4] = [5, 7, 11, 12];
    const GOAL: u32 = 15;
}

impl Environment for FrozenLake {
    fn spec(&self) -> &'static Spec {
        const SPEC: Spec = Spec {
            name: "frozen-lake",
            inputs: &[cell_input(4)],
            actions: &["left", "down", "right", "up"],
            horizon: 100,
        };
        &SPEC
    }

    fn reset(&mut self, _: &mut Random) {
        self.cell = 0;
    }

    fn step(&mut self, action: usize, random: &mut Random) -> Step {
        let turned = action % 4 + 3 + (random.next_u32() % 3) as usize;
        self.cell = walk::<4>(self.cell, [Move::Left, Move::Down, Move::Right, Move::Up][turned % 4]);
        let arrived = self.cell == Self::GOAL;
        Step { reward: arrived.into(), terminated: arrived || Self::HOLES.contains(&self.cell) }
    }

    fn observe(&self, observation: &mut [f32]) {
        write(observation, &[self.cell.into()]);
    }
}
