use std::{fmt, num::NonZero, path::PathBuf, thread};

use anyhow::Result;
use clap::{Args, value_parser};
use host_core::{
    installation,
    run::RunFolder,
    statistics::Rounded,
    sweep::{self, Ranking, Variation, Venue},
};
use serde::Serialize;

use crate::{output::Bar, training::Training};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Sweep {
    /// The environment, as `train` takes it.
    env: String,
    /// The folder for the trials, the ranking and the best policy. The same command carries on there after a kill.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Train again the trials that are already there.
    #[arg(long)]
    overwrite: bool,
    /// A setting and the values to try, as in learning_rate=1e-3,2e-3. Repeat it for every combination.
    #[arg(long, value_name = "KEY=VALUES", value_parser = |text: &str| text.parse::<Variation>())]
    vary: Vec<Variation>,
    /// How many seeds each combination gets, from --seed on.
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u16).range(1..))]
    seeds: u16,
    /// How many trials run side by side on the CPU [default: one for each core].
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// How many trials train as one model [default: 64 on a GPU, and else 1].
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    batch: Option<u16>,
    /// Run the trials on the Ray cluster at this address.
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["jobs", "batch"])]
    ray: Option<String>,
    #[command(flatten)]
    training: Training,
}

#[derive(Serialize)]
pub struct Swept(Ranking);

impl Sweep {
    pub fn run(self) -> Result<Swept> {
        let (python, folder) = (&self.training.export.python, RunFolder(self.out));
        let base = |agent| self.training.settings(None, agent);
        let trials = sweep::plan(&python.source(&self.env)?, base, &self.vary, self.seeds.into(), &folder)?;
        trials
            .iter()
            .map(|trial| trial.job.settings.unused())
            .reduce(|a, b| b.and(a))
            .flatten()
            .inspect(|warning| eprintln!("{warning}"));
        let venue = match self.ray {
            Some(address) => {
                Venue::Ray { address, python: python.chosen()?.unwrap_or_else(installation::python) }
            }
            None => Venue::Local {
                trainer: installation::trainer()?,
                jobs: self
                    .jobs
                    .map_or_else(|| thread::available_parallelism().map_or(1, NonZero::get), usize::from),
                batch: self.batch.map(usize::from),
            },
        };
        sweep::sweep(&folder, &trials, &venue, self.overwrite, &mut Bar::new()).map(Swept)
    }
}

impl fmt::Display for Swept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |number: Option<f64>| number.map_or("-".into(), |number| Rounded(number).to_string());
        writeln!(f, "rank     return    ± 95%    bytes  seeds  settings")?;
        for (rank, own) in (1..).zip(&self.0.ranking) {
            let [mean, interval, bytes] =
                [own.mean_return, own.interval, own.policy_bytes.map(f64::round)].map(show);
            let remark = match own.failed {
                0 if rank > 1 && own.overlaps_best => " (overlaps the first)".into(),
                0 => String::new(),
                failed => format!(" ({failed} failed)"),
            };
            writeln!(
                f,
                "{rank:<4} {mean:>10} {interval:>8} {bytes:>8} {:>6}  {}{remark}",
                own.finished,
                own.variant.escape_debug()
            )?;
        }
        let Some(best) = &self.0.best else { return Ok(()) };
        writeln!(f, "\npolicy     {}, from {}", best.policy.display(), best.run.display())?;
        writeln!(
            f,
            "return     {} ± {} (standard error) on fresh episodes",
            Rounded(best.mean_return),
            Rounded(best.standard_error)
        )
    }
}
