use super::{
    Network,
    history::History,
    inputs,
    kernel::{self, Term},
};
use crate::{
    Action, Controls, Error, Mask, QValues, Reading,
    format::between,
    q_values::Values,
    state::{Stateful, Trade},
};

/// A network with its scratch memory.
#[derive(Debug)]
pub struct Inference<'a> {
    pub(super) network: Network<'a>,
    /// The quantized inputs, and then each layer's activations in turn.
    pub(super) terms: &'a mut [Term],
    pub(super) sums: &'a mut [i32],
    history: History<'a>,
}

/// An observation that has been scaled to integers and is ready to run.
#[derive(Debug)]
pub struct Quantized<'i, 'a> {
    pub(super) inference: &'i mut Inference<'a>,
    /// The first layer's terms.
    pub(super) listed: usize,
    /// The sum of their inputs.
    pub(super) total: u32,
}

/// The output of a dueling network. The exporter has already centered the advantages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heads<'a> {
    pub advantages: &'a [i32],
    value: i32,
    value_shift: u8,
}

impl Heads<'_> {
    pub fn q_value(&self, action: usize) -> Option<i64> {
        let advantage = *self.advantages.get(action)?;
        Some((i64::from(self.value) << self.value_shift) + i64::from(advantage))
    }
}

impl<'a> Inference<'a> {
    /// Takes the first [`Network::ram_bytes`] of `ram`.
    #[inline(always)]
    pub(crate) fn new(network: &Network<'a>, ram: &'a mut [u8]) -> Result<Self, Error> {
        let (needed, given) = (network.ram_bytes(), ram.len());
        let ram = ram.get_mut(..needed).ok_or(Error::RamTooSmall { needed, given })?;
        let split = |mut words: &'a mut [i32]| {
            let frames = bytemuck::must_cast_slice_mut(words.split_off_mut(..network.remembered())?);
            let sums = words.split_off_mut(..network.sums)?;
            let terms = bytemuck::try_cast_slice_mut(words).ok()?;
            Some(Self { network: *network, terms, sums, history: History::new(frames) })
        };
        bytemuck::try_cast_slice_mut(ram).ok().and_then(split).ok_or(Error::Misaligned)
    }

    /// Whether it outputs a continuous action, and no Q-values.
    #[inline]
    pub fn is_actor(&self) -> bool {
        !self.network.ranges.is_empty()
    }

    /// [`Agent::act`](crate::Agent::act), for any kind of reading.
    #[inline]
    pub fn act(&mut self, observation: &[impl Reading], mask: Mask<'_>) -> Result<usize, Error> {
        let action = self.quantize(observation)?.act(mask)?;
        self.remember();
        Ok(action)
    }

    /// [`Agent::decide`](crate::Agent::decide), for any kind of reading.
    #[inline]
    pub fn decide(&mut self, observation: &[impl Reading], mask: Mask<'_>) -> Result<Action, Error> {
        self.quantize(observation)?.decide(mask).inspect(|_| self.remember())
    }

    /// Forgets the history of observations.
    pub fn start_episode(&mut self) {
        self.history.forget();
    }

    /// Scales a raw observation, and the earlier ones, to integers. It is not remembered.
    #[inline(always)]
    pub fn quantize(&mut self, observation: &[impl Reading]) -> Result<Quantized<'_, 'a>, Error> {
        // SAFETY: the scratch memory was sized for this network.
        let total = unsafe { inputs::list(&self.network, observation, &mut self.history, self.terms) }?;
        Ok(Quantized { listed: self.network.scalers.len(), inference: self, total })
    }

    /// Adds the observation that [`Inference::quantize`] has just accepted to the history.
    #[inline]
    pub(crate) fn remember(&mut self) {
        if self.history.is_kept() {
            self.history.remember(self.network.entrance.inputs);
        }
    }

    /// See [`Agent::digest`](crate::Agent::digest).
    pub(crate) fn digest(&mut self, observation: &[f32]) -> Result<u32, Error> {
        Ok(self.quantize(observation)?.outputs().digest())
    }

    /// What the last run has left. An actor's sums come as advantages, with no value.
    #[inline]
    pub(crate) fn heads(&self) -> QValues<'_> {
        let spec = self.network.spec;
        let (advantages, rest) = self.sums.split_at_checked(spec.outputs.into()).unwrap_or_default();
        let value = rest.first().copied().filter(|_| !self.is_actor()).unwrap_or_default();
        let heads = Heads { advantages, value, value_shift: spec.value_shift };
        QValues { values: Values::Network(heads), scale: spec.scale }
    }

    /// Its advantages, to correct.
    pub(crate) fn advantages_mut(&mut self) -> &mut [i32] {
        self.sums.get_mut(..self.network.spec.outputs.into()).unwrap_or_default()
    }

    /// Whether its history is empty, and the words of that history.
    pub(crate) fn past(&mut self) -> (&mut u32, &mut [u32]) {
        (&mut self.history.is_new, bytemuck::must_cast_slice_mut(self.history.frames))
    }
}

