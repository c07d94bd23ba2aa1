use crate::{
    Error, Mask,
    format::CRC,
    network::Heads,
    table::{Number, Q16_16},
};

/// The value of each action for one observation.
///
/// ```
/// use agent_core::{Agent, Aligned, Mask, Policy};
/// # static FILE: &agent_core::Aligned<[u8]> = &agent_core::Aligned(*include_bytes!("../samples/heater-network.fqp"));
///
/// let mut ram = Aligned([0; 64]);
/// let mut agent = Agent::new(&Policy::load(&FILE.0)?, &mut ram.0)?;
/// let too_hot = agent.q_values(&[45.0, 10.0])?;
/// assert_eq!((too_hot.best(Mask::ALL), too_hot.real().count()), (Ok(0), 3));
/// # Ok::<(), agent_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct QValues<'a> {
    pub(crate) values: Values<'a>,
    /// What one unit of the model is worth in units of reward.
    pub(crate) scale: f32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Values<'a> {
    Network(Heads<'a>),
    Fixed(&'a [Q16_16]),
    Float(&'a [f32]),
}

impl QValues<'_> {
    /// The first allowed action of the highest value.
    #[inline]
    pub fn best(&self, mask: Mask<'_>) -> Result<usize, Error> {
        Ok(match self.values {
            Values::Network(heads) => mask.best(heads.advantages)?.0,
            Values::Fixed(values) => mask.best(values)?.0,
            Values::Float(values) => mask.best(values)?.0,
        })
    }

    /// The values as the model works them out, identical on every core. A fixed-point table
    /// gives them in Q16.16, and an `f32` one their bits.
    pub fn exact(&self) -> impl Iterator<Item = i64> {
        (0..).map_while(|action| match self.values {
            Values::Network(heads) => heads.q_value(action),
            Values::Fixed(values) => values.get(action).map(|value| value.0.into()),
            Values::Float(values) => values.get(action).map(|value| value.to_bits().into()),
        })
    }

    /// The values in units of reward.
    pub fn real(&self) -> impl Iterator<Item = f64> {
        let unscaled = (0..).map_while(|action| match self.values {
            Values::Network(heads) => heads.q_value(action).map(|value| value as f64),
            Values::Fixed(values) => values.get(action).map(|value| value.to_f64()),
            Values::Float(values) => values.get(action).map(|value| value.to_f64()),
        });
        unscaled.map(|value| value * f64::from(self.scale))
    }

    /// A CRC of the [exact](Self::exact) values.
    pub fn digest(&self) -> u32 {
        let mut digest = CRC.digest();
        self.exact().for_each(|value| digest.update(&value.to_le_bytes()));
        digest.finalize()
    }
}
