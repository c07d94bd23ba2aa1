//! The settings of the tabular learners.

use agent_core::{
    Fraction,
    limits::MAX_TILINGS,
    table::{Decay, Exploration, Learning, NumberType, Rule, Schedule, StepSize, Sweeping},
};
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{AgentKind, fraction, settings, spell};

/// The step size of a table that starts from nothing, unless a setting says otherwise.
pub const FIRST_STEP_SIZE: f64 = 0.2;
/// That of a trained or planned table on the board. A larger one would wear its values down with noise.
const FIELD_STEP_SIZE: f64 = 0.02;
/// The probability of a random action, unless a setting says otherwise.
const EPSILON: f64 = 0.1;

/// The shapes of [`Decay`], and one whose time is each value's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "they are those of `Decay`")]
pub enum StepDecay {
    Constant,
    Linear,
    Exponential,
    Harmonic,
    /// Harmonic in the visits.
    Visits,
}

settings! {
    /// The settings of the tabular learners.
    TableSettings {
        /// The type of the table's values.
        number: NumberType = NumberType::default();
        /// The bins of each real input, or its tiles in each tiling. By default, as many as fit.
        bins: Option<usize> = None, in 1..=4096;
        /// The offset grids of tile coding.
        tilings: usize = 1, in 1..=MAX_TILINGS;
        /// What every value starts at. One above all that can be earned is an optimistic start.
        initial_value: f64 = 0.0, in -1e20..=1e20;
        /// The step size, or the first of a decay. By default, training chooses it as it goes.
        step_size: Option<f64> = None, in 2e-5..=1.0;
        /// How it changes.
        step_size_decay: StepDecay = StepDecay::Constant;
        /// Its floor. By default a tenth of the first, or none by visits.
        step_size_end: Option<f64> = None, in 0.0..=1.0;
        /// The steps or visits that its decay takes.
        step_size_steps: Option<u32> = None, in 1..=1 << 30;
        /// The probability of a random action, or the first of a decay. By default, training chooses it.
        epsilon: Option<f64> = None, in 0.0..=1.0;
        /// How it changes.
        epsilon_decay: Decay = Decay::Constant;
        /// Its floor.
        epsilon_end: f64 = 0.01, in 0.0..=1.0;
        /// The steps that its decay takes.
        epsilon_steps: u32 = DECAY_STEPS, in 1..=1 << 30;
        /// Explore by softmax with this temperature, in units of reward.
        temperature: Option<f64> = None, in 1e-20..=1e20;
        /// The rewards in a return. By default 4 for n-step SARSA, and else 1.
        n_step: Option<u32> = None, in 1..=1024;
        /// Makes Expected SARSA off-policy: it values a policy with this epsilon.
        target_epsilon: Option<f64> = None, in 0.0..=1.0;
        /// Count each value's updates.
        count_visits: bool = false;
        /// The outcomes that prioritized sweeping's model holds. By default, training has more than a board.
        model_outcomes: Option<u16> = None, in 1..=u16::MAX;
        /// The values that wait in its queue.
        queue: u16 = 32, in 1..=4096;
        /// The most backups from that queue in one step.
        backups: u16 = 8, in 0..=4096;
    }
}

const MODEL_OUTCOMES: u16 = 256;
const DECAY_STEPS: u32 = 20_000;
const DECAY_VISITS: u32 = 100;

impl TableSettings {
    /// How `agent` learns on the board, from a table that `is_empty` or not. Its exponent is 0.
    pub fn learning(&self, agent: AgentKind, is_empty: bool) -> Result<Learning> {
        let rule = match (agent, self.target_epsilon) {
            (AgentKind::ExpectedSarsa, Some(epsilon)) => Rule::OffPolicyExpectedSarsa(fraction(epsilon)),
            (AgentKind::ExpectedSarsa, None) => Rule::ExpectedSarsa,
            (AgentKind::QLearning, _) => Rule::QLearning,
            (AgentKind::Sarsa | AgentKind::NStepSarsa, _) => Rule::Sarsa,
            (AgentKind::DoubleQLearning, _) => Rule::DoubleQLearning,
            (AgentKind::PrioritizedSweeping, _) => Rule::PrioritizedSweeping(Sweeping {
                outcomes: self.model_outcomes.unwrap_or(MODEL_OUTCOMES),
                queue: self.queue,
                backups: self.backups,
            }),
            _ => bail!(
                "{} is a network; a table learns by q-learning, sarsa or one of their kin",
                spell(agent)
            ),
        };
        Ok(Learning {
            n_step: self.n_step.unwrap_or(if agent == AgentKind::NStepSarsa { 4 } else { 1 }),
            step_size: self.step_sizes(is_empty),
            exploration: self.exploration(),
            count_visits: self.count_visits,
            ..Learning::new(rule, Fraction::ZERO, Fraction::ZERO)
        })
    }

