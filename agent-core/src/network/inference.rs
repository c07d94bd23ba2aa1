use super::{
    Layer, Network, Scaler,
    history::History,
    kernel::{self, Term, Terms},
};
use crate::{Action, Controls, Error, Mask, QValues, format::between, q_values::Values};

/// A network with its scratch memory.
#[derive(Debug)]
pub struct Inference<'a> {
    network: Network<'a>,
    /// The quantized inputs, and then each layer's sums in turn.
    sums: &'a mut [i32],
    terms: &'a mut [Term],
    history: History<'a>,
}

/// An observation that has been scaled to integers and is ready to run.
#[derive(Debug)]
pub struct Quantized<'i, 'a>(&'i mut Inference<'a>);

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
    /// `ram` is exactly [`Network::ram_bytes`] long.
    pub(crate) fn new(network: &Network<'a>, ram: &'a mut [u8]) -> Option<Self> {
        let (past, ram) = ram.split_at_mut_checked(network.remembered() * size_of::<f32>())?;
        let history = History::new(bytemuck::try_cast_slice_mut(past).ok()?);
        let (sums, terms) = ram.split_at_mut_checked(network.width * size_of::<i32>())?;
        let sums = bytemuck::try_cast_slice_mut(sums).ok()?;
        let terms: &mut [Term] = bytemuck::try_cast_slice_mut(terms).ok()?;
        (terms.len() == sums.len() + kernel::SPARE_TERMS).then_some(Self {
            network: *network,
            sums,
            terms,
            history,
        })
    }

    /// Whether it outputs a continuous action, and no Q-values.
    #[inline]
    pub fn is_actor(&self) -> bool {
        !self.network.ranges.is_empty()
    }

    /// Scales a raw observation, and the earlier ones, to integers. It is not remembered.
    pub fn quantize(&mut self, observation: &[f32]) -> Result<Quantized<'_, 'a>, Error> {
        let (scalers, inputs) = (self.network.scalers, self.network.inputs.into());
        if observation.len() != inputs {
            return Err(Error::InputCount { needed: inputs, given: observation.len() });
        }
        let limit = self.network.layers[0].spec.input_limit.into();
        for (input, ((level, scaler), &value)) in
            self.sums.iter_mut().zip(scalers).zip(observation).enumerate()
        {
            *level = scaler.quantize(input, value, limit)?;
        }
        if self.history.is_kept() {
            self.quantize_past(observation, limit);
        }
        Ok(Quantized(self))
    }

    /// Adds an observation that [`Inference::quantize`] has accepted to the history.
    #[inline]
    pub(crate) fn remember(&mut self, observation: &[f32]) {
        if self.history.is_kept() {
            self.history.remember(observation);
        }
    }

    pub(crate) fn forget(&mut self) {
        self.history.forget();
    }

    /// What the last run has left. An actor's sums come as advantages, with no value.
    #[inline]
    pub(crate) fn heads(&self) -> QValues<'_> {
        let Network { outputs, value_shift, scale, ranges, .. } = self.network;
        let (advantages, rest) = self.sums.split_at_checked(outputs.into()).unwrap_or_default();
        let value = rest.first().copied().filter(|_| ranges.is_empty()).unwrap_or_default();
        QValues { values: Values::Network(Heads { advantages, value, value_shift }), scale }
    }

    /// Its advantages, to correct.
    pub(crate) fn advantages_mut(&mut self) -> &mut [i32] {
        self.sums.get_mut(..self.network.outputs.into()).unwrap_or_default()
    }

    #[inline(never)]
    fn quantize_past(&mut self, observation: &[f32], limit: i32) {
        let levels = self.sums.iter_mut().zip(self.network.scalers).skip(observation.len());
        for ((level, scaler), (older, later)) in levels.zip(self.history.pairs(observation)) {
            *level = scaler.quantize_past(older, later, limit);
        }
    }

    fn run(&mut self) {
        let mut previous: Option<&Layer<'_>> = None;
        for layer in self.network.layers() {
            let terms = Terms::new(self.terms);
            // SAFETY: the scratch memory was sized for the widest stage. The loader matched each
            // layer's columns to the stage before it, and `quantize` left each choice in range.
            unsafe {
                let terms = match previous {
                    None => list_inputs(self.network.scalers, self.sums, layer, terms),
                    Some(previous) => {
                        let sums = self.sums.get_unchecked(..previous.spec.rows.into());
                        list_activations(sums, layer, terms)
                    }
                };
                kernel::accumulate(layer, terms, self.sums);
            }
            previous = Some(layer);
        }
    }
}

