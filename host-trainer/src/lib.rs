//! Rainbow on libtorch, and its distillation into a policy for the device.

pub mod device;
pub mod device_check;
pub mod export;
pub mod rainbow;
pub mod replay;
pub mod student;
pub mod training;

mod parameters;
mod selection;
