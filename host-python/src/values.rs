//! Python's values, as Gymnasium's spaces have them.

use anyhow::{Result, bail};
use host_core::observations::{Form, Node};
use pyo3::{
    IntoPyObjectExt, intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyDict, PyFloat, PyInt, PyList, PyTuple},
};

type Value<'py> = Bound<'py, PyAny>;

/// One level of an observation. An array, a tensor or a NumPy number is read through its `tolist`.
pub fn open(value: Value<'_>) -> Result<Node<Value<'_>>> {
    if value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() {
        Ok(Node::Number(value.extract()?))
    } else if let Ok(list) = value.cast::<PyList>() {
        Ok(Node::List(list.iter().collect()))
    } else if let Ok(tuple) = value.cast::<PyTuple>() {
        Ok(Node::List(tuple.iter().collect()))
    } else if let Ok(members) = value.cast::<PyDict>() {
        Ok(Node::Object(members.iter().map(|(key, member)| (key.to_string(), member)).collect()))
    } else if let Ok(plain) = value.call_method0(intern!(value.py(), "tolist"))
        && !plain.get_type().is(value.get_type())
    {
        open(plain)
    } else {
        bail!(
            "expected numbers, in arrays, lists, tuples or dictionaries, and got a {}",
            value.get_type().name()?
        )
    }
}

/// An action of this `form`, from whether each of its `parts` is whole, and its value.
pub fn action<'py>(python: Python<'py>, form: &Form, parts: &[(bool, f32)]) -> PyResult<Value<'py>> {
    static ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    match &form.0 {
        &Node::Number(part) => match parts[part] {
            (true, value) => (value as i32).into_bound_py_any(python),
            (false, value) => value.into_bound_py_any(python),
        },
        Node::Object(members) => {
            let object = PyDict::new(python);
            members.iter().try_for_each(|(key, form)| object.set_item(key, action(python, form, parts)?))?;
            Ok(object.into_any())
        }
        Node::List(items) => {
            let items = items.iter().map(|item| action(python, item, parts)).collect::<PyResult<Vec<_>>>()?;
            let Some((_, is_whole)) = array_of(form, parts) else {
                return Ok(PyTuple::new(python, items)?.into_any());
            };
            ARRAY.import(python, "numpy", "array")?.call1((items, if is_whole { "int64" } else { "float32" }))
        }
    }
}

/// If it is a number or an array: its shape, and whether its numbers are whole.
fn array_of(form: &Form, parts: &[(bool, f32)]) -> Option<(Vec<usize>, bool)> {
    match &form.0 {
        &Node::Number(part) => Some((Vec::new(), parts[part].0)),
        Node::List(items) => {
            let mut first = array_of(items.first()?, parts)?;
            let is_regular = items.iter().all(|item| array_of(item, parts).as_ref() == Some(&first));
            first.0.push(items.len());
            is_regular.then_some(first)
        }
        Node::Object(_) => None,
    }
}
