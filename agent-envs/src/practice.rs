use agent_core::{Agent, Error, Random, link::Practice, table::Next};
use rand_core::SeedableRng;

use crate::Environment;

/// Lets `agent` explore and learn for some `episodes`, or to the end of the one in which it has
/// taken `steps`. `observation` is room for one observation, and `seed` is the environment's.
pub fn practice(
    agent: &mut Agent<'_>,
    environment: &mut dyn Environment,
    observation: &mut [f32],
    episodes: u32,
    steps: u32,
    seed: u64,
) -> Result<Practice, Error> {
    let (mut random, mut totals) = (Random::seed_from_u64(seed), Practice::default());
    while totals.episodes < episodes && totals.steps < steps {
        environment.reset(&mut random);
        environment.observe(observation);
        agent.start_episode();
        let (mut next, mut steps_left) =
            (Some(agent.explore(observation, environment.mask())?), environment.spec().horizon);
        while let Some(action) = next {
            let step = environment.step(action, &mut random);
            environment.observe(observation);
            steps_left = steps_left.saturating_sub(1);
            next = agent.advance(
                step.reward,
                Next::new(observation, environment.mask(), step.terminated, steps_left == 0),
            )?;
            totals.steps = totals.steps.saturating_add(1);
            totals.reward += step.reward;
        }
        totals.episodes += 1;
    }
    Ok(totals)
}
