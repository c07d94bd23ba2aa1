//! The loop in which a table learns from a simulator.

use std::{mem, ops::Range};

use agent_core::table::{Bins, Learner, Learning, Number, Turn};
use anyhow::Result;
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::scale::ValueScale;
use crate::{
    play::{LANES, one_by_one, play, returns},
    progress::Progress,
    run::{Clock, Measurement},
    seeds::{Purpose, Seeds},
    settings::{Settings, fraction},
    simulator::{Command, Simulator},
    statistics::{Moments, Rounded},
};

/// The lanes that learn, clear of those that [`play`] uses. Stepping several at once shares the
/// cost of a round trip to Python.
const LEARNING_LANES: Range<usize> = LANES..2 * LANES;
/// How often the step size changes, progress is told and a target is checked.
const ROUNDS: u64 = 100;
/// Greedy play for the metrics alone takes about one step for this many of learning.
const STEPS_PER_TRIAL_STEP: u64 = 10;

/// The share of the step size that is left at the end, which takes the noise out of the values.
const FINAL_STEP_SHARE: f64 = 0.01;

/// One lane's episode in progress.
#[derive(Clone, Copy, Default)]
struct Episode {
    turn: Turn,
    state: usize,
    action: usize,
    total: f64,
}

/// What a session needs, besides its table, to carry on. Episodes in progress start again.
#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub steps: u64,
    pub scale: ValueScale,
    /// The run stores these itself.
    #[serde(skip)]
    pub metrics: Vec<Measurement>,
    /// The returns of the episodes that ended in the last half of the plan.
    pub late: Moments,
    seeds: Seeds,
    selection: Seeds,
    /// For each value, whether its action was ever allowed in its state.
    offered: Vec<bool>,
    /// The target that greedy play has met.
    met: Option<f64>,
}

impl State {
    pub fn new(settings: &Settings, values: usize, seeds: Seeds) -> Self {
        Self {
            steps: 0,
            scale: ValueScale::new(settings.table.number),
            metrics: Vec::new(),
            late: Moments::default(),
            seeds,
            selection: Seeds::new(settings.seed, Purpose::Selection),
            offered: vec![false; values],
            met: None,
        }
    }
}

pub struct Session<'a, N: Number> {
    pub learner: Learner<'a, N>,
    pub state: State,
    bins: Bins<'a>,
    episodes: [Episode; LANES],
}

impl<'a, N: Number> Session<'a, N> {
    pub fn new(mut learner: Learner<'a, N>, mut state: State, bins: Bins<'a>) -> Self {
        learner.seed(state.seeds.generator().next_u64());
        Self { learner, state, bins, episodes: Default::default() }
    }

    /// Learns for the planned steps, or until the target is met. `save` gets the session and its
    /// seconds whenever `clock` says so.
    pub fn learn(
        &mut self,
        simulator: &mut Simulator,
        settings: &Settings,
        clock: &mut Clock,
        mut save: impl FnMut(&Self, f64) -> Result<()>,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let planned =
            settings.steps.unwrap_or((500 * self.state.offered.len() as u64).clamp(200_000, 2_000_000));
        simulator.run(
            &LEARNING_LANES.map(|lane| (lane, Command::Reset(self.state.seeds.draw()))).collect::<Vec<_>>(),
        )?;
        let (mut recent, mut next_trial) = (Moments::default(), 0);
        for round in 1..=ROUNDS {
            let end = planned * round / ROUNDS;
            let is_met = settings.target_return.is_some_and(|target| self.state.met >= Some(target));
            if self.state.steps >= end || is_met {
                continue;
            }
            let lateness = (2.0 * round as f64 / ROUNDS as f64 - 1.0).max(0.0);
            let step_size = settings.table.step_size * FINAL_STEP_SHARE.powf(lateness);
            self.learner
                .set_learning(Learning { step_size: fraction(step_size), ..self.learner.learning() })?;
            while self.state.steps < end {
                let mut late = self.state.late;
                self.step(simulator, (planned - self.state.steps).min(LANES as u64) as usize, |total| {
                    recent.add(total);
                    if lateness > 0.0 {
                        late.add(total);
                    }
                })?;
                self.state.late = late;
                clock.tick(|seconds| save(self, seconds))?;
            }
            let detail = recent.known_mean().map(|mean| format!("exploring return {}", Rounded(mean)));
            progress.advance("training", self.state.steps, planned, detail.unwrap_or_default());
            if self.state.steps < next_trial.min(planned) && settings.target_return.is_none() {
                continue;
            }
            let (greedy, played) = self.play_greedily(simulator, LANES)?;
            next_trial = self.state.steps + (STEPS_PER_TRIAL_STEP * played).min(planned / 10);
            self.state.metrics.push(Measurement {
                greedy_return: greedy.mean(),
                greedy_error: greedy.standard_error(),
                exploring_return: mem::take(&mut recent).known_mean(),
                epsilon: settings.table.epsilon,
                learning_rate: step_size,
                ..Measurement::now(self.state.steps, clock.seconds())
            });
            if let Some(target) = settings.target_return
                && greedy.mean() >= target
                && self.play_greedily(simulator, settings.export.episodes)?.0.mean() >= target
            {
                self.state.met = Some(target);
            }
        }
        Ok(())
    }

