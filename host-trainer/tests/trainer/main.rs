//! Rainbow's parts against brute force, and the whole on small tasks with known answers.

mod export;
mod learning;
mod rainbow;
mod replay;
mod tasks;
