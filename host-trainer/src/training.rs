//! The Rainbow training loop.

use std::time::Instant;

use agent_core::Random;
use anyhow::Result;
use host_core::{
    exploration::HeldRandom,
    features::Features,
    play::LANES,
    progress::Progress,
    run::{Job, Learned, Run},
    seeds::{Purpose, Seeds},
    settings::Settings,
    simulator::{Command, Lane, Simulator},
    statistics::{Moments, Rounded},
};
use tch::Device;

use crate::{
    rainbow::{Learner, ReturnRange, greedy},
    replay::{NStep, Replay},
    selection::Selection,
};

/// Where training ends at the latest, unless the settings give a number of steps.
const DEFAULT_MAX_STEPS: u64 = 500_000;
/// The fewest updates between two evaluations. Later the gap is a tenth of the updates so far.
const ROUND_UPDATES: u64 = 250;

/// Trains a teacher, and returns the run with its best checkpoint. `save` gets the run each time
/// that checkpoint changes, so a failure later loses nothing that was worth keeping.
pub fn train(
    job: &Job,
    simulator: &mut Simulator,
    device: Device,
    save: &mut dyn FnMut(&Run) -> Result<()>,
    progress: &mut dyn Progress,
) -> Result<Run> {
    let (started, settings, interface) = (Instant::now(), &job.settings, simulator.interface().clone());
    let (rainbow, max_steps) = (&settings.rainbow, settings.steps.unwrap_or(DEFAULT_MAX_STEPS));
    let mut seeds = Seeds::new(settings.seed, Purpose::Training);
    let mut random = seeds.generator();
    let mut learner = Learner::new(
        Features::identity(&interface)?,
        interface.actions(),
        rainbow,
        device,
        seeds.generator(),
    )?;
    let mut selection = Selection::new(simulator, settings)?;
    let mut experience = Experience::start(simulator, settings, seeds)?;

    while experience.steps < rainbow.warmup_steps.min(max_steps) {
        experience.step(simulator, 1.0, &mut learner)?;
    }
    experience.count_open_episodes();
    learner.features.standardize(&experience.inputs);

    let mut updates = 0;
    loop {
        let round_end = updates + ROUND_UPDATES.max(updates / 10);
        while updates < round_end && experience.steps < max_steps {
            let annealed = (updates as f64 / rainbow.anneal_updates as f64).min(1.0);
            let between = |start: f64, end: f64| start + annealed * (end - start);
            experience.step(simulator, between(rainbow.epsilon_start, rainbow.epsilon_end), &mut learner)?;
            if !experience.replay.is_empty() {
                let slots = experience.replay.draw(rainbow.batch, &mut random);
                learner.support = experience.returns.support();
                let losses = learner
                    .update(&experience.replay.weighted(&slots, between(rainbow.importance_start, 1.0)));
                experience.replay.reprioritize(&slots, &losses)?;
            }
            updates += 1;
        }

        let improved = selection.consider(simulator, learner.checkpoint(), experience.steps)?;
        selection.review_support(&mut experience.returns, experience.steps);
        progress.advance(
            "training",
            experience.steps,
            max_steps,
            format!("best return {}", Rounded(selection.best_return())),
        );
        let finished = experience.steps >= max_steps || selection.is_done(experience.steps);
        if improved || finished {
            let run = Run {
                job: job.clone(),
                interface: interface.clone(),
                env_steps: experience.steps,
                train_seconds: started.elapsed().as_secs_f64(),
                learned: Learned::Teacher(selection.best().clone()),
            };
            save(&run)?;
            if finished {
                selection.shortfall().into_iter().for_each(|warning| progress.note(warning));
                return Ok(run);
            }
        }
        learner.features.widen(&experience.inputs);
    }
}

/// One training environment's episode in progress.
struct Episode {
    explorer: HeldRandom,
    window: NStep,
    rewards: Vec<f64>,
}

/// Steps the training environments, and keeps what they have shown.
struct Experience {
    /// Episode `i` runs in lane `LANES + i`, clear of evaluation.
    episodes: Vec<Episode>,
    replay: Replay,
    returns: ReturnRange,
    inputs: Vec<Moments>,
    steps: u64,
    seeds: Seeds,
    random: Random,
}

impl Experience {
    fn start(simulator: &mut Simulator, settings: &Settings, mut seeds: Seeds) -> Result<Self> {
        let rainbow = &settings.rainbow;
        let lanes = LANES..LANES + rainbow.environments;
        simulator.run(&lanes.clone().map(|lane| (lane, Command::Reset(seeds.draw()))).collect::<Vec<_>>())?;
        let window = NStep::new(rainbow.n_step, settings.gamma);
        Ok(Self {
            episodes: lanes
                .map(|_| Episode {
                    explorer: HeldRandom::default(),
                    window: window.clone(),
                    rewards: Vec::new(),
                })
                .collect(),
            replay: Replay::new(rainbow.replay_capacity, rainbow.priority_exponent),
            returns: ReturnRange::new(settings.gamma),
            inputs: vec![Moments::default(); simulator.interface().inputs.len()],
            steps: 0,
            random: seeds.generator(),
            seeds,
        })
    }

    /// Steps every environment once, and resets those that end.
    fn step(&mut self, simulator: &mut Simulator, epsilon: f64, learner: &mut Learner) -> Result<()> {
        let lanes: Vec<&Lane> = (0..self.episodes.len()).map(|index| simulator.lane(LANES + index)).collect();
        let mut actions = greedy(&lanes, &learner.q_values(lanes.iter().map(|lane| &lane.observation[..])))?;
        for ((action, lane), episode) in actions.iter_mut().zip(&lanes).zip(&mut self.episodes) {
            let held = episode.explorer.next(
                epsilon,
                lane.mask(),
                simulator.interface().actions(),
                &mut self.random,
            );
            if let Some(held) = held.filter(|held| held != action) {
                episode.window.cut(lane, |transition| self.replay.push(transition));
                *action = held;
            }
        }
        let observations: Vec<Vec<f32>> = lanes.iter().map(|lane| lane.observation.clone()).collect();
        simulator.run(&(LANES..).zip(actions.iter().copied().map(Command::Step)).collect::<Vec<_>>())?;

        let mut resets = Vec::new();
        for (index, (episode, observation)) in self.episodes.iter_mut().zip(observations).enumerate() {
            let after = simulator.lane(LANES + index);
            self.inputs.iter_mut().zip(&observation).for_each(|(moments, &value)| moments.add(value.into()));
            episode
                .window
                .push(observation, actions[index], after, |transition| self.replay.push(transition));
            episode.rewards.push(after.reward);
            if after.ended() {
                self.returns.add(&episode.rewards, after.terminated);
                episode.rewards.clear();
                episode.explorer = HeldRandom::default();
                resets.push((LANES + index, Command::Reset(self.seeds.draw())));
            }
        }
        self.steps += self.episodes.len() as u64;
        simulator.run(&resets)
    }

    /// Lets episodes that outlast the warm-up set the first support. The others are too short
    /// for their mean reward to say much.
    fn count_open_episodes(&mut self) {
        let warmup_length = self.steps as usize / self.episodes.len();
        for episode in self.episodes.iter().filter(|episode| episode.rewards.len() == warmup_length) {
            self.returns.add(&episode.rewards, false);
        }
    }
}