    /// Takes one step in the first `lanes` and learns from each. `ended` gets each episode's return.
    fn step(&mut self, simulator: &mut Simulator, lanes: usize, mut ended: impl FnMut(f64)) -> Result<()> {
        let (actions, mut commands) = (self.learner.actions(), Vec::with_capacity(lanes));
        for (index, episode) in LEARNING_LANES.zip(&mut self.episodes[..lanes]) {
            let lane = simulator.lane(index);
            episode.state = self.bins.state(&lane.observation)?;
            for (action, offered) in
                self.state.offered[episode.state * actions..][..actions].iter_mut().enumerate()
            {
                *offered |= lane.mask().allows(action);
            }
            self.learner.switch(episode.turn);
            episode.action = self.learner.explore(episode.state, lane.mask())?;
            episode.turn = self.learner.switch(Turn::default());
            commands.push((index, Command::Step(episode.action.into())));
        }
        simulator.run(&commands)?;
        self.state.steps += lanes as u64;

        commands.clear();
        for (index, episode) in LEARNING_LANES.zip(&mut self.episodes[..lanes]) {
            let lane = simulator.lane(index);
            self.state.scale.make_room(&mut self.learner, lane.reward)?;
            self.learner.switch(episode.turn);
            self.learner.learn(lane.reward as f32, lane.next().binned(&self.bins)?)?;
            episode.turn = self.learner.switch(Turn::default());
            self.state.scale.saw(self.learner.row(episode.state)?[episode.action]);
            episode.total += lane.reward;
            if lane.ended() {
                ended(mem::take(&mut episode.total));
                commands.push((index, Command::Reset(self.state.seeds.draw())));
            }
        }
        simulator.run(&commands)
    }

    /// The returns of some fresh episodes, and their steps.
    fn play_greedily(&mut self, simulator: &mut Simulator, episodes: usize) -> Result<(Moments, u64)> {
        let actor = one_by_one(|lane| {
            Ok(lane.mask().best(self.learner.row(self.bins.state(&lane.observation)?)?)?.0.into())
        });
        let played = play(simulator, &self.state.selection.take(episodes), actor)?;
        Ok((returns(&played), played.iter().map(|episode| u64::from(episode.steps)).sum()))
    }

    /// The values for a policy file.
    ///
    /// An action that was always masked still has its starting value, which may beat the learned
    /// ones. This puts it just below them, so that firmware that passes no mask avoids it too.
    pub fn values(&self) -> Vec<N> {
        let (mut values, actions) = (self.learner.values().to_vec(), self.learner.actions());
        for (row, offered) in values.chunks_mut(actions).zip(self.state.offered.chunks(actions)) {
            let learned =
                row.iter().zip(offered).filter(|&(_, &offered)| offered).map(|(value, _)| value.to_f64());
            if let Some(lowest) = learned.reduce(f64::min) {
                let below = N::from_f64(lowest - (lowest.abs() / 256.0).max(1.0 / 256.0));
                row.iter_mut()
                    .zip(offered)
                    .filter(|&(_, &offered)| !offered)
                    .for_each(|(value, _)| *value = below);
            }
        }
        values
    }
}
