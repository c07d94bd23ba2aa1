//! The loop in which a table learns from a simulator.

use std::{mem, ops::Range};

use agent_core::table::{Bins, Exploration, Learner, Number, Tiles, Turn};
use anyhow::{Result, ensure};
use rand::Rng;

use super::{
    demote,
    scale::{ValueScale, peak, resolution, usual},
    schedule::Schedules,
    state::State,
};
use crate::{
    play::{LANES, one_by_one, play_watched, returns},
    progress::Progress,
    run::{Clock, Measurement},
    settings::{Settings, spell},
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
/// After this many steps for each value, a table shows how large its values will be.
const SETTLING_STEPS: u64 = 50;
/// A value has settled if a round moves it by no more than this share of it, and this many units of its type.
const SETTLED_CHANGE: (f64, f64) = (1e-5, 3.0);

/// One lane's episode in progress.
struct Episode<'a> {
    turn: Turn<'a>,
    total: f64,
}

pub struct Session<'a, N: Number> {
    pub learner: Learner<'a, N>,
    pub state: State,
    bins: Bins<'a>,
    scale: ValueScale,
    episodes: Vec<Episode<'a>>,
}

impl<'a, N: Number> Session<'a, N> {
    pub fn new(mut learner: Learner<'a, N>, turns: Vec<Turn<'a>>, mut state: State, bins: Bins<'a>) -> Self {
        learner.seed(state.seeds.generator().next_u64());
        learner.set_steps(state.steps.try_into().unwrap_or(u32::MAX));
        learner
            .visits_mut()
            .iter_mut()
            .zip(mem::take(&mut state.visits))
            .for_each(|(visits, stored)| *visits = stored);
        let episodes = turns.into_iter().map(|turn| Episode { turn, total: 0.0 }).collect();
        Self { learner, state, bins, scale: ValueScale::default(), episodes }
    }

