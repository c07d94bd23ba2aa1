use agent_core::Random;

use crate::{Environment, Spec, Step, real, uniform, write};

const LEFT_WALL: f64 = -1.2;
const RIGHT_WALL: f64 = 0.6;
const GOAL: f64 = 0.5;
const MAX_SPEED: f64 = 0.07;
const ENGINE: f64 = 0.001;
const GRAVITY: f64 = 0.0025;

/// Rock a weak car out of a valley, as in `MountainCar-v0` (Moore, 1990).
#[derive(Clone, Debug, Default)]
pub struct MountainCar {
    /// The position and the velocity.
    pub state: [f64; 2],
}

impl Environment for MountainCar {
    fn spec(&self) -> &'static Spec {
        const SPEC: Spec = Spec {
            name: "mountain-car",
            inputs: &[real("/0", "position", "m"), real("/1", "velocity", "m/step")],
            actions: &["left", "coast", "right"],
            horizon: 200,
        };
        &SPEC
    }

    fn reset(&mut self, random: &mut Random) {
        self.state = [uniform(random, -0.6, -0.4), 0.0];
    }

    fn step(&mut self, action: usize, _: &mut Random) -> Step {
        let [position, velocity] = self.state;
        let acceleration = ENGINE * (action as f64 - 1.0) - GRAVITY * libm::cos(3.0 * position);
        let velocity = (velocity + acceleration).clamp(-MAX_SPEED, MAX_SPEED);
        let position = position + velocity;
        self.state =
            if position <= LEFT_WALL { [LEFT_WALL, 0.0] } else { [position.min(RIGHT_WALL), velocity] };
        Step { reward: -1.0, terminated: position >= GOAL && velocity >= 0.0 }
    }

    fn observe(&self, observation: &mut [f32]) {
        write(observation, &self.state);
    }
}
