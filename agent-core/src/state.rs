//! All that an agent needs to carry on, as one array of words. `docs/storage.md` has their order.

use core::mem;

/// The single numbers of an agent, which start its state.
pub(crate) const SCALARS: usize = 23;
/// The first few of them are its device's.
pub(crate) const DEVICE_SCALARS: usize = 2;
/// Where the steps learned from are.
pub(crate) const STEPS: usize = DEVICE_SCALARS;

/// A view of an agent's memory, without its scratch. See [`Agent::with_state`](crate::Agent::with_state).
///
/// ```
/// use agent_core::{Agent, Aligned, Mask, Policy};
/// # static FILE: &agent_core::Aligned<[u8]> = &agent_core::Aligned(*include_bytes!("../samples/heater-table.fqp"));
///
/// let (policy, mut ram) = (Policy::load(&FILE.0)?, Aligned([0; 1024]));
/// let mut agent = Agent::new(&policy, &mut ram.0)?;
/// agent.explore(&[21.5, 10.0], Mask::ALL)?;
/// let saved: Vec<u32> = agent.with_state(|state| state.from(0).collect());
///
/// let mut agent = Agent::new(&policy, &mut ram.0)?;
/// agent.with_state(|state| state.set(0, &saved));
/// // The action from before still waits for its reward.
/// agent.step(-17.6, &[22.4, 10.0], Mask::ALL)?;
/// # Ok::<(), agent_core::Error>(())
/// ```
#[derive(Debug)]
pub struct State<'s> {
    parts: [&'s mut [u32]; 6],
}

impl State<'_> {
    /// How many words there are.
    pub fn words(&self) -> usize {
        self.parts.iter().map(|part| part.len()).sum()
    }

    /// The words from `start` on.
    pub fn from(&self, start: usize) -> impl Iterator<Item = u32> {
        let mut skipped = start;
        self.parts.iter().flat_map(move |part| {
            let rest = part.get(skipped..).unwrap_or_default();
            skipped = skipped.saturating_sub(part.len());
            rest.iter().copied()
        })
    }

    /// Replaces the words from `start` on. Those that would lie past the end are left out.
    pub fn set(&mut self, start: usize, words: &[u32]) {
        self.pair(start, words, |_, own, words| {
            own.iter_mut().zip(words).for_each(|(own, &word)| *own = word)
        });
    }

    /// Shows `visit` each stretch of its words that `words` cover from `start` on: its place, those
    /// own words and any after them, and the others and any after those.
    #[inline(always)]
    pub(crate) fn pair(
        &mut self,
        mut start: usize,
        mut words: &[u32],
        mut visit: impl FnMut(usize, &mut [u32], &[u32]),
    ) {
        let mut skipped = start;
        for part in &mut self.parts {
            let length = part.len();
            if let Some(own @ [_, ..]) = part.get_mut(skipped..) {
                let covered = own.len();
                visit(start, own, words);
                let Some(rest @ [_, ..]) = words.get(covered..) else { return };
                (start, words, skipped) = (start + covered, rest, 0);
            } else {
                skipped -= length;
            }
        }
    }
}

/// Trades an agent's single numbers for words, one after another. A second trade brings them back,
/// so one list of fields serves to save and to restore.
pub(crate) struct Trade<'t>(&'t mut [u32]);

impl Trade<'_> {
    #[inline(never)]
    pub fn word(&mut self, field: &mut u32) {
        debug_assert!(!self.0.is_empty(), "SCALARS is too low");
        self.0.split_off_first_mut().into_iter().for_each(|word| mem::swap(word, field));
    }

    /// An index or a count, which is at most `most` afterwards.
    pub fn size(&mut self, field: &mut usize, most: usize) {
        let mut word = *field as u32;
        self.word(&mut word);
        *field = most.min(word as usize);
    }

    pub fn flag(&mut self, field: &mut bool) {
        let mut word = u32::from(*field);
        self.word(&mut word);
        *field = word != 0;
    }

    pub fn long(&mut self, field: &mut i64) {
        bytemuck::must_cast_slice_mut(core::slice::from_mut(field))
            .iter_mut()
            .for_each(|half| self.word(half));
    }
}

/// What has a [`State`].
pub(crate) trait Stateful {
    /// Its steps come first, and then whatever else changes with most steps.
    fn trade(&mut self, trade: &mut Trade<'_>);
    /// The bytes of its values, which start at a multiple of 4, and its other arrays.
    fn arrays(&mut self) -> (&mut [u8], [&mut [u32]; 4]);
}

pub(crate) fn lend<T>(
    agent: &mut dyn Stateful,
    device: &mut [u32; DEVICE_SCALARS],
    work: impl FnOnce(&mut State<'_>) -> T,
) -> T {
    let mut scalars = [0; SCALARS];
    trade_all(agent, device, &mut scalars);
    let (values, [a, b, c, d]) = agent.arrays();
    let values = bytemuck::pod_align_to_mut(values).1;
    let result = work(&mut State { parts: [&mut scalars, values, a, b, c, d] });
    trade_all(agent, device, &mut scalars);
    result
}

#[inline(never)]
fn trade_all(agent: &mut dyn Stateful, device: &mut [u32; DEVICE_SCALARS], scalars: &mut [u32; SCALARS]) {
    let [rest @ .., last] = scalars;
    let mut trade = Trade(rest);
    device.iter_mut().for_each(|field| trade.word(field));
    agent.trade(&mut trade);
    // An odd number of Q8.8 values leaves half a word.
    let odd = agent.arrays().0.as_chunks_mut::<4>().1;
    odd.iter_mut().zip(bytemuck::bytes_of_mut(last)).for_each(|(own, stored)| mem::swap(own, stored));
}
