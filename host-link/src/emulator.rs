//! Boots firmware in QEMU, with the board's UART on a pipe.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    os::{
        fd::AsRawFd,
        unix::{fs::FileExt, net::UnixStream, process::CommandExt},
    },
    process::{self, ChildStdin, ChildStdout, Command},
    time::Duration,
};

use agent_core::link::{self, Reply};
use anyhow::{Context, Result, anyhow, bail, ensure};
use host_child::Child;
use rustix::io::{FdFlags, fcntl_setfd};
use serde_json::{Value, json};
use tempfile::tempfile;

use crate::{Board, Firmware, Machine, Storage, Wire, wire::Frames};

/// The longest that an emulated board may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);

/// A view into the memory of an emulated board, for as long as its [`Board`] lasts.
pub struct Emulator {
    machine: Machine,
    monitor: BufReader<UnixStream>,
}

impl Emulator {
    /// Boots the board's firmware on `storage`. `log` gets each line that it logs, and `extend`
    /// may add to QEMU's arguments.
    pub fn boot(
        machine: Machine,
        storage: &Storage,
        log: impl FnMut(&str) + 'static,
        extend: impl FnOnce(&mut Command) -> Result<()>,
    ) -> Result<(Board, Self)> {
        let firmware = Firmware::of(storage.target)?;
        // These files have no names, so they go with this process however it ends.
        let (image, messages) = (tempfile()?, tempfile()?);
        image.set_len(1)?;
        storage.pages().try_for_each(|(offset, page)| image.write_all_at(page, offset as u64))?;
        let mut qemu = machine.qemu(&firmware.path);
        let monitor = BufReader::new(attach_socket(&mut qemu, "monitor")?);
        let address = storage.target.storage_address;
        qemu
            // The multiplexer's buffer makes a UART with no FIFO six times as fast. No byte is 256,
            // so none is taken for its escape character.
            .args(["-chardev", "stdio,id=uart,signal=off,mux=on", "-echr", "256", "-serial", "chardev:uart"])
            .args(["-mon", "chardev=monitor,mode=control"])
            .args(["-device", &format!("loader,file={},addr={address},force-raw=on", path_of(&image))])
            .stderr(messages.try_clone()?);
        extend(&mut qemu)?;
        let (child, input, output) = Child::spawn(&mut qemu).with_context(|| {
            format!("cannot start {}; `fieldq doctor` says how to get it", machine.emulator[0])
        })?;
        drop(qemu);

        // What is sent before the firmware listens would stay in the multiplexer.
        let mut pipe = Pipe { child, input, output: Frames::new(output), messages };
        loop {
            let mut frame = pipe.receive(PATIENCE)?.context("the emulated board did not start")?;
            if !matches!(link::decode(&mut frame), Ok((0_u8, Reply::Log(_)))) {
                break;
            }
        }
        let mut board = Board::connect(pipe, None, PATIENCE, firmware.listener(log)?)?;
        board.machine = Some(machine);
        Ok((board, Self { machine, monitor }))
    }

    /// The storage as it is now.
    pub fn storage(&mut self) -> Result<Storage> {
        let target = self.machine.target();
        Ok(Storage { target, words: self.words(target.storage_address, target.geometry.bytes() / 4)? })
    }

    /// Any of the board's memory.
    pub fn words(&mut self, address: u32, count: usize) -> Result<Vec<u32>> {
        let (mut dump, mut words) = (tempfile()?, vec![0_u32; count]);
        // That is refused from the second time on, which does no harm.
        self.command(json!({ "execute": "qmp_capabilities" }))?;
        let arguments = json!({ "val": address, "size": 4 * count, "filename": path_of(&dump) });
        let answer = self.command(json!({ "execute": "memsave", "arguments": arguments }))?;
        ensure!(answer.get("return").is_some(), "QEMU cannot read the board's memory: {answer}");
        dump.read_exact(bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }

    fn command(&mut self, command: Value) -> Result<Value> {
        self.monitor
            .get_mut()
            .write_all(command.to_string().as_bytes())
            .context("the emulated board stopped")?;
        for line in (&mut self.monitor).lines() {
            let answer: Value = line?.parse()?;
            if answer.get("return").or(answer.get("error")).is_some() {
                return Ok(answer);
            }
        }
        bail!("the emulated board stopped")
    }
}

/// Gives QEMU a character device with this `id`, and returns its other end. It has no address, so
/// no other program can reach it.
pub fn attach_socket(qemu: &mut Command, id: &str) -> Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    qemu.args(["-chardev", &format!("socket,id={id},fd={}", theirs.as_raw_fd())]);
    // SAFETY: the closure makes one system call, with no lock or allocation.
    unsafe { qemu.pre_exec(move || Ok(fcntl_setfd(&theirs, FdFlags::empty())?)) };
    Ok(ours)
}

fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd())
}

struct Pipe {
    child: Child,
    input: ChildStdin,
    output: Frames<ChildStdout>,
    /// QEMU's standard error.
    messages: File,
}

impl Pipe {
    fn stopped(&mut self) -> anyhow::Error {
        _ = self.child.finish(Duration::from_secs(1));
        let messages =
            self.messages.rewind().and_then(|()| io::read_to_string(&self.messages)).unwrap_or_default();
        anyhow!("the emulated board stopped\n{}", messages.trim_end())
    }
}

impl Wire for Pipe {
    fn send(&mut self, frame: &[u8]) -> Result<()> {
        self.input.write_all(frame).map_err(|_| self.stopped())
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Vec<u8>>> {
        self.output.next(patience).map_err(|_| self.stopped())
    }
}
