//! Lets a policy explore and learn as it would in the field, here or on a board.

use agent_core::{
    Agent, Mask,
    link::{Area, Practice},
    table::{Next, Saturations},
};
use agent_envs::{Builtin, Explorer};
use anyhow::{Result, ensure};
use host_link::Board;

use crate::{
    policy::PolicyFile,
    progress::Progress,
    seeds::{Purpose, Seeds},
    simulator::{Command, Simulator},
};

/// The steps of one round, so that a board answers often.
const ROUND_STEPS: u64 = 2000;

/// A running policy that learns. Each method is that of an [`Agent`], or of [`agent_envs::practice`].
#[allow(missing_docs, reason = "see above")]
pub trait Pupil {
    fn seed(&mut self, seed: u64) -> Result<()>;
    /// Starts an episode.
    fn explore(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize>;
    fn advance(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>>;
    fn practice(&mut self, task: &mut Builtin, episodes: u32, steps: u32, seed: u64) -> Result<Practice>;
    /// Its [`State`](agent_core::State), which has so many words.
    fn state(&mut self, words: usize) -> Result<Vec<u32>>;
}

impl Pupil for Agent<'_> {
    fn seed(&mut self, seed: u64) -> Result<()> {
        Agent::seed(self, seed);
        Ok(())
    }

    fn explore(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize> {
        Ok(self.begin(observation, mask)?)
    }

    fn advance(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>> {
        Ok(Agent::advance(self, reward, next)?)
    }

    fn practice(&mut self, task: &mut Builtin, episodes: u32, steps: u32, seed: u64) -> Result<Practice> {
        let mut observation = vec![0.0; task.environment().spec().inputs.len()];
        Ok(agent_envs::practice(self, task.environment(), &mut observation, episodes, steps, seed)?)
    }

    fn state(&mut self, _: usize) -> Result<Vec<u32>> {
        Ok(self.with_state(|state| state.from(0).collect()))
    }
}

impl Pupil for Board {
    fn seed(&mut self, seed: u64) -> Result<()> {
        self.seed(seed)
    }

    fn explore(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize> {
        self.explore(observation, mask)
    }

    fn advance(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>> {
        self.advance(reward, next)
    }

    fn practice(&mut self, task: &mut Builtin, episodes: u32, steps: u32, seed: u64) -> Result<Practice> {
        self.practice(task.environment().spec().name, episodes, steps, seed)
    }

    fn state(&mut self, words: usize) -> Result<Vec<u32>> {
        let [running, _] = self.slots()?;
        self.read(Area::State, running.install, 0..words, drop)
    }
}

/// Where the task runs.
pub enum World {
    /// Beside the policy, on the chip if that is on one.
    Beside(Builtin),
    /// On the host.
    Host(Simulator),
}

/// How long to practise: until either is reached, and the episode is over.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Length {
    pub episodes: u64,
    pub steps: u64,
}

/// How practice went.
#[derive(Clone, Debug)]
pub struct Practiced {
    /// The policy with what it has learned.
    pub policy: PolicyFile,
    /// The episodes and steps that it took.
    pub length: Length,
    /// The mean return of those episodes, exploration included.
    pub exploring_return: f64,
    /// That of about the last quarter of them.
    pub late_return: f64,
    /// How often learning met a limit.
    pub saturations: Saturations,
}

/// Lets `pupil`, which runs `file`, learn. The same seed leaves the same policy on every core.
pub fn practice(
    file: &PolicyFile,
    pupil: &mut dyn Pupil,
    world: &mut World,
    planned: Length,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Practiced> {
    pupil.seed(seed)?;
    let (mut seeds, mut rounds) = (Seeds::new(seed, Purpose::Training), Vec::new());
    let mut done = Length { episodes: 0, steps: 0 };
    while done.episodes < planned.episodes && done.steps < planned.steps {
        let episodes =
            (planned.episodes - done.episodes).min(planned.episodes.div_ceil(4)).min(ROUND_STEPS) as u32;
        let steps = (planned.steps - done.steps).min(planned.steps.div_ceil(4)).min(ROUND_STEPS) as u32;
        let round = match world {
            World::Beside(task) => pupil.practice(task, episodes, steps, seeds.draw().into())?,
            World::Host(simulator) => episode(pupil, simulator, seeds.draw())?,
        };
        ensure!(round.episodes > 0, "the board has played no episode");
        done = Length {
            episodes: done.episodes + u64::from(round.episodes),
            steps: done.steps + u64::from(round.steps),
        };
        rounds.push(round);
        let (count, total) = if planned.steps == u64::MAX {
            (done.episodes, planned.episodes)
        } else {
            (done.steps, planned.steps)
        };
        progress.advance("learning", count, total, String::new());
    }
    let mean = |rounds: &[Practice]| {
        let total = |part: fn(&Practice) -> f64| rounds.iter().map(part).sum::<f64>();
        total(|round| round.reward.into()) / total(|round| round.episodes.into())
    };
    let (policy, saturations) = file.after(&pupil.state(file.state_words())?)?;
    Ok(Practiced {
        policy,
        length: done,
        exploring_return: mean(&rounds),
        late_return: mean(&rounds[3 * rounds.len() / 4..]),
        saturations,
    })
}

fn episode(pupil: &mut dyn Pupil, simulator: &mut Simulator, seed: u32) -> Result<Practice> {
    simulator.run(&[(0, Command::Reset(seed))])?;
    let (mut next, mut total) =
        (Some(pupil.explore(&simulator.lane(0).observation, simulator.lane(0).mask())?), 0.0);
    while let Some(action) = next {
        let action = simulator.interface().check_action(action.into())?;
        simulator.run(&[(0, Command::Step(action))])?;
        total += simulator.lane(0).reward;
        next = pupil.advance(simulator.lane(0).reward as f32, simulator.lane(0).next())?;
    }
    Ok(Practice { episodes: 1, steps: simulator.lane(0).steps, reward: total as f32 })
}
