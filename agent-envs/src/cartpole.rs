use agent_core::Random;

use crate::{Environment, Spec, Step, real, uniform, write};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.1;
const HALF_LENGTH: f64 = 0.5;
const PUSH: f64 = 10.0;
const STEP_SECONDS: f64 = 0.02;
const MAX_POSITION: f64 = 2.4;
const MAX_ANGLE: f64 = 12.0_f64.to_radians();

/// Balance a pole on a cart, as in `CartPole-v1` (Barto, Sutton and Anderson, 1983).
#[derive(Clone, Debug, Default)]
pub struct CartPole {
    /// The cart's position and velocity, then the pole's angle and angular velocity.
    pub state: [f64; 4],
}

impl Environment for CartPole {
    fn spec(&self) -> &'static Spec {
        const SPEC: Spec = Spec {
            name: "cartpole",
            inputs: &[
                real("/0", "position", "m"),
                real("/1", "velocity", "m/s"),
                real("/2", "angle", "rad"),
                real("/3", "spin", "rad/s"),
            ],
            actions: &["left", "right"],
            horizon: 500,
        };
        &SPEC
    }

    fn reset(&mut self, random: &mut Random) {
        self.state.fill_with(|| uniform(random, -0.05, 0.05));
    }

    fn step(&mut self, action: usize, _: &mut Random) -> Step {
        let [_, velocity, angle, spin] = self.state;
        let (sin, cos) = libm::sincos(angle);
        let force = if action == 0 { -PUSH } else { PUSH };
        let pole_share = POLE_MASS / TOTAL_MASS;
        let thrust = force / TOTAL_MASS + pole_share * HALF_LENGTH * spin * spin * sin;
        let spin_rate = (GRAVITY * sin - thrust * cos) / (HALF_LENGTH * (4.0 / 3.0 - pole_share * cos * cos));
        let acceleration = thrust - pole_share * HALF_LENGTH * spin_rate * cos;
        for (value, rate) in self.state.iter_mut().zip([velocity, acceleration, spin, spin_rate]) {
            *value += STEP_SECONDS * rate;
        }
        let [position, _, angle, _] = self.state;
        Step { reward: 1.0, terminated: position.abs() > MAX_POSITION || angle.abs() > MAX_ANGLE }
    }

    fn observe(&self, observation: &mut [f32]) {
        write(observation, &self.state);
    }
}
