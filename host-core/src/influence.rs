//! Which inputs a policy's action depends on.

use agent_core::{Action, Agent, Mask};
use anyhow::Result;

/// The inputs, by how much the action changes when each is taken from another of the `visited` observations.
pub fn by_influence(agent: &mut Agent<'_>, visited: &[Vec<f32>]) -> Result<Vec<usize>> {
    let mut ranked = Vec::new();
    for input in 0..visited.first().map_or(0, Vec::len) {
        let mut effect = 0.0;
        for (own, other) in visited.iter().zip(visited.iter().rev()) {
            let mut swapped = own.clone();
            swapped[input] = other[input];
            effect += difference(&decide_afresh(agent, own)?, &decide_afresh(agent, &swapped)?);
        }
        ranked.push((input, effect));
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked.into_iter().map(|(input, _)| input).collect())
}

/// The action at the start of an episode, with no mask.
pub fn decide_afresh(agent: &mut Agent<'_>, observation: &[f32]) -> Result<Action> {
    agent.start_episode();
    Ok(agent.decide(observation, Mask::ALL)?)
}

fn difference(a: &Action, b: &Action) -> f32 {
    let controls = a.controls().iter().zip(b.controls()).map(|(a, b)| (a - b).abs());
    f32::from(a.index() != b.index()) + controls.sum::<f32>()
}
