//! Grid worlds. Cells are numbered row by row from the top left.

use agent_core::{
    Random,
    format::{Field, Kind},
};
use rand_core::Rng;

use crate::{DEFAULT_HORIZON, Dynamics, Environment, Spec, Step, write};

#[derive(Clone, Copy)]
enum Move {
    Up,
    Right,
    Down,
    Left,
}

/// The cell that a move leads to. The border blocks it.
fn walk<const ROWS: u32, const COLUMNS: u32>(cell: u32, direction: Move) -> u32 {
    match direction {
        Move::Up if cell >= COLUMNS => cell - COLUMNS,
        Move::Down if cell < (ROWS - 1) * COLUMNS => cell + COLUMNS,
        Move::Left if !cell.is_multiple_of(COLUMNS) => cell - 1,
        Move::Right if cell % COLUMNS != COLUMNS - 1 => cell + 1,
        _ => cell,
    }
}

const fn cell_input(count: u32) -> Field<&'static str> {
    Field { path: "", name: "cell", unit: "", kind: Kind::Choice { start: 0, count } }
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
            inputs: &[cell_input(48)],
            actions: &["up", "right", "down", "left"],
            horizon: DEFAULT_HORIZON,
        };
        &SPEC
    }

    fn reset(&mut self, _: &mut Random) {
        self.cell = Self::START;
    }

    fn step(&mut self, action: usize, _: &mut Random) -> Step {
        let step;
        (self.cell, step) = self.outcome(self.cell, action, 0);
        step
    }

    fn observe(&self, observation: &mut [f32]) {
        write(observation, &[self.cell.into()]);
    }

    fn dynamics(&self) -> Option<&dyn Dynamics> {
        Some(self)
    }
}

impl Dynamics for CliffWalking {
    fn start(&self) -> u32 {
        Self::START
    }

    fn outcomes(&self) -> u32 {
        1
    }

    fn outcome(&self, cell: u32, action: usize, _: u32) -> (u32, Step) {
        let cell = walk::<4, 12>(cell, [Move::Up, Move::Right, Move::Down, Move::Left][action % 4]);
        let fell = Self::START < cell && cell < Self::GOAL;
        let step = Step { reward: if fell { -100.0 } else { -1.0 }, terminated: cell == Self::GOAL };
        (if fell { Self::START } else { cell }, step)
    }
}

/// Cross slippery ice, as in `FrozenLake-v1` or, with a `SIDE` of 8, `FrozenLake8x8-v1`: two moves
/// in three slide off at a right angle.
#[derive(Clone, Debug, Default)]
pub struct FrozenLake<const SIDE: u32 = 4> {
    /// Where the walker is.
    pub cell: u32,
}

impl<const SIDE: u32> FrozenLake<SIDE> {
    const GOAL: u32 = SIDE * SIDE - 1;
    const MAP: (&str, u32, &[u32]) = match SIDE {
        4 => ("frozen-lake", 100, &[5, 7, 11, 12]),
        8 => ("frozen-lake-8x8", 200, &[19, 29, 35, 41, 42, 46, 49, 52, 54, 59]),
        _ => panic!("a lake has a side of 4 or 8"),
    };

    fn ends(cell: u32) -> bool {
        cell == Self::GOAL || Self::MAP.2.contains(&cell)
    }
}

impl<const SIDE: u32> Environment for FrozenLake<SIDE> {
    fn spec(&self) -> &'static Spec {
        &const {
            Spec {
                name: Self::MAP.0,
                inputs: &const { [cell_input(SIDE * SIDE)] },
                actions: &["left", "down", "right", "up"],
                horizon: Self::MAP.1,
            }
        }
    }

    fn reset(&mut self, _: &mut Random) {
        self.cell = self.start();
    }

    fn step(&mut self, action: usize, random: &mut Random) -> Step {
        let step;
        (self.cell, step) = self.outcome(self.cell, action, random.next_u32() % self.outcomes());
        step
    }

    fn observe(&self, observation: &mut [f32]) {
        write(observation, &[self.cell.into()]);
    }

    fn dynamics(&self) -> Option<&dyn Dynamics> {
        Some(self)
    }
}

impl<const SIDE: u32> Dynamics for FrozenLake<SIDE> {
    fn start(&self) -> u32 {
        0
    }

    fn outcomes(&self) -> u32 {
        3
    }

    fn outcome(&self, cell: u32, action: usize, slip: u32) -> (u32, Step) {
        if Self::ends(cell) {
            return (cell, Step { reward: 0.0, terminated: true });
        }
        let turned = action % 4 + 3 + slip as usize;
        let cell = walk::<SIDE, SIDE>(cell, [Move::Left, Move::Down, Move::Right, Move::Up][turned % 4]);
        (cell, Step { reward: (cell == Self::GOAL).into(), terminated: Self::ends(cell) })
    }
}
