//! Child processes that never outlive their parent.

use std::{
    io::{self, BufReader},
    os::{fd::AsFd, unix::process::CommandExt},
    process::{self, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::retry_on_intr,
    process::{Pid, Signal, WaitId, WaitIdOptions},
};

/// A child in a process group of its own, which is killed when this is dropped. If the thread
/// that started it dies first, even by `SIGKILL`, the child itself is killed.
#[derive(Debug)]
pub struct Child(process::Child);

impl Child {
    /// Starts `command`, and returns it with its standard input and output.
    pub fn spawn(command: &mut Command) -> io::Result<(Self, ChildStdin, BufReader<ChildStdout>)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let die_with_parent = || Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?);
        // SAFETY: the closure makes one system call, with no lock or allocation.
        let mut child = unsafe { command.pre_exec(die_with_parent) }.spawn()?;
        let input = child.stdin.take().expect("standard input is piped");
        let output = child.stdout.take().expect("standard output is piped");
        Ok((Self(child), input, BufReader::new(output)))
    }

    /// Aborts the child, which lets it say where it was.
    pub fn abort(&self) {
        _ = rustix::process::kill_process(Pid::from_child(&self.0), Signal::ABORT);
    }

    /// Gives the child `patience` to end by itself, and then kills what is left of its group.
    pub fn finish(&mut self, patience: Duration) -> io::Result<ExitStatus> {
        let (pid, deadline) = (Pid::from_child(&self.0), Instant::now() + patience);
        // The child is not reaped until after the kill, so its number cannot have been reused.
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while let Ok(ended) = rustix::process::waitid(WaitId::Pid(pid), peek) {
            if ended.is_some() || Instant::now() >= deadline {
                // This fails only when the whole group has gone already.
                _ = rustix::process::kill_process_group(pid, Signal::KILL);
                break;
            }
            thread::sleep(Duration::from_millis(1));
        }
        self.0.wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.finish(Duration::ZERO);
    }
}

/// Waits for up to `patience` until `reader` can be read or has ended, and says whether it can.
pub fn await_input(reader: &BufReader<impl AsFd>, patience: Duration) -> io::Result<bool> {
    let (mut waiting, timeout) = ([PollFd::new(reader.get_ref(), PollFlags::IN)], patience.try_into().ok());
    Ok(!reader.buffer().is_empty() || retry_on_intr(|| poll(&mut waiting, timeout.as_ref()))? > 0)
}
