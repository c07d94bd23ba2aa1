//! The worker that `fieldq` starts for whatever needs libtorch. `host_core::worker` has the
//! protocol. `fieldq-trainer check cuda` compares a GPU's results with the CPU's.

use std::{env, io, process::ExitCode};

use anyhow::{Result, bail};
use host_core::{
    progress::Progress,
    run::{Run, Summary},
    settings::DeviceChoice,
    worker::{Order, Report},
};
use host_trainer::{device, device_check, export::export, training::train};

fn main() -> Result<ExitCode> {
    match env::args().skip(1).collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            let result = work(&mut |event| report(&Report::Event(event)));
            report(&result.map_or_else(|error| Report::Failed(format!("{error:#}")), Report::Done));
            Ok(ExitCode::SUCCESS)
        }
        ["check", "cpu"] => check(DeviceChoice::Cpu),
        ["check", "cuda"] => check(DeviceChoice::Cuda),
        _ => bail!("`fieldq train` starts this program; by hand it takes only `check cpu` or `check cuda`"),
    }
}

fn report(report: &Report) {
    println!("{}", serde_json::json!(report));
}

fn work(progress: &mut dyn Progress) -> Result<Summary> {
    let mut order = String::new();
    io::stdin().read_line(&mut order)?;
    let order = serde_json::from_str(&order)?;
    let (Order::Train(job, _) | Order::Export(job, _)) = &order;
    tch::set_num_threads(job.settings.threads.into());
    match order {
        Order::Train(job, folder) => {
            let device = device::choose(job.settings.device, progress)?;
            let mut simulator = job.simulator()?;
            let run = train(&job, &mut simulator, device, &mut |run| folder.save(run), progress)?;
            export(&run, &mut simulator, &folder, progress)
        }
        Order::Export(job, folder) => {
            let run = Run { job, ..folder.load()? };
            export(&run, &mut run.simulator()?, &folder, progress)
        }
    }
}

fn check(choice: DeviceChoice) -> Result<ExitCode> {
    tch::set_num_threads(1);
    let comparison = device_check::compare_with_cpu(device::choose(choice, &mut |_| ())?)?;
    println!("{}", serde_json::json!(comparison));
    Ok(if comparison.agrees { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
