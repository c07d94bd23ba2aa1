//! Trains a table on the host, with the learner that the board runs.

mod binning;
mod scale;
mod schedule;
mod session;
mod state;
mod stated;
mod survey;

use std::time::Instant;

use agent_core::{
    Model,
    limits::{MAX_SWEEP_ACTIONS, MAX_SWEEP_STATES},
    table::{Learner, Learning, Number, Shape, Turn},
};
use anyhow::{Context, Result, bail, ensure};

pub use binning::Binning;
pub use scale::{ValueScale, exponent_for, unit, usual};
use schedule::Schedules;
use session::Session;
use state::State;
pub(crate) use stated::Stated;
use survey::Survey;

use crate::{
    caps::excess,
    play::LANES,
    policy::{Label, PolicyFile, TableContents},
    progress::Progress,
    run::{Clock, Job, Learned, Run, RunFolder, Save, Summary},
    seeds::{Purpose, Seeds},
    settings::Settings,
    simulator::Simulator,
};

/// Calls a function that is generic over a [`Number`], for the type that a `NumberType` names.
macro_rules! with_number {
    ($number:expr, $function:ident $arguments:tt) => {{
        use agent_core::table::{NumberType, Q8_8, Q16_16};
        match $number {
            NumberType::Q16_16 => $function::<Q16_16> $arguments,
            NumberType::Q8_8 => $function::<Q8_8> $arguments,
            NumberType::F32 => $function::<f32> $arguments,
        }
    }};
}
pub(crate) use with_number;

/// Learns the job's table, or carries on with a `stored` run, and writes its policy.
pub fn train_and_export(
    job: &Job,
    stored: Option<Run>,
    folder: &RunFolder,
    progress: &mut dyn Progress,
) -> Result<Summary> {
    let stored = stored.map(|run| Run { job: job.clone(), ..run });
    let mut simulator = stored.as_ref().map_or_else(|| job.simulator(), Run::simulator)?;
    anyhow::ensure!(
        simulator.interface().image.is_none(),
        "a table cannot hold an image; use --agent rainbow"
    );
    let run = train(job, &mut simulator, stored.as_ref(), &mut folder.saver(stored.is_some()), progress)?;
    export(&run, &mut simulator, folder)
}

/// Writes the policy of a run that learned a table.
pub fn export(run: &Run, simulator: &mut Simulator, folder: &RunFolder) -> Result<Summary> {
    let (started, policy) = (Instant::now(), policy_of(run)?);
    check_caps(&policy, &run.job.settings)?;
    folder.publish(run, simulator, &policy, None, started)
}

/// The policy of a run that learned a table.
pub fn policy_of(run: &Run) -> Result<PolicyFile> {
    let Learned::Table { policy, .. } = &run.learned else { bail!("the run has a teacher and no table") };
    PolicyFile::from_bytes(policy)
}

/// Learns a table from nothing, or on from a `stored` run. `save` gets the run at each checkpoint
/// and at the end.
pub fn train(
    job: &Job,
    simulator: &mut Simulator,
    stored: Option<&Run>,
    save: &mut dyn Save,
    progress: &mut dyn Progress,
) -> Result<Run> {
    with_number!(job.settings.table.number, train_as(job, simulator, stored, save, progress))
}

