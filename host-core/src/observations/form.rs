//! The environment's own form of an observation or an action: numbers in lists and objects.

use agent_core::{Action, Error};
use anyhow::{Result, bail, ensure};

use crate::interface::{Field, Interface, describe};

/// Far deeper than any space, and far less than the stack holds.
const MAX_DEPTH: usize = 64;

/// One level of such a value, whose members are of the type `T`.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Node<T, Number = f32> {
    Number(Number),
    List(Vec<T>),
    Object(Vec<(String, T)>),
}

/// Where each field is. A number is the field's index.
#[derive(Clone, Debug)]
pub struct Form(pub Node<Form, usize>);

impl Form {
    /// As their paths say. Keys that count from 0 are a list.
    pub fn of<V>(fields: &[Field<V>]) -> Self {
        Self::nest(&fields.iter().map(|field| field.path.as_str()).enumerate().collect::<Vec<_>>(), 0)
    }

    /// Joins fields whose paths agree in their first `depth` steps.
    fn nest(fields: &[(usize, &str)], depth: usize) -> Self {
        let key = |&(_, path): &(usize, &str)| {
            path.split('/').nth(depth + 1).map(|key| key.replace("~1", "/").replace("~0", "~"))
        };
        let mut members = Vec::new();
        for group in fields.chunk_by(|a, b| key(a) == key(b)) {
            match key(&group[0]) {
                Some(key) if depth < MAX_DEPTH => members.push((key, Self::nest(group, depth + 1))),
                _ => return Self(Node::Number(group[0].0)),
            }
        }
        if members.iter().enumerate().all(|(index, (key, _))| *key == index.to_string()) {
            Self(Node::List(members.into_iter().map(|(_, member)| member).collect()))
        } else {
            Self(Node::Object(members))
        }
    }

    /// The inputs of `interface`, whose form this is, from a `value` that `open` reads level by level.
    pub fn arrange<T>(
        &self,
        interface: &Interface,
        value: T,
        open: &impl Fn(T) -> Result<Node<T>>,
    ) -> Result<Vec<f32>> {
        let mut observation = vec![None; interface.inputs.len()];
        let stray = self.fill(open(value)?, open, &mut observation)?;
        let problem = match (stray, observation.iter().position(Option::is_none)) {
            (None, None) => return Ok(observation.into_iter().flatten().collect()),
            (Some(path), _) => format!("there is no input at `{}`", path.trim_start_matches('/')),
            (None, Some(input)) => format!("{} is missing", describe(&interface.inputs[input])),
        };
        match &interface.inputs[..] {
            [input] if input.path.is_empty() => bail!("{problem}; the observation is one bare number"),
            _ if let Some(image) = &interface.image => {
                bail!("{problem}; the image is lists of the shape {:?}", image.shape)
            }
            inputs => {
                let places: Vec<_> =
                    inputs.iter().map(|input| format!("`{}`", input.path.trim_start_matches('/'))).collect();
                bail!("{problem}; the inputs are at {}", places.join(", "))
            }
        }
    }

    /// Returns the path of the first member that has no place here.
    fn fill<T>(
        &self,
        node: Node<T>,
        open: &impl Fn(T) -> Result<Node<T>>,
        observation: &mut [Option<f32>],
    ) -> Result<Option<String>> {
        let mut enter = |key: &dyn std::fmt::Display, form: Option<&Self>, member| {
            let stray =
                form.map_or(Ok(Some(String::new())), |form| form.fill(open(member)?, open, observation))?;
            Ok(stray.map(|rest| format!("/{key}{rest}")))
        };
        match (&self.0, node) {
            (&Node::Number(input), Node::Number(number)) => Ok(observation[input].replace(number).and(None)),
            // A list of one is often written for a bare number, and the other way round.
            (Node::List(forms), number @ Node::Number(_)) if forms.len() == 1 => {
                forms[0].fill(number, open, observation)
            }
            (Node::Number(_), Node::List(mut items)) if items.len() == 1 => match open(items.remove(0))? {
                number @ Node::Number(_) => self.fill(number, open, observation),
                _ => Ok(Some("/0".into())),
            },
            (Node::Number(_), Node::List(items)) => Ok((!items.is_empty()).then(|| "/1".into())),
            (_, Node::Number(_)) => Ok(Some(String::new())),
            (_, Node::List(items)) => items
                .into_iter()
                .enumerate()
                .find_map(|(index, item)| enter(&index, self.item(index), item).transpose())
                .transpose(),
            (_, Node::Object(members)) => members
                .into_iter()
                .find_map(|(key, member)| enter(&key, self.member(&key), member).transpose())
                .transpose(),
        }
    }

    fn item(&self, index: usize) -> Option<&Self> {
        if let Node::List(items) = &self.0 { items.get(index) } else { None }
    }

    fn member(&self, key: &str) -> Option<&Self> {
        let Node::Object(members) = &self.0 else { return self.item(key.parse().ok()?) };
        members.iter().find(|(own, _)| own == key).map(|(_, form)| form)
    }

    fn json(&self, numbers: &[String]) -> String {
        match &self.0 {
            &Node::Number(part) => numbers[part].clone(),
            Node::List(items) => {
                format!("[{}]", items.iter().map(|item| item.json(numbers)).collect::<Vec<_>>().join(","))
            }
            Node::Object(members) => {
                let member = |(key, form): &(String, Self)| {
                    format!("{}:{}", serde_json::json!(key), form.json(numbers))
                };
                format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
            }
        }
    }
}

/// The actions that a mask allows. It has an entry for each action, or for each value of each part, in one list or in one for each part.
pub fn read_mask<T>(
    interface: &Interface,
    mask: T,
    open: &impl Fn(T) -> Result<Node<T>>,
) -> Result<Vec<bool>> {
    fn flatten<T>(
        node: Node<T>,
        depth: usize,
        open: &impl Fn(T) -> Result<Node<T>>,
        allowed: &mut Vec<bool>,
    ) -> Result<()> {
        match node {
            Node::Number(entry) if depth > 0 => allowed.push(entry != 0.0),
            Node::List(items) if depth < 2 => {
                items.into_iter().try_for_each(|item| flatten(open(item)?, depth + 1, open, allowed))?
            }
            _ => bail!("a mask is a list with an entry for each action"),
        }
        Ok(())
    }
    ensure!(interface.actions() > 0, Error::ContinuousActions);
    let mut allowed = Vec::new();
    flatten(open(mask)?, 0, open, &mut allowed)?;
    interface.expand_mask(&mut allowed).map(|()| allowed)
}

/// An action as JSON, in the environment's own form.
pub fn action_json(interface: &Interface, action: &Action) -> String {
    let spell = |whole, value: f32| if whole { (value as i32).to_string() } else { format!("{value:?}") };
    let parts = interface.action_parts.iter().zip(interface.action_values(action));
    Form::of(&interface.action_parts)
        .json(&parts.map(|(part, value)| spell(part.kind.is_whole(), value)).collect::<Vec<_>>())
}
