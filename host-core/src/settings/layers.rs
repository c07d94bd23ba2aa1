//! Lays a settings file over a preset or over a stored run, and compares settings.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use toml::Table;

use super::{AgentKind, NetworkSettings, Settings};
use crate::files;

/// The tables whose keys are the user's own.
const FREE_TABLES: [&str; 2] = ["env_args", "edges"];
/// The settings in which presets differ.
const SWITCHES: [&str; 7] = ["replay", "n_step", "double", "dueling", "loss", "target", "noisy"];
/// What a resumed run may change. The rest has shaped what is already learned.
const FREE_ON_RESUME: [&str; 8] = [
    "processes",
    "steps",
    "target_return",
    "device",
    "threads",
    "checkpoint_seconds",
    "export.",
    "network.updates_per_step",
];

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_LINE_BYTES: usize = 16 << 10;

impl Settings {
    /// The defaults of `agent`.
    pub fn preset(agent: AgentKind) -> Self {
        Self { agent, network: NetworkSettings::preset(agent), ..Self::default() }
    }

    /// The settings of a `stored` run or else a preset's, under those of a TOML `file`. `agent`
    /// wins over both.
    pub fn layered(stored: Option<&Self>, file: Option<&Path>, agent: Option<AgentKind>) -> Result<Self> {
        let context =
            || format!("cannot use the settings in {}", file.unwrap_or(Path::new("the run")).display());
        let text =
            file.map(|file| files::read_text_up_to(file, MAX_FILE_BYTES)).transpose()?.unwrap_or_default();
        let layer = || {
            // An error would show all of such a line.
            let long = text.lines().position(|line| line.len() > MAX_LINE_BYTES);
            ensure!(
                long.is_none(),
                "line {} is longer than the limit of {MAX_LINE_BYTES} bytes",
                1 + long.unwrap_or(0)
            );
            Self::under(stored, text.parse()?, agent)
        };
        layer().with_context(context)
    }

    /// The same with some changed. A key may leave out its section.
    pub fn with(&self, changes: &[(&str, &toml::Value)]) -> Result<Self> {
        let (known, mut written) = (leaves(self), Table::new());
        let sections =
            ["", if self.agent.is_table() { "table" } else { "network" }, "export", "network", "table"];
        for &(key, value) in changes {
            let has_key = |section: &&str| {
                known
                    .iter()
                    .any(|(own, _)| own == format!("{section}.{}", plain(key)).trim_start_matches('.'))
            };
            let (section, key) =
                key.split_once('.').unwrap_or((sections.into_iter().find(has_key).unwrap_or(""), key));
            let own = if section.is_empty() {
                Some(&mut written)
            } else {
                written.entry(section).or_insert(Table::new().into()).as_table_mut()
            };
            ensure!(
                own.is_some_and(|own| own.insert(key.into(), value.clone()).is_none()),
                "`{key}` is set twice"
            );
        }
        Self::under(Some(self), written, None)
    }

    fn under(stored: Option<&Self>, written: Table, agent: Option<AgentKind>) -> Result<Self> {
        let mut written = tidy(written, "", &leaves(&Self::default()))?;
        let written_agent: Option<AgentKind> =
            written.remove("agent").map(toml::Value::try_into).transpose()?;
        let agent = agent.or(written_agent).or(stored.map(|stored| stored.agent)).unwrap_or_default();
        let mut table =
            Table::try_from(Self { agent, ..stored.cloned().unwrap_or_else(|| Self::preset(agent)) })?;
        for (key, value) in written {
            match (table.get_mut(&key), value) {
                (Some(toml::Value::Table(section)), toml::Value::Table(values)) => section.extend(values),
                (_, value) => _ = table.insert(key, value),
            }
        }
        Ok(table.try_into()?)
    }

    /// The settings as a file. A switch that is as the preset has it is a comment, so that another
    /// `agent`, here or on the command line, still changes it.
    pub fn to_toml(&self) -> Result<String> {
        let preset = toml::to_string(&NetworkSettings::preset(self.agent))?;
        let is_presets = |line: &str| {
            line.split_once(" = ").is_some_and(|(key, _)| SWITCHES.contains(&key))
                && preset.lines().any(|own| own == line)
        };
        let text = toml::to_string(self)?;
        let (top, rest) = text.rsplit_once("\n[network]\n").context("the settings have a network")?;
        let (network, rest) = rest.split_once("\n[").context("other sections follow the network")?;
        let mark = |line| if is_presets(line) { format!("# {line}\n") } else { format!("{line}\n") };
        Ok(format!("{top}\n[network]\n{}\n[{rest}", network.lines().map(mark).collect::<String>()))
    }

