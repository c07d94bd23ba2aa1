//! `train` on logs.

use std::{fmt, path::PathBuf, time::Instant};

use anyhow::Result;
use host_core::{
    installation,
    offline::{Coverage, Study, learn_table},
    run::RunFolder,
    worker::{self, Order},
};
use serde::Serialize;

use crate::{output::Bar, written::Written};

#[derive(Serialize)]
pub struct Learned {
    #[serde(flatten)]
    written: Written,
    /// Nothing was played.
    mean_return: (),
    closed_loop_check: bool,
    env_steps: u64,
    train_seconds: f64,
    export_seconds: f64,
    action_agreement: Option<f64>,
    coverage: PathBuf,
    places: usize,
    empty_places: usize,
    thin_places: usize,
    thinnest: Vec<String>,
    untried_actions: Vec<String>,
    #[serde(skip)]
    is_table: bool,
}

pub fn run(study: Study, folder: &RunFolder) -> Result<Learned> {
    study.check()?;
    let (started, settings) = (Instant::now(), study.settings.clone());
    let studied = match settings.agent.is_table() {
        true => learn_table(&study, &mut Bar::new())?,
        false => worker::run(&installation::trainer()?, &Order::Study(study), &mut Bar::new())?,
    };
    let trained = started.elapsed();
    let [policy, coverage] = folder.publish_study(&studied, &settings)?;
    let Coverage { transitions, places, empty_places, thin_places, thinnest, untried_actions, .. } =
        studied.coverage;
    Ok(Learned {
        written: Written::of(&studied.policy, policy),
        mean_return: (),
        closed_loop_check: false,
        env_steps: transitions,
        train_seconds: trained.as_secs_f64(),
        export_seconds: (started.elapsed() - trained).as_secs_f64(),
        action_agreement: studied.agreement,
        coverage,
        places,
        empty_places,
        thin_places,
        thinnest,
        untried_actions,
        is_table: settings.agent.is_table(),
    })
}

impl fmt::Display for Learned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { places, empty_places, thin_places, .. } = self;
        writeln!(
            f,
            "{:11}learned    from {} transitions, in {:.1} s",
            self.written, self.env_steps, self.train_seconds
        )?;
        if let Some(agreement) = self.action_agreement {
            writeln!(
                f,
                "student    acts as its teacher does in {:.1}% of other logged states",
                100.0 * agreement
            )?;
        }
        let what = if self.is_table { "states" } else { "parts of the inputs' ranges" };
        writeln!(
            f,
            "data       {empty_places} of {places} {what} have none, and {thin_places} are thin: {}",
            self.coverage.display()
        )?;
        self.thinnest.iter().try_for_each(|place| writeln!(f, "thin       {}", place.escape_debug()))?;
        if !self.untried_actions.is_empty() {
            writeln!(f, "untried    the logs never take {}", self.untried_actions.join(", ").escape_debug())?;
        }
        writeln!(
            f,
            "check      no closed-loop check was possible, so its return is unknown; flash it with --trial"
        )
    }
}
