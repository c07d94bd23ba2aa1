//! Observations and actions as JSON, in the environment's own form.

use std::{borrow::Cow, fmt, iter};

use agent_core::{Action, Policy};
use anyhow::{Result, anyhow, bail, ensure};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess, Visitor},
};

use super::{Form, Node, action_json, read_mask};
use crate::interface::Interface;

/// The longest line.
pub const MAX_LINE_BYTES: usize = 1 << 16;
/// The most lists and objects in a line, besides one for each number of an image. It bounds the nesting, which the parser does not.
const MAX_CONTAINERS: usize = 1024;

/// JSON as Python writes it, with `NaN` and `Infinity`.
struct Value(Node<Value>);

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader).map(Self)
    }
}

/// An untagged enum would do, but it copies each list once for each level above it.
struct Reader;

impl<'de> Visitor<'de> for Reader {
    type Value = Node<Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("numbers, in lists or objects")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Node::Number(number as f32))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        self.visit_f64(number as f64)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Self::Value, E> {
        self.visit_u64(flag.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Object)
    }
}

/// One observation to act on.
#[derive(Debug, PartialEq)]
pub struct Query {
    /// The raw inputs.
    pub observation: Vec<f32>,
    /// Which actions are allowed; empty for all.
    pub allowed: Vec<bool>,
}

/// Translates for one policy.
pub struct JsonLines {
    interface: Interface,
    form: Form,
    /// The JSON of each action.
    actions: Vec<String>,
}

impl JsonLines {
    /// Prepares for the policy's inputs and actions.
    pub fn new(policy: &Policy<'_>) -> Self {
        let interface = Interface::of_policy(policy);
        Self {
            form: Form::of(&interface.inputs),
            actions: (0..policy.actions()).map(|action| action_json(&interface, &action.into())).collect(),
            interface,
        }
    }

    /// The JSON of an action.
    pub fn action(&self, action: &Action) -> Cow<'_, str> {
        action.index().map_or_else(
            || action_json(&self.interface, action).into(),
            |index| (&self.actions[index]).into(),
        )
    }

    /// Reads an observation, which a comma and a list of 0 or 1 for each action may follow.
    pub fn parse(&self, line: &str) -> Result<Query> {
        ensure!(line.len() <= MAX_LINE_BYTES, "it is longer than {MAX_LINE_BYTES} bytes");
        let most = MAX_CONTAINERS + self.interface.image.as_ref().map_or(0, |_| self.interface.inputs.len());
        ensure!(line.matches(['[', '{']).count() <= most, "it has over {most} lists and objects");
        // The parser's own position counts from the bracket that is added here, so it is left out.
        let values: Vec<Value> = json5::from_str(&format!("[{line}]"))
            .map_err(|_| anyhow!("cannot read it as JSON; expected numbers, in lists or objects"))?;
        let mut values = values.into_iter();
        let (observation, mask) = match (values.next(), values.next(), values.next()) {
            (Some(observation), mask @ (None | Some(Value(Node::List(_)))), None) => (observation, mask),
            _ => bail!("expected one observation; put several numbers in a list, as in [0.1, 0.2]"),
        };
        let open = |value: Value| Ok(value.0);
        let allowed =
            mask.map(|mask| read_mask(&self.interface, mask, &open)).transpose()?.unwrap_or_default();
        Ok(Query { observation: self.form.arrange(&self.interface, observation, &open)?, allowed })
    }
}
