use bytemuck::Zeroable;

use super::{
    Decay, Exploration, Learning, Next, Number, QLearner, Rule, Saturations, Shape, StepSize, Turn, Wide,
    explore::{Best, Chooser},
    grid::Grid,
    layers::Layers,
    number::nearest,
    q_learner::NOTHING_PENDING,
    sweeping::Sweeper,
};
use crate::{
    Error, Fraction, Mask, Part,
    error::require,
    float,
    state::{Stateful, Trade},
};

/// Every tabular method, on arrays of your own. It is used as a [`QLearner`] is, and is one
/// where its settings allow. But a state is given as its row in each tiling, and a reward in the
/// task's own units.
///
/// With one action it predicts: it learns the value of whatever policy leads it from state to
/// state. [`Rule::Sarsa`] is then TD(0) or n-step TD, beside [`Rule::MonteCarlo`].
///
/// ```
/// use agent_core::table::{Learner, Learning, Next, Q8_8, Rule, Shape};
/// use agent_core::{Fraction, Mask};
///
/// const SHAPE: Shape = Shape::new(2, 1);
/// const TWO_STEP_TD: Learning = Learning { n_step: 2, ..Learning::new(Rule::Sarsa, Fraction::ONE, Fraction::ZERO) };
/// let (mut values, mut work) = ([Q8_8(0); 2], [0; TWO_STEP_TD.work_words(SHAPE)]);
/// let mut learner = Learner::new(&mut values, &mut work, SHAPE, Fraction::new(0.5).unwrap(), TWO_STEP_TD)?;
/// learner.explore(&[0], Mask::ALL)?;
/// learner.step(1.0, &[1], Mask::ALL)?;
/// learner.learn(4.0, Next::Terminated)?;
/// assert_eq!(learner.values(), [Q8_8(3 << 8), Q8_8(4 << 8)]);
/// # Ok::<(), agent_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Learner<'a, N: Number> {
    table: QLearner<'a, N>,
    /// Whether that does all that the settings ask for.
    is_plain: bool,
    steps: u32,
    layers: Layers<'a, N::Wide>,
    turn: Turn<'a>,
    learning: Learning,
    sweeper: Option<Sweeper<'a>>,
}

impl Learning {
    /// The memory that a [`Learner`] needs besides its values.
    pub const fn work_words(&self, shape: Shape) -> usize {
        let sweeper =
            if let Rule::PrioritizedSweeping(bounds) = self.rule { Sweeper::words(bounds) } else { 0 };
        Layers::<f32>::words(shape, self) + Turn::words(self.n_step, shape.tilings) + sweeper
    }
}

