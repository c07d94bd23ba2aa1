//! How long a table trains on the host, and with what step size and epsilon, where the settings
//! leave that open.

use agent_core::{
    Fraction,
    format::Kind,
    table::{Decay, Exploration, Learning, Rule, Schedule, StepSize, Sweeping},
};

use crate::{
    interface::Interface,
    settings::{FIRST_STEP_SIZE, Settings, fraction},
};

const STEPS_PER_VALUE: u64 = 500;
const FEWEST_STEPS: u64 = 200_000;
const MOST_STEPS: u64 = 2_000_000;
/// Those of a table that stops once it has settled.
const MOST_AVERAGING_STEPS: u64 = 3_000_000;
/// A value's step size halves in this share of the discount's horizon, counted in visits.
const HALF_LIFE_SHARE: f64 = 0.2;
/// The share of the step size that is left at the end of an annealing, which takes the noise out.
const FINAL_STEP_SHARE: f64 = 0.01;
/// Random actions cost an off-policy rule nothing in a simulator, and show it the states off its path.
const BOLD_EPSILON: f64 = 0.3;
/// The size of prioritized sweeping's model.
const OUTCOMES_PER_VALUE: usize = 4;

pub struct Schedules {
    /// The steps to take.
    pub planned: u64,
    /// From this many on, values that have settled end the run.
    pub least: u64,
    /// The rule, with the memory of a host.
    pub rule: Rule,
    /// `None` anneals it.
    step_size: Option<StepSize>,
    exploration: Exploration,
}

impl Schedules {
    /// For a table of so many `values`, which would learn on the board as `own` says.
    pub fn new(settings: &Settings, own: Learning, interface: &Interface, values: usize) -> Self {
        // With exact states, each value can average its own samples, however rarely they come.
        // Bins and tiles mix samples whose shares shift as the policy does, and so does a learned model.
        let is_exact = interface.inputs.iter().all(|input| input.kind != Kind::Real);
        let averages = is_exact && !matches!(own.rule, Rule::PrioritizedSweeping(_));
        let is_off_policy = !matches!(own.rule, Rule::Sarsa | Rule::ExpectedSarsa);
        let half_life = (HALF_LIFE_SHARE / (1.0 - settings.gamma)).clamp(10.0, 200.0);
        // Large first steps drive two tables so far apart that each talks the other out of good actions.
        let start = if own.rule == Rule::DoubleQLearning { FIRST_STEP_SIZE } else { 1.0 };
        let steps = (half_life / start).round() as u32;
        let by_visit =
            Schedule { start: fraction(start), end: Fraction::ZERO, decay: Decay::Harmonic, steps };
        let (planned, least) = match settings.steps {
            Some(steps) => (steps, steps),
            None if averages => (MOST_AVERAGING_STEPS, FEWEST_STEPS),
            None => [(STEPS_PER_VALUE * values as u64).clamp(FEWEST_STEPS, MOST_STEPS); 2].into(),
        };
        let table = &settings.table;
        let step_size = if table.leaves_step_size() {
            averages.then_some(StepSize::ByVisit(by_visit))
        } else {
            Some(own.step_size)
        };
        let bold = Exploration::EpsilonGreedy(Schedule::constant(fraction(BOLD_EPSILON)));
        let rule = match own.rule {
            Rule::PrioritizedSweeping(bounds) if table.model_outcomes.is_none() => {
                let outcomes =
                    (OUTCOMES_PER_VALUE * values).try_into().unwrap_or(u16::MAX).max(bounds.outcomes);
                Rule::PrioritizedSweeping(Sweeping { outcomes, ..bounds })
            }
            rule => rule,
        };
        Self {
            planned,
            least,
            rule,
            step_size,
            exploration: if is_exact && is_off_policy && table.leaves_exploration() {
                bold
            } else {
                own.exploration
            },
        }
    }

    /// How to learn in the round that ends with `steps`.
    pub fn at(&self, steps: u64) -> (StepSize, Exploration) {
        let lateness = (2.0 * steps as f64 / self.planned.max(1) as f64 - 1.0).max(0.0);
        let annealed = Schedule::constant(fraction(FIRST_STEP_SIZE * FINAL_STEP_SHARE.powf(lateness)));
        (self.step_size.unwrap_or(StepSize::ByStep(annealed)), self.exploration)
    }
}
