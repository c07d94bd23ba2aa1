//! Answers the host's requests with the running policy.

use agent_core::{
    Agent, Error, Mask, Policy,
    link::{CHUNK_BYTES, CHUNK_VALUES, PROTOCOL, Reply, Request},
    network::KERNEL,
};
use agent_envs::Builtin;

use crate::{Board, timing};

pub struct Server {
    agent: Agent<'static>,
    observation: &'static mut [f32],
}

impl Server {
    /// Loads the policy in `slot` and runs its known-answer test. One observation and the
    /// agent share `arena`.
    #[inline(never)]
    pub fn start(slot: &'static [u8], arena: &'static mut [u8]) -> Result<Self, Error> {
        let policy = Policy::load(slot)?;
        let observation_bytes = policy.inputs() * size_of::<f32>();
        let (observation, ram) = arena.split_at_mut_checked(observation_bytes).unwrap_or_default();
        let observation = bytemuck::try_cast_slice_mut(observation).map_err(|_| Error::Misaligned)?;
        let agent = Agent::new(&policy, ram)?;
        defmt::info!(
            "policy of {=usize} bytes passed {=u8} known answers; kernel {=str}",
            policy.file_bytes(),
            policy.body().known_answers,
            KERNEL
        );
        Ok(Self { agent, observation })
    }

    #[inline(never)]
    pub fn answer(&mut self, request: Request<'_>, board: &mut impl Board) -> Result<Reply<'_>, Error> {
        let Self { agent, observation: room } = self;
        Ok(match request {
            Request::Hello => Reply::Ready(PROTOCOL),
            Request::Act { observation, mask, starts_episode } => {
                if starts_episode {
                    agent.start_episode();
                }
                Reply::Action(agent.decide(align(observation, room)?, read_mask(mask)?)?)
            }
            Request::QValues { observation, first } => {
                let values = agent.q_values(align(observation, room)?)?;
                Reply::QValues(values.exact().skip(first).take(CHUNK_VALUES).collect())
            }
            Request::TimeDecision { observation } => {
                Reply::Ticks(timing::decision(board, agent, align(observation, room)?)?)
            }
            Request::TimeLoop { turns } => Reply::Ticks(timing::known_loop(board, turns)),
            Request::Practice { task, episodes, seed } => {
                let mut task = Builtin::named(task).ok_or(Error::WrongTask)?;
                let totals = agent_envs::practice(agent.table()?, task.environment(), room, episodes, seed)?;
                defmt::debug!("{}", totals);
                if totals.saturations > 0 {
                    defmt::warn!("{=u32} updates saturated", totals.saturations);
                }
                Reply::Practiced(totals)
            }
            Request::ReadTable { offset } => {
                let rest = agent.table()?.values().get(offset..).unwrap_or_default();
                Reply::Table(rest.chunks(CHUNK_BYTES).next().unwrap_or_default())
            }
        })
    }
}

/// Copies an observation out of its frame, where it has no alignment.
fn align<'r>(bytes: &[u8], room: &'r mut [f32]) -> Result<&'r [f32], Error> {
    if bytes.len() != size_of_val(room) {
        return Err(Error::InputCount { needed: room.len(), given: bytes.len() / size_of::<f32>() });
    }
    room.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, &bytes)| *value = f32::from_le_bytes(bytes));
    Ok(room)
}

fn read_mask(bytes: &[u8]) -> Result<Mask<'_>, Error> {
    let allowed = bytemuck::checked::try_cast_slice(bytes).map_err(|_| Error::BadFrame)?;
    Ok(if allowed.is_empty() { Mask::ALL } else { Mask::only(allowed) })
}
