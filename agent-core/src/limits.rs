//! The largest policy that the loader accepts.

/// Numbers in one observation, or in all the observations of a history.
pub const MAX_INPUTS: usize = 256;
/// Actions, counting each combination of a multi-part action.
pub const MAX_ACTIONS: usize = 256;
/// Parts of an action that an actor controls.
pub const MAX_CONTROLS: usize = 16;
/// Observations that a network sees at once.
pub const MAX_HISTORY: usize = 32;
/// Layers in a network, its head included.
pub const MAX_LAYERS: usize = 6;
/// Rows or columns of a layer. A choice input takes one column for each of its values.
pub const MAX_WIDTH: usize = 4096;
/// Values in a table: states times actions.
pub const MAX_TABLE_VALUES: usize = 1 << 26;
/// The magnitude of the values of a choice.
pub const MAX_CHOICE: i32 = 1 << 22;
/// The magnitude of the exponent of a power-of-two scale.
pub const MAX_EXPONENT: i32 = 96;
