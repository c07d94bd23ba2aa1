use crate::{Error, Mask};

/// Where an action led. `State` is whatever the learner was given to choose that action.
#[derive(Clone, Copy, Debug)]
pub enum Next<'m, State> {
    /// The task goes on from here.
    Continues(State, Mask<'m>),
    /// The episode was cut off here, as by a time limit. The state's value still counts.
    Truncated(State, Mask<'m>),
    /// The episode ended, and nothing follows.
    Terminated,
}

impl<'m, State> Next<'m, State> {
    /// The outcome that a simulator's two flags describe. An end outranks a time limit.
    pub fn new(state: State, mask: Mask<'m>, terminated: bool, truncated: bool) -> Self {
        match (terminated, truncated) {
            (true, _) => Self::Terminated,
            (false, true) => Self::Truncated(state, mask),
            (false, false) => Self::Continues(state, mask),
        }
    }

    /// The state whose value counts, with its mask.
    #[inline]
    pub fn state(self) -> Option<(State, Mask<'m>)> {
        match self {
            Self::Continues(state, mask) | Self::Truncated(state, mask) => Some((state, mask)),
            Self::Terminated => None,
        }
    }

    /// Whether the episode is over.
    #[inline]
    pub fn ends(&self) -> bool {
        !matches!(self, Self::Continues(..))
    }

    /// The same outcome, with the state in another form.
    #[inline]
    pub fn try_map<T>(self, change: impl FnOnce(State) -> Result<T, Error>) -> Result<Next<'m, T>, Error> {
        let ends = self.ends();
        Ok(match self.state() {
            Some((state, mask)) => Next::new(change(state)?, mask, false, ends),
            None => Next::Terminated,
        })
    }
}
