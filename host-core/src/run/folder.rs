//! A run's folder. `run.fqr` holds all of the run, and every other file is made from it.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::Instant,
};

use agent_core::format::envelope::Format;
use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::{Learned, Run, Save, Summary, TeacherSummary, metrics, tensorboard};
use crate::{
    files::{self, READABLE, Staged},
    offline::Studied,
    play::{Actor, play, returns},
    policy::{PolicyFile, seal},
    report::{self, Evidence, Outcome},
    seeds::{Purpose, Seeds},
    settings::Settings,
    simulator::Simulator,
    students::Search,
    values_file,
};

const RUN: Format = Format { magic: *b"FQR\x1a", version: 5 };
const RUN_FILE: &str = "run.fqr";
const SETTINGS_FILE: &str = "settings.toml";
const POLICY_FILE: &str = "policy.fqp";
const METRICS_FILE: &str = "metrics.csv";
const EVENTS_FILE: &str = "events.out.tfevents.fieldq";
const REPORT_FILE: &str = "report.html";
const VALUES_FILE: &str = "values.csv";
const COVERAGE_FILE: &str = "coverage.csv";
const FILES: [&str; 8] = [
    RUN_FILE,
    POLICY_FILE,
    SETTINGS_FILE,
    METRICS_FILE,
    EVENTS_FILE,
    REPORT_FILE,
    VALUES_FILE,
    COVERAGE_FILE,
];

/// The folder of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunFolder(pub PathBuf);

impl RunFolder {
    /// The folder that holds this file, whether or not it has a run.
    pub fn of_policy(policy: &Path) -> Self {
        Self(policy.parent().filter(|folder| *folder != "").unwrap_or(Path::new(".")).into())
    }

    /// Makes the folder if it is missing, [locks](Self::lock) it, and clears what a kill left half written.
    pub fn create(&self) -> Result<File> {
        fs::create_dir_all(&self.0)
            .with_context(|| format!("cannot make the folder {}", self.0.display()))?;
        let lock = self.lock()?;
        files::remove_unfinished(&self.0)?;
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

    /// Whether a run has been saved here.
    pub fn has_run(&self) -> bool {
        self.0.join(RUN_FILE).exists()
    }

    /// Where its policy goes.
    pub fn policy(&self) -> PathBuf {
        self.0.join(POLICY_FILE)
    }

    /// The files that a run may replace.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        FILES.into_iter().map(|name| self.0.join(name))
    }

    /// Refuses a folder in which a new run would replace a file. The cure depends on whether the command `can_resume`.
    pub fn check_vacant(&self, can_resume: bool) -> Result<()> {
        let Some(name) = FILES.into_iter().find(|name| self.0.join(name).exists()) else { return Ok(()) };
        let resume = if can_resume && self.has_run() { "carry on with --resume, " } else { "" };
        bail!(
            "{} already holds a run's {name}; {resume}choose another --out, or replace it with --overwrite",
            self.0.display()
        )
    }

    /// Stores a run again and again. Unless it is `resumed`, the first time removes the policy and
    /// the report of the run that was here before.
    pub fn saver(&self, resumed: bool) -> impl Save {
        let mut stale =
            if resumed { Vec::new() } else { vec![POLICY_FILE, REPORT_FILE, VALUES_FILE, COVERAGE_FILE] };
        move |run: &Run| {
            let staged =
                Staged::new(&self.0.join(RUN_FILE), &seal(RUN, &postcard::to_allocvec(run)?), READABLE)?;
            self.remove(stale.drain(..))?;
            staged.commit()?;
            files::write(&self.0.join(SETTINGS_FILE), run.job.settings.to_toml()?.as_bytes())?;
            files::write(&self.0.join(METRICS_FILE), &metrics::to_csv(&run.metrics)?)?;
            files::grow(&self.0.join(EVENTS_FILE), &tensorboard::to_events(&run.metrics))
        }
    }

    /// Writes the values of a plan and any policy for it, in the place of a run. Returns where that policy is.
    pub fn publish_plan(
        &self,
        policy: Option<&PolicyFile>,
        values: &[Option<f64>],
        label: impl Fn(usize) -> String,
    ) -> Result<Option<PathBuf>> {
        values_file::write(&self.0.join(VALUES_FILE), values, label)?;
        let Some(policy) = policy else { return Ok(None) };
        policy.write(&self.policy())?;
        self.remove(FILES.into_iter().filter(|name| ![POLICY_FILE, VALUES_FILE].contains(name)))?;
        Ok(Some(self.policy()))
    }

