//! Reads an ONNX graph by running it on symbols in the place of an observation.

mod arithmetic;
mod call;
mod proto;
mod shaping;
mod tensors;

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use agent_core::format::Kind;
use anyhow::{Context, Result, bail, ensure};
use ndarray::Dimension;
use prost::Message;

use super::{Foreign, circuit::Circuit, form::Form};
use call::{Call, position};
use proto::{Node, Port, element::is_float};
use tensors::{Store, Tensor, Work, numbers, of_numbers, sizes};

/// What may follow `ArgMax`, since it leaves the action as it is.
const KEEP_AN_ACTION: [&str; 6] = ["Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"];

/// The Q-network in an ONNX file.
pub fn read(path: &Path) -> Result<Foreign> {
    let (mut circuit, mut store, work) = (Circuit::default(), Store::beside(path), Work::default());
    let model = proto::Model::decode(&*work.read(path)?).ok();
    let graph = model.and_then(|model| model.graph).context("it is not an ONNX model, or it is damaged")?;
    // Beside the tensors, the names of those that hold integers.
    let (mut values, mut whole) = (HashMap::new(), HashSet::new());
    for tensor in &graph.initializers {
        values.insert(tensor.name.as_str(), store.read(tensor, &work)?);
        whole.extend((!is_float(tensor.element)).then_some(tensor.name.as_str()));
    }
    let (ports, mut batch): (Vec<&Port>, _) =
        (graph.inputs.iter().filter(|port| !values.contains_key(&*port.name)).collect(), 1);
    for port in &ports {
        let prefix = if ports.len() > 1 {
            format!("/{}", port.name.replace('~', "~0").replace('/', "~1"))
        } else {
            String::new()
        };
        let tensor = observation(port, &prefix, &mut circuit, &work)?;
        batch = if tensor.ndim() > 1 { tensor.shape()[0] } else { batch };
        values.insert(&port.name, tensor);
        whole.extend(port.tensor().filter(|tensor| !is_float(tensor.element)).map(|_| port.name.as_str()));
    }

    // Each name that holds an action, with the name of the Q-values that chose it.
    let mut actions: HashMap<&str, &str> = HashMap::new();
    for node in &graph.nodes {
        let (operator, first) = (node.operator.as_str(), node.inputs.first().map_or("", String::as_str));
        if let ("ArgMax", Some(q_values)) = (operator, values.get(first)) {
            let attribute =
                |name| node.attributes.iter().find(|own| own.name == name).map_or(0, |own| own.integer());
            let later = &q_values.shape()[position(attribute("axis"), q_values.ndim())?..];
            let is_over_actions =
                later[0] == actions_in(q_values) && later[1..].iter().all(|&size| size == 1);
            ensure!(is_over_actions, "the operator ArgMax is supported only over the actions");
            ensure!(
                attribute("select_last_index") == 0,
                "ArgMax has select_last_index, and a board takes the first of tied actions"
            );
        }
        let chooser = actions.get(first).copied().filter(|_| KEEP_AN_ACTION.contains(&operator));
        if let Some((q_values, name)) =
            chooser.or((operator == "ArgMax").then_some(first)).zip(node.outputs.first())
        {
            actions.insert(name, q_values);
            continue;
        }
        let is_whole = makes_integers(node, &whole);
        whole.extend(node.outputs.iter().filter(|_| is_whole).map(String::as_str));
        let outputs = run(node, is_whole, &values, &mut circuit, &mut store, &work)
            .with_context(|| format!("cannot use the operator {operator} (node `{}`)", node.name))?;
        values.extend(node.outputs.iter().map(String::as_str).zip(outputs));
    }

    let is_real = |&input: &usize| circuit.kind(input) == Kind::Real;
    ensure!(
        !circuit.truncated.iter().any(is_real),
        "the operator Cast makes an integer of a real input, which is not supported"
    );

    let outputs = || graph.outputs.iter().map(|port| port.name.as_str());
    let mut names: Vec<&str> = outputs().filter_map(|name| actions.get(name).copied()).collect();
    if names.is_empty() {
        names = outputs().collect();
    }
    let [name] = names[..] else {
        bail!("it has {} outputs; export one that holds the Q-values or the action", names.len())
    };
    let q_values = values.get(name).with_context(|| format!("nothing makes its output `{name}`"))?;
    let count = actions_in(q_values);
    ensure!(
        count > 1 && q_values.len() == batch * count,
        "its output has the shape {:?}, which is not one Q-value for each of two or more actions",
        q_values.shape()
    );
    Ok(Foreign { circuit, outputs: q_values.iter().take(count).cloned().collect(), gamma: None })
}

