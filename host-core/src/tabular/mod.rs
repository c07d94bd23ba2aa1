//! Trains a table on the host, with the learner that the board runs.

mod binning;
mod scale;

use std::time::Instant;

use agent_core::{
    limits::MAX_TABLE_VALUES,
    table::{Bins, Learner, Learning, Number, NumberType, Q8_8, Q16_16, Rule, TableSpec},
};
use anyhow::{Result, ensure};
use rand::Rng;

use binning::Survey;
use scale::ValueScale;

use crate::{
    play::{LANES, one_by_one, play, returns},
    policy::{Label, PolicyFile, TableContents},
    progress::Progress,
    run::{Job, Learned, Run, RunFolder, Summary},
    seeds::{Purpose, Seeds},
    settings::{Settings, fraction},
    simulator::{Command, Simulator},
    statistics::{Moments, Rounded},
};

/// The lane that learns, clear of those that [`play`] uses.
const LANE: usize = LANES;
/// How often the step size changes, progress is told and a target is checked.
const ROUNDS: u64 = 100;
/// The share of the step size that is left at the end, which takes the noise out of the values.
const FINAL_STEP_SHARE: f64 = 0.01;

/// Learns the job's table, stores the run and writes its policy.
pub fn train_and_export(
    job: &Job,
    rule: Rule,
    folder: &RunFolder,
    progress: &mut dyn Progress,
) -> Result<Summary> {
    let mut simulator = job.simulator()?;
    let started = Instant::now();
    let trained = train(&mut simulator, &job.settings, rule, progress)?;
    let run = Run {
        job: job.clone(),
        interface: simulator.interface().clone(),
        env_steps: trained.steps,
        train_seconds: started.elapsed().as_secs_f64(),
        learned: Learned::Table {
            policy: trained.policy.bytes().to_vec(),
            exploring_return: trained.exploring_return,
        },
    };
    folder.save(&run)?;
    folder.publish(&run, &mut simulator, &trained.policy, None, Instant::now())
}

/// Writes the `policy` of a stored run again.
pub fn export(run: &Run, policy: &[u8], folder: &RunFolder) -> Result<Summary> {
    let started = Instant::now();
    check_budget(policy.len(), &run.job.settings)?;
    folder.publish(run, &mut run.simulator()?, &PolicyFile::from_bytes(policy)?, None, started)
}

/// A learned table.
#[derive(Debug)]
pub struct Trained {
    /// Its file.
    pub policy: PolicyFile,
    /// The steps that it learned from.
    pub steps: u64,
    /// The mean return of the episodes that ended in the last half of the planned steps.
    pub exploring_return: Option<f64>,
}

/// Learns a table from nothing.
pub fn train(
    simulator: &mut Simulator,
    settings: &Settings,
    rule: Rule,
    progress: &mut dyn Progress,
) -> Result<Trained> {
    match settings.table.number {
        NumberType::Q16_16 => train_as::<Q16_16>(simulator, settings, rule, progress),
        NumberType::Q8_8 => train_as::<Q8_8>(simulator, settings, rule, progress),
        NumberType::F32 => train_as::<f32>(simulator, settings, rule, progress),
    }
}

fn train_as<N: Number>(
    simulator: &mut Simulator,
    settings: &Settings,
    rule: Rule,
    progress: &mut dyn Progress,
) -> Result<Trained> {
    let (interface, number) = (simulator.interface().clone(), settings.table.number);
    let mut seeds = Seeds::new(settings.seed, Purpose::Training);
    let survey = Survey::take(simulator, LANE, &mut seeds)?;
    let (axes, edges) = survey.bins(&interface, settings);
    let count = axes.iter().fold(interface.actions(), |count, axis| count.saturating_mul(axis.bins()));
    ensure!(
        count <= MAX_TABLE_VALUES,
        "the table would have over {MAX_TABLE_VALUES} values; use fewer --bins, or --agent rainbow"
    );
    let bins = Bins::new(&axes, &edges)?;

    let (step_size, epsilon) = (fraction(settings.table.step_size), fraction(settings.table.epsilon));
    let write = |values: &[N], value_exponent| {
        let spec = TableSpec { number, learning: Learning { rule, step_size, epsilon, value_exponent } };
        let label = Label {
            interface: &interface,
            discount: settings.discount(),
            sequence: 0,
            examples: &survey.observations,
        };
        TableContents { spec, bins, values: bytemuck::cast_slice(values) }.to_file(label)
    };
    let mut values = vec![N::zeroed(); count];
    check_budget(write(&values, 0)?.bytes().len(), settings)?;

    let learning = Learning { rule, step_size, epsilon, value_exponent: 0 };
    let mut learner = Learner::new(&mut values, interface.actions(), settings.discount(), learning)?;
    learner.seed(seeds.generator().next_u64());
    let mut scale = ValueScale::new(number);
    scale.make_room(&mut learner, survey.largest_reward)?;
    let mut session =
        Session { learner, scale, bins, seeds, offered: vec![false; count], steps: 0, episode_return: 0.0 };
    let exploring = session.learn(simulator, settings, progress)?;
    session.bury_actions_never_offered();
    Ok(Trained {
        policy: write(session.learner.values(), session.learner.learning().value_exponent)?,
        steps: session.steps,
        exploring_return: (exploring.count() > 0).then(|| exploring.mean()),
    })
}

