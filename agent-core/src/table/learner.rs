use rand_core::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

use super::Number;
use crate::{
    Error, Fraction, Mask, Part, Random,
    error::require,
    float,
    limits::{MAX_ACTIONS, MAX_EXPONENT},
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
}

/// The settings of a [`Learner`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Learning {
    /// What it bootstraps from.
    pub rule: Rule,
    /// How far each update moves a value toward its target.
    pub step_size: Fraction,
    /// The probability of a random action.
    pub epsilon: Fraction,
    /// The table holds the task's values times `2^value_exponent`, to fit the number type.
    pub value_exponent: i8,
}

/// Where an action led. `State` is a state's index, or a raw observation.
#[derive(Clone, Copy, Debug)]
pub enum Next<'m, State> {
    /// The task goes on from here.
    Continues(State, Mask<'m>),
    /// The episode was cut off here, as by a time limit. The state's value still counts.
    Truncated(State, Mask<'m>),
    /// The episode ended, and nothing follows.
    Terminated,
}

impl<'m, State> Next<'m, State> {
    /// The outcome that a simulator's two flags describe. An end outranks a time limit.
    pub fn new(state: State, mask: Mask<'m>, terminated: bool, truncated: bool) -> Self {
        match (terminated, truncated) {
            (true, _) => Self::Terminated,
            (false, true) => Self::Truncated(state, mask),
            (false, false) => Self::Continues(state, mask),
        }
    }
}

/// What a [`Learner`] remembers of an episode between two calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Turn {
    /// The index of the value that waits for its reward.
    pending: Option<usize>,
    /// The state and action that SARSA bootstrapped from, and so has to take next.
    promised: Option<(usize, usize)>,
}

/// Learns a Q-table with epsilon-greedy exploration. The caller owns the loop: it calls
/// [`explore`](Self::explore), does its work, and later calls [`learn`](Self::learn).
///
/// ```
/// use agent_core::table::{Learner, Learning, Next, Q16_16, Rule};
/// use agent_core::{Fraction, Mask};
///
/// const TENTH: Fraction = Fraction::new(0.1).unwrap();
/// let learning = Learning { rule: Rule::QLearning, step_size: TENTH, epsilon: TENTH, value_exponent: 0 };
/// let mut values = [Q16_16(0); 3];
/// let mut learner = Learner::new(&mut values, 3, TENTH, learning)?;
/// for _ in 0..200 {
///     let action = learner.explore(0, Mask::ALL)?;
///     learner.learn(if action == 2 { 1.0 } else { 0.0 }, Next::Terminated)?;
/// }
/// assert_eq!(Mask::ALL.best(learner.row(0)?)?.0, 2);
/// # Ok::<(), agent_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Learner<'a, N: Number> {
    values: &'a mut [N],
    actions: usize,
    discount: Fraction,
    learning: Learning,
    rates: N::Rates,
    exploration: Random,
    /// Its own stream, so that the number type does not change what is explored.
    rounding: Random,
    turn: Turn,
    saturations: u32,
}

impl<'a, N: Number> Learner<'a, N> {
    /// Learns `values`, which holds `actions` values for each state. The seed is 0.
    pub fn new(
        values: &'a mut [N],
        actions: usize,
        discount: Fraction,
        learning: Learning,
    ) -> Result<Self, Error> {
        require((1..=MAX_ACTIONS).contains(&actions), Part::Actions)?;
        let (exploration, rounding) = streams(0);
        Ok(Self {
            values,
            actions,
            discount,
            learning,
            rates: Self::rates(discount, learning)?,
            exploration,
            rounding,
            turn: Turn::default(),
            saturations: 0,
        })
    }

    /// Restarts the random streams. Give each board its own seed, or a fleet explores in step.
    pub fn seed(&mut self, seed: u64) {
        (self.exploration, self.rounding) = streams(seed);
    }

    /// How many actions there are.
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// The current settings.
    pub fn learning(&self) -> Learning {
        self.learning
    }

