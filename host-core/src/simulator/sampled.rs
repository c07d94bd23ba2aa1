//! Episodes drawn from a known model.

use agent_core::Random;
use anyhow::{Context, Result};
use rand::SeedableRng;

use super::{Backend, Command, Lane};
use crate::{interface::Interface, model::Model};

pub struct Sampled {
    model: Model,
    /// Each copy's state and generator.
    copies: Vec<(usize, Random)>,
}

impl Sampled {
    pub fn new(model: Model) -> Self {
        Self { model, copies: Vec::new() }
    }
}

impl Backend for Sampled {
    fn run(&mut self, commands: &[(usize, Command)], lanes: &mut [Lane], _: &Interface) -> Result<()> {
        let model = &self.model;
        self.copies.resize_with(lanes.len(), || (0, Random::seed_from_u64(0)));
        for (lane, command) in commands {
            let ((state, random), lane) = (&mut self.copies[*lane], &mut lanes[*lane]);
            let (next, reward) = match command {
                Command::Reset(seed) => {
                    *random = Random::seed_from_u64((*seed).into());
                    (model.sample_start(random), 0.0)
                }
                Command::Step(action) => {
                    let choice =
                        model.choices(*state).iter().find(|choice| Some(choice.action) == action.index());
                    let outcome =
                        model.sample(choice.context("the model has no such action in this state")?, random);
                    (outcome.next, outcome.reward)
                }
            };
            (lane.reward, lane.terminated, lane.truncated) = (reward, next == model.states(), false);
            *state = if lane.terminated { *state } else { next };
            lane.observation[0] = model.observation(*state);
            lane.allowed.clear();
            if model.choices(*state).len() < model.interface.actions() {
                model.allowed(*state, &mut lane.allowed);
            }
        }
        Ok(())
    }
}
