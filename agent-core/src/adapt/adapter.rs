use bytemuck::must_cast_slice;

use super::{Corrections, gate::Gate};
use crate::{
    Error, Fraction, Mask, QValues, float,
    network::Inference,
    state::{Stateful, Trade},
    table::{Chooser, Dice, Learned, Next, Number, Q8_8, Q16_16, Td, Tiles, Turn, Wide, mean, nearest},
};

/// A network with corrections in RAM.
#[derive(Debug)]
pub struct Adapter<'a> {
    inference: Inference<'a>,
    stored: Corrections<'a>,
    values: &'a mut [Q8_8],
    td: Td<Q16_16>,
    dice: Dice,
    turn: Turn<'a>,
    gate: Gate,
    /// Whether an action waits for its reward, even if the gate kept it out of the turn.
    waits: bool,
    steps: u32,
}

impl<'a> Adapter<'a> {
    /// `ram` is exactly [`Corrections::ram_bytes`] long.
    pub(crate) fn new(
        inference: Inference<'a>,
        stored: &Corrections<'a>,
        discount: Fraction,
        ram: &'a mut [u8],
    ) -> Option<Self> {
        let mut words: &mut [u32] = bytemuck::try_cast_slice_mut(ram).ok()?;
        words.fill(0);
        let values = bytemuck::try_cast_slice_mut(words.split_off_mut(..stored.count().div_ceil(2))?).ok()?;
        let values: &mut [Q8_8] = values.get_mut(..stored.count())?;
        values.iter_mut().zip(stored.values).for_each(|(copy, &stored)| *copy = stored);
        let ([dice, rounding], turn) = (Dice::pair(0), Turn::new(words, stored.step_words()));
        let (td, gate) = (Td::new(discount, rounding), Gate::new(&stored.spec.gate));
        Some(Self {
            inference,
            stored: *stored,
            values,
            td,
            dice,
            turn,
            gate,
            waits: false,
            steps: stored.spec.steps,
        })
    }

    /// Whether the return has dropped, so that it explores and learns.
    pub fn is_learning(&self) -> bool {
        self.gate.is_open(&self.stored.spec.gate)
    }

    /// Forgets all that it has ever learned, so that it acts as its network alone does.
    pub fn reset(&mut self) {
        self.values.fill(Q8_8(0));
        self.turn.clear();
        (self.gate, self.steps) = (Gate::new(&self.stored.spec.gate), 0);
    }

    /// The network, without the corrections.
    pub fn inference(&mut self) -> &mut Inference<'a> {
        &mut self.inference
    }

    pub(crate) fn seed(&mut self, seed: u64) {
        [self.dice, self.td.rounding] = Dice::pair(seed);
    }

    pub(crate) fn start_episode(&mut self) {
        if self.waits {
            self.gate.drop_return();
        }
        self.inference.start_episode();
        self.turn.clear();
        self.waits = false;
    }

    pub(crate) fn learned(&self) -> Learned<'_> {
        Learned {
            values: must_cast_slice(self.values),
            visits: &[],
            steps: self.steps,
            saturations: self.td.saturations,
        }
    }

    pub(crate) fn q_values(&mut self, observation: &[f32]) -> Result<QValues<'_>, Error> {
        let mut tiles = Tiles::new();
        self.inference.quantize(observation)?.q_values()?;
        self.locate(observation, &mut tiles)?;
        self.correct(&tiles);
        Ok(self.inference.heads())
    }

    pub(crate) fn act(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        self.q_values(observation)?.best(mask).inspect(|_| self.inference.remember())
    }

    /// Learns from `reward` if there is one, and then chooses in `next` if it `explores`.
    pub(crate) fn advance(
        &mut self,
        reward: Option<f32>,
        next: Next<'_, &[f32]>,
        explores: bool,
    ) -> Result<usize, Error> {
        let Some((observation, mask)) = next.state() else {
            return reward.map_or(Ok(0), |reward| self.learn(reward, None, true).map(|()| 0));
        };
        let (base, mut tiles) = (self.run(observation, mask)?, Tiles::new());
        self.locate(observation, &mut tiles)?;
        if let Some(reward) = reward {
            self.learn(reward, Some((&tiles, base)), next.ends())?;
        }
        if !explores {
            return Ok(0);
        }
        // That reward may have opened the gate.
        self.locate(observation, &mut tiles)?;
        self.choose(&tiles, base, mask).inspect(|_| self.inference.remember())
    }

    /// Runs the network, and returns its value of the observation in the critic's units.
    fn run(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<Q16_16, Error> {
        let values = self.inference.quantize(observation)?.q_values()?;
        let best = values.exact().nth(values.best(mask)?).unwrap_or(0);
        let shift = self.stored.spec.value_shift;
        let base = if shift < 0 { best >> -shift } else { best.saturating_mul(1 << shift.min(32)) };
        Ok(Q16_16(base.clamp(-i64::from(i32::MAX), i32::MAX.into()) as i32))
    }

    /// Finds where the values of the observation's tiles start, unless that is known already. Until
    /// it learns, every correction is 0 and no tile matters.
    fn locate(&self, observation: &[f32], tiles: &mut Tiles) -> Result<(), Error> {
        if tiles.is_empty() && (self.steps > 0 || self.is_learning()) {
            self.stored.pairs.tiles(observation, tiles)?;
            tiles.iter_mut().for_each(|row| *row *= self.stored.actions as u32 + 1);
        }
        Ok(())
    }

    /// Adds the corrections to the advantages that the network has left.
    fn correct(&mut self, rows: &[u32]) {
        if rows.is_empty() {
            return;
        }
        for (action, advantage) in self.inference.advantages_mut().iter_mut().enumerate() {
            *advantage += column(self.values, &self.stored, rows, action).0 >> self.stored.spec.action_shift;
        }
    }

    fn choose(&mut self, rows: &[u32], base: Q16_16, mask: Mask<'_>) -> Result<usize, Error> {
        self.correct(rows);
        let is_learning = self.is_learning();
        let advantages: &[Q16_16] = must_cast_slice(self.inference.advantages_mut());
        let (mut action, best) = mask.best(advantages)?;
        if is_learning {
            let softmax = Chooser::Softmax { temperature: Q16_16(self.stored.spec.temperature) };
            action = softmax.choose(advantages, mask, &mut self.dice)?;
            let odds = advantages
                .iter()
                .enumerate()
                .map(|(action, &own)| if mask.allows(action) { softmax.odds(own, best) } else { 0 });
            self.turn
                .begin([base.0 as u32, action as u32].into_iter().chain(odds).chain(rows.iter().copied()));
        }
        self.waits = true;
        Ok(action)
    }

    fn learn(&mut self, reward: f32, next: Option<(&[u32], Q16_16)>, ends: bool) -> Result<(), Error> {
        if !self.waits {
            return Err(Error::NoPendingAction);
        } else if !float::is_finite(reward) {
            return Err(Error::RewardNotFinite);
        }
        let Self { stored, values, td, turn, .. } = self;
        let reward = reward * stored.spec.reward_scale;
        self.gate.add(&stored.spec.gate, td.keep_reward(Q16_16::scaled(reward, 0)), next.is_none());
        if turn.waits() {
            let bootstrap = next.map_or(Q16_16(0), |(rows, base)| value(values, stored, rows, base));
            turn.complete(reward, 0, bootstrap, ends, td, |turn, position, td, target, noise| {
                update(values, stored, turn.step(position), td, target, noise);
            });
            self.steps = self.steps.saturating_add(1);
        }
        self.waits = false;
        if ends {
            self.start_episode();
        } else if !self.is_learning() {
            self.turn.clear();
        }
        Ok(())
    }
}

