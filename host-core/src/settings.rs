//! Everything about a run that a user can choose. `docs/settings.md` lists the defaults.

use std::{fmt::Display, ops::RangeInclusive, path::Path};

use agent_core::{
    Fraction,
    table::{NumberType, Rule},
};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::files;

/// What learns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentKind {
    /// A Rainbow teacher, distilled into an int8 network.
    #[default]
    Rainbow,
    /// A table, by Q-learning.
    QLearning,
    /// A table, by SARSA.
    Sarsa,
}

impl AgentKind {
    /// The update rule, if this is a table.
    pub fn rule(self) -> Option<Rule> {
        match self {
            Self::Rainbow => None,
            Self::QLearning => Some(Rule::QLearning),
            Self::Sarsa => Some(Rule::Sarsa),
        }
    }
}

/// Where the teacher trains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeviceChoice {
    /// The GPU if one is usable, and else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The first NVIDIA GPU.
    Cuda,
}

/// Declares a group of settings, each with its default and, for a number, its range.
macro_rules! settings {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty = $default:expr $(, in $range:expr)?;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {
            fn check_ranges(&self) -> Result<()> {
                $($(within(stringify!($field), self.$field, $range)?;)?)*
                Ok(())
            }
        }
    };
}

settings! {
    /// The settings of a run.
    Settings {
        /// What learns.
        agent: AgentKind = AgentKind::default();
        /// Decides every random choice.
        seed: u64 = 0, in 0..=i64::MAX as u64;
        /// How many environment steps to learn from. By default, the learner decides.
        steps: Option<u64> = None, in 0..=1_000_000_000_000;
        /// The discount.
        gamma: f64 = 0.99, in 0.0..=1.0;
        /// Stop once greedy play earns this mean return.
        target_return: Option<f64> = None, in -1e30..=1e30;
        /// The steps after which an episode is truncated. By default, the task decides.
        horizon: Option<u32> = None, in 1..=100_000_000;
        /// Where the teacher trains.
        device: DeviceChoice = DeviceChoice::default();
        /// libtorch's threads. More than one is slower for networks of the default size.
        threads: u16 = 1, in 1..=256;
        /// The Rainbow teacher.
        rainbow: RainbowSettings = RainbowSettings::default();
        /// The tabular learners.
        table: TableSettings = TableSettings::default();
        /// The policy file.
        export: ExportSettings = ExportSettings::default();
    }
}

settings! {
    /// The settings of the Rainbow teacher.
    RainbowSettings {
        /// The units in each of the two hidden layers.
        width: usize = 64, in 2..=4096;
        /// The atoms of each return distribution.
        atoms: usize = 51, in 2..=1001;
        /// The transitions in one update.
        batch: usize = 64, in 1..=65_536;
        /// Adam's step size.
        learning_rate: f64 = 2e-3, in 1e-9..=1.0;
        /// The rewards in a return before it bootstraps.
        n_step: usize = 5, in 1..=1000;
        /// How far the target network moves toward the online one in each update.
        target_rate: f64 = 0.03, in 1e-9..=1.0;
        /// The environments stepped together, once for each update.
        environments: usize = 8, in 1..=1024;
        /// The random steps before the first update.
        warmup_steps: u64 = 2048, in 1..=100_000_000;
        /// The transitions that replay keeps.
        replay_capacity: usize = 200_000, in 1..=50_000_000;
        /// How strongly replay prefers surprising transitions.
        priority_exponent: f64 = 0.5, in 0.0..=1.0;
        /// The first exponent of the importance weights, which rises to 1.
        importance_start: f64 = 0.4, in 0.0..=1.0;
        /// The first size of the head's weight noise.
        noise: f64 = 0.5, in 0.0..=100.0;
        /// The first probability of starting a held random action.
        epsilon_start: f64 = 0.3, in 0.0..=1.0;
        /// The last such probability.
        epsilon_end: f64 = 0.01, in 0.0..=1.0;
        /// The updates over which epsilon falls and the importance exponent rises.
        anneal_updates: u64 = 4000, in 1..=1_000_000_000;
    }
}

settings! {
    /// The settings of the tabular learners.
    TableSettings {
        /// The type of the table's values.
        number: NumberType = NumberType::default();
        /// The probability of a random action, here and on the board.
        epsilon: f64 = 0.1, in 0.0..=1.0;
        /// The step size on the board. Training holds it for half of the steps and then lowers it.
        step_size: f64 = 0.2, in 1e-6..=1.0;
        /// The bins of each real input. By default, as many as fit the budget or 8 KiB.
        bins: Option<usize> = None, in 1..=4096;
    }
}

settings! {
    /// The settings of the policy file.
    ExportSettings {
        /// The most bytes that the file may have.
        budget: Option<usize> = None, in 1..=1 << 30;
        /// The share of the teacher's gain over random play that a student may lose.
        margin: f64 = 0.02, in 0.0..=1.0;
        /// The fresh episodes behind the reported return.
        episodes: usize = 100, in 1..=1_000_000;
    }
}

impl Settings {
    /// Reads a TOML file. What it leaves out keeps its default.
    pub fn read(path: &Path) -> Result<Self> {
        toml::from_str(&files::read_text(path)?)
            .with_context(|| format!("cannot use the settings in {}", path.display()))
    }

    /// Refuses a number outside its range, or a device that the agent cannot use.
    pub fn check(&self) -> Result<()> {
        let table_on_gpu = self.agent.rule().is_some() && self.device == DeviceChoice::Cuda;
        ensure!(!table_on_gpu, "tables learn on the CPU, with the board's own code; leave out --device cuda");
        self.check_ranges()?;
        self.rainbow.check_ranges()?;
        self.table.check_ranges()?;
        self.export.check_ranges()
    }

    /// The discount as the device holds it.
    pub fn discount(&self) -> Fraction {
        fraction(self.gamma)
    }
}

pub(crate) fn fraction(checked: f64) -> Fraction {
    Fraction::new(checked).expect("the settings were checked")
}

fn within<T: PartialOrd + Display>(
    name: &str,
    value: impl Into<Option<T>>,
    range: RangeInclusive<T>,
) -> Result<()> {
    if let Some(value) = value.into() {
        ensure!(
            range.contains(&value),
            "{name} is {value}, and must be from {} to {}",
            range.start(),
            range.end()
        );
    }
    Ok(())
}
