use std::{fmt, path::PathBuf};

use agent_core::table::NumberType;
use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use host_core::{
    policy::PolicyFile,
    predict::{Phase, Phased, Request, Return},
    progress::Progress,
    settings::{AgentKind, Settings},
    simulator::Simulator,
    statistics::Rounded,
    values_file,
};
use serde::{Deserialize, Serialize};

use crate::{
    environment::Environment,
    options::{probability, set, word},
    output::{Bar, StateValues},
    paths::{check_distinct, check_replaces},
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Method {
    #[serde(alias = "td0", alias = "td(0)")]
    Td,
    #[serde(alias = "n-step-td")]
    NStep,
    #[serde(alias = "mc")]
    MonteCarlo,
    #[serde(alias = "phased-td")]
    Phased,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Predict {
    /// The policy file, a table or a network.
    policy: PathBuf,
    #[command(flatten)]
    environment: Environment,
    /// td, n-step, monte-carlo, or for a known model phased.
    #[arg(long, value_parser = word::<Method>, default_value = "n-step")]
    method: Method,
    /// The rewards in a return [default: 8 for n-step; for phased, a schedule that lowers it].
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    n_step: Option<u32>,
    /// The discount [default: the policy's].
    #[arg(long)]
    gamma: Option<f64>,
    /// The probability that a random action takes the place of the policy's.
    #[arg(long, default_value_t = 0.0, value_parser = probability)]
    epsilon: f64,
    /// Decides every random choice.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// A CSV file for the values.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace that file if it exists.
    #[arg(long, requires = "out")]
    overwrite: bool,
    #[command(flatten)]
    played: PlayedOptions,
    #[command(flatten)]
    phased: PhasedOptions,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "From episodes")]
struct PlayedOptions {
    /// How many episodes to learn from [default: 1000].
    #[arg(long, value_parser = value_parser!(u32).range(1..=100_000_000))]
    episodes: Option<u32>,
    /// Cut episodes off after this many steps [default: the run's, or the task's time limit].
    #[arg(long, value_name = "STEPS")]
    horizon: Option<u32>,
    /// A constant step size [default: one that falls with a state's visits].
    #[arg(long)]
    step_size: Option<f64>,
    /// q16.16, q8.8 or f32 [default: f32].
    #[arg(long, value_parser = word::<NumberType>)]
    number: Option<NumberType>,
    /// The bins of each real input [default: a table's own, or up to 2,048 states].
    #[arg(long)]
    bins: Option<usize>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Phased")]
struct PhasedOptions {
    /// How many times every value is estimated anew [default: 10].
    #[arg(long, value_parser = value_parser!(u32).range(1..=100_000))]
    phases: Option<u32>,
    /// The returns from each state in each phase [default: 1000].
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    trajectories: Option<u32>,
    /// The probability with which the bound is to hold [default: 0.95].
    #[arg(long)]
    confidence: Option<f64>,
}

#[derive(Serialize)]
pub struct Predicted {
    method: Method,
    gamma: f64,
    #[serde(flatten)]
    evidence: Evidence,
    #[serde(flatten)]
    values: StateValues,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Evidence {
    Played { episodes: usize, env_steps: u64, visits: Vec<u32> },
    Phased { error_bound: f64, error: f64, confidence: f64, phases: Vec<Phase> },
}

impl Predict {
    pub fn run(self) -> Result<Predicted> {
        match self.method {
            Method::Phased => ensure!(
                self.played == PlayedOptions::default(),
                "phased plays no episodes; see its own options in --help"
            ),
            _ => ensure!(
                self.phased == PhasedOptions::default(),
                "--phases, --trajectories and --confidence are for --method phased"
            ),
        }
        ensure!(
            self.n_step.is_none() || matches!(self.method, Method::NStep | Method::Phased),
            "--n-step is for --method n-step or phased"
        );
        self.out.iter().try_for_each(|out| check_replaces(out, self.overwrite))?;
        let file = PolicyFile::read(&self.policy)?;
        let (source, setup) = self.environment.choose(&self.policy, &file, self.played.horizon)?;
        self.out.iter().try_for_each(|out| source.check_spares(out))?;
        check_distinct(self.out.iter().chain([&self.policy])).context("--out is the policy itself")?;
        let mut settings =
            Settings { seed: self.seed, horizon: setup.horizon, ..Settings::preset(AgentKind::Sarsa) };
        settings.gamma = self.gamma.unwrap_or(file.gamma());
        settings.table.number = self.played.number.unwrap_or(NumberType::F32);
        set(&mut settings.table.step_size, self.played.step_size);
        set(&mut settings.table.bins, self.played.bins);
        settings.check()?;
        let mut bar = Bar::new();
        let finish = |values: Vec<Option<f64>>, label: &dyn Fn(usize) -> String, evidence| {
            self.out.iter().try_for_each(|out| values_file::write(out, &values, label))?;
            Ok(Predicted {
                method: self.method,
                gamma: settings.gamma,
                evidence,
                values: StateValues::new(values, label),
            })
        };

        let target = match self.method {
            Method::Td => Return::Steps(1),
            Method::NStep => Return::Steps(self.n_step.unwrap_or(8)),
            Method::MonteCarlo => Return::Whole,
            Method::Phased => {
                let chain = source.model(setup.arguments)?.under(Some(&file), self.epsilon)?;
                let phased = Phased {
                    gamma: settings.gamma,
                    k: self.n_step,
                    phases: self.phased.phases.unwrap_or(10),
                    trajectories: self.phased.trajectories.unwrap_or(1000),
                    confidence: self.phased.confidence.unwrap_or(0.95),
                    seed: self.seed,
                };
                let mut done = 1..;
                let (values, phases) = phased.run(&chain, |_| {
                    bar.advance("predicting", done.next().unwrap_or(0), phased.phases.into(), String::new())
                })?;
                let &Phase { error_bound, error, .. } = phases.last().context("there is a phase")?;
                let evidence = Evidence::Phased { error_bound, error, confidence: phased.confidence, phases };
                return finish(values.into_iter().map(Some).collect(), &|state| chain.label(state), evidence);
            }
        };
        let mut simulator = Simulator::open(&source, setup)?;
        let episodes = self.played.episodes.unwrap_or(1000) as usize;
        let found = Request { file: &file, epsilon: self.epsilon, target, episodes, settings: &settings }
            .run(&mut simulator, &mut bar)?;
        let evidence = Evidence::Played { episodes, env_steps: found.steps, visits: found.visits };
        finish(found.values, &found.binning.labeller(&file.interface())?, evidence)
    }
}

impl fmt::Display for Predicted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.values)?;
        match &self.evidence {
            Evidence::Played { episodes, env_steps, visits } => {
                let met = visits.iter().filter(|&&visits| visits > 0).count();
                writeln!(f, "states     {met} of {} were met", visits.len())?;
                writeln!(
                    f,
                    "learned    from {env_steps} steps in {episodes} episodes, at gamma {}",
                    self.gamma
                )
            }
            Evidence::Phased { error_bound, error, confidence, phases } => {
                let lengths: Vec<String> = phases.iter().map(|phase| phase.k.to_string()).collect();
                writeln!(f, "k          {}, at gamma {}", lengths.join(", "), self.gamma)?;
                writeln!(f, "bound      {}, with confidence {confidence}", Rounded(*error_bound))?;
                writeln!(f, "error      {} at most, against the exact values", Rounded(*error))
            }
        }
    }
}
