//! Many copies of one environment, stepped together, whatever it is written in.

mod gymnasium;
mod native;

use std::path::{Path, PathBuf};

use agent_core::{Error, Mask, format::Kind, table::Next};
use agent_envs::{Builtin, DEFAULT_HORIZON};
use anyhow::{Context, Result, bail, ensure};
use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use crate::{
    exploration::random_action,
    interface::{Interface, describe},
};

/// The horizon of a task that states no time limit but is seen to end by itself within it.
const LONG_HORIZON: u32 = 10 * DEFAULT_HORIZON;

/// Which environment to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// A task of `agent-envs`, by name.
    Builtin(String),
    /// A Gymnasium environment, in a subprocess.
    Gymnasium {
        /// A registered id, or `/path/to/file.py:ClassName`.
        target: String,
        /// The interpreter.
        python: PathBuf,
    },
}

impl Source {
    /// Reads `cartpole`, `gym:ID` or `gym:path/to/file.py:ClassName`. `python` is asked for an
    /// interpreter only when one is needed.
    pub fn parse(text: &str, python: impl FnOnce() -> PathBuf) -> Result<Self> {
        let Some(target) = text.strip_prefix("gym:") else {
            builtin(text)?;
            return Ok(Self::Builtin(text.into()));
        };
        let target = match target.rsplit_once(".py:") {
            Some((stem, class)) => {
                let file = format!("{stem}.py");
                let file = Path::new(&file)
                    .canonicalize()
                    .with_context(|| format!("cannot find the simulator {file}"))?;
                format!("{}:{class}", file.display())
            }
            None if target.ends_with(".py") => {
                bail!("name the environment's class too: gym:{target}:ClassName")
            }
            None => target.into(),
        };
        Ok(Self::Gymnasium { target, python: python() })
    }
}

/// The built-in task with this name.
pub fn builtin(name: &str) -> Result<Builtin> {
    Builtin::named(name).with_context(|| {
        let names = Builtin::all().map(|mut task| task.environment().spec().name).join(", ");
        format!(
            "unknown environment `{name}`; use one of {names}, or gym:ID, or gym:path/to/file.py:ClassName"
        )
    })
}

/// What to do with one copy.
#[derive(Clone, Copy, Debug)]
pub enum Command {
    /// Start an episode with this seed.
    Reset(u32),
    /// Take the action with this index.
    Step(usize),
}

/// One copy of the environment, as its last command left it. It never resets by itself, so the
/// observation at an episode's end is the true last one.
#[derive(Clone, Debug, Default)]
pub struct Lane {
    /// The raw inputs.
    pub observation: Vec<f32>,
    /// Which actions are allowed; empty when the environment gave no mask.
    pub allowed: Vec<bool>,
    /// The last step's reward.
    pub reward: f64,
    /// Whether the task has ended, with nothing to follow.
    pub terminated: bool,
    /// Whether the episode was cut off, by the environment or by the horizon.
    pub truncated: bool,
    /// Whether it was the horizon alone that cut it off.
    pub cut_short: bool,
    /// The steps in this episode.
    pub steps: u32,
}

impl Lane {
    /// The allowed actions.
    pub fn mask(&self) -> Mask<'_> {
        mask(&self.allowed)
    }

    /// Whether the episode is over.
    pub fn ended(&self) -> bool {
        self.terminated || self.truncated
    }

    /// Where the last step led.
    pub fn next(&self) -> Next<'_, &[f32]> {
        Next::new(&self.observation, self.mask(), self.terminated, self.truncated)
    }
}

/// The mask with these entries, where none allows every action.
pub fn mask(allowed: &[bool]) -> Mask<'_> {
    if allowed.is_empty() { Mask::ALL } else { Mask::only(allowed) }
}

/// Runs the copies of one environment.
pub trait Backend {
    /// Carries out each command, and writes the observation, mask, reward and end flags into the
    /// lane that it names. A lane's first command is a reset.
    fn run(&mut self, commands: &[(usize, Command)], lanes: &mut [Lane]) -> Result<()>;
}

