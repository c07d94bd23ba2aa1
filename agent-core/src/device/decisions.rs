//! A device's decisions, which count toward a trial and go into the log.

use super::{Device, Running};
use crate::{
    Action, Agent, Error, Mask, float,
    storage::{Ending, Standing, log::Log},
    table::Next,
};

/// Which of a device's scalars says what became of its last decision, and the values of that.
const LAST: usize = 1;
const SETTLED: u32 = 0;
const WAITS: u32 = 1;
const WAITS_IN_LOG: u32 = 2;

impl Running<'_> {
    pub(super) fn start_episode(&mut self) {
        self.agent.start_episode();
        self.scalars[LAST] = SETTLED;
    }
}

impl Device<'_> {
    /// See [`Agent::decide`]. Nothing is learned or logged.
    pub fn decide(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<Action, Error> {
        self.admit()?;
        self.running()?.agent.decide(observation, mask).inspect(|_| self.count_decision())
    }

    /// Likewise [`Agent::act`].
    pub fn act(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        self.admit()?;
        self.running()?.agent.act(observation, mask).inspect(|_| self.count_decision())
    }

    /// See [`Agent::start_episode`].
    pub fn start_episode(&mut self) {
        self.running.iter_mut().for_each(Running::start_episode);
    }

    /// Starts an episode, and chooses as [`Agent::explore`] does. A network with no corrections acts greedily.
    pub fn explore(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        self.admit()?;
        self.start_episode();
        let action = match &mut self.running()?.agent {
            agent @ (Agent::Network(_) | Agent::Vision(_)) => agent.act(observation, mask),
            agent => agent.explore(observation, mask),
        }?;
        self.note(None, Next::Continues(observation, mask), Some(action));
        Ok(action)
    }

    /// Whether an action waits for its reward, perhaps from before a sleep. An update drops it.
    pub fn waits(&self) -> bool {
        self.running.as_ref().is_ok_and(|running| running.scalars[LAST] != SETTLED)
    }

    /// See [`Agent::advance`]. If a trial has just run out, the next action is the old policy's.
    pub fn advance(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>, Error> {
        if let (Next::Continues(observation, mask), true) = (next, self.is_trial_over()) {
            self.learn(reward, Next::Truncated(observation, mask))?;
            return self.explore(observation, mask).map(Some);
        }
        self.learn(reward, next)
    }

    /// Turns the log on or off. It is off after each start.
    pub fn set_logging(&mut self, is_logging: bool) {
        self.is_logging = is_logging;
    }

    /// The records since the start that the log could not take, since it has no room for one or is worn out.
    pub fn unlogged(&self) -> u32 {
        self.unlogged
    }

    fn learn(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>, Error> {
        self.stay_awake()?;
        let waits = self.waits();
        let action = match (&mut self.running()?.agent, next) {
            _ if !waits => Err(Error::NoPendingAction),
            (Agent::Network(_) | Agent::Vision(_), _) if !float::is_finite(reward) => {
                Err(Error::RewardNotFinite)
            }
            (agent @ (Agent::Network(_) | Agent::Vision(_)), Next::Continues(observation, mask)) => {
                agent.act(observation, mask).map(Some)
            }
            (agent @ (Agent::Network(_) | Agent::Vision(_)), Next::Truncated(observation, mask)) => {
                agent.q_values(observation)?.best(mask).map(|_| None)
            }
            (Agent::Network(_) | Agent::Vision(_), Next::Terminated) => Ok(None),
            (agent, _) => agent.advance(reward, next),
        }?;
        self.note(Some(reward), next, action);
        Ok(action)
    }

    fn note(&mut self, reward: Option<f32>, next: Next<'_, &[f32]>, action: Option<usize>) {
        if action.is_some() {
            self.count_decision();
        }
        let Ok(Running { log, scalars, .. }) = &mut self.running else { return };
        let mut last = WAITS;
        if self.is_logging {
            let fingerprint = self.ledger.book.running.fingerprint;
            let log = log.get_or_insert_with(|| Log::mount(&self.medium, self.ledger.log(), fingerprint));
            // The reward of an action that is not in the log would be joined to an older one.
            let reward = reward.filter(|_| scalars[LAST] == WAITS_IN_LOG);
            match log.add(&mut self.medium, reward, next, action.unwrap_or(0)) {
                Ok(()) => last = WAITS_IN_LOG,
                Err(_) => self.unlogged = self.unlogged.saturating_add(1),
            }
        }
        scalars[LAST] = if action.is_some() { last } else { SETTLED };
    }

    fn is_trial_over(&self) -> bool {
        self.ledger.book.running.standing == Standing::OnTrial(0)
    }

    /// Sees that whatever runs may make one more decision.
    fn admit(&mut self) -> Result<(), Error> {
        if self.is_trial_over() {
            self.stop();
            self.withdraw(Ending::Unconfirmed);
            self.launch();
        }
        self.stay_awake()
    }

    fn count_decision(&mut self) {
        if let Standing::OnTrial(left) = &mut self.ledger.book.running.standing {
            *left = left.saturating_sub(1);
        }
    }
}
