//! Starts work where it belongs: a table's in this process, and a network's in the trainer.

use anyhow::{Result, anyhow, ensure};

use crate::{
    installation,
    progress::Progress,
    quantize::FloatNetwork,
    run::{Finished, Job, Learned, Run, RunFolder},
    settings::Settings,
    students::Search,
    tabular,
    worker::{self, Order, Outcome, Task},
};

/// Trains and exports, or carries on with a `stored` run.
pub fn train(
    job: Job,
    stored: Option<Run>,
    folder: RunFolder,
    progress: &mut dyn Progress,
) -> Result<Finished> {
    if job.settings.agent.is_table() {
        return tabular::train_and_export(&job, stored, &folder, progress).map(Finished::Exported);
    }
    // The trainer reads the run again, and it may be large.
    let order = Order::Train(vec![Task { job, folder, resumes: stored.map(drop).is_some() }]);
    let [outcome]: [Outcome; 1] = worker::run(&installation::trainer()?, &order, progress)?;
    outcome.map_err(|reason| anyhow!(reason))
}

/// The `settings` with which `run` carries on in the environment of this name, if it can.
pub fn resumed(run: &Run, environment: &str, mut settings: Settings) -> Result<Settings> {
    let own = run.job.source.to_string();
    ensure!(environment == own, "the run is on {own}, so it cannot carry on with {environment}");
    settings.check_resumes(&run.job.settings)?;
    // The saved settings have to say how long the run was trained.
    settings.steps = settings.steps.map(|steps| steps.max(run.env_steps));
    Ok(settings)
}

/// Exports a stored run again.
pub fn export(run: Run, folder: RunFolder, progress: &mut dyn Progress) -> Result<Finished> {
    match &run.learned {
        Learned::Table { .. } => {
            tabular::export(&run, &mut run.simulator()?, &folder).map(Finished::Exported)
        }
        Learned::Teacher(_) => {
            worker::run(&installation::trainer()?, &Order::Export(run.job, folder), progress)
        }
    }
}

/// Searches for a student of an imported network in fewer than so many `bytes`, if there is a trainer.
pub fn shrink(
    job: Job,
    network: &FloatNetwork,
    observations: &[Vec<f32>],
    bytes: usize,
    progress: &mut dyn Progress,
) -> Result<Search> {
    let trainer = installation::trainer()?;
    if !trainer.exists() {
        progress.note("note: the trainer is not installed, so the network keeps its shape".into());
        return Ok(Search::default());
    }
    worker::run(&trainer, &Order::shrink(job, network, observations, bytes), progress)
}
