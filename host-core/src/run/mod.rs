//! A run of training: what was asked for, what was learned, and the folder that keeps them.

mod folder;
mod metrics;
mod summary;
mod tensorboard;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use folder::RunFolder;
pub use metrics::Measurement;
pub use summary::{Finished, Summary, TeacherSummary};

use crate::{
    features::Features,
    interface::Interface,
    settings::Settings,
    simulator::{Simulator, Source},
};

/// What to learn, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// The environment.
    pub source: Source,
    /// The settings, already checked.
    #[serde(with = "as_toml")]
    pub settings: Settings,
}

impl Job {
    /// Starts the environment.
    pub fn simulator(&self) -> Result<Simulator> {
        Simulator::open(&self.source, self.settings.setup())
    }
}

/// A teacher at one point of its training.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// What it sees of a state.
    pub features: Features,
    /// The lowest and the highest value that it can predict.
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
    /// How learning went.
    #[serde(with = "as_json")]
    pub metrics: Vec<Measurement>,
    /// The result.
    pub learned: Learned,
    /// All else that the learner needs to carry on, in its own encoding.
    pub state: Vec<u8>,
}

impl Run {
    /// Starts the run's environment again, and checks that it has not changed its spaces.
    pub fn simulator(&self) -> Result<Simulator> {
        let simulator = self.job.simulator()?;
        self.interface
            .check_matches(simulator.interface())
            .context("the environment has changed since this run")?;
        ensure!(
            self.interface.image == simulator.interface().image,
            "the bounds of the image have changed since this run"
        );
        Ok(simulator)
    }
}

/// Stores a run, in the place of what it stored before. Any such closure is one.
pub trait Save: FnMut(&Run) -> Result<()> {}

impl<Closure: FnMut(&Run) -> Result<()>> Save for Closure {}

/// Counts a run's time across resumes, and says when to save it.
#[derive(Debug)]
pub struct Clock {
    started: Instant,
    earlier_seconds: f64,
    interval: Duration,
    next_save: Instant,
}

impl Clock {
    /// Saving takes at most one part in this many of the time, however large the run.
    const SAVING_PARTS: u32 = 10;

    /// Starts now, for a new run or for a `stored` one.
    pub fn start(settings: &Settings, stored: Option<&Run>) -> Self {
        let (started, interval) = (Instant::now(), Duration::from_secs_f64(settings.checkpoint_seconds));
        Self {
            started,
            earlier_seconds: stored.map_or(0.0, |run| run.train_seconds),
            interval,
            next_save: started + interval,
        }
    }

    /// The time spent on the run.
    pub fn seconds(&self) -> f64 {
        self.earlier_seconds + self.started.elapsed().as_secs_f64()
    }

    /// Calls `save` with [`Clock::seconds`] if a checkpoint is due. With no interval, one always is.
    pub fn tick(&mut self, save: impl FnOnce(f64) -> Result<()>) -> Result<()> {
        let now = Instant::now();
        if now >= self.next_save {
            save(self.seconds())?;
            if !self.interval.is_zero() {
                self.next_save = now + self.interval.max(Self::SAVING_PARTS * now.elapsed());
            }
        }
        Ok(())
    }
}

/// postcard has no field names, so what may gain a field is stored as text inside it.
macro_rules! as_text {
    ($module:ident, $format:ident) => {
        mod $module {
            use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

            pub fn serialize<S: Serializer>(
                value: &impl Serialize,
                serializer: S,
            ) -> Result<S::Ok, S::Error> {
                $format::to_string(value).map_err(ser::Error::custom)?.serialize(serializer)
            }

            pub fn deserialize<'de, D: Deserializer<'de>, T: de::DeserializeOwned>(
                from: D,
            ) -> Result<T, D::Error> {
                $format::from_str(&String::deserialize(from)?).map_err(de::Error::custom)
            }
        }
    };
}
as_text!(as_json, serde_json);
as_text!(as_toml, toml);
