//! Plays whole episodes in closed loop.

use agent_core::{Action, Agent, Mask, Random};
use anyhow::Result;
use host_link::Board;
use rand::RngExt;

use crate::{
    exploration::random_action,
    interface::Interface,
    policy::PolicyFile,
    simulator::{Command, Lane, Simulator},
    statistics::Moments,
};

/// How many episodes run side by side, in the lanes from 0. Training uses the lanes after them.
pub const LANES: usize = 16;

/// Chooses an action for each of several running episodes. Any such closure is one.
pub trait Actor: FnMut(&[&Lane]) -> Result<Vec<Action>> {}

impl<Closure: FnMut(&[&Lane]) -> Result<Vec<Action>>> Actor for Closure {}

/// An [`Actor`] that decides one lane at a time.
pub fn one_by_one(mut act: impl FnMut(&Lane) -> Result<Action>) -> impl Actor {
    move |lanes: &[&Lane]| lanes.iter().map(|lane| act(lane)).collect()
}

/// A running policy, here or on a board. It takes an observation, a mask, and whether they start
/// an episode. Any such closure is one.
pub trait Decider: FnMut(&[f32], Mask<'_>, bool) -> Result<Action> {}

impl<Closure: FnMut(&[f32], Mask<'_>, bool) -> Result<Action>> Decider for Closure {}

/// The [`Decider`] of an agent in this process.
pub fn decider(agent: &mut Agent<'_>) -> impl Decider {
    |observation: &[f32], mask: Mask<'_>, starts_episode| {
        if starts_episode {
            agent.start_episode();
        }
        Ok(agent.decide(observation, mask)?)
    }
}

/// That of a board whose policy has this `interface`.
pub fn board_decider(board: &mut Board, interface: Interface) -> impl Decider {
    move |observation: &[f32], mask: Mask<'_>, starts_episode| {
        interface.check_action(board.decide(observation, mask, starts_episode)?)
    }
}

/// Shows a policy the earlier observations of a lane, so that one agent can play many episodes
/// side by side. Returns whether there were none.
pub fn recall(decide: &mut impl Decider, lane: &Lane) -> Result<bool> {
    lane.earlier().try_fold(true, |first, observation| decide(observation, Mask::ALL, first).map(|_| false))
}

/// An [`Actor`] for a running policy.
pub fn policy_actor(mut decide: impl Decider) -> impl Actor {
    one_by_one(move |lane| decide_in(&mut decide, lane))
}

fn decide_in(decide: &mut impl Decider, lane: &Lane) -> Result<Action> {
    let starts_episode = recall(decide, lane)?;
    decide(&lane.observation, lane.mask(), starts_episode)
}

/// How one episode went.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Episode {
    /// The undiscounted sum of its rewards.
    pub total: f64,
    /// Its steps.
    pub steps: u32,
}

/// The mean and spread of the episodes' returns.
pub fn returns(episodes: &[Episode]) -> Moments {
    episodes.iter().map(|episode| episode.total).collect()
}

/// The mean length of the episodes.
pub fn mean_steps(episodes: &[Episode]) -> f64 {
    episodes.iter().map(|episode| f64::from(episode.steps)).collect::<Moments>().mean()
}

/// Plays one episode for each seed, and returns them in that order.
pub fn play(simulator: &mut Simulator, seeds: &[u32], actor: impl Actor) -> Result<Vec<Episode>> {
    play_watched(simulator, seeds, actor, |_, _| Ok(()))
}

/// [`play`], showing `watch` the episode's number and its lane at its start and after each step.
pub fn play_watched(
    simulator: &mut Simulator,
    seeds: &[u32],
    mut actor: impl Actor,
    mut watch: impl FnMut(usize, &Lane) -> Result<()>,
) -> Result<Vec<Episode>> {
    let mut episodes = vec![Episode::default(); seeds.len()];
    let mut waiting = 0..seeds.len();
    // Each running lane, with the episode that it plays.
    let mut running: Vec<(usize, usize)> = (0..LANES).zip(&mut waiting).collect();
    let mut commands: Vec<_> =
        running.iter().map(|&(lane, episode)| (lane, Command::Reset(seeds[episode]))).collect();
    while !running.is_empty() {
        simulator.run(&commands)?;
        commands.clear();
        let mut deciding = Vec::new();
        running.iter().try_for_each(|&(lane, episode)| watch(episode, simulator.lane(lane)))?;
        running.retain_mut(|(index, episode)| {
            let lane = simulator.lane(*index);
            episodes[*episode] = Episode { total: episodes[*episode].total + lane.reward, steps: lane.steps };
            if !lane.ended() {
                deciding.push(*index);
                return true;
            }
            let Some(next) = waiting.next() else { return false };
            *episode = next;
            commands.push((*index, Command::Reset(seeds[next])));
            true
        });
        if !deciding.is_empty() {
            let actions = actor(&deciding.iter().map(|&lane| simulator.lane(lane)).collect::<Vec<_>>())?;
            commands.extend(deciding.into_iter().zip(actions.into_iter().map(Command::Step)));
        }
    }
    Ok(episodes)
}

/// Plays a policy greedily, with the device's own code.
pub fn play_policy(simulator: &mut Simulator, seeds: &[u32], file: &PolicyFile) -> Result<Vec<Episode>> {
    file.with_agent(|agent| play(simulator, seeds, policy_actor(decider(agent))))
}

/// Plays a policy whose action gives way to a random one with probability `epsilon`, as in
/// [`play_watched`].
pub fn play_exploring(
    simulator: &mut Simulator,
    seeds: &[u32],
    file: &PolicyFile,
    epsilon: f64,
    random: &mut Random,
    mut watch: impl FnMut(usize, &Lane) -> Result<()>,
) -> Result<Vec<Episode>> {
    let interface = simulator.interface().clone();
    file.with_agent(|agent| {
        let mut decide = decider(agent);
        let actor = one_by_one(|lane| {
            if random.random_bool(epsilon) {
                return Ok(random_action(lane.mask(), &interface, random));
            }
            decide_in(&mut decide, lane)
        });
        play_watched(simulator, seeds, actor, &mut watch)
    })
}

/// Plays evenly random allowed actions.
pub fn play_randomly(simulator: &mut Simulator, seeds: &[u32], random: &mut Random) -> Result<Vec<Episode>> {
    let interface = simulator.interface().clone();
    play(simulator, seeds, one_by_one(|lane| Ok(random_action(lane.mask(), &interface, random))))
}
