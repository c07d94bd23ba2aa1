use crate::limits::MAX_HISTORY;

/// The observations before the present one, newest first. Until an episode has that many, its
/// first observation stands in for the missing ones.
#[derive(Debug)]
pub(super) struct History<'a> {
    past: &'a mut [f32],
    started: bool,
}

impl<'a> History<'a> {
    /// `past` has room for a whole number of observations, which may be zero.
    pub fn new(past: &'a mut [f32]) -> Self {
        Self { past, started: false }
    }

    #[inline]
    pub fn is_kept(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn forget(&mut self) {
        self.started = false;
    }

    /// Each remembered number, beside the same input one step later.
    pub fn pairs<'h>(&'h self, observation: &'h [f32]) -> impl Iterator<Item = (f32, f32)> + 'h {
        let inputs = observation.len();
        self.past.iter().zip(observation.iter().cycle()).enumerate().map(move |(place, (&older, &now))| {
            let later = place.checked_sub(inputs).and_then(|later| self.past.get(later));
            if self.started { (older, *later.unwrap_or(&now)) } else { (now, now) }
        })
    }

    /// Takes a step.
    pub fn remember(&mut self, observation: &[f32]) {
        // Each input moves down its own chain of places, and the oldest value falls off the end.
        for (input, &now) in observation.iter().enumerate() {
            let mut moving = now;
            for age in 0..MAX_HISTORY {
                let Some(place) = self.past.get_mut(age * observation.len() + input) else { break };
                let displaced = core::mem::replace(place, moving);
                if self.started {
                    moving = displaced;
                }
            }
        }
        self.started = true;
    }
}
