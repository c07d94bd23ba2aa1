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
use serde::{Deserialize, Serialize};

use crate::{
    progress::{Event, Progress},
    run::{Job, RunFolder, Summary},
};

/// The exit status of a program whose shared libraries cannot be loaded.
const LOADER_FAILED: i32 = 127;

/// What the worker is to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    /// Train a teacher in the folder, and export it.
    Train(Job, RunFolder),
    /// The same, carrying on from the folder's run.
    Resume(Job, RunFolder),
    /// Export the folder's teacher, with this job in the place of the stored one.
    Export(Job, RunFolder),
}

/// What the worker says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    /// It is still working.
    Event(Event),
    /// It has written the policy.
    Done(Summary),
    /// It gave up, for this reason.
    Failed(String),
}

/// Has the worker at `program` carry out `order`.
pub fn run(program: &Path, order: &Order, progress: &mut dyn Progress) -> Result<Summary> {
    let (mut child, mut input, output) = Child::spawn(&mut Command::new(program)).with_context(|| {
        format!("cannot start the trainer {}; build it with `cargo xtask build`", program.display())
    })?;
    // A worker that is not there to read this is diagnosed below, by its exit status.
    _ = writeln!(input, "{}", serde_json::to_string(order)?);
    let mut result = None;
    for line in output.lines() {
        let line = line?;
        match serde_json::from_str(&line) {
            Ok(Report::Event(event)) => progress.tell(event),
            Ok(Report::Done(summary)) => result = Some(Ok(summary)),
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
            "the trainer cannot load libtorch 2.11; run `cargo xtask setup`, or put PyTorch's torch/lib in LD_LIBRARY_PATH"
        ),
        status => bail!("the trainer stopped with no result ({status})"),
    }
}