    /// Writes what was learned from logs, in the place of a run. Returns where the policy and the coverage are.
    pub fn publish_study(&self, studied: &Studied, settings: &Settings) -> Result<[PathBuf; 2]> {
        let [policy, coverage] = [POLICY_FILE, COVERAGE_FILE].map(|name| self.0.join(name));
        files::write(&coverage, studied.coverage.csv.as_bytes())?;
        files::write(&self.0.join(SETTINGS_FILE), settings.to_toml()?.as_bytes())?;
        studied.policy.write(&policy)?;
        self.remove(
            FILES.into_iter().filter(|name| ![POLICY_FILE, COVERAGE_FILE, SETTINGS_FILE].contains(name)),
        )?;
        Ok([policy, coverage])
    }

    fn remove<'n>(&self, names: impl Iterator<Item = &'n str>) -> Result<()> {
        Ok(names.map(|name| self.0.join(name)).filter(|path| path.exists()).try_for_each(fs::remove_file)?)
    }

    /// Reads the settings alone, which is quick however large the run.
    pub fn settings(&self) -> Result<Settings> {
        Settings::layered(None, Some(&self.0.join(SETTINGS_FILE)), None)
    }

    /// Reads the stored run.
    pub fn load(&self) -> Result<Run> {
        let path = self.0.join(RUN_FILE);
        let bytes = files::read_up_to(&path, u32::MAX.into())
            .with_context(|| format!("{} holds no run of `fieldq train`", self.0.display()))?;
        let decode = || anyhow::Ok(postcard::from_bytes(RUN.open(&bytes)?)?);
        decode().with_context(|| format!("{} is not a usable run", path.display()))
    }

    /// Scores `policy` on fresh seeds, and writes it with its report. A network comes with its
    /// teacher and the search that found it. The export began at `started`.
    pub fn publish(
        &self,
        run: &Run,
        simulator: &mut Simulator,
        policy: &PolicyFile,
        teacher: Option<(&mut dyn Actor, Search)>,
        started: Instant,
    ) -> Result<Summary> {
        let (teacher, search) = teacher.unzip();
        let search = search.unwrap_or_default();
        let evidence = Evidence::gather(simulator, &run.job.settings, policy, teacher)?;
        let summary = Summary {
            policy: self.policy(),
            report: self.0.join(REPORT_FILE),
            mean_return: evidence.policy.mean(),
            standard_error: evidence.policy.standard_error(),
            teacher_return: evidence.teacher.map(|returns| returns.mean()),
            random_return: evidence.random.mean(),
            episodes: evidence.policy.count(),
            horizon: simulator.horizon(),
            policy_bytes: policy.bytes().len(),
            ram_bytes: policy.policy().ram_bytes(),
            env_steps: run.env_steps,
            train_seconds: run.train_seconds,
            export_seconds: started.elapsed().as_secs_f64(),
            check: search.verdict(),
            students: search.trials,
            exploring_return: match run.learned {
                Learned::Table { exploring_return, .. } => exploring_return,
                Learned::Teacher(_) => None,
            },
        };
        let page = report::page(run, Ok(Outcome { policy, summary: &summary, evidence: &evidence }))?;
        policy.write(&summary.policy)?;
        files::write(&summary.report, page.as_bytes())?;
        Ok(summary)
    }

    /// Scores a `teacher` on fresh seeds, and writes a report that says `why` it has no student.
    pub fn publish_teacher(
        &self,
        run: &Run,
        simulator: &mut Simulator,
        teacher: impl Actor,
        why: String,
    ) -> Result<TeacherSummary> {
        let seeds = Seeds::new(run.job.settings.seed, Purpose::Report).take(run.job.settings.export.episodes);
        let score = returns(&play(simulator, &seeds, teacher)?);
        self.report_failure(run, &anyhow!(why.clone()))?;
        Ok(TeacherSummary {
            no_policy: why,
            report: self.0.join(REPORT_FILE),
            mean_return: score.mean(),
            standard_error: score.standard_error(),
            episodes: score.count(),
            env_steps: run.env_steps,
            train_seconds: run.train_seconds,
        })
    }

    /// Writes the report of a run whose export failed, unless an earlier one left a policy.
    pub fn report_failure(&self, run: &Run, error: &anyhow::Error) -> Result<()> {
        if self.policy().exists() {
            return Ok(());
        }
        files::write(&self.0.join(REPORT_FILE), report::page(run, Err(error))?.as_bytes())
    }
}
