//! Steps the training environments, and keeps what they have shown.

use std::mem;

use agent_core::{Action, Random};
use anyhow::{Result, ensure};
use host_core::{
    exploration::HeldRandom,
    play::{Actor, LANES},
    seeds::Seeds,
    settings::{NetworkSettings, ReplayKind, Settings},
    simulator::{Command, Lane, Simulator},
    statistics::Moments,
};
use serde::{Deserialize, Serialize};

use crate::{
    dqn::ReturnRange,
    replay::{NStep, Replay},
};

/// A run's file holds its replay, and has at most 4 GiB.
const MAX_REPLAY_BYTES: usize = 3 << 30;

/// One training environment's episode in progress.
#[derive(Serialize, Deserialize)]
struct Episode {
    seed: u32,
    actions: Vec<Action>,
    rewards: Vec<f64>,
    /// Where those have led.
    state: Vec<f32>,
    explorer: HeldRandom,
    window: NStep,
}

/// All that the training environments have shown.
#[derive(Serialize, Deserialize)]
pub struct Experience {
    /// The latest transitions.
    pub replay: Replay,
    /// The range of their returns.
    pub returns: ReturnRange,
    /// Of each number in a state.
    pub inputs: Vec<Moments>,
    /// The returns of the episodes that have ended since this was last taken.
    pub recent: Moments,
    /// The steps of all environments together.
    pub steps: u64,
    /// Episode `i` runs in lane `LANES + i`, clear of evaluation.
    episodes: Vec<Episode>,
    seeds: Seeds,
    random: Random,
}

impl Experience {
    /// Starts an episode in each environment.
    pub fn start(simulator: &mut Simulator, settings: &Settings, mut seeds: Seeds) -> Result<Self> {
        let NetworkSettings { replay, replay_capacity, priority_exponent, environments, .. } =
            settings.network;
        let interface = simulator.interface();
        let numbers = interface.inputs.len() * settings.history;
        let most =
            MAX_REPLAY_BYTES / (4 * (2 * numbers + interface.action_parts.len()) + interface.actions() + 64);
        ensure!(
            replay_capacity <= most,
            "replay_capacity is {replay_capacity}, and for this task must be at most {most}"
        );
        let mut experience = Self {
            replay: Replay::new(
                replay_capacity,
                if replay == ReplayKind::Uniform { 0.0 } else { priority_exponent },
            ),
            returns: ReturnRange::new(settings.gamma),
            inputs: vec![Moments::default(); numbers],
            recent: Moments::default(),
            steps: 0,
            episodes: Vec::new(),
            random: seeds.generator(),
            seeds,
        };
        experience.restart(simulator, settings, (0..environments).collect())?;
        Ok(experience)
    }

    /// Brings a new simulator to where the stored episodes were, by taking their actions again.
    /// An episode that goes another way this time starts afresh.
    pub fn retrace(&mut self, simulator: &mut Simulator, settings: &Settings) -> Result<()> {
        let mut strayed = Vec::new();
        for (index, episode) in self.episodes.iter().enumerate() {
            let lane = LANES + index;
            simulator.run(&[(lane, Command::Reset(episode.seed))])?;
            let mut follows = true;
            for (action, &reward) in episode.actions.iter().zip(&episode.rewards) {
                follows = action.index().is_none_or(|action| simulator.lane(lane).mask().allows(action)) && {
                    simulator.run(&[(lane, Command::Step(action.clone()))])?;
                    simulator.lane(lane).reward == reward && !simulator.lane(lane).ended()
                };
                if !follows {
                    break;
                }
            }
            if !follows || simulator.lane(lane).state() != episode.state {
                strayed.push(index);
            }
        }
        self.restart(simulator, settings, strayed)
    }

    /// Steps every environment once, and resets those that end. `epsilon` is the chance of
    /// starting a random action.
    pub fn step(
        &mut self,
        simulator: &mut Simulator,
        settings: &Settings,
        epsilon: f64,
        mut actor: impl Actor,
    ) -> Result<()> {
        let lanes: Vec<&Lane> = (0..self.episodes.len()).map(|index| simulator.lane(LANES + index)).collect();
        let mut actions = actor(&lanes)?;
        for ((action, lane), episode) in actions.iter_mut().zip(&lanes).zip(&mut self.episodes) {
            let held = episode.explorer.next(epsilon, lane.mask(), simulator.interface(), &mut self.random);
            // An actor that is never followed, as in the warm-up, is no policy to measure returns of.
            if let Some(held) = held.filter(|held| held != action || epsilon == 1.0) {
                episode.window.cut(lane, |transition| self.replay.push(transition));
                *action = held;
            }
        }
        simulator.run(&(LANES..).zip(actions.iter().cloned().map(Command::Step)).collect::<Vec<_>>())?;

        let mut ended = Vec::new();
        for (index, (episode, action)) in self.episodes.iter_mut().zip(actions).enumerate() {
            let after = simulator.lane(LANES + index);
            let state = mem::replace(&mut episode.state, after.state().to_vec());
            self.inputs.iter_mut().zip(&state).for_each(|(moments, &value)| moments.add(value.into()));
            episode.actions.push(action.clone());
            episode.rewards.push(after.reward);
            episode.window.push(state, action, after, |transition| self.replay.push(transition));
            if after.ended() {
                self.returns.add(&episode.rewards, after.terminated);
                self.recent.add(episode.rewards.iter().sum());
                ended.push(index);
            }
        }
        self.steps += self.episodes.len() as u64;
        self.restart(simulator, settings, ended)
    }

    /// Lets the episodes in progress set the support, if they have at least `steps`. The mean
    /// reward of a short one says little.
    pub fn count_open_episodes(&mut self, steps: usize) {
        for episode in self.episodes.iter().filter(|episode| episode.rewards.len() >= steps) {
            self.returns.add(&episode.rewards, false);
        }
    }

    /// Starts a new episode in each of these environments, which are in rising order.
    fn restart(&mut self, simulator: &mut Simulator, settings: &Settings, indices: Vec<usize>) -> Result<()> {
        let seeds = self.seeds.take(indices.len());
        let resets = indices.iter().zip(&seeds).map(|(index, &seed)| (LANES + index, Command::Reset(seed)));
        simulator.run(&resets.collect::<Vec<_>>())?;
        for (index, seed) in indices.into_iter().zip(seeds) {
            let episode = Episode {
                seed,
                actions: Vec::new(),
                rewards: Vec::new(),
                state: simulator.lane(LANES + index).state().to_vec(),
                explorer: HeldRandom::new(settings.network.max_hold),
                window: NStep::new(settings.network.n_step, settings.gamma),
            };
            match self.episodes.get_mut(index) {
                Some(old) => *old = episode,
                None => self.episodes.push(episode),
            }
        }
        Ok(())
    }
}
