//! Trains a table on the host, with the learner that the board runs.

mod binning;
mod scale;
mod session;

use std::time::Instant;

use agent_core::{
    limits::MAX_TABLE_VALUES,
    table::{Bins, Learner, Learning, Number, NumberType, Q8_8, Q16_16, Rule, TableSpec},
};
use anyhow::{Result, ensure};
use rand::Rng;

use binning::Survey;
use scale::ValueScale;
use session::Session;

use crate::{
    policy::{Label, PolicyFile, TableContents},
    progress::Progress,
    run::{Job, Learned, Run, RunFolder, Summary},
    seeds::{Purpose, Seeds},
    settings::{Settings, fraction},
    simulator::Simulator,
};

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
    let summary = folder.publish(&run, &mut simulator, &trained.policy, None, Instant::now())?;
    if run.env_steps > 0 && summary.mean_return <= summary.random_return {
        progress.note(
            "warning: the table plays no better than random; try more --steps, other --bins, or Rainbow"
                .into(),
        );
    }
    Ok(summary)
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
    let survey = Survey::take(simulator, &mut seeds)?;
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
    let mut session = Session::new(&mut learner, scale, bins, seeds);
    let (steps, exploring) = session.learn(simulator, settings, progress)?;
    Ok(Trained {
        policy: write(learner.values(), learner.learning().value_exponent)?,
        steps,
        exploring_return: (exploring.count() > 0).then(|| exploring.mean()),
    })
}

fn check_budget(bytes: usize, settings: &Settings) -> Result<()> {
    let budget = settings.export.budget.unwrap_or(usize::MAX);
    ensure!(
        bytes <= budget,
        "the table needs {bytes} bytes and the budget is {budget}; raise it, or train with --number q8.8 or fewer --bins"
    );
    Ok(())
}
