use std::{fmt, path::PathBuf, time::Instant};

use agent_core::table::NumberType;
use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use host_core::{
    plan::{self, Method, Options, Order},
    policy::PolicyFile,
    progress::Progress,
    run::RunFolder,
    settings::{AgentKind, Settings, spell},
    statistics::Rounded,
};
use serde::Serialize;

use crate::{
    options::{EnvArgs, Python, probability, set, word},
    output::{Bar, StateValues},
};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Plan {
    /// cliff-walking, frozen-lake, frozen-lake-8x8, a gym: environment with a table P, or a CSV file of transitions.
    env: String,
    /// The discount [default: 0.99, or the evaluated policy's].
    #[arg(long)]
    gamma: Option<f64>,
    /// value-iteration, q-iteration, gauss-seidel, async, real-time or prioritized-sweeping [default: async outward where episodes end, else value-iteration].
    #[arg(long, value_parser = word::<Method>)]
    method: Option<Method>,
    /// The order of async: random, forward, backward, or outward from the best rewards [default: random].
    #[arg(long, value_parser = word::<Order>)]
    order: Option<Order>,
    /// The threads of value-iteration and async [default: 1, or every core for value-iteration on a large model].
    #[arg(long, value_parser = value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// Stop once no value can be further than this from the exact one [default: 1e-6, or less for small rewards].
    #[arg(long, value_name = "ERROR")]
    tolerance: Option<f64>,
    /// Decides random orders and episodes [default: 0].
    #[arg(long)]
    seed: Option<u64>,
    /// Find the values of this policy file, or of `random` play, and not the best ones.
    #[arg(long, value_name = "POLICY")]
    evaluate: Option<PathBuf>,
    /// The probability that a random action takes the place of the evaluated policy's.
    #[arg(long, requires = "evaluate", value_parser = probability)]
    epsilon: Option<f64>,
    #[command(flatten)]
    env_args: EnvArgs,
    #[command(flatten)]
    python: Python,
    /// The folder for policy.fqp and values.csv.
    #[arg(long, value_name = "DIR", help_heading = "The policy")]
    out: Option<PathBuf>,
    /// Replace a run that is already in the folder.
    #[arg(long, requires = "out", help_heading = "The policy")]
    overwrite: bool,
    /// How the table goes on learning on a board [default: q-learning].
    #[arg(long, value_parser = word::<AgentKind>, help_heading = "The policy")]
    agent: Option<AgentKind>,
    /// q16.16, q8.8 or f32 [default: q16.16].
    #[arg(long, value_parser = word::<NumberType>, help_heading = "The policy")]
    number: Option<NumberType>,
    /// A TOML file of settings, as for `train`. Options given here win over it.
    #[arg(long, value_name = "FILE", help_heading = "The policy")]
    config: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Planned {
    method: Method,
    gamma: f64,
    states: usize,
    transitions: usize,
    backups: u64,
    error_bound: f64,
    start_value: f64,
    load_seconds: f64,
    plan_seconds: f64,
    policy: Option<PathBuf>,
    policy_bytes: Option<usize>,
    ram_bytes: Option<usize>,
    #[serde(flatten)]
    values: StateValues,
}

impl Plan {
    pub fn run(self) -> Result<Planned> {
        ensure!(self.order.is_none() || self.method == Some(Method::Async), "--order is for --method async");
        ensure!(
            self.threads.is_none_or(|threads| threads == 1)
                || matches!(self.method, None | Some(Method::ValueIteration | Method::Async)),
            "{} has one thread; --threads is for value-iteration and async",
            spell(self.method)
        );
        let is_random = |path: &&PathBuf| path.as_os_str().eq_ignore_ascii_case("random");
        let evaluated = self
            .evaluate
            .as_ref()
            .filter(|path| !is_random(path))
            .map(|path| PolicyFile::read(path))
            .transpose()?;
        let mut preset = Settings::preset(AgentKind::QLearning);
        set(&mut preset.gamma, evaluated.as_ref().map(PolicyFile::gamma));
        let mut settings = Settings::layered(Some(&preset), self.config.as_deref(), self.agent)?;
        settings.env_args.extend(self.env_args.arguments());
        set(&mut settings.gamma, self.gamma);
        set(&mut settings.seed, self.seed);
        set(&mut settings.table.number, self.number);
        settings.check()?;
        settings.unused().inspect(|warning| eprintln!("{warning}"));
        settings.table.learning(settings.agent, false)?;
        let (source, folder) = (self.python.source(&self.env)?, self.out.map(RunFolder));
        folder.iter().flat_map(RunFolder::files).try_for_each(|file| source.check_spares(&file))?;
        if !self.overwrite {
            folder.iter().try_for_each(|folder| folder.check_vacant(false))?;
        }

        let (started, mut bar) = (Instant::now(), Bar::new());
        let mut model = source.model(settings.env_args.clone())?;
        model.note().into_iter().for_each(|note| bar.note(note));
        if self.evaluate.is_some() {
            model = model.under(evaluated.as_ref(), self.epsilon.unwrap_or(0.0))?;
        }
        let (load_seconds, started) = (started.elapsed().as_secs_f64(), Instant::now());
        let chosen = match self.method {
            Some(method) => Options {
                method,
                order: self.order.unwrap_or_default(),
                gamma: settings.gamma,
                ..Options::default()
            },
            None => Options::suited_to(&model, settings.gamma),
        };
        let options = Options {
            tolerance: self.tolerance,
            threads: self.threads.map(usize::from),
            seed: settings.seed,
            ..chosen
        };
        let (mut first_bound, mut shown) = (f64::INFINITY, u64::MAX);
        let plan = plan::solve(&model, options, |plan| {
            // The bound falls by about the same factor in each sweep.
            first_bound = if first_bound.is_finite() { first_bound } else { plan.error_bound };
            let percent = (100.0 * (first_bound / plan.error_bound).log(first_bound / plan.tolerance))
                .min(100.0) as u64;
            if std::mem::replace(&mut shown, percent) != percent {
                bar.advance("planning", percent, 100, format!("error bound {:.1e}", plan.error_bound));
            }
        })?;
        if plan.error_bound > plan.tolerance {
            bar.note(format!(
                "note: f64 cannot bound the error of values this large below {:.1e}",
                plan.error_bound
            ));
        }
        let plan_seconds = started.elapsed().as_secs_f64();

        let values = StateValues::new(plan.solved_values(), |state| model.label(state));
        let file = (folder.is_some() && self.evaluate.is_none())
            .then(|| plan::to_policy(&model, &plan, &settings))
            .transpose()?;
        let publish = |folder: RunFolder| {
            let _lock = folder.create()?;
            folder.publish_plan(file.as_ref(), &values.values, |state| model.label(state))
        };
        Ok(Planned {
            method: options.method,
            gamma: settings.gamma,
            states: model.states(),
            transitions: model.transitions(),
            backups: plan.backups,
            error_bound: plan.error_bound,
            start_value: model.start_value(&plan.values),
            load_seconds,
            plan_seconds,
            policy: folder.map(publish).transpose()?.flatten(),
            policy_bytes: file.as_ref().map(|file| file.bytes().len()),
            ram_bytes: file.as_ref().map(|file| file.policy().ram_bytes()),
            values,
        })
    }
}

impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.values)?;
        writeln!(f, "start      {} on average, at gamma {}", Rounded(self.start_value), self.gamma)?;
        writeln!(f, "error      at most {:.1e}", self.error_bound)?;
        writeln!(
            f,
            "work       {} backups over {} states and {} transitions, by {}",
            self.backups,
            self.states,
            self.transitions,
            spell(self.method)
        )?;
        if let (Some(policy), Some(bytes), Some(ram)) = (&self.policy, self.policy_bytes, self.ram_bytes) {
            writeln!(f, "policy     {}: {bytes} bytes, and {ram} of RAM", policy.display())?;
        }
        writeln!(f, "time       {:.3} s to load, and {:.3} s to plan", self.load_seconds, self.plan_seconds)
    }
}