impl Stateful for Adapter<'_> {
    fn trade(&mut self, trade: &mut Trade<'_>) {
        trade.word(&mut self.steps);
        self.gate.trade(trade);
        self.turn.trade(&mut self.td, &mut self.dice, trade);
        trade.flag(&mut self.waits);
        trade.word(self.inference.past().0);
    }

    fn arrays(&mut self) -> (&mut [u8], [&mut [u32]; 4]) {
        let values = bytemuck::must_cast_slice_mut(self.values);
        (values, [self.turn.words_mut(), self.inference.past().1, &mut [], &mut []])
    }
}

/// The mean over `rows` of an action's correction, or after the last action the value's.
fn column(values: &[Q8_8], stored: &Corrections<'_>, rows: &[u32], column: usize) -> Q16_16 {
    mean(values, column, rows.iter().map(|&row| row as usize), stored.spec.tilings.trailing_zeros())
}

/// The critic's value of a state.
fn value(values: &[Q8_8], stored: &Corrections<'_>, rows: &[u32], base: Q16_16) -> Q16_16 {
    nearest(base.plus(column(values, stored, rows, stored.actions)))
}

/// Learns from the return of one `step`.
fn update(
    values: &mut [Q8_8],
    stored: &Corrections<'_>,
    step: &[u32],
    td: &mut Td<Q16_16>,
    target: Q16_16,
    noise: u32,
) -> Option<()> {
    let (&[base, taken], rest) = step.split_first_chunk()?;
    let ((odds, rows), spec) = (rest.split_at_checked(stored.actions)?, &stored.spec);
    let td_error = td.keep(target.minus(value(values, stored, rows, Q16_16(base as i32))));
    let mut nudge = |column: usize, error, step_size| {
        for &row in rows {
            if let Some(value) = values.get_mut(row as usize + column) {
                *value = td.keep(value.moved(error, Q16_16::rate(step_size), noise));
            }
        }
    };
    nudge(stored.actions, td_error, spec.critic_step);

    let most = i32::MAX >> spec.actor_shift;
    let push = Q16_16(td_error.0.min(most).max(-most) << spec.actor_shift);
    // Only the odds of a forged state wrap.
    let total = odds.iter().copied().fold(0, u32::wrapping_add);
    for (action, &odds) in odds.iter().enumerate().filter(|&(_, &odds)| odds > 0 && odds < total) {
        let own = if action as u32 == taken { push } else { Q16_16(0) };
        nudge(
            action,
            nearest(own.minus(Q16_16(0).toward(push, Fraction::ratio(odds, total)))),
            spec.actor_step,
        );
    }
    Some(())
}