impl<'i> Quantized<'i, '_> {
    /// For each of the network's [scalers](Network::scalers), whether its input has saturated.
    pub fn saturated(&self) -> impl Iterator<Item = bool> {
        let limit = i32::from(self.0.network.layers[0].spec.input_limit);
        let levels = self.0.network.scalers.iter().zip(&*self.0.sums);
        levels.map(move |(scaler, &level)| scaler.choices == 0 && (level == limit || level == -limit))
    }

    /// Runs the network, for the index of the greedy action.
    #[inline(never)]
    pub fn act(self, mask: Mask<'_>) -> Result<usize, Error> {
        if self.0.is_actor() {
            return Err(Error::ContinuousActions);
        }
        self.0.run();
        Ok(mask.best(self.0.sums.get(..self.0.network.outputs.into()).unwrap_or_default())?.0)
    }

    /// Runs the network, for the greedy action of either kind. An actor takes no mask.
    #[inline]
    pub fn decide(self, mask: Mask<'_>) -> Result<Action, Error> {
        let Network { ranges, scale, .. } = self.0.network;
        if ranges.is_empty() {
            return self.act(mask).map(Action::Index);
        }
        if mask.entries().is_some() {
            return Err(Error::ContinuousActions);
        }
        self.0.run();
        let mut controls = Controls::new();
        for (&[low, high], &sum) in ranges.iter().zip(&*self.0.sums) {
            _ = controls.push(between(low, high, sum as f32 * scale));
        }
        Ok(Action::Controls(controls))
    }

    /// Runs the network, for its Q-values.
    #[inline]
    pub fn q_values(self) -> Result<QValues<'i>, Error> {
        if self.0.is_actor() { Err(Error::ContinuousActions) } else { Ok(self.outputs()) }
    }

    /// Runs the network, for its [heads](Inference::heads).
    #[inline]
    pub(crate) fn outputs(self) -> QValues<'i> {
        self.0.run();
        self.0.heads()
    }
}

/// Lists a term for each quantized input.
///
/// # Safety
/// `terms` has room for one term for each scaler.
#[inline]
unsafe fn list_inputs<'t>(
    scalers: &[Scaler],
    levels: &[i32],
    layer: &Layer<'_>,
    mut terms: Terms<'t>,
) -> Terms<'t> {
    let stride = layer.padded_rows();
    let mut offset = 0;
    for (scaler, &level) in scalers.iter().zip(levels) {
        let term = match scaler.choices {
            0 => Term::new(level, offset),
            _ => Term::new(layer.spec.input_limit.into(), offset + level as usize * stride),
        };
        // SAFETY: the caller gives room for it.
        unsafe { terms.push(term) };
        offset += scaler.columns() * stride;
    }
    terms
}

/// Applies the shift, the ReLU and the limit to `sums`, and lists what is not zero.
///
/// # Safety
/// `terms` has room for one term for each sum.
// Inlined, its loop would spill registers on a Cortex-M0.
#[inline(never)]
unsafe fn list_activations<'t>(sums: &[i32], layer: &Layer<'_>, mut terms: Terms<'t>) -> Terms<'t> {
    let (shift, limit) = (layer.spec.input_shift, i32::from(layer.spec.input_limit));
    let mut offset = 0;
    for &sum in sums {
        let activation = sum >> shift;
        if activation > 0 {
            // SAFETY: the caller gives room for it.
            unsafe { terms.push(Term::new(activation.min(limit), offset)) };
        }
        offset += layer.padded_rows();
    }
    terms
}
