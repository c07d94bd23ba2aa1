//! Some random play, which shows the range of a task's inputs and values.

use anyhow::Result;

use crate::{
    exploration::{HeldRandom, MAX_HOLD},
    seeds::Seeds,
    simulator::{Command, Simulator},
};

const SURVEY_STEPS: usize = 10_000;

/// What some random play has seen.
pub struct Survey {
    pub observations: Vec<Vec<f32>>,
    /// The largest magnitude of a reward, or of a discounted sum of them.
    pub largest_value: f64,
}

impl Survey {
    pub fn take(simulator: &mut Simulator, gamma: f64, seeds: &mut Seeds) -> Result<Self> {
        let (mut random, mut explorer) = (seeds.generator(), HeldRandom::new(MAX_HOLD));
        let (mut survey, mut sum) = (Self { observations: Vec::new(), largest_value: 0.0 }, 0.0);
        let mut command = Command::Reset(seeds.draw());
        for _ in 0..SURVEY_STEPS {
            simulator.run(&[(0, command)])?;
            let lane = simulator.lane(0);
            survey.observations.push(lane.observation.clone());
            // Discounting the past in the place of the future gives sums of the same size.
            sum = if lane.steps == 0 { 0.0 } else { lane.reward + gamma * sum };
            survey.largest_value = survey.largest_value.max(lane.reward.abs()).max(sum.abs());
            command = match explorer.next(1.0, lane.mask(), simulator.interface(), &mut random) {
                Some(action) if !lane.ended() => Command::Step(action),
                _ => Command::Reset(seeds.draw()),
            };
        }
        Ok(survey)
    }
}