/// Copies of an environment, whose answers are checked.
pub struct Simulator {
    backend: Box<dyn Backend>,
    interface: Interface,
    horizon: u32,
    lanes: Vec<Lane>,
}

impl Simulator {
    /// Starts the environment. `horizon` replaces the default limit on an episode's steps.
    pub fn open(source: &Source, horizon: Option<u32>) -> Result<Self> {
        match source {
            Source::Builtin(name) => {
                let mut task = builtin(name)?;
                let spec = task.environment().spec();
                let backend = native::Native::new(task);
                Self::new(Box::new(backend), Interface::of_task(spec), horizon.or(Some(spec.horizon)))
            }
            Source::Gymnasium { target, python } => {
                let (backend, description) = gymnasium::Gymnasium::start(target, python, horizon)?;
                Self::new(Box::new(backend), description.interface, horizon.or(description.time_limit))
            }
        }
    }

    /// Wraps any backend. With no `horizon`, one episode of random play decides between a long
    /// one, for a task that ends by itself, and the default, for one that does not.
    pub fn new(backend: Box<dyn Backend>, interface: Interface, horizon: Option<u32>) -> Result<Self> {
        interface.check_limits()?;
        let mut simulator =
            Self { backend, interface, horizon: horizon.unwrap_or(LONG_HORIZON), lanes: Vec::new() };
        if horizon.is_none() && !simulator.ends_by_itself()? {
            simulator.horizon = DEFAULT_HORIZON;
        }
        Ok(simulator)
    }

    /// What it observes and does.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// The steps after which an episode is truncated.
    pub fn horizon(&self) -> u32 {
        self.horizon
    }

    /// A copy that has had a command.
    pub fn lane(&self, lane: usize) -> &Lane {
        &self.lanes[lane]
    }

    /// Gives each named lane its command. New lanes are made as they are named.
    pub fn run(&mut self, commands: &[(usize, Command)]) -> Result<()> {
        let Some(last) = commands.iter().map(|&(lane, _)| lane).max() else { return Ok(()) };
        let blank = || Lane { observation: vec![0.0; self.interface.inputs.len()], ..Lane::default() };
        self.lanes.resize_with(self.lanes.len().max(last + 1), blank);
        self.backend.run(commands, &mut self.lanes)?;
        for &(lane, command) in commands {
            let lane = &mut self.lanes[lane];
            lane.steps = if let Command::Step(_) = command { lane.steps + 1 } else { 0 };
            lane.cut_short = !lane.ended() && lane.steps >= self.horizon;
            lane.truncated |= lane.cut_short;
            check(lane, &self.interface)
                .with_context(|| format!("the simulator went wrong at step {} of an episode", lane.steps))?;
        }
        Ok(())
    }

    fn ends_by_itself(&mut self) -> Result<bool> {
        let mut random = agent_core::Random::seed_from_u64(0);
        self.run(&[(0, Command::Reset(0))])?;
        while !self.lanes[0].ended() {
            let action = random_action(self.lanes[0].mask(), self.interface.actions(), &mut random);
            self.run(&[(0, Command::Step(action))])?;
        }
        Ok(!self.lanes[0].cut_short)
    }
}

fn check(lane: &mut Lane, interface: &Interface) -> Result<()> {
    ensure!((lane.reward as f32).is_finite(), "the reward is {}", lane.reward);
    for (field, &value) in interface.inputs.iter().zip(&lane.observation) {
        let fits = match field.kind {
            Kind::Real => value.is_finite(),
            Kind::Choice { start, count } => {
                value.fract() == 0.0 && (0.0..count as f32).contains(&(value - start as f32))
            }
        };
        ensure!(fits, "the observation has {value} for {}", describe(field));
    }
    if !lane.allowed.is_empty() && !lane.allowed.contains(&true) {
        // Nothing is chosen once an episode is over, and simulators often mask everything there.
        ensure!(lane.ended() && !lane.cut_short, Error::AllMasked);
        lane.allowed.clear();
    }
    Ok(())
}
