use super::{Bins, Learner, Next, Number, NumberType, Q8_8, Q16_16, Table};
use crate::{Error, Fraction, Mask, QValues, float, q_values::Values};

/// A policy's table in RAM, with its bins and a [`Learner`] for whichever number type it has.
#[derive(Debug)]
pub struct TableAgent<'a> {
    bins: Bins<'a>,
    learner: AnyLearner<'a>,
}

#[derive(Debug)]
enum AnyLearner<'a> {
    Q16_16(Learner<'a, Q16_16>),
    Q8_8(Learner<'a, Q8_8>),
    F32(Learner<'a, f32>),
}

macro_rules! with_learner {
    ($any:expr, $learner:ident => $body:expr) => {
        match $any {
            AnyLearner::Q16_16($learner) => $body,
            AnyLearner::Q8_8($learner) => $body,
            AnyLearner::F32($learner) => $body,
        }
    };
}

impl<'a> TableAgent<'a> {
    /// `ram` is exactly as long as the table's values.
    pub(crate) fn new(table: &Table<'a>, discount: Fraction, ram: &'a mut [u8]) -> Option<Self> {
        fn start<'a, N: Number>(
            table: &Table<'_>,
            discount: Fraction,
            ram: &'a mut [u8],
        ) -> Option<Learner<'a, N>> {
            Learner::new(
                bytemuck::try_cast_slice_mut(ram).ok()?,
                table.actions,
                discount,
                table.spec.learning,
            )
            .ok()
        }
        ram.iter_mut().zip(table.values).for_each(|(copy, &stored)| *copy = stored);
        let learner = match table.spec.number {
            NumberType::Q16_16 => AnyLearner::Q16_16(start(table, discount, ram)?),
            NumberType::Q8_8 => AnyLearner::Q8_8(start(table, discount, ram)?),
            NumberType::F32 => AnyLearner::F32(start(table, discount, ram)?),
        };
        Some(Self { bins: table.bins, learner })
    }

    /// How observations become states.
    pub fn bins(&self) -> Bins<'a> {
        self.bins
    }

    /// How many actions there are.
    pub fn actions(&self) -> usize {
        with_learner!(&self.learner, learner => learner.actions())
    }

    /// The value of each action in `state`.
    #[inline]
    pub fn q_values(&self, state: usize) -> Result<QValues<'_>, Error> {
        let values = match &self.learner {
            AnyLearner::Q16_16(learner) => Values::Q16_16(learner.row(state)?),
            AnyLearner::Q8_8(learner) => Values::Q8_8(learner.row(state)?),
            AnyLearner::F32(learner) => Values::F32(learner.row(state)?),
        };
        let exponent = with_learner!(&self.learner, learner => learner.learning().value_exponent);
        Ok(QValues { values, scale: float::power_of_two(-i32::from(exponent)) })
    }

    /// See [`Learner::seed`].
    pub fn seed(&mut self, seed: u64) {
        with_learner!(&mut self.learner, learner => learner.seed(seed));
    }

    /// [`Learner::explore`] for a raw observation.
    pub fn explore(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        let state = self.bins.state(observation)?;
        with_learner!(&mut self.learner, learner => learner.explore(state, mask))
    }

    /// [`Learner::learn`] for a raw observation.
    pub fn learn(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<(), Error> {
        let next = next.binned(&self.bins)?;
        with_learner!(&mut self.learner, learner => learner.learn(reward, next))
    }

    /// See [`Learner::saturations`].
    pub fn saturations(&self) -> u32 {
        with_learner!(&self.learner, learner => learner.saturations())
    }

    /// The values learned so far, laid out as [`Table::values`].
    pub fn values(&self) -> &[u8] {
        with_learner!(&self.learner, learner => bytemuck::must_cast_slice(learner.values()))
    }
}

impl<'m> Next<'m, &[f32]> {
    /// The same outcome with the observation's state in its place.
    pub fn binned(self, bins: &Bins<'_>) -> Result<Next<'m, usize>, Error> {
        Ok(match self {
            Self::Continues(observation, mask) => Next::Continues(bins.state(observation)?, mask),
            Self::Truncated(observation, mask) => Next::Truncated(bins.state(observation)?, mask),
            Self::Terminated => Next::Terminated,
        })
    }
}
