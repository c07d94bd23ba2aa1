//! The header of a log.

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;

use crate::{
    interface::{Field, Interface, describe},
    sheet,
};

const ACTION: &[&str] = &["action", "a", "act", "actions"];
const ACTION_INDEX: &[&str] = &["actionindex"];
const REWARD: &[&str] = &["reward", "r", "rewards"];
const TERMINATED: &[&str] = &[
    "terminated",
    "terminal",
    "terminals",
    "termination",
    "terminations",
    "isterminal",
    "done",
    "dones",
    "isdone",
    "end",
];
const TRUNCATED: &[&str] =
    &["truncated", "truncation", "truncations", "timeout", "timeouts", "timelimit", "timelimittruncated"];
const ALLOWED: &[&str] = &["nextallowed"];
/// Rows follow each other only while these stay the same.
const GROUPS: &[&str] = &["episode", "episodeid", "ep", "run", "board", "boardid", "device", "deviceid"];
const PASSED_OVER: &[&str] = &[
    "record",
    "row",
    "step",
    "t",
    "time",
    "timestamp",
    "date",
    "datetime",
    "index",
    "times",
    "timems",
    "millis",
];
const NOTES: &[&str] = &["note", "remark", "comment", "unnamed"];
const RESERVED: [&[&str]; 7] = [ACTION, ACTION_INDEX, REWARD, TERMINATED, TRUNCATED, ALLOWED, GROUPS];
pub const EXPECTED: &str = "a log has a column for each input, `action` and `reward`, and may have `next_` and each input's name, `terminated`, `truncated` and `episode`";

/// Where a log has what.
#[derive(Clone, Debug)]
pub struct Columns {
    /// As the file spells them.
    pub headings: Vec<String>,
    pub inputs: Vec<usize>,
    /// Empty if the next observation is that of the next row.
    pub next: Vec<usize>,
    pub action: usize,
    /// Whether actions and states are given by their numbers, whatever their names.
    pub is_indexed: bool,
    pub reward: usize,
    pub terminated: Option<usize>,
    /// Whether that column is named for any end, as `done` is, which a time limit sets too.
    pub counts_time_limits: bool,
    pub truncated: Option<usize>,
    /// The board's own count of its records.
    pub record: Option<usize>,
    pub allowed: Option<usize>,
    pub groups: Vec<usize>,
    /// One that should rise, if rows are joined by their order.
    pub clock: Option<usize>,
    /// A name or value beside the action's index.
    pub action_label: Option<usize>,
    /// Those that might have been meant as inputs.
    pub unused: Vec<usize>,
    /// Whether the inputs were matched to a policy's by their order, since those have no names.
    pub is_positional: bool,
}

/// A heading with no case, punctuation or unit. `obs[2]` keeps its number, and `s'` is the next `s`.
pub fn key(heading: &str) -> String {
    let heading = heading.trim().trim_matches('"').trim_start_matches('\'');
    let index = heading.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).map(|(_, index)| index);
    sheet::plain(&heading.replace(['\'', '′', '’'], "next"))
        + index.filter(|index| index.parse::<u8>().is_ok()).unwrap_or("")
}

/// The names that a pulled log gives the inputs: their own, unless those could be mistaken.
pub fn input_headings(interface: &Interface) -> Vec<String> {
    let own = |input: &Field| match (input.name.as_str(), input.path.trim_matches('/')) {
        ("", "") => "state".to_string(),
        ("", path) => path.trim_end_matches("/0").to_string(),
        (name, _) => name.to_string(),
    };
    let names: Vec<String> = interface.inputs.iter().map(own).collect();
    let is_clear = |name: &String| {
        let own = key(name);
        own.starts_with(char::is_alphabetic)
            && !["next", "input", "record"].iter().any(|word| own.contains(word))
            && !RESERVED.iter().any(|words| words.contains(&own.as_str()))
            && names.iter().filter(|other| key(other) == own).count() == 1
    };
    let heading = |(input, name): (usize, &String)| {
        if is_clear(name) { name.clone() } else { format!("input_{input}") }
    };
    names.iter().enumerate().map(heading).collect()
}