    /// Whether training is left to choose the step size.
    pub fn leaves_step_size(&self) -> bool {
        self.step_size.is_none() && self.step_size_decay == StepDecay::Constant
    }

    /// Whether it is left to choose how to explore.
    pub fn leaves_exploration(&self) -> bool {
        self.epsilon.is_none() && self.epsilon_decay == Decay::Constant && self.temperature.is_none()
    }

    fn step_sizes(&self, is_empty: bool) -> StepSize {
        let schedule = |decay, end_share: f64, steps| {
            let start = self.step_size.unwrap_or(FIRST_STEP_SIZE);
            let (end, steps) =
                (self.step_size_end.unwrap_or(start * end_share), self.step_size_steps.unwrap_or(steps));
            Schedule { start: fraction(start), end: fraction(end), decay, steps }
        };
        let by_step = |decay| StepSize::ByStep(schedule(decay, 0.1, DECAY_STEPS));
        match self.step_size_decay {
            StepDecay::Constant => {
                let default = if is_empty { FIRST_STEP_SIZE } else { FIELD_STEP_SIZE };
                StepSize::ByStep(Schedule::constant(fraction(self.step_size.unwrap_or(default))))
            }
            StepDecay::Linear => by_step(Decay::Linear),
            StepDecay::Exponential => by_step(Decay::Exponential),
            StepDecay::Harmonic => by_step(Decay::Harmonic),
            StepDecay::Visits => StepSize::ByVisit(schedule(Decay::Harmonic, 0.0, DECAY_VISITS)),
        }
    }

    fn exploration(&self) -> Exploration {
        match (self.temperature, self.epsilon_decay) {
            (Some(temperature), _) => Exploration::Softmax(temperature as f32),
            (None, Decay::Constant) => {
                Exploration::EpsilonGreedy(Schedule::constant(fraction(self.epsilon.unwrap_or(EPSILON))))
            }
            (None, decay) => Exploration::EpsilonGreedy(Schedule {
                start: fraction(self.epsilon.unwrap_or(1.0)),
                end: fraction(self.epsilon_end),
                decay,
                steps: self.epsilon_steps,
            }),
        }
    }

    /// Refuses settings that do not go together, or that `agent` would pass over.
    pub(super) fn check(&self, agent: AgentKind) -> Result<()> {
        let (rule, default) = (self.learning(agent, true)?.rule, Self::default());
        ensure!(self.tilings.is_power_of_two(), "tilings is {}, and must be 1, 2, 4, 8 or 16", self.tilings);
        ensure!(
            self.n_step.is_none_or(|steps| steps == 1) || matches!(rule, Rule::Sarsa | Rule::ExpectedSarsa),
            "returns over several steps need an on-policy rule; leave out n_step, or use --agent n-step-sarsa"
        );
        ensure!(
            self.target_epsilon.is_none() || agent == AgentKind::ExpectedSarsa,
            "target_epsilon is for --agent expected-sarsa"
        );
        let sweeping = |settings: &Self| (settings.model_outcomes, settings.queue, settings.backups);
        match agent {
            AgentKind::PrioritizedSweeping => {
                ensure!(self.tilings == 1, "prioritized sweeping takes bins, and no tilings")
            }
            _ => ensure!(
                sweeping(self) == sweeping(&default),
                "model_outcomes, queue and backups are for --agent prioritized-sweeping"
            ),
        }
        ensure!(
            self.temperature.is_none() || (self.epsilon.is_none() && self.epsilon_decay == Decay::Constant),
            "a temperature explores by softmax, which has no epsilon; set one of the two"
        );
        ensure!(
            self.step_size_decay != StepDecay::Constant
                || (self.step_size_end, self.step_size_steps) == (None, None),
            "step_size_end and step_size_steps need a step_size_decay, such as \"exponential\""
        );
        ensure!(
            self.epsilon_decay != Decay::Constant
                || (self.epsilon_end, self.epsilon_steps) == (default.epsilon_end, default.epsilon_steps),
            "epsilon_end and epsilon_steps need an epsilon_decay, such as \"linear\""
        );
        Ok(())
    }
}
