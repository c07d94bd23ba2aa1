//! The loop in which a table learns from a simulator.

use std::{mem, ops::Range};

use agent_core::table::{Bins, Learner, Learning, Number, Turn};
use anyhow::Result;

use super::scale::ValueScale;
use crate::{
    play::{LANES, one_by_one, play, returns},
    progress::Progress,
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

pub struct Session<'s, 'a, N: Number> {
    learner: &'s mut Learner<'a, N>,
    scale: ValueScale,
    bins: Bins<'s>,
    seeds: Seeds,
    episodes: [Episode; LANES],
    /// For each value, whether its action was ever allowed in its state.
    offered: Vec<bool>,
}

impl<'s, 'a, N: Number> Session<'s, 'a, N> {
    pub fn new(learner: &'s mut Learner<'a, N>, scale: ValueScale, bins: Bins<'s>, seeds: Seeds) -> Self {
        let offered = vec![false; learner.values().len()];
        Self { learner, scale, bins, seeds, episodes: Default::default(), offered }
    }

    /// Learns for the planned steps, or until the target is met. Returns the steps taken, and the
    /// returns of the episodes that ended in the last half of the plan.
    pub fn learn(
        &mut self,
        simulator: &mut Simulator,
        settings: &Settings,
        progress: &mut dyn Progress,
    ) -> Result<(u64, Moments)> {
        let planned = settings.steps.unwrap_or((500 * self.offered.len() as u64).clamp(200_000, 2_000_000));
        let mut selection = Seeds::new(settings.seed, Purpose::Selection);
        let (mut steps, mut late) = (0, Moments::default());
        simulator
            .run(&LEARNING_LANES.map(|lane| (lane, Command::Reset(self.seeds.draw()))).collect::<Vec<_>>())?;
        for round in 1..=ROUNDS {
            let lateness = (2.0 * round as f64 / ROUNDS as f64 - 1.0).max(0.0);
            let step_size = fraction(settings.table.step_size * FINAL_STEP_SHARE.powf(lateness));
            self.learner.set_learning(Learning { step_size, ..self.learner.learning() })?;
            let mut recent = Moments::default();
            while steps < planned * round / ROUNDS {
                let lanes = (planned - steps).min(LANES as u64);
                steps += lanes;
                self.step(simulator, lanes as usize, |total| {
                    recent.add(total);
                    if lateness > 0.0 {
                        late.add(total);
                    }
                })?;
            }
            let detail = (recent.count() > 0).then(|| format!("exploring return {}", Rounded(recent.mean())));
            progress.advance("training", steps, planned, detail.unwrap_or_default());
            if let Some(target) = settings.target_return
                && self.greedy_return(simulator, &selection.take(LANES))? >= target
                && self.greedy_return(simulator, &selection.take(settings.export.episodes))? >= target
            {
                break;
            }
        }
        self.bury_actions_never_offered();
        Ok((steps, late))
    }

    /// Takes one step in the first `lanes` and learns from each. `ended` gets each episode's return.
    fn step(&mut self, simulator: &mut Simulator, lanes: usize, mut ended: impl FnMut(f64)) -> Result<()> {
        let (actions, mut commands) = (self.learner.actions(), Vec::with_capacity(lanes));
        for (index, episode) in LEARNING_LANES.zip(&mut self.episodes[..lanes]) {
            let lane = simulator.lane(index);
            episode.state = self.bins.state(&lane.observation)?;
            for (action, offered) in self.offered[episode.state * actions..][..actions].iter_mut().enumerate()
            {
                *offered |= lane.mask().allows(action);
            }
            self.learner.switch(episode.turn);
            episode.action = self.learner.explore(episode.state, lane.mask())?;
            episode.turn = self.learner.switch(Turn::default());
            commands.push((index, Command::Step(episode.action)));
        }
        simulator.run(&commands)?;

        commands.clear();
        for (index, episode) in LEARNING_LANES.zip(&mut self.episodes[..lanes]) {
            let lane = simulator.lane(index);
            self.scale.make_room(self.learner, lane.reward)?;
            self.learner.switch(episode.turn);
            self.learner.learn(lane.reward as f32, lane.next().binned(&self.bins)?)?;
            episode.turn = self.learner.switch(Turn::default());
            self.scale.saw(self.learner.row(episode.state)?[episode.action]);
            episode.total += lane.reward;
            if lane.ended() {
                ended(mem::take(&mut episode.total));
                commands.push((index, Command::Reset(self.seeds.draw())));
            }
        }
        simulator.run(&commands)
    }

    fn greedy_return(&self, simulator: &mut Simulator, seeds: &[u32]) -> Result<f64> {
        let actor = one_by_one(|observation, mask| {
            Ok(mask.best(self.learner.row(self.bins.state(observation)?)?)?.0)
        });
        Ok(returns(&play(simulator, seeds, actor)?).mean())
    }

    /// An action that was always masked still has its starting value, which may beat the learned
    /// ones. This puts it just below them, so that firmware that passes no mask avoids it too.
    fn bury_actions_never_offered(&mut self) {
        let actions = self.learner.actions();
        for (row, offered) in self.learner.values_mut().chunks_mut(actions).zip(self.offered.chunks(actions))
        {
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
    }
}
