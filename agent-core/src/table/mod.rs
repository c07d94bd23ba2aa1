//! Q-tables, and the temporal-difference learning that fills them.
//!
//! [`QLearner`] is plain Q-learning, and [`Learner`] adds every other method to it. Both are generic
//! over the [`Number`] type and work on arrays of your own. [`Bins`] turn sensor values into their
//! states, and a policy's [`Table`] holds all of these as data.

mod agent;
mod axes;
mod bins;
mod dice;
mod explore;
mod grid;
mod kernel;
mod layers;
mod learner;
mod learning;
mod next;
mod number;
mod q_learner;
mod stored;
mod sweeping;
mod td;
mod turn;

pub use agent::{Learned, TableAgent};
pub use axes::{Axes, Axis};
pub use bins::{Bins, Tiles};
pub use learner::Learner;
pub use learning::{Decay, Exploration, Learning, Rule, Schedule, Shape, StepSize, Sweeping};
pub use next::Next;
pub use number::{Fitted, Number, NumberType, Q8_8, Q16_16, Rate, Wide};
pub use q_learner::QLearner;
pub use stored::{Table, TableSpec};
pub use td::Saturations;
pub use turn::Turn;

pub(crate) use {dice::Dice, explore::Chooser, layers::mean, number::nearest, td::Td};
