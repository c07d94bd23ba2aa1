//! The training loop of the DQN family.

use std::mem;

use agent_core::Random;
use anyhow::{Context, Result};
use host_core::{
    features::Features,
    progress::Progress,
    run::{Clock, Job, Learned, Measurement, Run, Save},
    seeds::{Purpose, Seeds},
    settings::Settings,
    simulator::{Lane, Simulator},
    statistics::{Moments, Rounded},
};
use serde::{Deserialize, Serialize};
use tch::Device;

use crate::{
    dqn::{Learner, LearnerState},
    experience::Experience,
    selection::Selection,
};

/// Where training ends at the latest, unless the settings give a number of steps.
const DEFAULT_MAX_STEPS: u64 = 500_000;
/// The fewest steps between two evaluations. Later the gap is a tenth of the steps so far.
const ROUND_STEPS: u64 = 2000;
/// The support does not wait for the end of an episode that has run this long.
const LONG_EPISODE_STEPS: usize = 1000;
/// After this many updates the step size falls with their root, which lets the values settle.
const FULL_RATE_UPDATES: f64 = 3500.0;
/// The share of the step size that is always left.
const LEAST_RATE: f64 = 0.1;
/// The time between two reports of progress.
const NEWS_SECONDS: f64 = 0.1;

/// Trains a teacher, or carries on with a `stored` run, and returns the run with its best
/// checkpoint. `save` gets the run every `checkpoint_seconds` and at the end.
pub fn train(
    job: &Job,
    simulator: &mut Simulator,
    device: Device,
    stored: Option<Run>,
    save: &mut dyn Save,
    progress: &mut dyn Progress,
) -> Result<Run> {
    let (settings, interface) = (&job.settings, simulator.interface().clone());
    let max_steps = settings.steps.unwrap_or(DEFAULT_MAX_STEPS);
    let mut clock = Clock::start(settings, stored.as_ref());
    let (mut training, learner, mut metrics) = match stored {
        None => {
            Training::start(simulator, settings).map(|(training, learner)| (training, learner, Vec::new()))?
        }
        Some(run) => {
            let (mut training, learner): (Training, _) =
                postcard::from_bytes(&run.state).context("the run cannot be resumed")?;
            training.experience.retrace(simulator, settings)?;
            (training, learner, run.metrics)
        }
    };
    let mut learner = Learner::new(learner, &interface, &settings.network, device);
    let mut save = |training: &Training, learner: &Learner, metrics: &[Measurement], train_seconds| {
        let run = Run {
            job: job.clone(),
            interface: interface.clone(),
            env_steps: training.experience.steps,
            train_seconds,
            metrics: metrics.to_vec(),
            learned: Learned::Teacher(
                training.selection.best().cloned().unwrap_or_else(|| learner.checkpoint()),
            ),
            state: postcard::to_allocvec(&(training, learner.state()))?,
        };
        save(&run).map(|()| run)
    };

    let mut next_news = 0.0;
    loop {
        let steps = training.experience.steps;
        let is_reviewed = metrics.last().is_some_and(|row| row.steps == steps);
        if is_reviewed && (steps >= max_steps || training.selection.is_done(settings, steps)) {
            if learner.updates() == 0 {
                progress.note("warning: the steps ended with the warm-up, so nothing was learned".into());
            }
            training.selection.shortfall(settings).into_iter().for_each(|warning| progress.note(warning));
            return save(&training, &learner, &metrics, clock.seconds());
        }
        if !is_reviewed && steps >= training.round_end.min(max_steps) {
            metrics.push(training.review(simulator, settings, &mut learner, &clock)?);
        } else {
            training.step(simulator, settings, &mut learner, max_steps)?;
        }
        if clock.seconds() >= next_news {
            next_news = clock.seconds() + NEWS_SECONDS;
            let best = training.selection.best_return().map(|best| format!("best return {}", Rounded(best)));
            progress.advance("training", training.experience.steps, max_steps, best.unwrap_or_default());
        }
        clock.tick(|seconds| save(&training, &learner, &metrics, seconds).map(drop))?;
    }
}

/// All of a run but its learner.
#[derive(Serialize, Deserialize)]
struct Training {
    experience: Experience,
    selection: Selection,
    /// The steps at which the next evaluation is due.
    round_end: u64,
    /// The steps from which epsilon falls.
    anneal_start: u64,
    /// The updates, or the part of one, that the steps so far have earned.
    owed_updates: f64,
    /// The mean errors of the updates in this round.
    errors: Moments,
    random: Random,
}

