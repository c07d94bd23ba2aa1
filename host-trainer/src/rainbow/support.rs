//! The range of the atoms, taken from the returns that are seen. The bound
//! `reward range / (1 - gamma)` is no substitute: it is often so wide that nothing is learned.

/// The share of the seen range that is added at each end.
const PADDING: f64 = 0.1;

/// The values of the lowest and the highest atom.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the type's own line says it")]
pub struct Support {
    pub low: f64,
    pub high: f64,
}

impl Support {
    /// The distance between neighbouring atoms.
    pub fn spacing(self, atoms: usize) -> f64 {
        (self.high - self.low) / (atoms - 1) as f64
    }
}

/// The extremes of the discounted returns so far, and of zero.
#[derive(Clone, Copy, Debug)]
pub struct ReturnRange {
    discount: f64,
    low: f64,
    high: f64,
    support: Option<Support>,
}

impl ReturnRange {
    /// A range that has seen nothing.
    pub fn new(discount: f64) -> Self {
        Self { discount, low: 0.0, high: 0.0, support: None }
    }

    /// Takes in the return from each step of an episode. One that has not terminated is taken to
    /// go on earning its mean reward.
    pub fn add(&mut self, rewards: &[f64], terminated: bool) {
        let goes_on = !terminated && self.discount < 1.0 && !rewards.is_empty();
        let mut value = if goes_on {
            rewards.iter().sum::<f64>() / rewards.len() as f64 / (1.0 - self.discount)
        } else {
            0.0
        };
        for reward in rewards.iter().rev() {
            value = reward + self.discount * value;
            (self.low, self.high) = (self.low.min(value), self.high.max(value));
        }
        let covered =
            self.support.is_some_and(|support| support.low <= self.low && self.high <= support.high);
        if !covered && self.low < self.high {
            let padding = PADDING * (self.high - self.low);
            self.support = Some(Support { low: self.low - padding, high: self.high + padding });
        }
    }

    /// A support that covers the range. It moves only when a return falls outside it.
    pub fn support(&self) -> Support {
        self.support.unwrap_or(Support { low: -1.0, high: 1.0 })
    }
}
