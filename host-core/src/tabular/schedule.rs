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
/// The discount's horizon is taken to be within these steps.
const HORIZONS: [f64; 2] = [20.0, 20_000.0];
/// The share of a step size by visits that is left at the end.
const FINAL_VISITS_SHARE: f64 = 0.12;
/// That of any other.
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
    /// With the share of it that is left at the end.
    step_size: (StepSize, f64),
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
        // A value that takes its first horizon of visits to halve its step size forgets its start as
        // fast as its noise. Large first steps drive two tables so far apart that each talks the
        // other out of good actions, so theirs are smaller and fall later.
        let horizon = (1.0 / (1.0 - settings.gamma)).clamp(HORIZONS[0], HORIZONS[1]);
        let start = if own.rule == Rule::DoubleQLearning { FIRST_STEP_SIZE } else { 1.0 };
        let steps = (horizon / start).round() as u32;
        let by_visit =
            Schedule { start: fraction(start), end: Fraction::ZERO, decay: Decay::Harmonic, steps };
        let (planned, least) = match settings.steps {
            Some(steps) => (steps, steps),
            None if averages => (MOST_AVERAGING_STEPS, FEWEST_STEPS),
            None => [(STEPS_PER_VALUE * values as u64).clamp(FEWEST_STEPS, MOST_STEPS); 2].into(),
        };
        let table = &settings.table;
        let step_size = match (table.leaves_step_size(), averages) {
            (false, _) => (own.step_size, 1.0),
            (true, true) => (StepSize::ByVisit(by_visit), FINAL_VISITS_SHARE),
            (true, false) => {
                (StepSize::ByStep(Schedule::constant(fraction(FIRST_STEP_SIZE))), FINAL_STEP_SHARE)
            }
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

    /// The longest ones, unless these are that or the user's own.
    pub fn longest(&self, settings: &Settings) -> Option<Self> {
        (settings.steps.is_none() && self.planned < MOST_STEPS).then_some(Self {
            planned: MOST_STEPS,
            least: MOST_STEPS,
            ..*self
        })
    }

    /// How to learn in the round that ends with `steps`. The last half takes the noise out of the values.
    pub fn at(&self, steps: u64) -> (StepSize, Exploration) {
        let lateness = (2.0 * steps as f64 / self.planned.max(1) as f64 - 1.0).max(0.0);
        let (mut step_size, final_share) = self.step_size;
        let (StepSize::ByStep(schedule) | StepSize::ByVisit(schedule)) = &mut step_size;
        schedule.start = fraction(schedule.start.to_f64() * final_share.powf(lateness));
        (step_size, self.exploration)
    }
}