impl Stateful for Inference<'_> {
    fn trade(&mut self, trade: &mut Trade<'_>) {
        // It learns from no steps.
        trade.word(&mut 0);
        trade.word(self.past().0);
    }

    fn arrays(&mut self) -> (&mut [u8], [&mut [u32]; 4]) {
        (&mut [], [self.past().1, &mut [], &mut [], &mut []])
    }
}

impl<'i> Quantized<'i, '_> {
    /// For each of the network's [scalers](Network::scalers), whether its input has saturated.
    pub fn saturated(&self) -> impl Iterator<Item = bool> {
        let Inference { network, terms, .. } = &*self.inference;
        let terms = network.scalers.iter().zip(terms.iter());
        terms.map(|(scaler, term)| scaler.choices == 0 && [0, network.entrance.limit].contains(&term.input))
    }

    /// Runs the network, for the index of the greedy action. That needs no value.
    #[inline(always)]
    pub fn act(self, mask: Mask<'_>) -> Result<usize, Error> {
        if self.inference.is_actor() {
            return Err(Error::ContinuousActions);
        }
        Ok(mask.best(self.run(0))?.0)
    }

    /// Runs the network, for the greedy action of either kind. An actor takes no mask.
    #[inline]
    pub fn decide(self, mask: Mask<'_>) -> Result<Action, Error> {
        let Network { ranges, spec, .. } = self.inference.network;
        if ranges.is_empty() {
            return self.act(mask).map(Action::Index);
        }
        if mask.entries().is_some() {
            return Err(Error::ContinuousActions);
        }
        let mut controls = Controls::new();
        for (&[low, high], &sum) in ranges.iter().zip(self.run(0)) {
            _ = controls.push(between(low, high, sum as f32 * spec.scale));
        }
        Ok(Action::Controls(controls))
    }

    /// Runs the network, for its Q-values.
    #[inline]
    pub fn q_values(self) -> Result<QValues<'i>, Error> {
        if self.inference.is_actor() { Err(Error::ContinuousActions) } else { Ok(self.outputs()) }
    }

    /// Runs the network, for its [heads](Inference::heads).
    #[inline]
    fn outputs(self) -> QValues<'i> {
        let Self { inference, listed, total } = self;
        let value_rows = usize::from(!inference.is_actor());
        Quantized { inference: &mut *inference, listed, total }.run(value_rows);
        inference.heads()
    }

    /// The sums of the outputs, and of so many rows after them.
    #[inline(always)]
    fn run(self, value_rows: usize) -> &'i [i32] {
        let Inference { network, terms, sums, .. } = self.inference;
        let rows = usize::from(network.spec.outputs) + value_rows;
        // SAFETY: the scratch memory was sized for this network, `list` has filled in its terms, and
        // the head has these rows.
        unsafe {
            kernel::run(network, terms, self.listed, self.total, sums, rows);
            sums.get_unchecked(..rows)
        }
    }
}
