use crate::{
    Action, Error, Mask, Model, Policy, QValues,
    adapt::Adapter,
    network::{ImageNetwork, Inference, Network, Vision},
    state::{self, State, Stateful},
    table::{Learned, Next, TableAgent, Tiles},
};

/// Bytes at a multiple of 4, for a policy or its RAM.
///
/// ```
/// use agent_core::Aligned;
///
/// // `*include_bytes!("policy.fqp")` has this type too.
/// static FILE: &Aligned<[u8]> = &Aligned(*b"FQP");
/// assert_eq!(FILE.0.as_ptr().addr() % 4, 0);
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(C, align(4))]
pub struct Aligned<Bytes: ?Sized>(pub Bytes);

/// A policy with the RAM to run it, whichever model it holds.
///
/// ```
/// use agent_core::{Agent, Aligned, Mask, Policy, table::Next};
/// # static FILE: &agent_core::Aligned<[u8]> = &agent_core::Aligned(*include_bytes!("../samples/heater-table.fqp"));
///
/// let (policy, mut ram) = (Policy::load(&FILE.0)?, Aligned([0; 1024]));
/// let mut agent = Agent::new(&policy, &mut ram.0)?;
/// agent.seed(7);
/// agent.explore(&[21.5, 10.0], Mask::ALL)?;
/// // Drive the heater, wait, and measure again. Its highest setting is now out of bounds.
/// let action = agent.step(-17.6, &[22.4, 10.0], Mask::only(&[true, true, false]))?;
/// assert!(action < 2);
/// agent.learn(-17.5, Next::Truncated(&[22.5, 10.0], Mask::ALL))?;
/// assert_eq!(agent.learned()?.steps, policy.steps() + 2);
/// # Ok::<(), agent_core::Error>(())
/// ```
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub enum Agent<'a> {
    /// Runs a network, in place in flash.
    Network(Inference<'a>),
    /// Runs a network, and learns corrections to it.
    Adapting(Adapter<'a>),
    /// Acts on a copy of a table, and can go on learning it.
    Table(TableAgent<'a>),
    /// Runs a network that sees an image.
    Vision(Vision<'a>),
}

// The manual states this bound for a 32-bit core.
const _: () = assert!(size_of::<Agent<'_>>() <= 108 * size_of::<usize>());

impl<'a> Agent<'a> {
    /// Starts `policy` in `ram`, which has at least [`Policy::ram_bytes`] bytes and is aligned to
    /// 4, and runs the file's known-answer test.
    // Inlined, its stack would add to that of `Policy::load`.
    #[inline(never)]
    pub fn new(policy: &Policy<'a>, ram: &'a mut [u8]) -> Result<Self, Error> {
        let (needed, given) = (policy.ram_bytes(), ram.len());
        let ram = ram.get_mut(..needed).ok_or(Error::RamTooSmall { needed, given })?;
        let mut agent = match policy.model() {
            _ if ram.as_ptr().addr() % 4 != 0 => Err(Error::Misaligned),
            Model::Network(network) => Self::of_network(policy, network, ram),
            Model::ImageNetwork(network) => Self::of_image_network(network, ram),
            Model::Table(table) => TableAgent::start(table, policy.body().discount, ram),
        };
        if let Ok(started) = &mut agent
            && let Err(error) = policy.known_answers.check(|observation| started.digest(observation))
        {
            agent = Err(error);
        }
        agent
    }

    // Likewise, and to that of a table.
    #[inline(never)]
    fn of_network(policy: &Policy<'a>, network: &Network<'a>, ram: &'a mut [u8]) -> Result<Self, Error> {
        let (own, rest) = ram.split_at_mut_checked(network.ram_bytes()).unwrap_or_default();
        let inference = Inference::new(network, own)?;
        match policy.corrections() {
            Some(stored) => Adapter::new(inference, stored, policy.body().discount, rest)
                .map(Self::Adapting)
                .ok_or(Error::Misaligned),
            None => Ok(Self::Network(inference)),
        }
    }

    #[inline(never)]
    fn of_image_network(network: &ImageNetwork<'a>, ram: &'a mut [u8]) -> Result<Self, Error> {
        Vision::new(network, ram).map(Self::Vision)
    }

    /// The value of each action for a raw observation. An input beyond the trained range
    /// saturates; NaN, or a choice outside its values, is an error. This only looks: a policy with
    /// a history does not remember the observation.
    #[inline]
    pub fn q_values(&mut self, observation: &[f32]) -> Result<QValues<'_>, Error> {
        match self {
            Self::Network(inference) => inference.quantize(observation)?.q_values(),
            Self::Vision(vision) => vision.quantize(observation)?.q_values(),
            Self::Adapting(adapter) => adapter.q_values(observation),
            Self::Table(table) => table.q_values(table.bins().rows(observation, &mut Tiles::new())?),
        }
    }

    /// The index of the greedy action for a raw observation. This is one step: a policy with a
    /// history remembers the observation, unless the call fails.
    pub fn act(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        match self {
            Self::Network(inference) => inference.act(observation, mask),
            Self::Vision(vision) => vision.act(observation, mask),
            Self::Adapting(adapter) => adapter.act(observation, mask),
            Self::Table(table) => table.act(table.bins().rows(observation, &mut Tiles::new())?, mask),
        }
    }

    /// [`act`](Self::act) for any policy, also one whose actions are continuous. Those take a few
    /// floating-point operations.
    pub fn decide(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<Action, Error> {
        match self {
            Self::Network(inference) => inference.decide(observation, mask),
            _ => self.act(observation, mask).map(Action::Index),
        }
    }

    /// Forgets the history of observations, and any steps that still wait for their returns.
    pub fn start_episode(&mut self) {
        match self {
            Self::Network(inference) => inference.start_episode(),
            Self::Vision(vision) => vision.start_episode(),
            Self::Adapting(adapter) => adapter.start_episode(),
            Self::Table(table) => table.start_episode(),
        }
    }

    /// A CRC of the model's exact outputs, which is what a known answer stores.
    pub fn digest(&mut self, observation: &[f32]) -> Result<u32, Error> {
        Ok(match self {
            Self::Network(inference) => inference.digest(observation)?,
            _ => self.q_values(observation)?.digest(),
        })
    }

    /// Restarts the random streams of learning. Give each board its own seed, or a fleet explores
    /// in step.
    pub fn seed(&mut self, seed: u64) {
        match self {
            Self::Network(_) | Self::Vision(_) => (),
            Self::Adapting(adapter) => adapter.seed(seed),
            Self::Table(table) => table.seed(seed),
        }
    }

    /// Chooses an allowed action as the policy's exploration says, and remembers it for its reward.
    pub fn explore(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        match self {
            Self::Network(_) | Self::Vision(_) => Err(Error::Frozen),
            Self::Adapting(adapter) => adapter.advance(None, Next::Continues(observation, mask), true),
            Self::Table(table) => table.explore(observation, mask),
        }
    }

    /// Learns from the reward of the last explored action, once. After an error nothing is learned,
    /// and the action still waits.
    pub fn learn(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<(), Error> {
        match self {
            Self::Network(_) | Self::Vision(_) => Err(Error::Frozen),
            Self::Adapting(adapter) => adapter.advance(Some(reward), next, false).map(drop),
            Self::Table(table) => table.learn(reward, next),
        }
    }

    /// [`learn`](Self::learn) and then [`explore`](Self::explore), for a task that goes on from
    /// `observation`. The result is the same, and the work is less.
    pub fn step(&mut self, reward: f32, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        match self {
            Self::Network(_) | Self::Vision(_) => Err(Error::Frozen),
            Self::Adapting(adapter) => {
                adapter.advance(Some(reward), Next::Continues(observation, mask), true)
            }
            Self::Table(table) => table.step(reward, observation, mask),
        }
    }

    /// [`step`](Self::step) if the episode goes on, and else [`learn`](Self::learn), with no next action.
    pub fn advance(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>, Error> {
        match next {
            Next::Continues(observation, mask) => self.step(reward, observation, mask).map(Some),
            _ => self.learn(reward, next).map(|()| None),
        }
    }

    /// What it has learned, and how often that met the limits of its number type.
    pub fn learned(&self) -> Result<Learned<'_>, Error> {
        match self {
            Self::Network(_) | Self::Vision(_) => Err(Error::Frozen),
            Self::Adapting(adapter) => Ok(adapter.learned()),
            Self::Table(table) => Ok(table.learned()),
        }
    }

    /// Lends `work` all that it has learned and remembers, to save or to restore. An agent of the
    /// same policy that is given these words carries on exactly as this one would.
    pub fn with_state<T>(&mut self, work: impl FnOnce(&mut State<'_>) -> T) -> T {
        state::lend(self.stateful(), &mut [0; _], work)
    }

    pub(crate) fn stateful(&mut self) -> &mut dyn Stateful {
        match self {
            Self::Network(inference) => inference,
            Self::Vision(vision) => vision,
            Self::Adapting(adapter) => adapter,
            Self::Table(table) => table.stateful(),
        }
    }
}
