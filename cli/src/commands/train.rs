use std::{fmt, path::PathBuf};

use agent_core::Model;
use anyhow::{Result, ensure};
use clap::Args;
use host_core::{
    launch,
    offline::Study,
    policy::PolicyFile,
    run::{Finished, Job, RunFolder, Summary, TeacherSummary},
    settings::{AgentKind, Settings},
    statistics::Rounded,
};
use serde::{Serialize, Serializer};

use super::study;
use crate::{
    options::{ExportOptions, set},
    output::{Bar, Output},
    paths::check_distinct,
    training::Training,
};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Train {
    /// cartpole, acrobot, mountain-car, cliff-walking, frozen-lake, frozen-lake-8x8, gym:ID, gym:file.py:ClassName, rust:PROGRAM, a CSV file of transitions, or log:PATH for a logged CSV file or a folder of them.
    env: String,
    /// The folder for the run and its policy.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace a run that is already in the folder.
    #[arg(long)]
    overwrite: bool,
    /// Carry on with the run in the folder, from its last checkpoint and with its settings.
    #[arg(long, conflicts_with = "overwrite")]
    resume: bool,
    /// The policy that made the logs. The new one gets its inputs, actions, discount, bins and learner.
    #[arg(long, value_name = "POLICY", help_heading = "Logs")]
    like: Option<PathBuf>,
    #[command(flatten)]
    training: Training,
}

#[derive(Args)]
pub struct Export {
    /// The folder of a run.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    export: ExportOptions,
}

impl Train {
    pub fn run(self, output: Output) -> Result<()> {
        match self.env.strip_prefix("log:") {
            Some(path) => output.show(&self.on_logs(path.into())?),
            None => output.show(&self.in_simulator()?),
        }
    }

    fn settings(&self, stored: Option<&Settings>) -> Result<Settings> {
        let settings = self.training.settings(stored, None)?;
        settings.unused().inspect(|warning| eprintln!("{warning}"));
        Ok(settings)
    }

    fn on_logs(&self, path: PathBuf) -> Result<study::Learned> {
        ensure!(!self.resume, "learning from logs keeps no checkpoint; leave out --resume");
        let (like, folder) =
            (self.like.as_deref().map(PolicyFile::read).transpose()?, RunFolder(self.out.clone()));
        let is_table = like.as_ref().is_some_and(|like| matches!(like.policy().model(), Model::Table(_)));
        let usual = if is_table { AgentKind::QLearning } else { AgentKind::default() };
        let Training { agent, config, .. } = &self.training;
        let mut base = Settings::preset(
            Settings::layered(Some(&Settings::preset(usual)), config.as_deref(), *agent)?.agent,
        );
        set(&mut base.gamma, like.as_ref().map(PolicyFile::gamma));
        let settings = self.settings(Some(&base))?;
        check_distinct(folder.files().chain([path.clone(), folder.0.clone()]).collect::<Vec<_>>().iter())?;
        let _lock = folder.create()?;
        if !self.overwrite {
            folder.check_vacant(false)?;
        }
        let has_own_agent = agent.is_some() || settings.agent != usual;
        study::run(Study { path, like, settings, has_own_agent }, &folder)
    }

    fn in_simulator(&self) -> Result<Exported> {
        ensure!(self.like.is_none(), "--like is for logs; name those as log:{}", self.env);
        let (source, folder) = (self.training.export.python.source(&self.env)?, RunFolder(self.out.clone()));
        folder.files().try_for_each(|file| source.check_spares(&file))?;
        let _lock = folder.create()?;
        let stored = (self.resume && folder.has_run()).then(|| folder.load()).transpose()?;
        let stored_settings = stored.as_ref().map(|run| &run.job.settings);
        let settings = self.settings(stored_settings)?;

        let job = match &stored {
            Some(run) => {
                let settings = launch::resumed(run, &source.to_string(), settings)?;
                eprintln!("resuming at step {}", run.env_steps);
                Job { source: self.training.export.python.stored_source(&run.job)?, settings }
            }
            None => {
                if !self.overwrite {
                    folder.check_vacant(true)?;
                }
                if self.resume {
                    eprintln!(
                        "{} has no checkpoint, so training starts from the beginning",
                        folder.0.display()
                    );
                }
                Job { source, settings }
            }
        };
        launch::train(job, stored, folder, &mut Bar::new()).map(Exported::new)
    }
}

impl Export {
    pub fn run(self) -> Result<Exported> {
        let folder = RunFolder(self.folder);
        let _lock = folder.lock()?;
        let mut run = folder.load()?;
        self.export.apply(&mut run.job.settings)?;
        run.job.source = self.export.python.stored_source(&run.job)?;
        launch::export(run, folder, &mut Bar::new()).map(Exported::new)
    }
}

pub struct Exported(Finished);

impl Serialize for Exported {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Finished::Exported(summary) => summary.serialize(serializer),
            Finished::Teacher(summary) => summary.serialize(serializer),
        }
    }
}

impl Exported {
    fn new(finished: Finished) -> Self {
        if let Finished::Exported(summary) = &finished {
            summary.warning().inspect(|warning| eprintln!("warning: {warning}"));
        }
        Self(finished)
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = match &self.0 {
            Finished::Exported(summary) => summary,
            Finished::Teacher(own @ TeacherSummary { episodes, env_steps, train_seconds, .. }) => {
                let (mean, error) = (Rounded(own.mean_return), Rounded(own.standard_error));
                writeln!(f, "policy     none: {}", own.no_policy)?;
                writeln!(f, "teacher    {mean} ± {error} (standard error) over {episodes} fresh episodes")?;
                writeln!(f, "report     {}", own.report.display())?;
                return writeln!(f, "time       {train_seconds:.1} s for {env_steps} steps");
            }
        };
        let Summary {
            policy,
            policy_bytes,
            ram_bytes,
            episodes,
            env_steps,
            train_seconds,
            export_seconds,
            ..
        } = summary;
        let (mean, error) = (Rounded(summary.mean_return), Rounded(summary.standard_error));
        writeln!(f, "policy     {}: {policy_bytes} bytes, and {ram_bytes} of RAM", policy.display())?;
        writeln!(
            f,
            "return     {mean} ± {error} (standard error) over {episodes} fresh episodes of up to {} steps",
            summary.horizon
        )?;
        match summary.check {
            Some(verdict) => writeln!(f, "check      {verdict}")?,
            None => writeln!(f, "random     {}", Rounded(summary.random_return))?,
        }
        if let Some(exploring) = summary.exploring_return {
            writeln!(f, "exploring  {} in the last half of training", Rounded(exploring))?;
        }
        writeln!(f, "report     {}", summary.report.display())?;
        writeln!(
            f,
            "time       {train_seconds:.1} s for {env_steps} steps, and {export_seconds:.1} s to export"
        )
    }
}
