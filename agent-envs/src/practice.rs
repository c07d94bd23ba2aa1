use agent_core::{
    Error, Random,
    link::Practice,
    table::{Next, TableAgent},
};
use rand_core::{Rng, SeedableRng};

use crate::Environment;

/// Lets `agent` explore and learn for some episodes. `observation` is room for one observation.
/// The same seed leaves the same table on every core.
pub fn practice(
    agent: &mut TableAgent<'_>,
    environment: &mut dyn Environment,
    observation: &mut [f32],
    episodes: u32,
    seed: u64,
) -> Result<Practice, Error> {
    let spec = environment.spec();
    let kinds = agent.bins().axes().iter().map(|axis| axis.kind());
    if !kinds.eq(spec.inputs.iter().map(|input| input.kind)) || agent.actions() != spec.actions.len() {
        return Err(Error::WrongTask);
    }
    let mut random = Random::seed_from_u64(seed);
    agent.seed(random.next_u64());
    let (mut totals, saturations_before) = (Practice::default(), agent.saturations());
    for _ in 0..episodes {
        environment.reset(&mut random);
        environment.observe(observation);
        for steps_left in (0..spec.horizon).rev() {
            let step = environment.step(agent.explore(observation, environment.mask())?, &mut random);
            environment.observe(observation);
            agent.learn(
                step.reward,
                Next::new(&*observation, environment.mask(), step.terminated, steps_left == 0),
            )?;
            totals.steps = totals.steps.saturating_add(1);
            totals.reward += step.reward;
            if step.terminated {
                break;
            }
        }
    }
    totals.saturations = agent.saturations() - saturations_before;
    Ok(totals)
}
