//! An environment in a process of its own: Python with `bridge.py`, or a program in Rust.

use std::{
    env,
    ffi::OsString,
    io::{self, BufReader, Read, Write},
    path::Path,
    process::{self, ChildStdin, ChildStdout},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use host_child::{Child, await_input};

use super::{
    Command, Lane, Setup,
    protocol::{DYNAMICS, Description, SHARES_RANDOM, read_dynamics, read_outcome, write_request},
};
use crate::{interface::Interface, model::Model};

const BRIDGE: &str = include_str!("bridge.py");
/// How long the environments get to close.
const PATIENCE: Duration = Duration::from_secs(3);

/// The variable with the seconds that a simulator may take to start or to answer, and their default.
const TIMEOUT: (&str, u64) = ("FIELDQ_SIMULATOR_TIMEOUT", 120);

pub struct Subprocess {
    /// Its program and arguments.
    words: Vec<OsString>,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// What it means if the process writes something that is no reply.
    stray_output: &'static str,
    message: Vec<u8>,
    timeout: Duration,
}

impl Subprocess {
    /// The set-up's horizon replaces a registered task's time limit.
    pub fn gymnasium(target: &str, python: &Path, setup: &Setup) -> Result<(Self, Description)> {
        let (horizon, arguments) =
            (setup.horizon.unwrap_or(0).to_string(), serde_json::to_string(&setup.arguments)?);
        let words = [python.into()]
            .into_iter()
            .chain(["-c", BRIDGE, target, &horizon, &arguments].map(OsString::from));
        let process = Self::start(
            words.collect(),
            "the interpreter is not Python 3, or prints to standard output as it starts",
        );
        process
            .with_context(|| {
                format!("cannot start {}; choose an interpreter with --python", python.display())
            })?
            .greet()
    }

    pub fn program(program: &Path) -> Result<(Self, Description)> {
        let process = Self::start(
            vec![program.into()],
            "the program must call host_core::simulator::serve before it prints anything",
        );
        process
            .with_context(|| format!("cannot start {}; name the built program", program.display()))?
            .greet()
    }

    /// So many more of the same, which start side by side.
    pub fn twins(&self, count: usize) -> Result<Vec<Self>> {
        let started = (0..count)
            .map(|_| Self::start(self.words.clone(), self.stray_output))
            .collect::<Result<Vec<_>>>()?;
        started.into_iter().map(|twin| Ok(twin.greet()?.0)).collect()
    }

    /// Whether a Gymnasium environment's steps have drawn from a generator that all its copies share.
    pub fn shares_random(&mut self) -> Result<bool> {
        self.input.write_all(&SHARES_RANDOM.to_le_bytes()).map_err(|_| self.died())?;
        self.receive().map(|()| self.message != [0])
    }

    /// Has it start on some commands.
    pub fn send(&mut self, commands: &[(usize, Command)], interface: &Interface) -> Result<()> {
        self.input
            .write_all(bytemuck::cast_slice(&write_request(commands, interface)))
            .map_err(|_| self.died())
    }

    /// Waits for the outcomes of those.
    pub fn collect(
        &mut self,
        commands: &[(usize, Command)],
        lanes: &mut [Lane],
        interface: &Interface,
    ) -> Result<()> {
        self.receive()?;
        let mut reply = &self.message[..];
        for &(lane, _) in commands {
            if read_outcome(&mut reply, &mut lanes[lane]).context("the simulator's reply is short")? {
                interface.expand_mask(&mut lanes[lane].allowed)?;
            }
        }
        Ok(())
    }

    /// The model in the table `P` of a Gymnasium environment that has this `interface`.
    pub fn model(&mut self, interface: Interface) -> Result<Model> {
        self.input.write_all(&DYNAMICS.to_le_bytes()).map_err(|_| self.died())?;
        self.receive()?;
        let (starts, transitions) = read_dynamics(&self.message);
        Model::new(interface, starts, transitions).context("cannot use the environment's P")
    }

    fn start(words: Vec<OsString>, stray_output: &'static str) -> Result<Self> {
        let seconds = env::var(TIMEOUT.0).map_or(Ok(TIMEOUT.1), |text| text.trim().parse());
        let timeout =
            Duration::from_secs(seconds.with_context(|| format!("{} is whole seconds", TIMEOUT.0))?);
        let (child, input, output) = Child::spawn(process::Command::new(&words[0]).args(&words[1..]))?;
        Ok(Self { words, child, input, output, stray_output, message: Vec::new(), timeout })
    }

    fn greet(mut self) -> Result<(Self, Description)> {
        self.receive()?;
        let mut description: Description = serde_json::from_slice(&self.message)
            .context("the environment's spaces are past fieldq's limits")?;
        if let Some(image) = description.interface.image.take() {
            description.interface = description.interface.seeing(image)?;
        }
        Ok((self, description))
    }

    fn receive(&mut self) -> Result<()> {
        if !await_input(&self.output, self.timeout)? {
            self.child.abort();
            self.child.finish(PATIENCE)?;
            bail!(
                "the simulator has not answered for {} seconds; Python says above where it was. If it is only slow, raise {}",
                self.timeout.as_secs(),
                TIMEOUT.0
            );
        }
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
            Err(error) if error.kind() == io::ErrorKind::InvalidData => bail!(self.stray_output),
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

impl Drop for Subprocess {
    fn drop(&mut self) {
        // A request with no commands asks the bridge to close its environments.
        _ = self.input.write_all(&[0; 4]);
        _ = self.child.finish(PATIENCE);
    }
}