impl Columns {
    /// How many of the two headings that every log has are among these cells.
    pub fn likeness<'c>(cells: impl Iterator<Item = &'c str>) -> usize {
        let keys: Vec<String> = cells.map(key).collect();
        let has = |words: &[&str]| keys.iter().any(|key| words.contains(&key.as_str()));
        usize::from(has(ACTION) || has(ACTION_INDEX)) + usize::from(has(REWARD))
    }

    /// The columns of this header, with their inputs in the order of any `interface`.
    pub fn read(row: &StringRecord, interface: Option<&Interface>) -> Result<Self> {
        let headings: Vec<String> = row.iter().map(|cell| cell.trim().trim_matches('"').into()).collect();
        let keys: Vec<String> = row.iter().map(key).collect();
        let is_note =
            |place: usize| keys[place].is_empty() || NOTES.iter().any(|word| keys[place].starts_with(word));
        if let Some(place) =
            (0..keys.len()).find(|&place| !is_note(place) && keys[..place].contains(&keys[place]))
        {
            bail!("the heading `{}` repeats another", headings[place]);
        }
        let next_of = |place: usize| {
            let is_next = |own: &String| {
                ["next", "new"]
                    .iter()
                    .any(|word| own.contains(word) && own.replacen(word, "", 1) == keys[place])
            };
            keys.iter().position(is_next).filter(|_| !keys[place].is_empty())
        };
        let find = |words: &[&str]| {
            words.iter().find_map(|word| {
                (0..keys.len())
                    .find(|&place| keys[place] == *word && (word.len() > 1 || next_of(place).is_none()))
            })
        };
        let required = |words: &[&str]| {
            find(words).with_context(|| format!("the header has no `{}`; {EXPECTED}", words[0]))
        };
        let (action, reward) = (find(ACTION_INDEX).map_or_else(|| required(ACTION), Ok)?, required(REWARD)?);
        let [terminated, truncated, allowed] = [TERMINATED, TRUNCATED, ALLOWED].map(find);
        let groups: Vec<usize> = GROUPS.iter().filter_map(|word| find(&[word])).collect();

        let taken = [Some(action), find(ACTION), Some(reward), terminated, truncated, allowed];
        let free = (0..keys.len()).filter(|&place| {
            !keys[place].is_empty() && !taken.contains(&Some(place)) && !groups.contains(&place)
        });
        let nexts: Vec<usize> = (0..keys.len()).filter_map(next_of).collect();
        let free: Vec<usize> = free.filter(|place| !nexts.contains(place)).collect();
        let is_passed_over = |place: usize| is_note(place) || PASSED_OVER.contains(&keys[place].as_str());
        let has_next = free.iter().any(|&place| next_of(place).is_some());
        let is_input =
            |&place: &usize| if has_next { next_of(place).is_some() } else { !is_passed_over(place) };
        let mut inputs: Vec<usize> = free.iter().copied().filter(is_input).collect();
        let named = interface.map(|own| match_inputs(own, &keys, &free, inputs.len())).transpose()?;
        let is_positional = named == Some(None) && inputs.len() > 1;
        inputs = named.flatten().unwrap_or(inputs);
        let is_unused =
            |&place: &usize| !inputs.contains(&place) && !is_note(place) && keys[place] != "record";
        let is_clock = |place: &usize| {
            !has_next && !inputs.contains(place) && PASSED_OVER.contains(&keys[*place].as_str())
        };
        let clock = free.iter().copied().find(is_clock);
        let unused: Vec<usize> = free.into_iter().filter(is_unused).collect();
        if let Some(&orphan) = inputs
            .iter()
            .chain(&unused)
            .find(|&&place| keys[place].starts_with("next") && next_of(place).is_none())
        {
            bail!("`{}` is the next value of no column; {EXPECTED}", headings[orphan]);
        }
        let seems_an_end =
            |&&place: &&usize| ["done", "termin", "gameover"].iter().any(|word| keys[place].contains(word));
        if let Some(&place) = unused.iter().find(seems_an_end).filter(|_| terminated.is_none()) {
            bail!(
                "if `{}` says that an episode has ended, head it `terminated`; otherwise remove it",
                headings[place]
            );
        }
        ensure!(!inputs.is_empty(), "the header has no input; {EXPECTED}");
        let next = |&place: &usize| {
            next_of(place).with_context(|| format!("the header has no `next_{}`", headings[place]))
        };
        let next = inputs.iter().filter(|_| has_next).map(next).collect::<Result<_>>()?;
        let is_indexed = find(ACTION_INDEX).is_some();
        Ok(Self {
            headings,
            inputs,
            next,
            action,
            is_indexed,
            reward,
            terminated,
            counts_time_limits: terminated.is_some_and(|place| !keys[place].contains("termin")),
            truncated,
            record: find(&["record"]),
            allowed,
            groups,
            clock,
            action_label: find(ACTION).filter(|_| is_indexed),
            unused,
            is_positional,
        })
    }
}

/// The column of each input, by its name. None if no column has such a name, and as many were `guessed`.
fn match_inputs(
    interface: &Interface,
    keys: &[String],
    free: &[usize],
    guessed: usize,
) -> Result<Option<Vec<usize>>> {
    let named = |(number, (heading, input)): (usize, (&String, &Field))| {
        let names = [heading, &input.name, &input.path, &format!("input_{number}")].map(|name| key(name));
        names.iter().find_map(|name| free.iter().copied().find(|&place| keys[place] == *name))
    };
    let found: Vec<Option<usize>> =
        input_headings(interface).iter().zip(&interface.inputs).enumerate().map(named).collect();
    // Where the inputs have names, columns with others may well be in another order.
    let has_order = guessed == 1
        || interface
            .inputs
            .iter()
            .all(|input| input.name.is_empty() && !input.path.contains(char::is_alphabetic));
    if found.iter().all(Option::is_none) && guessed == found.len() && has_order {
        return Ok(None);
    }
    let missing =
        |input: &Field| format!("no column is headed with the name of the input {}", describe(input));
    found
        .into_iter()
        .zip(&interface.inputs)
        .map(|(place, input)| place.with_context(|| missing(input)).map(Some))
        .collect()
}
