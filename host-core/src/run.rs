//! A run's folder: `run.fqr` holds what was learned, so that export can be tried again;
//! `settings.toml` what it was learned with; and `policy.fqp` the result.

use std::{
    fs::{self, File, TryLockError},
    path::PathBuf,
    time::Instant,
};

use agent_core::format::envelope::Format;
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{
    check::Verdict,
    features::Features,
    files,
    interface::Interface,
    play::{LANES, play_policy, play_randomly, returns},
    policy::{PolicyFile, seal},
    seeds::{Purpose, Seeds},
    settings::Settings,
    simulator::{Simulator, Source},
};

const RUN: Format = Format { magic: *b"FQR\x1a", version: 1 };
const RUN_FILE: &str = "run.fqr";
const SETTINGS_FILE: &str = "settings.toml";
const POLICY_FILE: &str = "policy.fqp";

/// What to learn, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// The environment.
    pub source: Source,
    /// The settings, already checked.
    pub settings: Settings,
}

impl Job {
    /// Starts the environment.
    pub fn simulator(&self) -> Result<Simulator> {
        Simulator::open(&self.source, self.settings.horizon)
    }
}

/// A Rainbow network at one point of its training.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// What it sees of an observation.
    pub features: Features,
    /// The lowest and the highest atom.
    pub support: (f64, f64),
    /// Its parameters, in the trainer's order.
    pub parameters: Vec<f32>,
}

/// What training produced.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Learned {
    /// The best teacher so far.
    Teacher(Checkpoint),
    /// A table, which is its own policy.
    Table {
        /// The policy file.
        policy: Vec<u8>,
        /// The mean return of the episodes in the last half of training, exploration included.
        exploring_return: Option<f64>,
    },
}

/// A run, as stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// What was asked for.
    pub job: Job,
    /// What the environment observed and did.
    pub interface: Interface,
    /// The steps learned from.
    pub env_steps: u64,
    /// The time that took, choosing checkpoints included.
    pub train_seconds: f64,
    /// The result.
    pub learned: Learned,
}

/// What a finished export reports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// Where the policy is.
    pub policy: PathBuf,
    /// Its greedy return, on seeds that chose nothing.
    pub mean_return: f64,
    /// The standard error of that mean.
    pub standard_error: f64,
    /// The mean return of random play.
    pub random_return: f64,
    /// The episodes behind the policy's return.
    pub episodes: usize,
    /// The most steps in an episode.
    pub horizon: u32,
    /// The size of the file.
    pub policy_bytes: usize,
    /// The RAM that it needs on a board.
    pub ram_bytes: usize,
    /// The steps learned from.
    pub env_steps: u64,
    /// The time that learning took.
    pub train_seconds: f64,
    /// The time from then until the policy was written.
    pub export_seconds: f64,
    /// For a network, its check against the teacher.
    pub check: Option<Verdict>,
    /// For a table, its return while exploring.
    pub exploring_return: Option<f64>,
}

/// The folder of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunFolder(pub PathBuf);

impl RunFolder {
    /// Makes the folder ready for a new run, and [locks](Self::lock) it. An old run stays until
    /// the new one has something to save, and is replaced only with `overwrite`.
    pub fn claim(&self, overwrite: bool) -> Result<File> {
        let folder = self.0.display();
        fs::create_dir_all(&self.0).with_context(|| format!("cannot make the folder {folder}"))?;
        let lock = self.lock()?;
        let taken =
            [RUN_FILE, POLICY_FILE, SETTINGS_FILE].into_iter().find(|name| self.0.join(name).exists());
        if let Some(name) = taken.filter(|_| !overwrite) {
            bail!(
                "{folder} already holds a run's {name}; choose another --out, or replace it with --overwrite"
            );
        }
        Ok(lock)
    }

    /// Keeps other commands out of the folder until the returned file is dropped.
    pub fn lock(&self) -> Result<File> {
        let folder =
            File::open(&self.0).with_context(|| format!("cannot open the run {}", self.0.display()))?;
        if let Err(TryLockError::WouldBlock) = folder.try_lock() {
            bail!("another fieldq command is using {}", self.0.display());
        }
        Ok(folder)
    }

    /// Stores `run`, and removes any policy that came from what was stored before.
    pub fn save(&self, run: &Run) -> Result<()> {
        files::write(&self.0.join(RUN_FILE), &seal(RUN, &postcard::to_allocvec(run)?))?;
        files::write(&self.0.join(SETTINGS_FILE), toml::to_string(&run.job.settings)?.as_bytes())?;
        let policy = self.0.join(POLICY_FILE);
        if policy.exists() {
            fs::remove_file(policy)?;
        }
        Ok(())
    }

    /// Reads the stored run.
    pub fn load(&self) -> Result<Run> {
        let path = self.0.join(RUN_FILE);
        let bytes = files::read(&path)
            .with_context(|| format!("{} holds no run of `fieldq train`", self.0.display()))?;
        let decode = || anyhow::Ok(postcard::from_bytes(RUN.open(&bytes)?)?);
        decode().with_context(|| format!("{} is not a usable run", path.display()))
    }

    /// Scores `policy` on fresh seeds and writes it. The export began at `started`.
    pub fn publish(
        &self,
        run: &Run,
        simulator: &mut Simulator,
        policy: &PolicyFile,
        check: Option<Verdict>,
        started: Instant,
    ) -> Result<Summary> {
        let settings = &run.job.settings;
        let mut stream = Seeds::new(settings.seed, Purpose::Report);
        let seeds = stream.take(settings.export.episodes);
        let random_return = match check {
            Some(verdict) => verdict.random_return,
            None => {
                returns(&play_randomly(simulator, &stream.take(2 * LANES), &mut stream.generator())?).mean()
            }
        };
        let returns = returns(&play_policy(simulator, &seeds, policy)?);
        let path = self.0.join(POLICY_FILE);
        policy.write(&path)?;
        Ok(Summary {
            policy: path,
            mean_return: returns.mean(),
            standard_error: returns.standard_error(),
            random_return,
            episodes: returns.count(),
            horizon: simulator.horizon(),
            policy_bytes: policy.bytes().len(),
            ram_bytes: policy.policy().ram_bytes(),
            env_steps: run.env_steps,
            train_seconds: run.train_seconds,
            export_seconds: started.elapsed().as_secs_f64(),
            check,
            exploring_return: match run.learned {
                Learned::Table { exploring_return, .. } => exploring_return,
                Learned::Teacher(_) => None,
            },
        })
    }
}

impl Run {
    /// Starts the run's environment again, and checks that it has not changed its spaces.
    pub fn simulator(&self) -> Result<Simulator> {
        let simulator = self.job.simulator()?;
        self.interface
            .check_matches(simulator.interface())
            .context("the environment has changed since this run")?;
        Ok(simulator)
    }
}
