//! The worker that `fieldq` starts for whatever needs libtorch. `host_core::worker` has the
//! protocol. `fieldq-trainer check cuda` compares a GPU's results with the CPU's, and `time cuda` times it.

use std::{env, io, process::ExitCode};

use anyhow::{Result, bail};
use host_core::{
    progress::Progress,
    worker::{Order, Report},
};
use host_trainer::{
    device, device_check, engine::Engine, offline, orders, school::School, search::smallest, timing,
};
use serde_json::{Value, json};
use tch::Device;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<ExitCode> {
    tch::set_num_threads(1);
    match env::args().skip(1).collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            let result = work(&mut |event| report(&Report::Event(event)));
            report(&result.map_or_else(|error| Report::Failed(format!("{error:#}")), Report::Done));
        }
        ["check", name] => {
            let comparisons = device_check::compare_with_fused(engine(name)?)?;
            println!("{}", json!(comparisons));
            return Ok(u8::from(!comparisons.iter().all(|comparison| comparison.agrees)).into());
        }
        ["time", name, shape] => {
            println!("{}", json!(timing::time(engine(name)?, &serde_json::from_str(shape)?)?))
        }
        _ => bail!(
            "`fieldq train` starts this program; by hand it takes `check ENGINE` or `time ENGINE SHAPE`"
        ),
    }
    Ok(ExitCode::SUCCESS)
}

fn engine(name: &str) -> Result<Engine> {
    match name {
        "fused" => Ok(Engine::fused()),
        "cpu" => Ok(Engine::Plain(Device::Cpu)),
        "cuda" => device::cuda(),
        _ => bail!("an engine is `fused`, `cpu` or `cuda`"),
    }
}

fn report(report: &Report<Value>) {
    println!("{}", json!(report));
}

fn work(progress: &mut dyn Progress) -> Result<Value> {
    let mut order = String::new();
    io::stdin().read_line(&mut order)?;
    let order: Order = serde_json::from_str(&order)?;
    tch::set_num_threads(order.threads().into());
    Ok(match &order {
        Order::Train(tasks) => json!(orders::train_and_export(tasks, progress)?),
        Order::Export(job, folder) => json!(orders::export_again(job, folder, progress)?),
        Order::Choose { job, runs } => {
            json!(
                device::choose(job.simulator()?.interface(), &job.settings, *runs, progress)?
                    .device()
                    .is_cuda()
            )
        }
        Order::TryGpu => json!(device::cuda().err().map(|why| why.to_string())),
        Order::Study(study) => json!(offline::learn(study, progress)?),
        Order::Shrink { job, network, observations, bytes } => {
            let mut simulator = job.simulator()?;
            json!(smallest(
                School::open(network, &job.settings, &mut simulator, observations)?,
                *bytes,
                progress
            )?)
        }
    })
}
