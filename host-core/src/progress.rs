//! What long work tells the user while it runs.

use serde::{Deserialize, Serialize};

/// One piece of news.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// A line to keep.
    Note(String),
    /// How far a stage has come.
    Advance {
        /// What is being done.
        stage: String,
        /// The units done.
        done: u64,
        /// The most units that it will take.
        total: u64,
        /// The latest result.
        detail: String,
    },
}

/// Receives [`Event`]s. Any closure over them is one.
pub trait Progress {
    /// Takes one event.
    fn tell(&mut self, event: Event);

    /// Tells an [`Event::Note`].
    fn note(&mut self, line: String) {
        self.tell(Event::Note(line));
    }

    /// Tells an [`Event::Advance`].
    fn advance(&mut self, stage: &str, done: u64, total: u64, detail: String) {
        self.tell(Event::Advance { stage: stage.into(), done, total, detail });
    }
}

impl<Listener: FnMut(Event)> Progress for Listener {
    fn tell(&mut self, event: Event) {
        self(event);
    }
}
