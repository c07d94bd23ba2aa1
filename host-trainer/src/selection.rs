//! Keeps the best checkpoint, and decides when training has done enough.

use std::mem;

use anyhow::Result;
use host_core::{
    play::{LANES, play_randomly, play_watched, returns},
    run::Checkpoint,
    seeds::{Purpose, Seeds},
    settings::Settings,
    simulator::{Lane, Simulator},
    statistics::{Moments, Rounded},
};

use crate::rainbow::{Extremes, ReturnRange, Teacher};

/// The episodes behind a checkpoint's score. They are fresh: the short trial that earned it a
/// closer look does not count.
const CONFIRMING_EPISODES: usize = 4 * LANES;
/// The fewest steps with no gain after which training ends. It also waits as long again as it
/// took to reach the last gain.
const PATIENCE_STEPS: u64 = 30_000;
/// A gain counts from this share of the lead over random play, or from three standard errors.
const REAL_GAIN: f64 = 0.01;

pub struct Selection<'a> {
    settings: &'a Settings,
    seeds: Seeds,
    random_play: Moments,
    best: Option<(Checkpoint, Moments)>,
    /// The steps and the mean return at the last real gain.
    last_gain: (u64, f64),
    /// The returns of the checkpoint that was considered last.
    greedy: Extremes,
}

impl<'a> Selection<'a> {
    pub fn new(simulator: &mut Simulator, settings: &'a Settings) -> Result<Self> {
        let mut seeds = Seeds::new(settings.seed, Purpose::Selection);
        let random_play = returns(&play_randomly(simulator, &seeds.take(2 * LANES), &mut seeds.generator())?);
        Ok(Self {
            settings,
            seeds,
            random_play,
            best: None,
            last_gain: (0, random_play.mean()),
            greedy: Extremes::new(settings.gamma),
        })
    }

    /// Plays `checkpoint` with its noise off, and returns whether it is the new best. A tie goes
    /// to the newer one, whose values have had longer to settle.
    pub fn consider(
        &mut self,
        simulator: &mut Simulator,
        checkpoint: Checkpoint,
        steps: u64,
    ) -> Result<bool> {
        let teacher = Teacher::new(&checkpoint, simulator.interface().actions(), &self.settings.rainbow)?;
        let (to_beat, random_return) = (self.best_return(), self.random_play.mean());
        self.greedy = Extremes::new(self.settings.gamma);
        let mut score = |episodes| {
            let mut rewards = vec![Vec::new(); episodes];
            let watch = |episode: usize, lane: &Lane| {
                rewards[episode].push(lane.reward);
                if lane.ended() {
                    self.greedy.add(&mem::take(&mut rewards[episode]), lane.terminated);
                }
            };
            anyhow::Ok(returns(&play_watched(simulator, &self.seeds.take(episodes), teacher.actor(), watch)?))
        };
        let trial = score(LANES)?;
        if trial.mean() + trial.standard_error() < to_beat {
            return Ok(false);
        }
        // A checkpoint that does no better than random play is not worth the confirmation.
        let score = if trial.mean() > random_return { score(CONFIRMING_EPISODES)? } else { trial };
        if score.mean() < to_beat {
            return Ok(false);
        }
        let real_gain = (REAL_GAIN * (score.mean() - random_return).abs()).min(3.0 * score.standard_error());
        if score.mean() - self.last_gain.1 > real_gain {
            self.last_gain = (steps, score.mean());
        }
        self.best = Some((checkpoint, score));
        Ok(true)
    }

    /// Lets the support follow the last checkpoint's returns. A narrower one earns more patience.
    pub fn review_support(&mut self, range: &mut ReturnRange, steps: u64) {
        if range.review(self.greedy, steps - self.last_gain.0 >= PATIENCE_STEPS / 3) {
            self.last_gain.0 = steps;
        }
    }

    /// The best checkpoint, once one has been considered.
    pub fn best(&self) -> &Checkpoint {
        &self.best.as_ref().expect("the first checkpoint is always kept").0
    }

    pub fn best_return(&self) -> f64 {
        self.score().map_or(f64::NEG_INFINITY, |score| score.mean())
    }

    pub fn is_done(&self, steps: u64) -> bool {
        let Some(score) = self.score() else { return false };
        let stalled = steps - self.last_gain.0 >= PATIENCE_STEPS.max(self.last_gain.0);
        match self.settings.target_return {
            Some(target) if score.mean() < target => false,
            Some(target) => {
                // The exported student should reach the target too, and may lose its margin.
                let may_lose = self.settings.export.margin * (score.mean() - self.random_play.mean());
                stalled
                    || score.deviation() == 0.0
                    || score.mean() - 2.0 * score.standard_error() - may_lose >= target
            }
            None => stalled && self.settings.steps.is_none() && self.beats_random_play(),
        }
    }

    /// A warning, if training ends short of what it set out to do.
    pub fn shortfall(&self) -> Option<String> {
        let best = Rounded(self.best_return());
        match self.settings.target_return {
            Some(target) if best.0 < target => {
                Some(format!("warning: the best return, {best}, is below the target; try more --steps"))
            }
            _ if !self.beats_random_play() => {
                Some(format!("warning: the best return, {best}, is not clearly above random play's"))
            }
            _ => None,
        }
    }

    fn score(&self) -> Option<Moments> {
        self.best.as_ref().map(|&(_, score)| score)
    }

    fn beats_random_play(&self) -> bool {
        self.score().is_some_and(|score| {
            score.mean() - self.random_play.mean()
                > 3.0 * score.standard_error().hypot(self.random_play.standard_error())
        })
    }
}
