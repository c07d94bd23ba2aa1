use std::{fmt, path::PathBuf};

use anyhow::Result;
use clap::{Args, value_parser};
use host_core::{
    play::{play_watched, policy_actor, returns},
    policy::PolicyFile,
    progress::Progress,
    simulator::Simulator,
    statistics::Rounded,
};
use serde::Serialize;

use crate::{environment::Environment, output::Bar, place::Place};

#[derive(Args)]
pub struct Eval {
    /// The policy file.
    policy: PathBuf,
    #[command(flatten)]
    environment: Environment,
    /// How many episodes to play.
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=10_000_000))]
    episodes: u32,
    /// The first episode's seed. Each next episode has the next number.
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Cut episodes off after this many steps [default: the run's, or the task's time limit].
    #[arg(long, value_name = "STEPS", value_parser = value_parser!(u32).range(1..))]
    horizon: Option<u32>,
    #[command(flatten)]
    place: Place,
}

#[derive(Serialize)]
pub struct Evaluated {
    mean_return: f64,
    standard_error: f64,
    episodes: u32,
    horizon: u32,
    steps: u64,
}

impl Eval {
    pub fn run(self) -> Result<Evaluated> {
        let file = PolicyFile::read(&self.policy)?;
        let (source, setup) = self.environment.choose(&self.policy, &file, self.horizon)?;
        let mut simulator = Simulator::open(&source, setup)?;
        file.interface().check_matches(simulator.interface())?;
        let seeds: Vec<u32> = (0..self.episodes).map(|episode| self.seed.wrapping_add(episode)).collect();
        let episodes = self.place.run(&file, |decide| {
            let (mut bar, mut done) = (Bar::new(), 0);
            play_watched(&mut simulator, &seeds, policy_actor(decide), |_, lane| {
                if lane.ended() {
                    done += 1;
                    bar.advance("playing", done, self.episodes.into(), String::new());
                }
                Ok(())
            })
        })?;
        let returns = returns(&episodes);
        Ok(Evaluated {
            mean_return: returns.mean(),
            standard_error: returns.standard_error(),
            episodes: self.episodes,
            horizon: simulator.horizon(),
            steps: episodes.iter().map(|episode| u64::from(episode.steps)).sum(),
        })
    }
}

impl fmt::Display for Evaluated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mean, error) = (Rounded(self.mean_return), Rounded(self.standard_error));
        write!(
            f,
            "return {mean} ± {error} (standard error) over {} episodes of up to {} steps",
            self.episodes, self.horizon
        )
    }
}
