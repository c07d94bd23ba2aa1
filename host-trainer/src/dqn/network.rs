//! The critic, which has two hidden layers and a head with a prediction for each action. For an image,
//! convolutions take the place of the first. For continuous actions, the critic takes the action as an input,
//! and an actor of the same build chooses it.

use agent_core::{Action, Random, format::between};
use anyhow::{Result, ensure};
use host_core::{
    features::Features,
    interface::Interface,
    settings::{NetworkSettings, Settings},
    simulator::Lane,
};
use rand::RngExt;
use rand_distr::StandardNormal;
use tch::Tensor;

use super::{Actions, Head, Loss};
use crate::{
    engine::Engine,
    stack::{Extra, Layer, Pass, Stack},
};

/// With its target, gradient and Adam's moments, a network of this size takes about 1 GB.
const MAX_PARAMETERS: usize = 30_000_000;

/// The shape of the networks. Their parameters are arguments, so online and target share this.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the module's own lines say it")]
pub struct Network {
    pub critic: Stack,
    pub actor: Option<Stack>,
    pub head: Head,
    pub actions: Actions,
}

impl Network {
    /// That of a run.
    pub fn new(interface: &Interface, settings: &Settings) -> Result<Self> {
        let NetworkSettings { width, dueling, layer_norm, noisy, .. } = settings.network;
        let (actions, columns) =
            (Actions::of(interface), Features::identity(interface, settings.history)?.columns());
        let head = Head { loss: Loss::new(&settings.network), actions: actions.count, dueling };
        let (norm, controls) = (if layer_norm { Extra::Norm } else { Extra::None }, actions.ranges.len());
        let convolutions = interface
            .image
            .as_ref()
            .map(|image| image.convolutions(settings.history, &settings.network.convolutions))
            .transpose()?;
        ensure!(
            convolutions.is_none() || controls == 0,
            "nfqca takes no image; use --levels with another agent"
        );
        let stack = |start, columns, outputs, extra| {
            let mut layers: Vec<Layer> = match &convolutions {
                Some(all) => {
                    all.iter().map(|&(window, filters)| Layer::convolution(window, filters)).collect()
                }
                None => vec![Layer::dense(columns, width, norm)],
            };
            layers.extend([
                Layer::dense(layers[layers.len() - 1].width(), width, norm),
                Layer::dense(width, outputs, extra),
            ]);
            Stack { layers, start }
        };
        let critic =
            stack(0, columns + controls, head.width(), if noisy { Extra::Noise } else { Extra::None });
        let actor = (controls > 0).then(|| stack(critic.size(), columns, controls, Extra::None));
        let network = Self { critic, actor, head, actions };
        let size = network.size();
        ensure!(
            size <= MAX_PARAMETERS,
            "the teacher would have {size} parameters; the limit is {MAX_PARAMETERS}"
        );
        Ok(network)
    }

    /// The critic, and any actor.
    pub fn stacks(&self) -> impl Iterator<Item = &Stack> {
        [&self.critic].into_iter().chain(&self.actor)
    }

    /// How many parameters it has.
    pub fn size(&self) -> usize {
        self.stacks().map(Stack::size).sum()
    }

    /// The multiplications of one state's forward pass.
    pub fn work(&self) -> usize {
        self.stacks().flat_map(|stack| &stack.layers).map(|layer| layer.inputs * layer.width()).sum()
    }

    /// What the critic takes in these states: with an actor, also its choice under these parameters.
    pub fn critic_inputs(&self, engine: Engine, parameters: &Tensor, states: &Tensor) -> Tensor {
        match &self.actor {
            Some(actor) => {
                Tensor::cat(&[states, &actor.run(engine, Pass::new(parameters, states)).tanh()], 2)
            }
            None => states.shallow_clone(),
        }
    }

    /// What an action is chosen from: the place of each, or an actor's outputs from -1 to 1.
    pub fn answers(&self, engine: Engine, pass: Pass<'_>) -> Tensor {
        match &self.actor {
            Some(actor) => actor.run(engine, pass).tanh(),
            None => self.head.places(engine, &self.critic.run(engine, pass)),
        }
    }

    /// The best allowed action in each lane, from one member's [answers](Self::answers). `noise` is the
    /// deviation of what is added to an actor's, as a share of their range.
    pub fn choose(
        &self,
        answers: &[f32],
        lanes: &[&Lane],
        mut noise: Option<(&mut Random, f64)>,
    ) -> Result<Vec<Action>> {
        ensure!(answers.iter().all(|answer| answer.is_finite()), super::DIVERGED);
        let action = |(lane, row): (&&Lane, &[f32])| {
            if self.actor.is_none() {
                return Ok(lane.mask().best(row)?.0.into());
            }
            let control = |(&answer, &[low, high]): (&f32, &[f32; 2])| {
                let jolt = noise
                    .as_mut()
                    .map(|(random, deviation)| *deviation as f32 * random.sample::<f32, _>(StandardNormal));
                between(low, high, (answer + 1.0) / 2.0 + jolt.unwrap_or(0.0))
            };
            Ok(Action::Controls(row.iter().zip(&self.actions.ranges).map(control).collect()))
        };
        lanes.iter().zip(answers.chunks(answers.len() / lanes.len())).map(action).collect()
    }
}