fn train_as<N: Number>(
    job: &Job,
    simulator: &mut Simulator,
    stored: Option<&Run>,
    save: &mut dyn Save,
    progress: &mut dyn Progress,
) -> Result<Run> {
    let (settings, interface) = (&job.settings, simulator.interface().clone());
    let mut clock = Clock::start(settings, stored);
    let (file, state) = match stored {
        Some(run) => {
            let (mut state, visits): (State, _) =
                postcard::from_bytes(&run.state).context("the run cannot be resumed")?;
            state.visits = visits;
            state.metrics.clone_from(&run.metrics);
            (policy_of(run)?, state)
        }
        None => start::<N>(simulator, settings)?,
    };
    check_caps(&file, settings)?;
    let (policy, examples) = (file.policy(), file.examples());
    let Model::Table(table) = policy.model() else { bail!("the run's policy is no table") };
    let (own, tilings) = (table.spec().learning, table.shape().tilings);
    let schedule = Schedules::new(settings, own, &interface, state.offered.len());
    let (learning, shape) =
        (Learning { rule: schedule.rule, step_size: schedule.at(0).0, ..own }, table.shape());
    let (mut values, mut work) =
        (bytemuck::pod_collect_to_vec(table.values()), vec![0; learning.work_words(shape)]);
    let learner = Learner::<N>::new(&mut values, &mut work, shape, settings.discount(), learning)?;
    let mut memory = vec![vec![0; Turn::words(own.n_step, tilings)]; LANES];
    let turns = memory.iter_mut().map(|words| Turn::new(words, tilings)).collect();

    let mut save_session = |session: &Session<'_, N>, train_seconds| {
        let (learner, state, values) = (&session.learner, &session.state, session.values());
        let learning = settings.table.learning(settings.agent, state.steps == 0)?;
        let contents = TableContents {
            learning: Learning { value_exponent: learner.learning().value_exponent, ..learning },
            values: bytemuck::cast_slice(&values),
            ..TableContents::of(table).with(learner.learned())
        };
        let label =
            Label { interface: &interface, discount: settings.discount(), sequence: 0, examples: &examples };
        let run = Run {
            job: job.clone(),
            interface: interface.clone(),
            env_steps: state.steps,
            train_seconds,
            metrics: state.metrics.clone(),
            learned: Learned::Table {
                policy: contents.to_file(label)?.bytes().to_vec(),
                exploring_return: state.exploring_return(),
            },
            state: postcard::to_allocvec(&(state, learner.visits()))?,
        };
        save(&run).map(|()| run)
    };
    let mut session = Session::new(learner, turns, state, table.bins());
    let mut save = |session: &Session<'_, N>, seconds| save_session(session, seconds).map(drop);
    session.learn(simulator, settings, &schedule, &mut clock, &mut save, progress)?;
    // A resumed run may be in this second part already.
    if let Some(longest) = schedule.longest(settings)
        && (session.state.steps > schedule.planned || session.gets_stuck(simulator, settings)?)
    {
        session.learn(simulator, settings, &longest, &mut clock, &mut save, progress)?;
    }
    session.check_resolution()?;
    save_session(&session, clock.seconds())
}

/// An empty table whose bins and scale fit some random play.
fn start<N: Number>(simulator: &mut Simulator, settings: &Settings) -> Result<(PolicyFile, State)> {
    let mut seeds = Seeds::new(settings.seed, Purpose::Training);
    let survey = Survey::take(simulator, settings.gamma, &mut seeds)?;
    let (interface, initial) = (simulator.interface(), settings.table.initial_value);
    let value_exponent = exponent_for::<N>(survey.largest_value.max(initial.abs()), None)?;
    let learning = Learning { value_exponent, ..settings.table.learning(settings.agent, true)? };
    let binning = Binning::for_settings(&survey.observations, interface, settings)?;
    let shape = binning.bins()?.shape(interface.actions());
    check_suits(&learning, shape)?;

    let count = shape.rows * shape.actions;
    let values = vec![N::from_f64(initial * f64::from(value_exponent).exp2()); count * learning.copies()];
    let contents = TableContents::new(&binning, learning, &values)?;
    let label =
        Label { interface, discount: settings.discount(), sequence: 0, examples: &survey.observations };
    Ok((contents.to_file(label)?, State::new(settings, count, seeds)))
}

/// Refuses a table that is too large for its rule. The settings' own check has seen to the rest.
pub(crate) fn check_suits(learning: &Learning, shape: Shape) -> Result<()> {
    ensure!(
        learning.suits(shape),
        "the table has {} states and {} actions; prioritized sweeping takes up to {MAX_SWEEP_STATES} and {MAX_SWEEP_ACTIONS}",
        shape.rows,
        shape.actions
    );
    Ok(())
}

pub(crate) fn check_caps(policy: &PolicyFile, settings: &Settings) -> Result<()> {
    match excess(policy, &settings.export)? {
        Some(excess) => bail!("the table {excess}; allow that, or use --number q8.8 or fewer bins"),
        None => Ok(()),
    }
}

/// Puts the actions that are not `offered` just below the others, so that firmware that passes no
/// mask avoids them too.
pub(crate) fn demote<N: Number>(row: &mut [N], offered: impl Fn(usize) -> bool) {
    let known = (0..row.len()).filter(|&action| offered(action)).map(|action| row[action].to_f64());
    if let Some(lowest) = known.reduce(f64::min) {
        let below = N::from_f64(lowest - (lowest.abs() / 256.0).max(1.0 / 256.0));
        (0..row.len()).filter(|&action| !offered(action)).for_each(|action| row[action] = below);
    }
}