impl<'a, N: Number> Learner<'a, N> {
    /// Learns `values`, which holds the rows of each [copy](Learning::copies) in turn, from
    /// where they are. `work` has [`Learning::work_words`]. The seed is 0.
    pub fn new(
        values: &'a mut [N],
        work: &'a mut [u32],
        shape: Shape,
        discount: Fraction,
        learning: Learning,
    ) -> Result<Self, Error> {
        let grid = Grid::new(values, shape.rows.saturating_mul(learning.copies()), shape.actions);
        let table = QLearner::on(
            grid.ok_or(Error::Malformed(Part::Table))?,
            discount,
            Fraction::ZERO,
            Fraction::ZERO,
        );
        require(learning.suits(shape), Part::Learning)?;
        let (needed, given) = (learning.work_words(shape), work.len());
        let work = work.get_mut(..needed).unwrap_or_default();
        work.fill(0);
        let divide = |mut work: &'a mut [u32]| {
            let layers = Layers::new(shape, &learning, &mut work)?;
            let turn =
                Turn::new(work.split_off_mut(..Turn::words(learning.n_step, shape.tilings))?, shape.tilings);
            let sweeper = match learning.rule {
                Rule::PrioritizedSweeping(bounds) => Some(Sweeper::new(bounds, work)?),
                _ => None,
            };
            Some(Self { table, layers, is_plain: false, steps: 0, turn, learning, sweeper })
        };
        let mut learner = divide(work).ok_or(Error::RamTooSmall { needed: 4 * needed, given: 4 * given })?;
        learner.set_schedules(learning.step_size, learning.exploration)?;
        Ok(learner)
    }

    /// See [`QLearner::seed`].
    pub fn seed(&mut self, seed: u64) {
        self.table.seed(seed);
    }

    /// The table's dimensions.
    pub fn shape(&self) -> Shape {
        self.layers.shape
    }

    /// The current settings.
    pub fn learning(&self) -> Learning {
        self.learning
    }

    /// Changes the step size and the exploration. An action that waits for its reward may be
    /// dropped if one of them becomes constant or stops being so. Visits cannot start to be counted.
    pub fn set_schedules(&mut self, step_size: StepSize, exploration: Exploration) -> Result<(), Error> {
        let count_visits = self.learning.has_visits();
        let learning = Learning { step_size, exploration, count_visits, ..self.learning };
        require(learning.suits(self.shape()) && learning.has_visits() == count_visits, Part::Learning)?;
        let was_plain = core::mem::take(&mut self.is_plain);
        if let (StepSize::ByStep(step_size), Exploration::EpsilonGreedy(epsilon)) = (step_size, exploration) {
            let is_constant = [step_size.decay, epsilon.decay] == [Decay::Constant; 2];
            let is_q_learning = matches!(learning.rule, Rule::QLearning) && learning.n_step == 1;
            self.is_plain = is_constant && is_q_learning && self.shape().tilings == 1 && !count_visits;
            self.table.set_step_size(step_size.start);
            self.table.epsilon = epsilon.start;
        }
        self.learning = learning;
        if was_plain != self.is_plain {
            self.start_episode();
        }
        Ok(())
    }

    /// Multiplies all that it has learned, so that the table's exponent becomes `value_exponent`.
    /// That is refused if a value would not fit.
    pub fn rescale(&mut self, value_exponent: i8) -> Result<(), Error> {
        fn times<N: Number>(factor: f64) -> impl Fn(N) -> N {
            move |value| N::from_f64(value.to_f64() * factor)
        }
        require(Learning { value_exponent, ..self.learning }.suits(self.shape()), Part::Learning)?;
        let power = |exponent: i8| f64::from(float::power_of_two(exponent.into()));
        let factor = power(value_exponent) / power(self.learning.value_exponent);
        require(
            self.values().iter().all(|value| (value.to_f64() * factor).abs() <= N::LIMIT.to_f64()),
            Part::Table,
        )?;
        self.values_mut().iter_mut().for_each(|value| *value = times(factor)(*value));
        self.sweeper.iter_mut().for_each(|sweeper| sweeper.rescale(times::<N::Wide>(factor)));
        self.learning.value_exponent = value_exponent;
        Ok(())
    }

    /// The whole table.
    pub fn values(&self) -> &[N] {
        self.table.values()
    }

    /// The whole table, to change.
    pub fn values_mut(&mut self) -> &mut [N] {
        self.table.grid.values_mut()
    }

    /// How often each value has been updated for a real step. Empty unless that is
    /// [counted](Learning::has_visits).
    pub fn visits(&self) -> &[u32] {
        self.layers.visits
    }

    /// The same, to restore.
    pub fn visits_mut(&mut self) -> &mut [u32] {
        self.layers.visits
    }

    /// The steps learned from, which are the time of the schedules. It stops at `u32::MAX`.
    pub fn steps(&self) -> u32 {
        self.steps
    }

    /// Sets that time.
    pub fn set_steps(&mut self, steps: u32) {
        self.steps = steps;
    }

    /// See [`QLearner::saturations`].
    pub fn saturations(&self) -> Saturations {
        self.table.saturations()
    }

    /// The value of each action in a state, at the table's scale.
    pub fn look(&mut self, rows: &[u32]) -> Result<&[N::Wide], Error> {
        self.layers.look(self.table.values(), rows, None)
    }

    /// See [`QLearner::act`].
    #[inline]
    pub fn act(&mut self, rows: &[u32], mask: Mask<'_>) -> Result<usize, Error> {
        match rows {
            &[state] if self.is_plain => self.table.act(state as usize, mask),
            _ => Ok(mask.best(self.look(rows)?)?.0),
        }
    }

    /// Drops the steps of an episode that was broken off, and whose returns will never be complete.
    pub fn start_episode(&mut self) {
        self.turn.clear();
        self.table.pending = NOTHING_PENDING;
    }

    /// Exchanges the current episode with `turn`, so that one table can learn from several
    /// episodes that run side by side. It must have been made for this table's tilings and `n_step`.
    #[inline]
    pub fn switch(&mut self, turn: &mut Turn<'a>) -> Result<(), Error> {
        require(turn.is_like(&self.turn), Part::Learning)?;
        if self.is_plain {
            core::mem::swap(&mut self.table.pending, &mut turn.pending);
        } else {
            core::mem::swap(&mut self.turn, turn);
        }
        Ok(())
    }

    /// See [`QLearner::explore`].
    pub fn explore(&mut self, rows: &[u32], mask: Mask<'_>) -> Result<usize, Error> {
        if self.is_plain {
            return self.table.explore(only(rows)?, mask);
        }
        let actions = self.shape().actions;
        mask.check(actions)?;
        let action = match self.turn.promised {
            Some((first, action)) if rows.first() == Some(&first) && mask.allows(action) => {
                self.layers.check(rows).map(|()| action)?
            }
            _ => self.chooser().choose(
                self.layers.look(self.table.values(), rows, None)?,
                mask,
                &mut self.table.dice,
            )?,
        };
        self.turn.promised = None;
        self.turn.begin(rows.iter().map(|row| row * actions as u32 + action as u32));
        Ok(action)
    }

    /// See [`QLearner::learn`]. A value is updated once its return has `n_step` rewards, or its
    /// episode is over.
    pub fn learn(&mut self, reward: f32, next: Next<'_, &[u32]>) -> Result<(), Error> {
        if self.is_plain {
            return self.learn_plainly(reward, |table, reward| table.learn(reward, next.try_map(only)?));
        } else if !self.turn.waits() {
            return Err(Error::NoPendingAction);
        } else if !float::is_finite(reward) {
            return Err(Error::RewardNotFinite);
        } else {
            let copy = if self.learning.copies() == 2 { self.table.dice.below(2) } else { 0 };
            let bootstrap = self.bootstrap(next, copy)?;
            let scaled = self.table.td.keep_reward(N::Wide::scaled(reward, self.learning.value_exponent));
            if self.sweeper.is_some() {
                self.sweep(scaled, next);
            } else {
                self.update(reward, bootstrap, copy, next.ends());
            }
        }
        self.steps = self.steps.saturating_add(1);
        Ok(())
    }

    /// See [`QLearner::step`].
    #[inline]
    pub fn step(&mut self, reward: f32, rows: &[u32], mask: Mask<'_>) -> Result<usize, Error> {
        if !self.is_plain {
            self.learn(reward, Next::Continues(rows, mask))?;
            return self.explore(rows, mask);
        }
        self.learn_plainly(reward, |table, reward| table.step(reward, only(rows)?, mask))
    }

    /// Has the Q-learner `learn` from a reward at its scale, and counts the step if it does.
    #[inline(always)]
    fn learn_plainly<T>(
        &mut self,
        reward: f32,
        learn: impl FnOnce(&mut QLearner<'a, N>, N::Wide) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !float::is_finite(reward) {
            return Err(Error::RewardNotFinite);
        }
        let reward = N::Wide::scaled(reward, self.learning.value_exponent);
        let learned = learn(&mut self.table, nearest(reward))?;
        self.table.td.keep_reward(reward);
        self.steps = self.steps.saturating_add(1);
        Ok(learned)
    }

    fn chooser(&self) -> Chooser<N::Wide> {
        match self.learning.exploration {
            Exploration::EpsilonGreedy(epsilon) => Chooser::EpsilonGreedy(epsilon.at(self.steps)),
            Exploration::Softmax(temperature) => Chooser::Softmax {
                temperature: nearest(N::Wide::scaled(temperature, self.learning.value_exponent)),
            },
        }
    }

    /// The value of the next state to the `copy` that learns. This is all that the rules differ in.
    fn bootstrap(&mut self, next: Next<'_, &[u32]>, copy: usize) -> Result<N::Wide, Error> {
        let Some((rows, mask)) = next.state() else { return Ok(N::Wide::zeroed()) };
        let (rule, chooser) = (self.learning.rule, self.chooser());
        let (row, dice) =
            (self.layers.look(self.table.grid.values(), rows, Some(copy))?, &mut self.table.dice);
        let (row, action) = match rule {
            Rule::QLearning | Rule::PrioritizedSweeping(_) => return Ok(Best::of(row, mask)?.value),
            Rule::ExpectedSarsa | Rule::MonteCarlo => return chooser.expect(row, mask),
            Rule::OffPolicyExpectedSarsa(epsilon) => {
                return Chooser::EpsilonGreedy(epsilon).expect(row, mask);
            }
            Rule::Sarsa => {
                let action = chooser.choose(row, mask, dice)?;
                self.turn.promised = rows.first().map(|&first| (first, action));
                (row, action)
            }
            Rule::DoubleQLearning => {
                let action = Chooser::EpsilonGreedy(Fraction::ZERO).choose(row, mask, dice)?;
                (self.layers.look(self.table.values(), rows, Some(1 - copy))?, action)
            }
        };
        row.get(action).copied().ok_or(Error::AllMasked)
    }

    /// Updates the steps whose returns are complete with `reward`.
    fn update(&mut self, reward: f32, bootstrap: N::Wide, copy: usize, ends: bool) {
        let Self { table: QLearner { grid, td, .. }, layers, turn, learning, steps, .. } = self;
        turn.complete(
            reward,
            learning.value_exponent,
            bootstrap,
            ends,
            td,
            |turn, position, td, target, noise| {
                if !matches!(learning.rule, Rule::MonteCarlo) || turn.is_first_visit(position) {
                    layers.update(
                        (grid.values_mut(), copy, turn.step(position)),
                        (td, target, noise),
                        (&learning.step_size, *steps),
                    );
                }
            },
        );
    }

    fn sweep(&mut self, reward: N::Wide, next: Next<'_, &[u32]>) {
        if let (Some(sweeper), Rule::PrioritizedSweeping(bounds), &[cell]) =
            (&mut self.sweeper, self.learning.rule, self.turn.step(0))
        {
            let (table, visits) = (&mut self.table, &*self.layers.visits);
            sweeper.record(
                table,
                cell,
                reward,
                next.state().and_then(|(rows, mask)| Some((*rows.first()?, mask))),
            );
            sweeper.sweep(table, cell, bounds.backups, |cell| {
                self.learning.step_size.at(self.steps, visits.get(cell as usize).copied().unwrap_or(0))
            });
            self.layers.visit(cell as usize);
        }
        self.turn.clear();
    }
}

impl<N: Number> Stateful for Learner<'_, N> {
    fn trade(&mut self, trade: &mut Trade<'_>) {
        let QLearner { grid, td, dice, pending, .. } = &mut self.table;
        trade.word(&mut self.steps);
        trade.size(pending, usize::MAX);
        // The kernels give other indices past the table a meaning of their own.
        if *pending >= grid.values().len() {
            *pending = NOTHING_PENDING;
        }
        self.turn.trade(td, dice, trade);
        self.turn.promised.take_if(|&mut (_, action)| action >= grid.actions());
        self.sweeper.iter_mut().for_each(|sweeper| sweeper.trade(trade));
    }

    fn arrays(&mut self) -> (&mut [u8], [&mut [u32]; 4]) {
        let [outcomes, queue] = self.sweeper.as_mut().map(Sweeper::arrays).unwrap_or_default();
        let values = bytemuck::must_cast_slice_mut(self.table.grid.values_mut());
        (values, [self.layers.visits, self.turn.words_mut(), outcomes, queue])
    }
}

/// The state of a table with one tiling.
#[inline(always)]
fn only(rows: &[u32]) -> Result<usize, Error> {
    if let &[state] = rows { Ok(state as usize) } else { Err(Error::UnknownState) }
}
