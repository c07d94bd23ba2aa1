//! Trains a table on the host, with the learner that the board runs.

mod binning;
mod scale;
mod session;

use std::time::Instant;

use agent_core::{
    Model,
    limits::MAX_TABLE_VALUES,
    table::{Bins, Learner, Learning, Number, NumberType, Q8_8, Q16_16, Rule, TableSpec},
};
use anyhow::{Context, Result, bail, ensure};

use binning::Survey;
use session::{Session, State};

use crate::{
    policy::{Label, PolicyFile, TableContents},
    progress::Progress,
    run::{Clock, Job, Learned, Run, RunFolder, Save, Summary},
    seeds::{Purpose, Seeds},
    settings::{Settings, fraction},
    simulator::Simulator,
};

/// Learns the job's table, or carries on with a `stored` run, and writes its policy.
pub fn train_and_export(
    job: &Job,
    stored: Option<Run>,
    folder: &RunFolder,
    progress: &mut dyn Progress,
) -> Result<Summary> {
    let stored = stored.map(|run| Run { job: job.clone(), ..run });
    let mut simulator = stored.as_ref().map_or_else(|| job.simulator(), Run::simulator)?;
    let run = train(job, &mut simulator, stored.as_ref(), &mut folder.saver(stored.is_some()), progress)?;
    export(&run, &mut simulator, folder)
}

/// Writes the policy of a run that learned a table.
pub fn export(run: &Run, simulator: &mut Simulator, folder: &RunFolder) -> Result<Summary> {
    let (started, policy) = (Instant::now(), policy_of(run)?);
    check_budget(&policy, &run.job.settings)?;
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
    match job.settings.table.number {
        NumberType::Q16_16 => train_as::<Q16_16>(job, simulator, stored, save, progress),
        NumberType::Q8_8 => train_as::<Q8_8>(job, simulator, stored, save, progress),
        NumberType::F32 => train_as::<f32>(job, simulator, stored, save, progress),
    }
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
            let mut state: State = postcard::from_bytes(&run.state).context("the run cannot be resumed")?;
            state.metrics.clone_from(&run.metrics);
            (policy_of(run)?, state)
        }
        None => start::<N>(simulator, settings, settings.agent.rule().context("the agent is no table")?)?,
    };
    check_budget(&file, settings)?;
    let (policy, examples) = (file.policy(), file.examples());
    let Model::Table(table) = policy.model() else { bail!("the run's policy is no table") };
    let mut values: Vec<N> = bytemuck::pod_collect_to_vec(table.values());
    let learner = Learner::new(&mut values, interface.actions(), settings.discount(), table.spec().learning)?;

    let mut save_session = |session: &Session<'_, N>, train_seconds| {
        let (learner, state, values) = (&session.learner, &session.state, session.values());
        let learning =
            Learning { value_exponent: learner.learning().value_exponent, ..table.spec().learning };
        let contents = TableContents {
            spec: TableSpec { learning, ..table.spec() },
            bins: table.bins(),
            values: bytemuck::cast_slice(&values),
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
                exploring_return: state.late.known_mean(),
            },
            state: postcard::to_allocvec(state)?,
        };
        save(&run).map(|()| run)
    };
    let mut session = Session::new(learner, state, table.bins());
    session.learn(
        simulator,
        settings,
        &mut clock,
        |session, seconds| save_session(session, seconds).map(drop),
        progress,
    )?;
    save_session(&session, clock.seconds())
}

/// An empty table whose bins and scale fit some random play.
fn start<N: Number>(
    simulator: &mut Simulator,
    settings: &Settings,
    rule: Rule,
) -> Result<(PolicyFile, State)> {
    let mut seeds = Seeds::new(settings.seed, Purpose::Training);
    let survey = Survey::take(simulator, &mut seeds)?;
    let interface = simulator.interface();
    let (axes, edges) = survey.bins(interface, settings);
    let count = axes.iter().fold(interface.actions(), |count, axis| count.saturating_mul(axis.bins()));
    ensure!(
        count <= MAX_TABLE_VALUES,
        "the table would have over {MAX_TABLE_VALUES} values; use fewer --bins, or --agent rainbow"
    );

    let (step_size, epsilon) = (fraction(settings.table.step_size), fraction(settings.table.epsilon));
    let (mut values, mut state) = (vec![N::zeroed(); count], State::new(settings, count, seeds));
    let learning = Learning { rule, step_size, epsilon, value_exponent: 0 };
    let mut learner = Learner::new(&mut values, interface.actions(), settings.discount(), learning)?;
    state.scale.make_room(&mut learner, survey.largest_reward)?;
    let spec = TableSpec { number: settings.table.number, learning: learner.learning() };
    let label =
        Label { interface, discount: settings.discount(), sequence: 0, examples: &survey.observations };
    Ok((
        TableContents { spec, bins: Bins::new(&axes, &edges)?, values: bytemuck::cast_slice(&values) }
            .to_file(label)?,
        state,
    ))
}

fn check_budget(policy: &PolicyFile, settings: &Settings) -> Result<()> {
    let (bytes, budget) = (policy.bytes().len(), settings.export.budget.unwrap_or(usize::MAX));
    ensure!(
        bytes <= budget,
        "the table needs {bytes} bytes and the budget is {budget}; raise it, or train with --number q8.8 or fewer --bins"
    );
    Ok(())
}
