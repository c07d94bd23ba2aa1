//! Rainbow (Hessel et al., 2018): double Q-learning on categorical return distributions, with
//! dueling, noisy heads. Prioritized, n-step replay is in [`crate::replay`].
//!
//! It departs from the paper where small control tasks learn faster for it: the hidden layers
//! have LayerNorm and no noise, both heads share one noisy layer, the target network is a moving
//! average, the support follows the returns that are seen, and held random actions add to the
//! noise, each cutting the n-step returns before it.

mod categorical;
mod learner;
mod network;
mod support;
mod teacher;

pub use categorical::project;
pub use learner::Learner;
pub use support::{Extremes, ReturnRange, Support};
pub use teacher::{Teacher, greedy};