    /// Refuses settings under which the run that was `stored` cannot go on.
    pub fn check_resumes(&self, stored: &Self) -> Result<()> {
        for ((key, ours), (_, theirs)) in leaves(self).into_iter().zip(leaves(stored)) {
            ensure!(
                ours == theirs || FREE_ON_RESUME.iter().any(|free| key.starts_with(free)),
                "the run has {key} = {theirs}, which --resume cannot change to {ours}; start a new run for that"
            );
        }
        Ok(())
    }

    /// The name of each setting that differs from the agent's preset, and its value.
    pub fn changes(&self) -> Vec<(String, Value)> {
        let pairs = leaves(self).into_iter().zip(leaves(&Self::preset(self.agent)));
        pairs.filter(|(ours, preset)| ours != preset).map(|(ours, _)| ours).collect()
    }
}

/// Every setting, by a name such as `network.width`. JSON, unlike TOML, also has those not set.
fn leaves(settings: &Settings) -> Vec<(String, Value)> {
    let Value::Object(top) = serde_json::json!(settings) else { unreachable!("settings are a struct") };
    let expand = |(key, value): (String, Value)| match value {
        Value::Object(section) if !FREE_TABLES.contains(&key.as_str()) => {
            section.into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)).collect()
        }
        value => vec![(key, value)],
    };
    top.into_iter().flat_map(expand).collect()
}

fn plain(key: &str) -> String {
    key.to_lowercase().replace(['-', ' '], "_")
}

/// Spells keys and words as the settings do, and refuses a key that is not `known`.
fn tidy(written: Table, prefix: &str, known: &[(String, Value)]) -> Result<Table> {
    let mut tidied = Table::new();
    for (written_key, value) in written {
        let key = plain(&written_key);
        let name = format!("{prefix}{key}");
        let is_section = known.iter().any(|(known, _)| known.starts_with(&format!("{name}.")));
        let default = known.iter().find(|(known, _)| *known == name).map(|(_, default)| default);
        let value = match value {
            toml::Value::Table(section) if is_section => tidy(section, &format!("{name}."), known)?.into(),
            _ if is_section => bail!("`{name}` is a section; start it with the line [{name}]"),
            value if default.is_none() => {
                // An unknown section is best told by a key in it.
                let inner = value.as_table().and_then(|section| section.keys().next());
                let name = inner.map_or(name.clone(), |inner| format!("{name}.{inner}"));
                bail!("there is no setting `{name}`; did you mean {}?", nearest(&name, known))
            }
            toml::Value::String(size) if ["export.budget", "export.ram"].contains(&name.as_str()) => {
                let bytes = parse_size::parse_size(&size)
                    .with_context(|| format!("`{name}` is {size:?}, which is no size"))?;
                i64::try_from(bytes)?.into()
            }
            toml::Value::Boolean(_) if let Some(word) = default.and_then(Value::as_str) => {
                bail!("`{name}` takes a word in quotes, such as \"{word}\"")
            }
            toml::Value::String(word) => word.to_lowercase().replace(['_', ' '], "-").into(),
            // People write a large count as 1e6.
            toml::Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                (number as i64).into()
            }
            toml::Value::Integer(count) if name == "levels" => vec![count].into(),
            value => value,
        };
        ensure!(tidied.insert(key, value).is_none(), "`{name}` is set twice");
    }
    Ok(tidied)
}

/// The known setting that is most like `name`, in any section, and where it goes.
fn nearest(name: &str, known: &[(String, Value)]) -> String {
    let split = |name: &str| {
        name.rsplit_once('.').map_or((String::new(), name.to_owned()), |(a, b)| (a.into(), b.into()))
    };
    let (section, key) = split(name);
    let likeness = |(other_section, other): &(String, String)| {
        let shares_word =
            other.split('_').any(|word| word.len() > 2 && key.split('_').any(|own| own == word));
        let is_initials = other.split('_').filter_map(|word| word.chars().next()).eq(key.chars());
        let bonus = f64::from(is_initials)
            + 0.15 * f64::from(shares_word)
            + 0.12 * f64::from(*other_section == section);
        strsim::jaro_winkler(&key, other) + bonus
    };
    let best = known.iter().map(|(known, _)| split(known)).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match best.expect("there are settings") {
        (other, key) if other == section => format!("`{key}`"),
        (other, key) if other.is_empty() => format!("`{key}`, above the first section"),
        (other, key) => format!("`{key}` under [{other}]"),
    }
}