impl Training {
    fn start(simulator: &mut Simulator, settings: &Settings) -> Result<(Self, LearnerState)> {
        let mut seeds = Seeds::new(settings.seed, Purpose::Training);
        let (random, features) =
            (seeds.generator(), Features::identity(simulator.interface(), settings.history)?);
        let learner =
            LearnerState::new(features, simulator.interface(), &settings.network, seeds.generator())?;
        let training = Self {
            experience: Experience::start(simulator, settings, seeds)?,
            selection: Selection::new(simulator, settings)?,
            round_end: settings.network.warmup_steps + ROUND_STEPS,
            anneal_start: settings.network.warmup_steps,
            owed_updates: 0.0,
            errors: Moments::default(),
            random,
        };
        Ok((training, learner))
    }

    /// Steps every environment once, and makes the updates that this earns.
    fn step(
        &mut self,
        simulator: &mut Simulator,
        settings: &Settings,
        learner: &mut Learner,
        max_steps: u64,
    ) -> Result<()> {
        let network = &settings.network;
        let warmup_steps = network.warmup_steps.min(max_steps);
        let is_warming_up = self.experience.steps < warmup_steps;
        let epsilon = if is_warming_up { 1.0 } else { self.epsilon(settings) };
        self.experience.step(simulator, settings, epsilon, |lanes: &[&Lane]| learner.act(lanes))?;
        let Experience { replay, returns, steps, .. } = &mut self.experience;
        if is_warming_up {
            if *steps >= warmup_steps {
                let whole_warmup = *steps as usize / network.environments;
                self.experience.count_open_episodes(whole_warmup);
                learner.features.standardize(&self.experience.inputs);
            }
            return Ok(());
        }

        self.owed_updates += network.updates_per_step * network.environments as f64;
        let annealed = ((*steps - warmup_steps) as f64 / network.anneal_steps as f64).min(1.0);
        let importance = network.importance_start + annealed * (1.0 - network.importance_start);
        while self.owed_updates >= 1.0 && !replay.is_empty() {
            let slots = replay.draw(network.batch, &mut self.random);
            learner.support = returns.support();
            let errors = learner.update(&replay.weighted(&slots, importance));
            replay.reprioritize(&slots, &errors)?;
            self.errors.add(f64::from(errors.iter().sum::<f32>()) / errors.len() as f64);
            self.owed_updates -= 1.0;
        }
        Ok(())
    }

    /// Ends a round: plays the network, and adapts what depends on how learning goes.
    fn review(
        &mut self,
        simulator: &mut Simulator,
        settings: &Settings,
        learner: &mut Learner,
        clock: &Clock,
    ) -> Result<Measurement> {
        let (network, steps) = (&settings.network, self.experience.steps);
        let greedy = self.selection.consider(simulator, settings, learner.checkpoint(), steps)?;
        let measurement = Measurement {
            greedy_return: greedy.mean(),
            greedy_error: greedy.standard_error(),
            best_return: self.selection.best_return(),
            exploring_return: mem::take(&mut self.experience.recent).known_mean(),
            updates: Some(learner.updates()),
            loss: mem::take(&mut self.errors).known_mean(),
            epsilon: self.epsilon(settings),
            learning_rate: learner.learning_rate,
            support_low: Some(learner.support.low),
            support_high: Some(learner.support.high),
            ..Measurement::now(steps, clock.seconds())
        };
        self.selection.review_random_play(simulator)?;
        self.experience.count_open_episodes(LONG_EPISODE_STEPS);
        self.selection.review_support(settings, &mut self.experience.returns, steps);
        learner.features.widen(&self.experience.inputs);
        // Until something has been found, exploration starts over each time it runs out.
        if !self.selection.beats_random_play() && steps >= self.anneal_start + network.anneal_steps {
            self.anneal_start = steps;
        }
        let cooled = (FULL_RATE_UPDATES / learner.updates() as f64).sqrt().clamp(LEAST_RATE, 1.0);
        learner.learning_rate = network.learning_rate * cooled;
        self.round_end = steps + ROUND_STEPS.max(steps.saturating_sub(network.warmup_steps) / 10);
        Ok(measurement)
    }

    fn epsilon(&self, Settings { network, .. }: &Settings) -> f64 {
        let annealed =
            self.experience.steps.saturating_sub(self.anneal_start) as f64 / network.anneal_steps as f64;
        network.epsilon_start + annealed.min(1.0) * (network.epsilon_end - network.epsilon_start)
    }
}
