//! The `fieldq` command: arguments and output. The work is in `host-core` and `host-link`.

mod commands;
mod installation;
mod options;
mod output;

use std::{io, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};

use commands::{act, bench, eval, inspect, practice, train};
use output::Output;

/// Train on a workstation; run and learn on a microcontroller.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object.
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Learn a task, export a policy, check it, and write DIR/policy.fqp.
    Train(train::Train),
    /// Export again from a finished run.
    Export(train::Export),
    /// Play a policy greedily and report its mean return.
    Eval(eval::Eval),
    /// Read one JSON observation a line, and answer each with an action.
    Act(act::Act),
    /// Show what a policy file holds.
    Inspect(inspect::Inspect),
    /// Count the instructions of a decision on an emulated board.
    Bench(bench::Bench),
    /// Have an emulated board learn its table on a built-in task, and save the result.
    Practice(practice::Practice),
}

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    let output = Output { json };
    match run(command, output) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads our output has seen enough, as `head` does.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output.fail(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, output: Output) -> Result<()> {
    match command {
        Command::Train(train) => output.show(&train.run()?),
        Command::Export(export) => output.show(&export.run()?),
        Command::Eval(eval) => output.show(&eval.run()?),
        Command::Act(act) => act.run(),
        Command::Inspect(inspect) => output.show(&inspect.run()?),
        Command::Bench(bench) => output.show(&bench.run()?),
        Command::Practice(practice) => output.show(&practice.run()?),
    }
}