    /// Learns for the planned steps, or until the target is met. `save` gets the session and its
    /// seconds whenever `clock` says so.
    pub fn learn(
        &mut self,
        simulator: &mut Simulator,
        settings: &Settings,
        schedules: &Schedules,
        clock: &mut Clock,
        mut save: impl FnMut(&Self, f64) -> Result<()>,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let (values, planned) = (self.state.offered.len(), schedules.planned);
        simulator.run(
            &LEARNING_LANES.map(|lane| (lane, Command::Reset(self.state.seeds.draw()))).collect::<Vec<_>>(),
        )?;
        let (mut recent, mut next_trial) = (Moments::default(), 0);
        for round in 1..=ROUNDS {
            let end = planned * round / ROUNDS;
            let is_met = settings.target_return.is_some_and(|target| self.state.met >= Some(target));
            if self.state.steps >= end
                || is_met
                || (self.state.is_settled && self.state.steps >= schedules.least)
            {
                continue;
            }
            let ((step_size, exploration), before, mut returns) =
                (schedules.at(end), self.real_values(), Moments::default());
            self.learner.set_schedules(step_size, exploration)?;
            while self.state.steps < end {
                self.step(simulator, (planned - self.state.steps).min(LANES as u64) as usize, |total| {
                    recent.add(total);
                    returns.add(total);
                })?;
                clock.tick(|seconds| save(self, seconds))?;
            }
            self.state.is_settled = self.has_kept(&before);
            self.state.rounds.push((self.state.steps, returns));
            self.scale.fit(&mut self.learner, self.state.steps >= SETTLING_STEPS * values as u64)?;
            let detail = recent.known_mean().map(|mean| format!("exploring return {}", Rounded(mean)));
            progress.advance("training", self.state.steps, planned, detail.unwrap_or_default());
            if self.state.steps
                < next_trial.min(if self.state.is_settled { schedules.least } else { planned })
                && settings.target_return.is_none()
            {
                continue;
            }
            let (greedy, played) = self.play_greedily(simulator, LANES)?;
            next_trial = self.state.steps + (STEPS_PER_TRIAL_STEP * played).min(planned / 10);
            self.state.metrics.push(Measurement {
                greedy_return: greedy.mean(),
                greedy_error: greedy.standard_error(),
                exploring_return: mem::take(&mut recent).known_mean(),
                epsilon: match exploration {
                    Exploration::EpsilonGreedy(epsilon) => epsilon.at(self.learner.steps()).to_f64(),
                    Exploration::Softmax(_) => 0.0,
                },
                learning_rate: step_size
                    .at(self.learner.steps(), (self.state.steps / values as u64) as u32)
                    .to_f64(),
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
        let (actions, mut tiles, mut commands) =
            (self.learner.shape().actions, Tiles::new(), Vec::with_capacity(lanes));
        for (index, episode) in LEARNING_LANES.zip(&mut self.episodes[..lanes]) {
            let lane = simulator.lane(index);
            let rows = self.bins.rows(&lane.observation, &mut tiles)?;
            for &row in rows {
                let offered = self.state.offered[row as usize * actions..][..actions].iter_mut();
                offered.enumerate().for_each(|(action, offered)| *offered |= lane.mask().allows(action));
            }
            self.learner.switch(&mut episode.turn)?;
            commands.push((index, Command::Step(self.learner.explore(rows, lane.mask())?.into())));
            self.learner.switch(&mut episode.turn)?;
        }
        simulator.run(&commands)?;
        self.state.steps += lanes as u64;

        commands.clear();
        for (index, episode) in LEARNING_LANES.zip(&mut self.episodes[..lanes]) {
            let lane = simulator.lane(index);
            let next = lane.next().try_map(|observation| self.bins.rows(observation, &mut tiles))?;
            self.scale.admit(&mut self.learner, lane.reward)?;
            self.learner.switch(&mut episode.turn)?;
            self.learner.learn(lane.reward as f32, next)?;
            self.learner.switch(&mut episode.turn)?;
            episode.total += lane.reward;
            if lane.ended() {
                ended(mem::take(&mut episode.total));
                commands.push((index, Command::Reset(self.state.seeds.draw())));
            }
        }
        simulator.run(&commands)
    }

    /// Whether it has learned something, and is still at the [real values](Self::real_values) from `before`.
    fn has_kept(&self, before: &[f64]) -> bool {
        let (share, rounding) = (SETTLED_CHANGE.0, SETTLED_CHANGE.1 * resolution(&self.learner));
        let is_kept = |(now, then): (f64, &f64)| (now - then).abs() <= share * now.abs() + rounding;
        before.iter().any(|&value| value != 0.0) && self.real_values().into_iter().zip(before).all(is_kept)
    }

    /// Whether greedy play earns clearly less than exploring did. It then circles in states that were seldom
    /// met, whose values are still too high.
    pub fn gets_stuck(&mut self, simulator: &mut Simulator, settings: &Settings) -> Result<bool> {
        let Some(exploring) = self.state.exploring_return().filter(|_| self.state.met.is_none()) else {
            return Ok(false);
        };
        let (greedy, _) = self.play_greedily(simulator, settings.export.episodes)?;
        Ok(greedy.mean() + greedy.standard_error() < exploring)
    }

    /// Refuses a table whose largest values have left it too coarse for the rewards of its own play.
    pub fn check_resolution(&self) -> Result<()> {
        let (resolution, usual) = (resolution(&self.learner), self.scale.usual_reward.unwrap_or(f64::MAX));
        ensure!(
            2.0 * resolution <= usual,
            "with values up to {}, {} tells none apart below {}, and the usual reward is {}; use --number f32, or a smaller penalty",
            Rounded(peak(&self.learner)),
            spell(N::TYPE),
            Rounded(resolution),
            Rounded(usual)
        );
        Ok(())
    }

    /// The values in units of reward.
    fn real_values(&self) -> Vec<f64> {
        let unit = f64::from(-self.learner.learning().value_exponent).exp2();
        self.learner.values().iter().map(|value| value.to_f64() * unit).collect()
    }

    /// The returns of some fresh episodes, and their steps.
    fn play_greedily(&mut self, simulator: &mut Simulator, episodes: usize) -> Result<(Moments, u64)> {
        let actor = one_by_one(|lane| {
            Ok(self.learner.act(self.bins.rows(&lane.observation, &mut Tiles::new())?, lane.mask())?.into())
        });
        let mut rewards = Vec::new();
        let played = play_watched(simulator, &self.state.selection.take(episodes), actor, |_, lane| {
            rewards.push(lane.reward);
            Ok(())
        })?;
        self.scale.usual_reward = usual(rewards);
        Ok((returns(&played), played.iter().map(|episode| u64::from(episode.steps)).sum()))
    }

    /// The values for a policy file. An action that was always masked still has its starting
    /// value, which may beat the learned ones.
    pub fn values(&self) -> Vec<N> {
        let (mut values, actions) = (self.learner.values().to_vec(), self.learner.shape().actions);
        for (row, offered) in values.chunks_mut(actions).zip(self.state.offered.chunks(actions).cycle()) {
            demote(row, |action| offered[action]);
        }
        values
    }
}