fn check_budget(bytes: usize, settings: &Settings) -> Result<()> {
    let budget = settings.export.budget.unwrap_or(usize::MAX);
    ensure!(
        bytes <= budget,
        "the table needs {bytes} bytes and the budget is {budget}; train with --number q8.8 or fewer --bins"
    );
    Ok(())
}

struct Session<'a, N: Number> {
    learner: Learner<'a, N>,
    scale: ValueScale,
    bins: Bins<'a>,
    seeds: Seeds,
    /// For each value, whether its action was ever allowed in its state.
    offered: Vec<bool>,
    steps: u64,
    episode_return: f64,
}

impl<N: Number> Session<'_, N> {
    /// Learns for the planned steps, or until the target is met. Returns the late episodes.
    fn learn(
        &mut self,
        simulator: &mut Simulator,
        settings: &Settings,
        progress: &mut dyn Progress,
    ) -> Result<Moments> {
        let planned = settings.steps.unwrap_or((500 * self.offered.len() as u64).clamp(200_000, 2_000_000));
        let mut selection = Seeds::new(settings.seed, Purpose::Selection);
        let mut late = Moments::default();
        simulator.run(&[(LANE, Command::Reset(self.seeds.draw()))])?;
        for round in 1..=ROUNDS {
            let lateness = (2.0 * round as f64 / ROUNDS as f64 - 1.0).max(0.0);
            let step_size = fraction(settings.table.step_size * FINAL_STEP_SHARE.powf(lateness));
            self.learner.set_learning(Learning { step_size, ..self.learner.learning() })?;
            let mut ended = Vec::new();
            while self.steps < planned * round / ROUNDS {
                ended.extend(self.step(simulator)?);
            }
            let detail = match ended.iter().copied().collect::<Moments>() {
                recent if recent.count() > 0 => format!("exploring return {}", Rounded(recent.mean())),
                _ => String::new(),
            };
            progress.advance("training", self.steps, planned, detail);
            if lateness > 0.0 {
                ended.into_iter().for_each(|total| late.add(total));
            }
            if let Some(target) = settings.target_return
                && self.greedy_return(simulator, &selection.take(LANES))? >= target
                && self.greedy_return(simulator, &selection.take(settings.export.episodes))? >= target
            {
                break;
            }
        }
        Ok(late)
    }

    /// Takes one step and learns from it. Returns the episode's return if it ends there.
    fn step(&mut self, simulator: &mut Simulator) -> Result<Option<f64>> {
        let (lane, actions) = (simulator.lane(LANE), self.learner.actions());
        let state = self.bins.state(&lane.observation)?;
        for (action, offered) in self.offered[state * actions..][..actions].iter_mut().enumerate() {
            *offered |= lane.mask().allows(action);
        }
        let action = self.learner.explore(state, lane.mask())?;
        simulator.run(&[(LANE, Command::Step(action))])?;

        let lane = simulator.lane(LANE);
        self.scale.make_room(&mut self.learner, lane.reward)?;
        self.learner.learn(lane.reward as f32, lane.next().binned(&self.bins)?)?;
        self.scale.saw(self.learner.row(state)?[action]);
        self.steps += 1;
        self.episode_return += lane.reward;
        if !lane.ended() {
            return Ok(None);
        }
        simulator.run(&[(LANE, Command::Reset(self.seeds.draw()))])?;
        Ok(Some(std::mem::take(&mut self.episode_return)))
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