    /// Changes the settings. The values stay as they are, even if the exponent changes.
    pub fn set_learning(&mut self, learning: Learning) -> Result<(), Error> {
        self.rates = Self::rates(self.discount, learning)?;
        self.learning = learning;
        Ok(())
    }

    /// The whole table.
    pub fn values(&self) -> &[N] {
        self.values
    }

    /// The whole table, to change.
    pub fn values_mut(&mut self) -> &mut [N] {
        self.values
    }

    /// The values of the actions in `state`.
    #[inline]
    pub fn row(&self, state: usize) -> Result<&[N], Error> {
        row(self.values, self.actions, state)
    }

    /// How many updates met the limit of the number type.
    pub fn saturations(&self) -> u32 {
        self.saturations
    }

    /// Puts the current episode aside and takes up `turn`, so that one table can learn from
    /// several episodes that run side by side.
    pub fn switch(&mut self, turn: Turn) -> Turn {
        core::mem::replace(&mut self.turn, turn)
    }

    /// Chooses an allowed action, at random with probability epsilon and otherwise among the
    /// best, and remembers it for [`learn`](Self::learn).
    pub fn explore(&mut self, state: usize, mask: Mask<'_>) -> Result<usize, Error> {
        let action = match self.turn.promised {
            Some((promised, action)) if promised == state && mask.allows(action) => action,
            _ => self.choose(state, mask)?.0,
        };
        self.turn.promised = None;
        self.turn.pending = Some(state * self.actions + action);
        Ok(action)
    }

    /// Updates the value of the last explored action, once. After an error the table is
    /// unchanged and the action still waits.
    pub fn learn(&mut self, reward: f32, next: Next<'_, usize>) -> Result<(), Error> {
        let pending = self.turn.pending.ok_or(Error::NoPendingAction)?;
        if !float::is_finite(reward) {
            return Err(Error::RewardNotFinite);
        }
        let bootstrap = match next {
            Next::Terminated => N::zeroed(),
            Next::Continues(state, mask) | Next::Truncated(state, mask) => match self.learning.rule {
                Rule::QLearning => mask.best(self.row(state)?)?.1,
                Rule::Sarsa => {
                    let (action, value) = self.choose(state, mask)?;
                    self.turn.promised = matches!(next, Next::Continues(..)).then_some((state, action));
                    value
                }
            },
        };
        let value = self.values.get_mut(pending).ok_or(Error::UnknownState)?;
        let saturated;
        (*value, saturated) = value.update(reward, bootstrap, &self.rates, &mut self.rounding);
        self.saturations = self.saturations.saturating_add(saturated.into());
        self.turn.pending = None;
        Ok(())
    }

    /// Draws evenly from the allowed actions, or from those that tie for the best.
    fn choose(&mut self, state: usize, mask: Mask<'_>) -> Result<(usize, N), Error> {
        let row = row(self.values, self.actions, state)?;
        let (_, best) = mask.best(row)?;
        let explores = self.learning.epsilon.happens(self.exploration.next_u32());
        let actions = row.iter().copied().enumerate();
        let mut candidates =
            actions.filter(|&(action, value)| mask.allows(action) && (explores || value == best));
        // 24 random bits times at most 256 candidates fit a word, and need no division.
        let drawn = ((self.exploration.next_u32() >> 8) * candidates.clone().count() as u32) >> 24;
        candidates.nth(drawn as usize).ok_or(Error::AllMasked)
    }

    fn rates(discount: Fraction, learning: Learning) -> Result<N::Rates, Error> {
        require(i32::from(learning.value_exponent).abs() <= MAX_EXPONENT, Part::Table)?;
        Ok(N::rates(learning.step_size, discount, learning.value_exponent))
    }
}

#[inline]
fn row<N>(values: &[N], actions: usize, state: usize) -> Result<&[N], Error> {
    let rest = state.checked_mul(actions).and_then(|start| values.get(start..));
    rest.and_then(|rest| rest.get(..actions)).ok_or(Error::UnknownState)
}

fn streams(seed: u64) -> (Random, Random) {
    (Random::seed_from_u64(seed), Random::seed_from_u64(!seed))
}
