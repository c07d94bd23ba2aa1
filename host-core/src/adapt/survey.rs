//! How a network plays the world that it was trained for.

use agent_core::Agent;
use anyhow::Result;

use crate::{
    play::{LANES, decider, play_exploring, recall},
    policy::PolicyFile,
    progress::Progress,
    seeds::Seeds,
    simulator::{Lane, Simulator},
    statistics::Moments,
};

/// The steps that show the scales and the states. Half of their episodes have random actions,
/// since a changed world leads off the greedy path too.
const SCALE_STEPS: usize = 20_000;
const EPSILON: f64 = 0.3;
/// The greedy episodes that show the return, as far as so many steps allow.
const RETURN_EPISODES: usize = 1280;
const RETURN_STEPS: usize = 500_000;
const FEWEST_RETURN_EPISODES: usize = 128;

#[derive(Default)]
pub struct Survey {
    pub observations: Vec<Vec<f32>>,
    /// The mean of how much less than the best an allowed action is worth.
    pub gap: f64,
    /// The mean magnitude of the one-step error of the best values.
    pub td_error: f64,
    pub largest_value: f64,
    /// The reward of each greedy step, episode after episode, and whether it terminated.
    pub greedy_steps: Vec<(f32, bool)>,
    /// The steps of the longest episode that was cut off, or else the horizon.
    pub block_steps: u32,
}

impl Survey {
    pub fn take(
        file: &PolicyFile,
        simulator: &mut Simulator,
        seeds: &mut Seeds,
        progress: &mut dyn Progress,
    ) -> Result<Self> {
        let mut survey = Self::default();
        file.with_agent(|agent| survey.measure_scales(file, agent, simulator, seeds))?;
        let (mut played, mut longest_cut) = (0, None);
        while played < RETURN_EPISODES
            && (survey.greedy_steps.len() < RETURN_STEPS || played < FEWEST_RETURN_EPISODES)
        {
            let mut episodes = vec![Vec::new(); LANES];
            play_exploring(
                simulator,
                &seeds.take(LANES),
                file,
                0.0,
                &mut seeds.generator(),
                |episode, lane| {
                    episodes[episode]
                        .extend((lane.steps > 0).then_some((lane.reward as f32, lane.terminated)));
                    longest_cut = longest_cut.max((lane.truncated && !lane.terminated).then_some(lane.steps));
                    Ok(())
                },
            )?;
            survey.greedy_steps.extend(episodes.concat());
            played += LANES;
            progress.advance("measuring", played as u64, RETURN_EPISODES as u64, String::new());
        }
        Ok(Self { block_steps: longest_cut.unwrap_or(simulator.horizon()), ..survey })
    }

    fn measure_scales(
        &mut self,
        file: &PolicyFile,
        agent: &mut Agent<'_>,
        simulator: &mut Simulator,
        seeds: &mut Seeds,
    ) -> Result<()> {
        let (gamma, mut gaps, mut errors) = (file.gamma(), Moments::default(), Moments::default());
        while self.observations.len() < SCALE_STEPS {
            for epsilon in [0.0, EPSILON] {
                let mut last_values = [0.0; LANES];
                play_exploring(
                    simulator,
                    &seeds.take(LANES),
                    file,
                    epsilon,
                    &mut seeds.generator(),
                    |episode, lane| {
                        let mut values =
                            if lane.terminated { vec![0.0] } else { allowed_values(agent, lane)? };
                        values.sort_by(|a, b| b.total_cmp(a));
                        values[1..].iter().for_each(|worse| gaps.add(values[0] - worse));
                        if lane.steps > 0 {
                            errors.add((lane.reward + gamma * values[0] - last_values[episode]).abs());
                        }
                        (last_values[episode], self.largest_value) =
                            (values[0], self.largest_value.max(values[0].abs()));
                        self.observations.push(lane.observation.clone());
                        Ok(())
                    },
                )?;
            }
        }
        (self.gap, self.td_error) = (gaps.mean(), errors.mean());
        Ok(())
    }
}

fn allowed_values(agent: &mut Agent<'_>, lane: &Lane) -> Result<Vec<f64>> {
    recall(&mut decider(agent), lane)?;
    let values = agent.q_values(&lane.observation)?;
    Ok(values
        .real()
        .enumerate()
        .filter(|&(action, _)| lane.mask().allows(action))
        .map(|(_, value)| value)
        .collect())
}
