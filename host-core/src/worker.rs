//! How `fieldq` drives `fieldq-trainer`, the one program that links libtorch: an [`Order`] as a
//! line of JSON on the worker's standard input, and a [`Report`] on each line of its output.

use std::{
    io::{BufRead, Write},
    path::Path,
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use host_child::Child;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    lessons::ROUND_STATES,
    offline::Study,
    progress::{Event, Progress},
    quantize::FloatNetwork,
    run::{Finished, Job, RunFolder},
};

/// The exit status of a program whose shared libraries cannot be loaded.
const LOADER_FAILED: i32 = 127;

/// One run to train.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// What to learn.
    pub job: Job,
    /// Where to keep it.
    pub folder: RunFolder,
    /// Whether it carries on from the run that is there.
    pub resumes: bool,
}

/// How a task has ended, or why it failed.
pub type Outcome = Result<Finished, String>;

/// What the worker is to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    /// Train the teachers of one or more tasks as one model, and export them. Each gets an [`Outcome`].
    Train(Vec<Task>),
    /// Say whether so many runs like this one would train on a GPU.
    Choose {
        /// One of them.
        job: Job,
        /// Their number.
        runs: usize,
    },
    /// Export the folder's teacher, with this job in the place of the stored one.
    Export(Job, RunFolder),
    /// Search for the smallest student of another trainer's network.
    Shrink {
        /// The environment, and the settings of the export.
        job: Job,
        /// The teacher.
        network: FloatNetwork,
        /// The user's own, to learn on too.
        observations: Vec<Vec<f32>>,
        /// A student is of use only if its file is smaller than this.
        bytes: usize,
    },
    /// Say why no GPU can be used, if so.
    TryGpu,
    /// Train a teacher on logs, and fit a student to it.
    Study(Study),
}

impl Order {
    /// [`Order::Shrink`], with no more observations than a round of play brings.
    pub fn shrink(job: Job, network: &FloatNetwork, observations: &[Vec<f32>], bytes: usize) -> Self {
        let observations =
            observations.iter().step_by(observations.len().div_ceil(ROUND_STATES).max(1)).cloned().collect();
        Self::Shrink { job, network: network.clone(), observations, bytes }
    }

    /// The threads that libtorch gets.
    pub fn threads(&self) -> u16 {
        match self {
            Self::Train(tasks) => tasks[0].job.settings.threads,
            Self::Choose { job, .. } | Self::Export(job, _) | Self::Shrink { job, .. } => {
                job.settings.threads
            }
            Self::Study(study) => study.settings.threads,
            Self::TryGpu => 1,
        }
    }
}

/// What the worker says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report<Answer> {
    /// It is still working.
    Event(Event),
    /// It has finished.
    Done(Answer),
    /// It gave up, for this reason.
    Failed(String),
}

/// Has the worker at `program` carry out `order`.
pub fn run<Answer: DeserializeOwned>(
    program: &Path,
    order: &Order,
    progress: &mut dyn Progress,
) -> Result<Answer> {
    let (mut child, mut input, output) = Child::spawn(&mut Command::new(program)).with_context(|| {
        format!("cannot start the trainer {}; `fieldq doctor` says how to get it", program.display())
    })?;
    // A worker that is not there to read this is diagnosed below, by its exit status.
    _ = writeln!(input, "{}", serde_json::to_string(order)?);
    let mut result = None;
    for line in output.lines() {
        let line = line?;
        match serde_json::from_str(&line) {
            Ok(Report::Event(event)) => progress.tell(event),
            Ok(Report::Done(outcome)) => result = Some(Ok(outcome)),
            Ok(Report::Failed(reason)) => result = Some(Err(anyhow!(reason))),
            // libtorch and the CUDA libraries print here too.
            Err(_) => progress.note(line),
        }
        if result.is_some() {
            break;
        }
    }
    if let Some(result) = result {
        return result;
    }
    match child.finish(Duration::from_secs(3))? {
        status if status.code() == Some(LOADER_FAILED) => bail!(
            "the trainer cannot load libtorch 2.11; `pip install torch==2.11.0`, and put its torch/lib in LD_LIBRARY_PATH"
        ),
        status => bail!("the trainer stopped with no result ({status})"),
    }
}
