//! The settings of a [`Learner`](super::Learner).

use serde::{Deserialize, Serialize};

use super::{Q16_16, Wide};
use crate::{
    Fraction, float,
    limits::{MAX_EXPONENT, MAX_N_STEP, MAX_SWEEP_ACTIONS, MAX_SWEEP_STATES, MAX_TILINGS},
};

/// Which value of the next state an update bootstraps from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The best allowed action's.
    QLearning,
    /// That of the action taken next, exploration included.
    Sarsa,
    /// The mean over what exploration would choose.
    ExpectedSarsa,
    /// The mean over what another policy would choose, which is epsilon-greedy with this epsilon.
    OffPolicyExpectedSarsa(Fraction),
    /// One of two tables is updated. It picks the best action, and the other values it.
    DoubleQLearning,
    /// None, if `n_step` covers the episode: at its end, each first visit learns its return.
    MonteCarlo,
    /// The best allowed action's, averaged over a learned model and passed on to earlier states.
    PrioritizedSweeping(Sweeping),
}

/// The bounds on prioritized sweeping's memory and work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Sweeping {
    /// The outcomes that the model holds, each of one action in one state.
    pub outcomes: u16,
    /// The values that can wait for a backup.
    pub queue: u16,
    /// The most backups that follow the one for a real step.
    pub backups: u16,
}

/// How the share of the way that a [`Schedule`] has yet to go depends on the time `t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "kebab-case")]
pub enum Decay {
    /// 1.
    Constant,
    /// `1 - t / steps`, and then 0.
    Linear,
    /// `2^(-t / steps)`.
    Exponential,
    /// `steps / (steps + t)`. With an end of 0, this meets the conditions of Robbins and Monro.
    Harmonic,
}

/// A step size or an epsilon that changes with time.
///
/// ```
/// use agent_core::Fraction;
/// use agent_core::table::{Decay, Schedule};
///
/// let mean = Schedule { start: Fraction::ONE, end: Fraction::ZERO, decay: Decay::Harmonic, steps: 1 };
/// assert_eq!([0, 1, 3].map(|visits| mean.at(visits).to_f64()), [1.0, 0.5, 0.25]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Schedule {
    /// Its value at time 0.
    pub start: Fraction,
    /// What it tends to. A floor above 0 keeps up with a world that drifts.
    pub end: Fraction,
    /// The shape of the way between them.
    pub decay: Decay,
    /// How long that takes.
    pub steps: u32,
}

impl Schedule {
    /// `value` for ever.
    pub const fn constant(value: Fraction) -> Self {
        Self { start: value, end: value, decay: Decay::Constant, steps: 0 }
    }

    /// Its value at `time`.
    pub fn at(&self, time: u32) -> Fraction {
        let left = match self.decay {
            Decay::Constant => return self.start,
            Decay::Linear => Fraction::ratio(time, self.steps).complement(),
            Decay::Exponential => Fraction::halved(time, self.steps),
            Decay::Harmonic => Fraction::ratio(self.steps, self.steps.saturating_add(time)),
        };
        let [start, end] = [self.start, self.end].map(|fraction| Q16_16(fraction.bits() as i32));
        Fraction::try_from(end.toward(start, left).0 as u32).unwrap_or(self.end)
    }
}

/// How far each update moves a value toward its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "kebab-case")]
pub enum StepSize {
    /// Its time is the steps learned from.
    ByStep(Schedule),
    /// Its time is the earlier updates of the same value, so visits are counted.
    ByVisit(Schedule),
}

impl StepSize {
    /// Its value after `steps`, for a value with this many `visits`.
    pub fn at(&self, steps: u32, visits: u32) -> Fraction {
        match self {
            Self::ByStep(schedule) => schedule.at(steps),
            Self::ByVisit(schedule) => schedule.at(visits),
        }
    }
}

/// How actions are chosen while learning.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "kebab-case")]
pub enum Exploration {
    /// At random with this probability, and otherwise evenly among the best.
    EpsilonGreedy(Schedule),
    /// With odds of `exp(value / temperature)`, for this temperature in units of reward.
    Softmax(f32),
}

/// The settings of a [`Learner`](super::Learner).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Learning {
    /// What it bootstraps from.
    pub rule: Rule,
    /// The rewards in a return before it bootstraps. Nothing corrects for exploration among them.
    pub n_step: u32,
    /// How far each update moves a value.
    pub step_size: StepSize,
    /// How it chooses.
    pub exploration: Exploration,
    /// Whether to count each value's updates, even if the step size does not need that.
    pub count_visits: bool,
    /// The table holds the task's values times `2^value_exponent`, to fit the number type.
    pub value_exponent: i8,
}

impl Learning {
    /// One-step learning with a constant step size and epsilon.
    pub const fn new(rule: Rule, step_size: Fraction, epsilon: Fraction) -> Self {
        Self {
            rule,
            n_step: 1,
            step_size: StepSize::ByStep(Schedule::constant(step_size)),
            exploration: Exploration::EpsilonGreedy(Schedule::constant(epsilon)),
            count_visits: false,
            value_exponent: 0,
        }
    }

    /// Whether each value has a count of its updates.
    pub const fn has_visits(&self) -> bool {
        self.count_visits || matches!(self.step_size, StepSize::ByVisit(_))
    }

    /// How many tables there are: two for Double Q-learning.
    pub const fn copies(&self) -> usize {
        if matches!(self.rule, Rule::DoubleQLearning) { 2 } else { 1 }
    }

    /// Whether the settings are within their limits, and suit each other and the table.
    pub fn suits(&self, shape: Shape) -> bool {
        let is_one_step = self.n_step == 1;
        let rule_fits = match self.rule {
            Rule::DoubleQLearning => is_one_step,
            Rule::PrioritizedSweeping(Sweeping { outcomes, .. }) => {
                let is_small = shape.rows <= MAX_SWEEP_STATES && shape.actions <= MAX_SWEEP_ACTIONS;
                is_one_step && is_small && outcomes > 0 && shape.tilings == 1
            }
            _ => (1..=MAX_N_STEP).contains(&self.n_step),
        };
        let is_warm = match self.exploration {
            Exploration::Softmax(temperature) => {
                float::is_finite(temperature) && float::sort_key(temperature) > 0
            }
            Exploration::EpsilonGreedy(_) => true,
        };
        let tilings_fit = shape.tilings.is_power_of_two() && shape.tilings <= MAX_TILINGS;
        rule_fits && is_warm && tilings_fit && i32::from(self.value_exponent).abs() <= MAX_EXPONENT
    }
}

/// The dimensions of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Its states, or the tiles of all its tilings.
    pub rows: usize,
    /// The values in each row. With one, the table holds the value of a policy that is not its own.
    pub actions: usize,
    /// How many rows each state has, whose mean is its value. A power of two.
    pub tilings: usize,
}

impl Shape {
    /// One row for each state.
    pub const fn new(states: usize, actions: usize) -> Self {
        Self { rows: states, actions, tilings: 1 }
    }
}
