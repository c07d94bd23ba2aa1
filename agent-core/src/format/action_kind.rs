use serde::{Deserialize, Serialize};

use super::Kind;
use crate::{
    Action, float,
    limits::{MAX_ACTIONS, MAX_CHOICE},
};

/// The values that one part of an action takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum ActionKind {
    /// One of the whole numbers `start..start + count`.
    Choice { start: i32, count: u32 },
    /// One of `count` evenly spaced levels, of which the first is `low` and the last `high`. If
    /// `whole`, it is rounded to a whole number.
    Levels { low: f32, high: f32, whole: bool, count: u32 },
    /// Any number from `low` to `high`, rounded in the same way.
    Continuous { low: f32, high: f32, whole: bool },
}

impl ActionKind {
    /// How many values there are to choose from; zero for a continuous part.
    pub fn count(self) -> usize {
        match self {
            Self::Choice { count, .. } | Self::Levels { count, .. } => count as usize,
            Self::Continuous { .. } => 0,
        }
    }

    /// Whether the values are whole numbers.
    pub fn is_whole(self) -> bool {
        match self {
            Self::Choice { .. } => true,
            Self::Levels { whole, .. } | Self::Continuous { whole, .. } => whole,
        }
    }

    /// Whether whole numbers are within [`MAX_CHOICE`], and a range is finite and does not fall.
    pub fn is_valid(self) -> bool {
        let most = float::sort_key(if self.is_whole() { MAX_CHOICE as f32 } else { f32::MAX });
        let is_range = |low, high| [-most, float::sort_key(low), float::sort_key(high), most].is_sorted();
        match self {
            Self::Choice { start, count } => Kind::Choice { start, count }.is_valid(),
            Self::Levels { low, high, count, .. } => {
                is_range(low, high) && (2..=MAX_ACTIONS as u32).contains(&count)
            }
            Self::Continuous { low, high, .. } => is_range(low, high),
        }
    }

    /// The value of each of the parts `kinds` in `action`, which is one of `actions` or continuous.
    ///
    /// ```
    /// use agent_core::{Action, format::ActionKind};
    ///
    /// let gear = ActionKind::Choice { start: -1, count: 3 };
    /// let throttle = ActionKind::Levels { low: 0.0, high: 2.0, whole: false, count: 5 };
    /// assert!(ActionKind::values([gear, throttle], 15, &Action::Index(13)).eq([1.0, 1.5]));
    /// ```
    pub fn values(
        kinds: impl IntoIterator<Item = Self>,
        actions: usize,
        action: &Action,
    ) -> impl Iterator<Item = f32> {
        let (mut rest, mut place, mut controls) = (action.index(), actions, action.controls().iter());
        kinds.into_iter().map_while(move |kind| {
            let mut position = || {
                place = place.checked_div(kind.count())?;
                let position = rest?.checked_div(place)?;
                rest = rest?.checked_rem(place);
                (position < kind.count()).then_some(position as i32)
            };
            let value = match kind {
                Self::Choice { start, .. } => start.wrapping_add(position()?) as f32,
                Self::Levels { low, high, count, .. } => {
                    between(low, high, position()? as f32 / (count as f32 - 1.0))
                }
                Self::Continuous { .. } => *controls.next()?,
            };
            Some(if kind.is_whole() { float::to_fixed(value, 0) as f32 } else { value })
        })
    }
}

/// The point that is `share` of the way from `low` to `high`. It never leaves that range, and
/// reaches each end exactly.
pub fn between(low: f32, high: f32, share: f32) -> f32 {
    // Comparing as integers keeps the floating-point library small on a core with no FPU.
    let value = low * (1.0 - share) + high * share;
    match (float::sort_key(share), float::sort_key(value)) {
        (share, value) if share <= 0 || value < float::sort_key(low) => low,
        (share, value) if share >= float::sort_key(1.0) || value > float::sort_key(high) => high,
        _ => value,
    }
}
