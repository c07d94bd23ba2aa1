use serde::Deserialize;

use super::{Inference, Network};
use crate::{
    Error,
    format::{Body, Interface, KnownAnswers},
};

/// A policy file that holds a network and nothing that learns. Firmware that starts from this, and
/// not from [`Policy`](crate::Policy), links no tables, learners or names.
///
/// ```
/// use agent_core::{Aligned, Fixed, Mask, network::NetworkPolicy};
/// # static FILE: &agent_core::Aligned<[u8]> = &agent_core::Aligned(*include_bytes!("../../samples/heater-network.fqp"));
///
/// let mut ram = Aligned([0; 64]);
/// let mut network = NetworkPolicy::load(&FILE.0)?.start(&mut ram.0)?;
/// assert_eq!(network.act(&[21_i16, 10], Mask::ALL), Ok(2));
/// // A sensor that counts sixteenths of a degree.
/// assert_eq!(network.act(&[720, 160].map(Fixed::<4>), Mask::ALL), Ok(0));
/// # Ok::<(), agent_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NetworkPolicy<'a> {
    interface: Interface<'a>,
    network: Network<'a>,
    known_answers: KnownAnswers<'a>,
}

/// Reads the first of the [kinds of model](crate::format::ModelSpec), and no other.
#[derive(Deserialize)]
enum OnlyNetwork {
    Network,
}

#[derive(Deserialize)]
enum NoCorrections {}

impl<'a> NetworkPolicy<'a> {
    /// Checks the policy file that starts `slot`, as [`Policy::load`](crate::Policy::load) does,
    /// except that it leaves the descriptions of inputs and actions unread.
    #[inline]
    pub fn load(slot: &'a [u8]) -> Result<Self, Error> {
        let (body, mut data, _) = Body::<OnlyNetwork, NoCorrections>::open::<true>(slot, Error::Learns)?;
        let network = Network::load(&mut data)?;
        let known_answers = KnownAnswers::load(data, body.known_answers, network.spec.inputs.into())?;
        Ok(Self { interface: body.interface, network, known_answers })
    }

    /// See [`Policy::require_fingerprint`](crate::Policy::require_fingerprint).
    pub fn require_fingerprint(&self, expected: u32) -> Result<(), Error> {
        self.interface.require_fingerprint(expected)
    }

    /// What its inputs and actions mean.
    pub fn interface(&self) -> Interface<'a> {
        self.interface
    }

    /// The RAM that [`start`](Self::start) needs.
    pub fn ram_bytes(&self) -> usize {
        self.network.ram_bytes()
    }

    /// Starts the network in `ram`, which is aligned to 4, and runs the file's known-answer test.
    #[inline]
    pub fn start(&self, ram: &'a mut [u8]) -> Result<Inference<'a>, Error> {
        let mut inference = Inference::new(&self.network, ram)?;
        self.known_answers.check(|observation| inference.digest(observation))?;
        Ok(inference)
    }
}
