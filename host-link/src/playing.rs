//! Has a board decide and learn on the host's observations.

use agent_core::{
    Action, Mask,
    limits::MAX_ACTIONS,
    link::{CHUNK_VALUES, Cost, Practice, Reply, Request},
    table::Next,
};
use anyhow::{Context, Result, ensure};
use bytemuck::cast_slice;

use crate::Board;

const ONLY_EMULATED: &str = "only an emulator counts instructions";

/// Like [`ask`](crate::board::ask), for what builds on the board's RAM.
macro_rules! play {
    ($board:expr, $request:expr, $reply:pat => $value:expr) => {
        $board.play(&$request, |reply| if let $reply = reply { Some($value) } else { None })
    };
}

impl Board {
    /// The greedy action. With `starts_episode`, the board first forgets its history.
    pub fn decide(&mut self, observation: &[f32], mask: Mask<'_>, starts_episode: bool) -> Result<Action> {
        let (observation, mask) = (cast_slice(observation), entries(mask));
        play!(self, Request::Act { observation, mask, starts_episode }, Reply::Action(action) => action)
    }

    /// The [exact](agent_core::QValues::exact) Q-values.
    pub fn q_values(&mut self, observation: &[f32]) -> Result<Vec<i64>> {
        let mut values = Vec::new();
        loop {
            let request = Request::QValues { observation: cast_slice(observation), first: values.len() };
            let chunk = play!(self, request, Reply::QValues(chunk) => chunk)?;
            values.extend_from_slice(&chunk);
            ensure!(values.len() <= MAX_ACTIONS, "the board sends over {MAX_ACTIONS} Q-values");
            if chunk.len() < CHUNK_VALUES {
                return Ok(values);
            }
        }
    }

    /// The instructions that one decision takes.
    pub fn count_decision(&mut self, observation: &[f32], starts_episode: bool) -> Result<Cost> {
        self.count(Request::TimeDecision { observation: cast_slice(observation), starts_episode })
    }

    /// The instructions counted for `turns` of a loop of two, which checks the counting.
    pub fn count_loop(&mut self, turns: u32) -> Result<u32> {
        Ok(self.count(Request::TimeLoop { turns })?.decision)
    }

    /// The instructions of one step of learning, after [`Board::explore`].
    pub fn count_step(&mut self, reward: f32, observation: &[f32]) -> Result<u32> {
        Ok(self.count(Request::TimeStep { reward, observation: cast_slice(observation) })?.decision)
    }

    /// The instructions that the device took to start, and those of the last request.
    pub fn count_spent(&mut self) -> Result<[u32; 2]> {
        let machine = self.machine.context(ONLY_EMULATED)?;
        Ok(play!(self, Request::TimeSpent, Reply::Spent(ticks) => ticks)?
            .map(|ticks| machine.instructions(ticks)))
    }

    /// See [`Agent::seed`](agent_core::Agent::seed).
    pub fn seed(&mut self, seed: u64) -> Result<()> {
        play!(self, Request::Seed(seed), Reply::Done => ())
    }

    /// Starts an episode of learning, and returns its first action.
    pub fn explore(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize> {
        let request = Request::Explore { observation: cast_slice(observation), mask: entries(mask) };
        play!(self, request, Reply::Action(Action::Index(action)) => action)
    }

    /// See [`Agent::advance`](agent_core::Agent::advance).
    pub fn advance(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>> {
        let (terminated, truncated) = (next.state().is_none(), next.ends());
        let (observation, mask) = next.state().unwrap_or((&[], Mask::ALL));
        let (observation, mask) = (cast_slice(observation), entries(mask));
        self.play(&Request::Learn { reward, observation, mask, terminated, truncated }, |reply| match reply {
            Reply::Action(action) if !next.ends() => action.index().map(Some),
            Reply::Done => Some(None),
            _ => None,
        })
    }

    /// Has the board learn on a built-in task, on the chip, for so many episodes or steps.
    pub fn practice(&mut self, task: &str, episodes: u32, steps: u32, seed: u64) -> Result<Practice> {
        play!(self, Request::Practice { task, episodes, steps, seed }, Reply::Practiced(totals) => totals)
    }

    /// See [`Device::set_logging`](agent_core::Device::set_logging).
    pub fn set_logging(&mut self, is_logging: bool) -> Result<()> {
        play!(self, Request::Logging(is_logging), Reply::Done => ())
    }

    fn count(&mut self, request: Request<'_>) -> Result<Cost> {
        let machine = self.machine.context(ONLY_EMULATED)?;
        let Cost { network, decision } = play!(self, request, Reply::Ticks(ticks) => ticks)?;
        Ok(Cost { network: machine.instructions(network), decision: machine.instructions(decision) })
    }

    fn play<T>(&mut self, request: &Request<'_>, take: impl FnMut(Reply<'_>) -> Option<T>) -> Result<T> {
        let answer = self.ask(request, take);
        ensure!(
            !std::mem::take(&mut self.has_restarted),
            "the board restarted, and is back at its last checkpoint"
        );
        answer
    }
}

fn entries(mask: Mask<'_>) -> &[u8] {
    cast_slice(mask.entries().unwrap_or_default())
}
