use crate::{Action, Error, Mask, Model, Policy, QValues, network::Inference, table::TableAgent};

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
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub enum Agent<'a> {
    /// Runs a network, in place in flash.
    Network(Inference<'a>),
    /// Acts on a copy of a table, and can go on learning it.
    Table(TableAgent<'a>),
}

// The manual states this bound for a 32-bit core.
const _: () = assert!(size_of::<Agent<'_>>() <= 52 * size_of::<usize>());

impl<'a> Agent<'a> {
    /// Starts `policy` in `ram`, which has at least [`Policy::ram_bytes`] bytes and is aligned to
    /// 4, and runs the file's known-answer test.
    pub fn new(policy: &Policy<'a>, ram: &'a mut [u8]) -> Result<Self, Error> {
        let (needed, given) = (policy.ram_bytes(), ram.len());
        let ram = ram.get_mut(..needed).ok_or(Error::RamTooSmall { needed, given })?;
        let agent = match policy.model() {
            _ if ram.as_ptr().addr() % 4 != 0 => None,
            Model::Network(network) => Inference::new(network, ram).map(Self::Network),
            Model::Table(table) => TableAgent::new(table, policy.body().discount, ram).map(Self::Table),
        };
        let mut agent = agent.ok_or(Error::Misaligned)?;
        for (observation, digest) in policy.known_answers() {
            if agent.digest(observation) != Ok(digest) {
                return Err(Error::WrongAnswer);
            }
        }
        Ok(agent)
    }

    /// The value of each action for a raw observation. An input beyond the trained range
    /// saturates; NaN, or a choice outside its values, is an error. This only looks: a policy with
    /// a history does not remember the observation.
    #[inline]
    pub fn q_values(&mut self, observation: &[f32]) -> Result<QValues<'_>, Error> {
        match self {
            Self::Network(inference) => inference.quantize(observation)?.q_values(),
            Self::Table(table) => table.q_values(table.bins().state(observation)?),
        }
    }

    /// The index of the greedy action for a raw observation. This is one step: a policy with a
    /// history remembers the observation, unless the call fails.
    pub fn act(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        match self {
            Self::Network(inference) => {
                inference.quantize(observation)?.act(mask).inspect(|_| inference.remember(observation))
            }
            Self::Table(table) => table.q_values(table.bins().state(observation)?)?.best(mask),
        }
    }

    /// [`act`](Self::act) for any policy, also one whose actions are continuous. Those take a few
    /// floating-point operations.
    pub fn decide(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<Action, Error> {
        match self {
            Self::Network(inference) => {
                inference.quantize(observation)?.decide(mask).inspect(|_| inference.remember(observation))
            }
            Self::Table(_) => self.act(observation, mask).map(Action::Index),
        }
    }

    /// Forgets the history of observations, if the policy keeps one.
    pub fn start_episode(&mut self) {
        if let Self::Network(inference) = self {
            inference.forget();
        }
    }

    /// A CRC of the model's exact outputs, which is what a known answer stores.
    pub fn digest(&mut self, observation: &[f32]) -> Result<u32, Error> {
        Ok(match self {
            Self::Network(inference) => inference.quantize(observation)?.outputs().digest(),
            Self::Table(_) => self.q_values(observation)?.digest(),
        })
    }

    /// The table, to explore and learn with.
    pub fn table(&mut self) -> Result<&mut TableAgent<'a>, Error> {
        match self {
            Self::Network(_) => Err(Error::NotATable),
            Self::Table(table) => Ok(table),
        }
    }
}