/// The size of its last dimension that has any.
fn actions_in(q_values: &Tensor) -> usize {
    q_values.shape().iter().rev().copied().find(|&size| size != 1).unwrap_or(1)
}

/// A batch that holds the same observation in each row. A tensor of one dimension has no batch.
fn observation(port: &Port, prefix: &str, circuit: &mut Circuit, work: &Work) -> Result<Tensor> {
    let stated = port.tensor().and_then(|tensor| tensor.shape.as_ref());
    let dimensions =
        &stated.with_context(|| format!("the input `{}` states no shape", port.name))?.dimensions;
    ensure!(
        dimensions.iter().skip(1).all(|dimension| dimension.size.is_some()),
        "only the batch of the input `{}` may be of any size",
        port.name
    );
    let shape =
        sizes(dimensions.iter().map(|dimension| dimension.size.filter(|&size| size > 0).unwrap_or(1)))?;
    work.spend_on(&shape, &[])?;
    let own = &shape[usize::from(shape.len() > 1)..];
    let input = |place: ndarray::IxDyn| {
        circuit.input(place.slice().iter().fold(prefix.into(), |path, index| format!("{path}/{index}")))
    };
    let one = Tensor::from_shape_vec(
        own,
        ndarray::indices(own).into_iter().map(input).collect::<Result<Vec<Form>>>()?,
    )?;
    Ok(one.broadcast(&shape[..]).context("a batch repeats its rows")?.to_owned())
}

fn makes_integers(node: &Node, whole: &HashSet<&str>) -> bool {
    let like = |place: usize| node.inputs.get(place).is_some_and(|name| whole.contains(name.as_str()));
    match (node.operator.as_str(), node.attributes.first()) {
        ("Shape" | "Equal", _) => true,
        ("Cast", _) => node.attributes.iter().any(|to| to.name == "to" && !is_float(to.integer() as i32)),
        ("Constant" | "ConstantOfShape", stated) => stated.is_some_and(|stated| {
            stated
                .tensor
                .as_ref()
                .map_or(stated.name.starts_with("value_int"), |tensor| !is_float(tensor.element))
        }),
        ("Where" | "OneHot", _) => like(2),
        _ => like(0),
    }
}

fn run(
    node: &Node,
    is_whole: bool,
    values: &HashMap<&str, Tensor>,
    circuit: &mut Circuit,
    store: &mut Store,
    work: &Work,
) -> Result<Vec<Tensor>> {
    ensure!(
        ["", "ai.onnx"].contains(&node.domain.as_str()),
        "it is from {}, and not one of ONNX's own",
        node.domain
    );
    let find = |name: &String| match values.get(name.as_str()) {
        None if !name.is_empty() => {
            bail!("its input `{name}` is not made before it, or comes from an action")
        }
        found => Ok(found),
    };
    let call = Call { node, inputs: node.inputs.iter().map(find).collect::<Result<_>>()?, is_whole, work };
    let mut stated = || match node.attributes.first() {
        Some(proto::Attribute { tensor: Some(tensor), .. }) => store.read(tensor, work),
        Some(listed) if listed.name.ends_with('s') => {
            let numbers: Vec<f64> = listed
                .floats
                .iter()
                .map(|&float| float.into())
                .chain(listed.integers.iter().map(|&integer| integer as f64))
                .collect();
            of_numbers(&[numbers.len()], numbers)
        }
        lone => of_numbers(&[], [lone.map_or(0.0, |lone| f64::from(lone.float()) + lone.integer() as f64)]),
    };
    match node.operator.as_str() {
        "Constant" => Ok(vec![stated()?]),
        "ConstantOfShape" => {
            let shape = sizes(numbers(call.input(0)?)?.into_iter().map(|size| size as i64))?;
            work.spend_on(&shape, &[])?;
            Ok(vec![Tensor::from_elem(shape, stated()?.first().cloned().unwrap_or_default())])
        }
        _ if let Some(outputs) = shaping::apply(&call)? => Ok(outputs),
        _ => Ok(vec![arithmetic::apply(&call, circuit)?.context(
            "it is not supported; a board runs dense layers with ReLU, and what is linear around them",
        )?]),
    }
}
