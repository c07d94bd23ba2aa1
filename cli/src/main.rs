//! The `fieldq` command: arguments and output. The work is in `host-core` and `host-link`.

mod commands;
mod environment;
mod options;
mod output;
mod paths;
mod place;
mod training;
mod written;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use commands::{
    act, adapt, bench, bundle, doctor, eval, flash, image, import, inspect, merge, monitor, new, plan,
    practice, predict, pull, repack, sign, status, sweep, train,
};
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
    /// Write a small simulator and a settings file to start from.
    New(new::New),
    /// Learn a task, export a policy, check it, and write DIR/policy.fqp.
    Train(train::Train),
    /// Train several seeds and settings, and rank them.
    Sweep(sweep::Sweep),
    /// Export again from a finished run.
    Export(train::Export),
    /// Make a policy of a Q-network or a Q-table from another trainer.
    Import(import::Import),
    /// Solve a known model, and write the result as a policy.
    Plan(plan::Plan),
    /// Learn the value of each state under a policy.
    Predict(predict::Predict),
    /// Play a policy greedily and report its mean return.
    Eval(eval::Eval),
    /// Read one JSON observation a line, and answer each with an action.
    Act(act::Act),
    /// Show what a policy file holds.
    Inspect(inspect::Inspect),
    /// Put a network's weights in the order that is fastest on a core.
    Repack(repack::Repack),
    /// Count the instructions of a decision on an emulated board.
    Bench(bench::Bench),
    /// Give a network a small table of corrections to learn in the field.
    Adapt(adapt::Adapt),
    /// Let a policy learn as it would in the field, here or on an emulated board, and save the result.
    Practice(practice::Practice),
    /// Write a folder for your own firmware, in C, Arduino, Zephyr or Rust: the policy, its names and the library.
    Bundle(bundle::Bundle),
    /// Write firmware and policy for a blank board, as one file or through a debug probe.
    Image(image::Image),
    /// Send a board a policy, and start it.
    Flash(flash::Flash),
    /// Show a board's policies, and how they are doing.
    Status(status::Status),
    /// Keep the policy that a board has on trial.
    Confirm(status::Status),
    /// Have a board go back to its policy before.
    Rollback(status::Status),
    /// Read back a board's policy with what it has learned, or its log.
    Pull(pull::Pull),
    /// Print what a board's firmware logs.
    Monitor(monitor::Monitor),
    /// Join the tables that a fleet has learned.
    Merge(merge::Merge),
    /// Make a key to sign policies with.
    Keygen(sign::Keygen),
    /// Sign a policy, for boards that hold the key.
    Sign(sign::Sign),
    /// Say what is missing, and how to get it.
    Doctor(doctor::Doctor),
    /// Print a script with which a shell completes fieldq's commands and options.
    Completions {
        /// The shell.
        #[arg(ignore_case = true)]
        shell: Shell,
    },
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
        Command::Train(train) => train.run(output),
        Command::Sweep(sweep) => output.show(&sweep.run()?),
        Command::Export(export) => output.show(&export.run()?),
        Command::Import(import) => output.show(&import.run()?),
        Command::Plan(plan) => output.show(&plan.run()?),
        Command::Predict(predict) => output.show(&predict.run()?),
        Command::Eval(eval) => output.show(&eval.run()?),
        Command::Act(act) => act.run(),
        Command::Inspect(inspect) => output.show(&inspect.run()?),
        Command::Repack(repack) => output.show(&repack.run()?),
        Command::Bench(bench) => output.show(&bench.run()?),
        Command::Adapt(adapt) => output.show(&adapt.run()?),
        Command::Practice(practice) => output.show(&practice.run()?),
        Command::Image(image) => output.show(&image.run()?),
        Command::Flash(flash) => output.show(&flash.run()?),
        Command::Status(status) => output.show(&status.show()?),
        Command::Confirm(status) => output.show(&status.confirm()?),
        Command::Rollback(status) => output.show(&status.roll_back()?),
        Command::Pull(pull) => output.show(&pull.run()?),
        Command::Monitor(monitor) => monitor.run(output),
        Command::Merge(merge) => output.show(&merge.run()?),
        Command::Keygen(keygen) => output.show(&keygen.run()?),
        Command::Sign(sign) => output.show(&sign.run()?),
        Command::New(new) => output.show(&new.run()?),
        Command::Bundle(bundle) => output.show(&bundle.run()?),
        Command::Doctor(doctor) => output.show(&doctor.run()?),
        Command::Completions { shell } => {
            // Written straight to a closed pipe, it would panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "fieldq", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}
