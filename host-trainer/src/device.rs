//! Chooses what runs a job, and finds out whether a GPU is usable.

use std::{error::Error, num::NonZero, thread};

use anyhow::{Result, anyhow, ensure};
use host_core::{
    interface::Interface,
    progress::Progress,
    settings::{DeviceChoice, Settings},
};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use tch::{Cuda, Device, Kind, Tensor};

use crate::{dqn::Network, engine::Engine};

/// What an update takes on a GPU however small it is, for launching its operations one by one.
const GPU_UPDATE_SECONDS: f64 = 4e-3;
/// The multiplications that the fused kernels make in a second, all else in an update included.
const FUSED_RATE: f64 = 4e10;
/// Three passes forward, and one back that counts twice.
const PASSES: usize = 5;

/// The engine for so many runs of one shape. `progress` is told which one it is, and why.
pub fn choose(
    interface: &Interface,
    settings: &Settings,
    runs: usize,
    progress: &mut dyn Progress,
) -> Result<Engine> {
    let seconds =
        (PASSES * settings.network.batch * Network::new(interface, settings)?.work()) as f64 / FUSED_RATE;
    // The fused kernels have one thread, and libtorch's pay off only where a GPU would.
    let cpu = if settings.threads > 1 && seconds > GPU_UPDATE_SECONDS {
        Engine::Plain(Device::Cpu)
    } else {
        Engine::fused()
    };
    let turns = runs.div_ceil(thread::available_parallelism().map_or(1, NonZero::get));
    let (engine, note) = match settings.device {
        DeviceChoice::Cpu => (cpu, "cpu".into()),
        DeviceChoice::Cuda => (
            cuda().map_err(|why| anyhow!("--device cuda needs a usable GPU, but {why}; use --device cpu"))?,
            "cuda".into(),
        ),
        DeviceChoice::Auto if seconds * (turns as f64) < GPU_UPDATE_SECONDS => {
            (cpu, "cpu, which is faster than a GPU at this size".into())
        }
        DeviceChoice::Auto => match cuda() {
            Ok(engine) => (engine, "cuda, which is faster than the CPU at this size".into()),
            Err(why) => (cpu, format!("cpu, since {why}; a GPU would be faster")),
        },
    };
    progress.note(format!("device: {note}"));
    Ok(engine)
}

/// The first GPU. The linker drops libtorch's CUDA library, as no symbol of it is named. It has to be loaded
/// before libtorch first looks for a GPU, since libtorch remembers the answer.
pub fn cuda() -> Result<Engine> {
    // Trying the driver first spares a machine with no GPU from loading gigabytes of libraries.
    load("libcuda.so.1").map_err(|_| anyhow!("no NVIDIA driver is installed"))?;
    load("libtorch_cuda.so").map_err(|error| {
        let cause = error.source().unwrap_or(&error);
        anyhow!("libtorch's CUDA libraries do not load ({cause}), which `pip install torch==2.11.0` brings")
    })?;
    ensure!(Cuda::is_available(), "the NVIDIA driver shows no GPU that this libtorch can use");
    let trial = Tensor::f_ones([2, 2], (Kind::Float, Device::Cuda(0))).and_then(|ones| ones.f_mm(&ones));
    trial
        .map(|_| Engine::Plain(Device::Cuda(0)))
        .map_err(|error| anyhow!("the GPU fails: {}", error.to_string().lines().next().unwrap_or_default()))
}

fn load(name: &str) -> Result<(), libloading::Error> {
    // SAFETY: these libraries are made to be loaded at run time, and they are never unloaded.
    unsafe { Library::open(Some(name), RTLD_NOW | RTLD_GLOBAL) }.map(std::mem::forget)
}
