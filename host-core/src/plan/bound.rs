//! How far values can be from the exact ones, given how much one more backup would change them.

use anyhow::{Context, Result, bail, ensure};

use super::MAX_SWEEPS;
use crate::model::Model;

/// An error is at most the largest residual, `|backup - value|`, once for each step that it can
/// be passed along.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    horizon: Horizon,
    pub tolerance: f64,
    /// The error of one backup in `f64`, as a share of the largest value. The reward of a best action is at most twice that.
    rounding: f64,
    /// No state is worth more.
    pub ceiling: f64,
}

#[derive(Clone, Copy, Debug)]
enum Horizon {
    /// No policy takes more discounted steps, on average.
    Steps(f64),
    /// Each step costs at least `cost`, but for the last, which earns at most `prize`. So a policy
    /// with a known value cannot take long.
    Costs { cost: f64, prize: f64 },
}

/// The lowest and the highest of some numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span(pub f64, pub f64);

impl Span {
    pub const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);
    pub const ZERO: Self = Self(0.0, 0.0);

    #[inline]
    pub fn with(self, value: f64) -> Self {
        self.join(Self(value, value))
    }

    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self(if other.0 < self.0 { other.0 } else { self.0 }, if other.1 > self.1 { other.1 } else { self.1 })
    }

    pub fn magnitude(self) -> f64 {
        self.1.max(-self.0)
    }
}

impl Bound {
    /// Refuses a discount under which the values might not converge. The default `tolerance` is a
    /// millionth, or that share of the largest best reward of a state if that is less.
    pub fn new(model: &Model, gamma: f64, tolerance: Option<f64>) -> Result<Self> {
        ensure!((0.0..=1.0).contains(&gamma), "gamma is {gamma}, and values converge only from 0 to 1");
        ensure!(tolerance.is_none_or(|tolerance| tolerance > 0.0), "the tolerance must be above 0");
        let (mut going_on, mut ending, mut widest) = (Span::EMPTY, Span::ZERO, 0);
        for choice in (0..model.states()).flat_map(|state| model.choices(state)) {
            widest = widest.max(model.outcomes(choice).count());
            for outcome in model.outcomes(choice) {
                let span = if outcome.next == model.states() { &mut ending } else { &mut going_on };
                *span = span.with(outcome.reward);
            }
        }
        let horizon = if gamma < 1.0 {
            Horizon::Steps(1.0 / (1.0 - gamma))
        } else {
            undiscounted(model, going_on.1, ending.1)?
        };
        let ceiling = match horizon {
            Horizon::Steps(steps) if gamma < 1.0 => ending.1.max(steps * going_on.1),
            Horizon::Steps(steps) => ending.1 + steps * going_on.1.max(0.0),
            Horizon::Costs { prize, .. } => prize,
        };
        let best = |state| model.best_reward(state);
        let largest_reward = (0..model.states()).filter_map(best).fold(Span::ZERO, Span::with).magnitude();
        let tolerance = tolerance.unwrap_or(1e-6 * largest_reward.clamp(f64::MIN_POSITIVE, 1.0));
        Ok(Self { horizon, tolerance, rounding: (widest + 8) as f64 * f64::EPSILON / 2.0, ceiling })
    }

    /// The largest error of values within `values`, if no residual is above `residual`.
    pub fn error(&self, residual: f64, values: Span) -> f64 {
        let residual = residual + self.noise(values);
        match self.horizon {
            Horizon::Steps(steps) => residual * steps,
            Horizon::Costs { cost, .. } if residual >= cost => f64::INFINITY,
            Horizon::Costs { cost, prize } => {
                residual * (1.0 + (prize + residual - values.0.min(0.0)) / (cost - residual))
            }
        }
    }

    /// Whether that is within the tolerance, or as small as `f64` can make it.
    pub fn is_met(&self, residual: f64, values: Span) -> bool {
        residual <= self.noise(values) || self.error(residual, values) <= self.tolerance
    }

    fn noise(&self, values: Span) -> f64 {
        self.rounding * values.magnitude()
    }
}

/// The horizon with no discount, where the best rewards are `going_on` and `ending`.
fn undiscounted(model: &Model, going_on: f64, ending: f64) -> Result<Horizon> {
    let cure = "so with gamma 1 its value need not converge; use a gamma below 1";
    if let Some(state) = endless(model, false) {
        bail!("no episode ends from state {}, {cure}", model.label(state));
    }
    if going_on < 0.0 && going_on.is_finite() {
        return Ok(Horizon::Costs { cost: -going_on, prize: ending });
    }
    if let Some(state) = endless(model, true) {
        bail!(
            "from state {} a policy can go on for ever, and not every step has a cost, {cure}",
            model.label(state)
        );
    }
    let steps = longest_mean_episode(model);
    steps.map(Horizon::Steps).with_context(|| format!("an episode can outlast {MAX_SWEEPS} steps, {cure}"))
}

/// A state from which no policy can end an episode, or with `by_choice`, one that some policy never ends it from.
fn endless(model: &Model, by_choice: bool) -> Option<usize> {
    let mut ends = vec![false; model.states() + 1];
    ends[model.states()] = true;
    let mut open: Vec<usize> = (0..model.states()).collect();
    loop {
        let before = open.len();
        open.retain(|&state| {
            let choices = model.choices(state);
            let ending = choices
                .iter()
                .filter(|choice| model.outcomes(choice).any(|outcome| ends[outcome.next]))
                .count();
            ends[state] = ending == choices.len() || (ending > 0 && !by_choice);
            !ends[state]
        });
        if open.len() == before {
            return open.iter().copied().min();
        }
        // Passes in turn from each side follow a long corridor whichever way it is numbered.
        open.reverse();
    }
}

/// A bound on the mean steps of any policy, where each ends its episodes: if at most half of them
/// outlast some steps, the mean is at most twice those.
fn longest_mean_episode(model: &Model) -> Option<f64> {
    let mut survival: Vec<f64> =
        (0..=model.states()).map(|state| f64::from(state < model.states())).collect();
    let mut steps = 0;
    while survival.iter().any(|&share| share > 0.5) {
        let longest = |state| {
            model
                .choices(state)
                .iter()
                .map(|choice| model.expect(choice, |next| survival[next]))
                .fold(0.0, f64::max)
        };
        survival = (0..model.states()).map(longest).chain([0.0]).collect();
        steps = Some(steps + 1).filter(|&steps| steps <= MAX_SWEEPS)?;
    }
    Some(2.0 * steps as f64)
}
