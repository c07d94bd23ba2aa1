//! `fieldq._native`. `fieldq/_native.pyi` has its types and its documentation.

mod values;

use std::path::PathBuf;

use agent_core::{Agent, Mask};
use anyhow::Result;
use host_core::{
    interface::Interface,
    observations::{Form, read_mask},
    policy::PolicyFile,
};
use pyo3::{exceptions::PyValueError, prelude::*};
use self_cell::{MutBorrow, self_cell};

self_cell! {
    struct Running {
        owner: MutBorrow<(PolicyFile, Vec<u32>)>,
        #[not_covariant]
        dependent: Agent,
    }
}

#[pyclass(module = "fieldq")]
struct Policy {
    running: Running,
    interface: Interface,
    input_form: Form,
    action_form: Form,
    #[pyo3(get)]
    fingerprint: u32,
    #[pyo3(get)]
    policy_bytes: usize,
    #[pyo3(get)]
    ram_bytes: usize,
}

impl Policy {
    fn start(file: PolicyFile) -> Result<Self> {
        let (policy, interface) = (file.policy(), file.interface());
        let (fingerprint, ram_bytes) = (policy.body().interface.fingerprint(), policy.ram_bytes());
        let (policy_bytes, ram) = (file.board_bytes().len(), vec![0; ram_bytes.div_ceil(4)]);
        let running = Running::try_new(MutBorrow::new((file, ram)), |owner| {
            let (file, ram) = owner.borrow_mut();
            Agent::new(&file.policy(), bytemuck::cast_slice_mut(ram))
        })?;
        let (input_form, action_form) = (Form::of(&interface.inputs), Form::of(&interface.action_parts));
        Ok(Self { running, interface, input_form, action_form, fingerprint, policy_bytes, ram_bytes })
    }

    /// Lends `work` the agent, and the inputs in `observation`.
    fn observe<T>(
        &mut self,
        observation: Bound<'_, PyAny>,
        work: impl FnOnce(&mut Agent<'_>, &Interface, &[f32]) -> Result<T>,
    ) -> PyResult<T> {
        let inputs = self.input_form.arrange(&self.interface, observation, &values::open);
        let result = inputs.and_then(|inputs| {
            self.running.with_dependent_mut(|_, agent| work(agent, &self.interface, &inputs))
        });
        result.map_err(|error| exception(self.interface.explain(error)))
    }
}

#[pymethods]
impl Policy {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        PolicyFile::read(&path).and_then(Self::start).map_err(exception)
    }

    #[pyo3(signature = (observation, mask = None))]
    fn act<'py>(
        &mut self,
        observation: Bound<'py, PyAny>,
        mask: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let python = observation.py();
        let action = self.observe(observation, |agent, interface, inputs| {
            let allowed = mask.map(|mask| read_mask(interface, mask, &values::open)).transpose()?;
            Ok(agent.decide(inputs, allowed.as_deref().map_or(Mask::ALL, Mask::only))?)
        })?;
        let parts = self.interface.action_parts.iter().map(|part| part.kind.is_whole());
        values::action(
            python,
            &self.action_form,
            &parts.zip(self.interface.action_values(&action)).collect::<Vec<_>>(),
        )
    }

    fn q_values(&mut self, observation: Bound<'_, PyAny>) -> PyResult<Vec<f64>> {
        self.observe(observation, |agent, _, inputs| Ok(agent.q_values(inputs)?.real().collect()))
    }

    fn start_episode(&mut self) {
        self.running.with_dependent_mut(|_, agent| agent.start_episode());
    }

    #[getter]
    fn input_names(&self) -> Vec<&str> {
        let inputs = self.interface.inputs.iter();
        inputs
            .map(|input| if input.name.is_empty() { input.path.trim_start_matches('/') } else { &input.name })
            .collect()
    }

    #[getter]
    fn action_names(&self) -> Vec<String> {
        self.interface.action_names.clone()
    }
}

/// The `OSError` of its kind for a file that cannot be read, and else a `ValueError`.
fn exception(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    match error.downcast_ref::<std::io::Error>() {
        Some(cause) => std::io::Error::new(cause.kind(), message).into(),
        None => PyValueError::new_err(message),
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::Policy;
}
