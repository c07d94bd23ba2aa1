use std::{fmt, path::PathBuf};

use agent_core::table::NumberType;
use anyhow::{Result, ensure};
use clap::Args;
use host_core::{
    import::{self, Imported, Original},
    installation, launch,
    progress::Progress,
    quantize::FloatNetwork,
    run::Job,
    settings::{AgentKind, Settings},
    statistics::Rounded,
    students::Search,
};
use serde::Serialize;

use crate::{
    options::{EnvArgs, ExportOptions, set, word},
    output::Bar,
    paths::check_replaces,
    written::Written,
};

/// Below this, a policy that no closed loop has checked gets a warning.
const GOOD_AGREEMENT: f64 = 0.95;

#[derive(Args)]
pub struct Import {
    /// A Q-network as .onnx, a Q-table as .npy or .csv, or a Stable-Baselines3 DQN as .zip. Loading a .zip runs the code that is pickled in it, so it must be one that you trust.
    #[arg(value_name = "FILE")]
    original: PathBuf,
    /// Where to write the policy.
    #[arg(long, value_name = "POLICY")]
    out: PathBuf,
    /// Replace that file if it exists.
    #[arg(long)]
    overwrite: bool,
    /// A CSV file of raw observations that cover each input's range: a header, then one a row.
    #[arg(long, value_name = "FILE", help_heading = "Networks")]
    calibrate: Option<PathBuf>,
    /// The environment, as for `train`. The policy is checked in it, and a network is shrunk.
    #[arg(long)]
    env: Option<String>,
    /// Check the network in the environment without shrinking it.
    #[arg(long, conflicts_with = "hidden", help_heading = "Networks")]
    keep_shape: bool,
    /// The saved VecNormalize of a .zip that was trained behind one. It is a pickle too.
    #[arg(long, value_name = "FILE", help_heading = "Networks")]
    vec_normalize: Option<PathBuf>,
    /// A TOML file of settings, such as a table's [edges]. Options given here win over it.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The discount that it was trained with, which learning in the field needs [default: a .zip's own, or 0.99].
    #[arg(long)]
    gamma: Option<f64>,
    /// Cut episodes off after this many steps [default: the task's time limit].
    #[arg(long, value_name = "STEPS", requires = "env")]
    horizon: Option<u32>,
    #[command(flatten)]
    env_args: EnvArgs,
    /// The levels that a Box action was cut into, as in 5, or 5,3 for each dimension.
    #[arg(long, value_name = "N", value_delimiter = ',', requires = "env")]
    levels: Option<Vec<u32>>,
    /// q16.16, q8.8 or f32 [default: q16.16].
    #[arg(long, value_parser = word::<NumberType>, help_heading = "Tables")]
    number: Option<NumberType>,
    #[command(flatten)]
    export: ExportOptions,
}

#[derive(Serialize)]
pub struct Made {
    #[serde(flatten)]
    written: Written,
    #[serde(flatten)]
    imported: Imported,
}

impl Import {
    pub fn run(self) -> Result<Made> {
        check_replaces(&self.out, self.overwrite)?;
        let source = self.env.map(|env| self.export.python.source(&env)).transpose()?;
        if import::is_pickled(&self.original) {
            eprintln!("note: loading {} runs the Python code that is pickled in it", self.original.display());
            if self.vec_normalize.is_none() {
                eprintln!(
                    "note: a .zip does not say whether it was trained behind a VecNormalize; if so, give --vec-normalize"
                );
            }
        }
        let python = self.export.python.chosen()?;
        let original = Original::read(&self.original, self.vec_normalize.as_deref(), || {
            python.unwrap_or_else(installation::python)
        })?;

        let mut base = Settings::preset(AgentKind::QLearning);
        if let Original::Network(network) = &original {
            base = Settings::default();
            set(&mut base.gamma, network.gamma);
            if network.subtracts_highest() {
                eprintln!(
                    "note: the board subtracts the mean advantage, not the highest; that moves a state's Q-values together and changes no action"
                );
            }
        }
        let mut settings = Settings::layered(Some(&base), self.config.as_deref(), None)?;
        settings.env_args.extend(self.env_args.arguments());
        set(&mut settings.gamma, self.gamma);
        set(&mut settings.horizon, self.horizon);
        set(&mut settings.levels, self.levels);
        set(&mut settings.table.number, self.number);
        self.export.apply(&mut settings)?;
        ensure!(settings.history == 1, "an imported network sees one observation; leave out history");
        ensure!(
            source.is_some() || settings.export.hidden.is_empty(),
            "a network gets another shape only in an --env"
        );

        let job = source.map(|source| Job { source, settings: settings.clone() });
        let shrink =
            |network: &FloatNetwork, observations: &[Vec<f32>], bytes, progress: &mut dyn Progress| {
                let (Some(job), false) = (job.clone(), self.keep_shape) else { return Ok(Search::default()) };
                launch::shrink(job, network, observations, bytes, progress)
            };
        let mut simulator = job.as_ref().map(Job::simulator).transpose()?;
        let imported = original.import(
            self.calibrate.as_deref(),
            simulator.as_mut(),
            &settings,
            shrink,
            &mut Bar::new(),
        )?;
        let written = Written::write(&imported.file, self.out)?;
        match &imported.played {
            None if imported.action_agreement < GOOD_AGREEMENT => {
                eprintln!(
                    "warning: int8 changes many actions; an outlier or too wide a range in --calibrate costs precision, and --env checks the return"
                )
            }
            Some(played) if played.mean_return <= played.random_return => {
                eprintln!(
                    "warning: the policy plays no better than random; was it trained on this environment, with no wrapper?"
                )
            }
            _ => (),
        }
        Ok(Made { written, imported })
    }
}

impl fmt::Display for Made {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Imported { action_agreement, observations, played, .. } = &self.imported;
        write!(f, "{:11}", self.written)?;
        let percent = (action_agreement * 1000.0).floor() / 10.0;
        writeln!(f, "agreement  {percent}% of the original's actions, over {observations} observations")?;
        let Some(played) = played else { return writeln!(f, "return     not checked; that takes --env") };
        let (mean, error) = (Rounded(played.mean_return), Rounded(played.standard_error));
        writeln!(f, "return     {mean} ± {error} (standard error) over {} fresh episodes", played.episodes)?;
        played
            .original_return
            .iter()
            .try_for_each(|&original| writeln!(f, "original   {} on the same episodes", Rounded(original)))?;
        match played.check {
            Some(verdict) => writeln!(f, "check      {verdict}"),
            None => writeln!(f, "random     {}", Rounded(played.random_return)),
        }
    }
}
