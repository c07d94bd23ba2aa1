//! A Gymnasium environment in a Python subprocess. `bridge.py` documents the protocol.

use std::{
    io::{self, BufReader, Read, Write},
    path::Path,
    process::{self, ChildStdin, ChildStdout},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use host_child::Child;
use serde::Deserialize;

use super::{Backend, Command, Lane};
use crate::interface::Interface;

const BRIDGE: &str = include_str!("bridge.py");
/// How long the environments get to close.
const PATIENCE: Duration = Duration::from_secs(3);

const TERMINATED: u8 = 1;
const TRUNCATED: u8 = 2;
const MASKED: u8 = 4;

#[derive(Deserialize)]
pub struct Description {
    pub interface: Interface,
    pub time_limit: Option<u32>,
}

pub struct Gymnasium {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    actions: usize,
    message: Vec<u8>,
}

impl Gymnasium {
    /// `horizon` replaces a registered task's time limit.
    pub fn start(target: &str, python: &Path, horizon: Option<u32>) -> Result<(Self, Description)> {
        let (child, input, output) = Child::spawn(process::Command::new(python).args([
            "-c",
            BRIDGE,
            target,
            &horizon.unwrap_or(0).to_string(),
        ]))
        .with_context(|| format!("cannot start {}; choose an interpreter with --python", python.display()))?;
        let mut bridge = Self { child, input, output, actions: 0, message: Vec::new() };
        bridge.receive()?;
        let description: Description = serde_json::from_slice(&bridge.message)
            .context("the environment's spaces are past fieldq's limits")?;
        bridge.actions = description.interface.actions();
        Ok((bridge, description))
    }

    fn receive(&mut self) -> Result<()> {
        let mut header = [0_u32; 2];
        let mut read = || -> io::Result<()> {
            self.output.read_exact(bytemuck::cast_slice_mut(&mut header))?;
            // Any other header is stray output from before the bridge took over the pipe.
            if header[0] > 1 {
                return Err(io::ErrorKind::InvalidData.into());
            }
            self.message.resize(header[1] as usize, 0);
            self.output.read_exact(&mut self.message)
        };
        match read() {
            Ok(()) if header[0] == 0 => Ok(()),
            Ok(()) => bail!("{}", String::from_utf8_lossy(&self.message).trim_end()),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                bail!("the interpreter is not Python 3, or prints to standard output as it starts")
            }
            Err(_) => Err(self.died()),
        }
    }

    fn died(&mut self) -> anyhow::Error {
        match self.child.finish(PATIENCE) {
            Ok(status) => {
                anyhow!("the simulator's process died ({status}); its last words, if any, are above")
            }
            Err(error) => error.into(),
        }
    }
}

impl Backend for Gymnasium {
    fn run(&mut self, commands: &[(usize, Command)], lanes: &mut [Lane]) -> Result<()> {
        let mut request = vec![commands.len() as u32];
        request.extend(commands.iter().flat_map(|&(lane, command)| match command {
            Command::Reset(seed) => [lane as u32, 0, seed],
            Command::Step(action) => [lane as u32, 1, action as u32],
        }));
        self.input.write_all(bytemuck::cast_slice(&request)).map_err(|_| self.died())?;
        self.receive()?;
        let mut reply = &self.message[..];
        for &(lane, _) in commands {
            let (lane, mut flags) = (&mut lanes[lane], 0_u8);
            reply.read_exact(bytemuck::bytes_of_mut(&mut lane.reward))?;
            reply.read_exact(bytemuck::bytes_of_mut(&mut flags))?;
            reply.read_exact(bytemuck::cast_slice_mut(&mut lane.observation))?;
            (lane.terminated, lane.truncated) = (flags & TERMINATED != 0, flags & TRUNCATED != 0);
            lane.allowed.clear();
            if flags & MASKED != 0 {
                let allowed = reply.split_off(..self.actions).context("the bridge's reply is short")?;
                lane.allowed.extend(allowed.iter().map(|&entry| entry != 0));
            }
        }
        Ok(())
    }
}

impl Drop for Gymnasium {
    fn drop(&mut self) {
        // A request with no commands asks the bridge to close its environments.
        _ = self.input.write_all(&[0; 4]);
        _ = self.child.finish(PATIENCE);
    }
}
