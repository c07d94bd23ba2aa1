//! Finds out whether a GPU is usable.

use std::error::Error;

use anyhow::{Result, anyhow, bail, ensure};
use host_core::{progress::Progress, settings::DeviceChoice};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use tch::{Cuda, Device, Kind, Tensor};

/// The device for `choice`. `progress` is told which one it is, and why.
pub fn choose(choice: DeviceChoice, progress: &mut dyn Progress) -> Result<Device> {
    let (device, note) = match (choice, (choice != DeviceChoice::Cpu).then(load_cuda)) {
        (_, None) => (Device::Cpu, "device: cpu".into()),
        (_, Some(Ok(()))) => (Device::Cuda(0), "device: cuda".into()),
        (DeviceChoice::Cuda, Some(Err(why))) => {
            bail!("--device cuda needs a usable GPU, but {why}; use --device cpu")
        }
        (_, Some(Err(why))) => (Device::Cpu, format!("device: cpu, since {why}")),
    };
    progress.note(note);
    Ok(device)
}

/// The linker drops libtorch's CUDA library, as no symbol of it is named. It has to be loaded
/// before libtorch first looks for a GPU, since libtorch remembers the answer.
fn load_cuda() -> Result<()> {
    // Trying the driver first spares a machine with no GPU from loading gigabytes of libraries.
    load("libcuda.so.1").map_err(|_| anyhow!("no NVIDIA driver is installed"))?;
    load("libtorch_cuda.so").map_err(|error| {
        let cause = error.source().unwrap_or(&error);
        anyhow!("libtorch's CUDA libraries do not load ({cause}), which `cargo xtask setup` installs")
    })?;
    ensure!(Cuda::is_available(), "the NVIDIA driver shows no GPU that this libtorch can use");
    let trial = Tensor::f_ones([2, 2], (Kind::Float, Device::Cuda(0))).and_then(|ones| ones.f_mm(&ones));
    trial
        .map(drop)
        .map_err(|error| anyhow!("the GPU fails: {}", error.to_string().lines().next().unwrap_or_default()))
}

fn load(name: &str) -> Result<(), libloading::Error> {
    // SAFETY: these libraries are made to be loaded at run time, and they are never unloaded.
    unsafe { Library::open(Some(name), RTLD_NOW | RTLD_GLOBAL) }.map(std::mem::forget)
}
