//! What the templates know of a policy.

use std::fmt::Debug;

use agent_core::{Model, network::NetworkPolicy};
use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use minijinja::{Value, context};

use super::{
    Bundle,
    names::{c_text, comment, identifiers},
};
use crate::{
    interface::{Field, Interface, Values, describe},
    observations::action_json,
    policy::PolicyFile,
};

pub fn of(file: &PolicyFile, bundle: &Bundle<'_>) -> Value {
    let (policy, interface) = (file.policy(), file.interface());
    let kind = match policy.model() {
        Model::Table(_) => "a table that can learn on the board",
        _ if file.learns() => "a network with corrections that it learns on the board",
        Model::ImageNetwork(_) => "a network that sees an image",
        Model::Network(_) => "a network",
    };
    let inputs = match &interface.image {
        Some(image) => {
            vec![context! { about => format!("of the shape {:?}, the last fastest", image.shape) }]
        }
        None => fields(&interface.inputs, "input"),
    };
    let example = file.examples().into_iter().next().unwrap_or_else(|| vec![0.0; policy.inputs()]);
    let row = |words: &[[u8; 4]]| {
        let words: String =
            words.iter().map(|&word| format!(" {:#010x},", u32::from_le_bytes(word))).collect();
        format!("   {words}\n")
    };
    context! {
        name => bundle.name,
        NAME => bundle.name.to_uppercase(),
        platform => bundle.platform.to_string(),
        version => env!("CARGO_PKG_VERSION"),
        key => bundle.key,
        kind => kind,
        is_network => NetworkPolicy::load(file.bytes()).is_ok(),
        is_image => interface.image.is_some(),
        learns => file.learns(),
        fingerprint => format!("{:#010x}", policy.body().interface.fingerprint()),
        bytes => file.board_bytes().len(),
        ram_bytes => policy.ram_bytes(),
        words => file.board_bytes().as_chunks().0.chunks(8).map(row).collect::<String>(),
        input_count => policy.inputs(),
        inputs => inputs,
        example => literals(example),
        parts => fields(&interface.action_parts, "value"),
        actions => actions(&interface),
    }
}

fn fields(fields: &[Field<impl Values + Debug>], stem: &str) -> Vec<Value> {
    let name = |field: &Field<_>| match (field.name.as_str(), field.path.as_str()) {
        ("", "") => stem.into(),
        // A `Dict` holds a lone number as a list of one.
        ("", path)
            if !fields
                .iter()
                .any(|other| other.path.strip_suffix("/1") == Some(path.trim_end_matches("/0"))) =>
        {
            path.strip_suffix("/0").unwrap_or(path).into()
        }
        ("", path) => path.into(),
        (name, _) => name.into(),
    };
    let names = identifiers(&fields.iter().map(name).collect::<Vec<String>>(), stem, str::to_snake_case);
    names.into_iter().zip(fields).map(|(name, field)| context! { name => name, about => comment(&describe(field)), kind => format!("{:?}", field.kind) }).collect()
}

fn actions(interface: &Interface) -> Vec<Value> {
    let mut names = interface.action_names.clone();
    names.resize(interface.actions(), String::new());
    let constant =
        |name: &str| format!("action {}", name.trim_start_matches("action ")).to_shouty_snake_case();
    let (constants, variants) =
        (identifiers(&names, "action", constant), identifiers(&names, "action", str::to_upper_camel_case));
    let action = |(index, name): (usize, &String)| {
        let value = action_json(interface, &index.into());
        context! {
            constant => constants[index],
            variant => variants[index],
            about => comment(&if name.is_empty() { value.clone() } else { format!("`{name}`, which is {value}") }),
            c_text => c_text(if name.is_empty() { &value } else { name }),
            numbers => literals(interface.action_values(&index.into())),
        }
    };
    names.iter().enumerate().map(action).collect()
}

/// Each has a point or an exponent. Infinity has no literal, and saturates as the largest number does.
fn literals(numbers: impl IntoIterator<Item = f32>) -> Vec<String> {
    numbers.into_iter().map(|number| format!("{:?}", number.clamp(f32::MIN, f32::MAX))).collect()
}
