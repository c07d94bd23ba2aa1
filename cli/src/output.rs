//! Results go to standard output, and everything else to standard error.

use std::{
    fmt::{self, Display},
    io::{self, Write},
    time::{Duration, Instant},
};

use anyhow::Result;
use host_core::{
    progress::{Event, Progress},
    statistics::Rounded,
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// How often progress is written where there is no terminal to draw on.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn show(self, result: &(impl Serialize + Display)) -> Result<()> {
        let text = if self.json { serde_json::to_string(result)? } else { result.to_string() };
        Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
    }

    pub fn fail(self, error: &anyhow::Error) {
        eprintln!("error: {error:#}");
        if self.json {
            _ = writeln!(io::stdout(), "{}", serde_json::json!({ "error": format!("{error:#}") }));
        }
    }
}

/// The most states whose values are shown as text. JSON has them all.
pub const SHOWN_STATES: usize = 64;

/// The value of each state, where it is known.
#[derive(Serialize)]
pub struct StateValues {
    pub values: Vec<Option<f64>>,
    /// What each state is, unless that is its index.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
}

impl StateValues {
    pub fn new(values: Vec<Option<f64>>, label: impl Fn(usize) -> String) -> Self {
        let is_plain = [0, values.len() - 1].iter().all(|&state| label(state) == state.to_string());
        Self { labels: if is_plain { Vec::new() } else { (0..values.len()).map(label).collect() }, values }
    }
}

impl Display for StateValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut known = self.values.iter().enumerate().filter_map(|(state, value)| Some((state, (*value)?)));
        for (state, value) in known.by_ref().take(SHOWN_STATES) {
            let label = self.labels.get(state).map(|label| format!("  {}", label.escape_debug()));
            writeln!(f, "state {state:<4} {:>10}{}", Rounded(value), label.unwrap_or_default())?;
        }
        known.next().map_or(Ok(()), |_| writeln!(f, "...        --json and --out have every state"))
    }
}

/// A progress bar on a terminal, and an occasional line anywhere else.
pub struct Bar {
    bar: ProgressBar,
    last_line: Instant,
}

impl Bar {
    pub fn new() -> Self {
        let template = "{spinner} {prefix:<10} [{bar:30}] {human_pos}/{human_len} {elapsed} {msg}";
        let style =
            ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::new(1)
            .with_style(style)
            .with_prefix("starting")
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self { bar, last_line: Instant::now() }
    }
}

impl Progress for Bar {
    fn tell(&mut self, event: Event) {
        match event {
            Event::Note(line) => self.bar.suspend(|| eprintln!("{line}")),
            Event::Advance { stage, done, total, detail } if self.bar.is_hidden() => {
                if self.last_line.elapsed() >= LINE_INTERVAL {
                    self.last_line = Instant::now();
                    eprintln!("{stage} {done}/{total} {detail}");
                }
            }
            Event::Advance { stage, done, total, detail } => {
                self.bar.set_prefix(stage);
                self.bar.set_length(total);
                self.bar.set_position(done);
                self.bar.set_message(detail);
            }
        }
    }
}
