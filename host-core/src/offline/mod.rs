//! Learns from logs of transitions, with no simulator. Nothing can be tried out, so an action
//! counts only where the logs have tried it.

mod cells;
mod columns;
mod coverage;
mod infer;
mod log_file;
mod overlap;
mod reader;
mod table;
mod writer;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use coverage::Coverage;
pub use log_file::Row;
pub use reader::Logs;
pub use table::learn_table;
pub use writer::LogWriter;

use crate::{
    policy::PolicyFile,
    settings::{AgentKind, Settings},
};

/// What to learn from, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Study {
    /// A CSV file, or a folder of them.
    pub path: PathBuf,
    /// The policy whose inputs and actions the logs are of, and which the new one is to replace.
    pub like: Option<PolicyFile>,
    /// The settings, already checked.
    pub settings: Settings,
    /// Whether their agent was asked for. If not, a table learns on as that policy does.
    pub has_own_agent: bool,
}

/// What came of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Studied {
    /// The policy.
    pub policy: PolicyFile,
    /// Where the logs have data.
    pub coverage: Coverage,
    /// For a network, the share of logged states, which its student did not learn on, where that acts as its teacher does.
    pub agreement: Option<f64>,
}

impl Study {
    /// Refuses settings that need a simulator.
    pub fn check(&self) -> Result<()> {
        let settings = &self.settings;
        ensure!(settings.agent != AgentKind::Nfqca, "logs train discrete actions only; use another --agent");
        ensure!(settings.history == 1, "logs train no history; give the earlier values columns of their own");
        let needs_simulator = [
            ("--target-return", settings.target_return.is_some()),
            ("--horizon", settings.horizon.is_some()),
            ("--env-arg", !settings.env_args.is_empty()),
            ("--levels", !settings.levels.is_empty()),
        ];
        for (option, is_given) in needs_simulator {
            ensure!(!is_given, "{option} is for a simulator, and logs have none");
        }
        Ok(())
    }

    /// The sequence number of the new policy.
    pub fn sequence(&self) -> u32 {
        self.like.as_ref().map_or(0, |like| like.policy().body().sequence.saturating_add(1))
    }
}
