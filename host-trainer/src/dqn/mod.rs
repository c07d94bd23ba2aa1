//! The DQN family as one learner with switches, from Mnih et al. (2015) to Rainbow (Hessel et al.,
//! 2018), and NFQCA (Hafner and Riedmiller, 2011). Replay and n-step returns are in
//! [`crate::replay`].
//!
//! It departs from the papers where small control tasks learn faster for it: the hidden layers
//! have LayerNorm and no noise, both streams share one last layer, every loss measures returns
//! against a support that follows those seen, and random actions are held, each cutting the n-step
//! returns before it.

mod categorical;
mod learner;
mod loss;
mod network;
mod support;
mod teacher;

pub use learner::{Learner, LearnerState};
pub use loss::Loss;
pub use network::join_streams;
pub use support::{Extremes, ReturnRange, Support};
pub use teacher::Teacher;
