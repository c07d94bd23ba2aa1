//! Actions as JSON, in the environment's own form.

use agent_core::Action;

use crate::interface::Interface;

/// A number, a list or an object, as the paths of the action's parts say.
pub fn action_json(interface: &Interface, action: &Action) -> String {
    let parts = interface.action_parts.iter().zip(interface.action_values(action));
    let spell = |whole, value: f32| if whole { (value as i32).to_string() } else { format!("{value:?}") };
    let leaves = parts.map(|(part, value)| (part.path.as_str(), spell(part.kind.is_whole(), value)));
    nest(&leaves.collect::<Vec<_>>(), 0)
}

/// Joins numbers whose paths agree in their first `depth` steps. Keys that count from 0 are a list.
fn nest(leaves: &[(&str, String)], depth: usize) -> String {
    /// Far deeper than any space, and far less than the stack holds.
    const MAX_DEPTH: usize = 64;
    let key = |&(path, _): &(&str, String)| {
        path.split('/').nth(depth + 1).map(|key| key.replace("~1", "/").replace("~0", "~"))
    };
    let mut members = Vec::new();
    for group in leaves.chunk_by(|a, b| key(a) == key(b)) {
        match key(&group[0]) {
            Some(key) if depth < MAX_DEPTH => members.push((key, nest(group, depth + 1))),
            _ => return group[0].1.clone(),
        }
    }
    if members.iter().enumerate().all(|(index, (key, _))| *key == index.to_string()) {
        format!("[{}]", members.into_iter().map(|(_, member)| member).collect::<Vec<_>>().join(","))
    } else {
        let member = |(key, member)| format!("{}:{member}", serde_json::Value::String(key));
        format!("{{{}}}", members.into_iter().map(member).collect::<Vec<_>>().join(","))
    }
}
