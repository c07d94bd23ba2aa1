use core::{
    array,
    f64::consts::{PI, TAU},
};

use agent_core::Random;
use libm::{cos, sin};

use crate::{Environment, Spec, Step, real, uniform, write};

const GRAVITY: f64 = 9.8;
const STEP_SECONDS: f64 = 0.2;

/// Swing a two-link arm up with a motor at its elbow, as in `Acrobot-v1` (Sutton, 1996).
#[derive(Clone, Debug, Default)]
pub struct Acrobot {
    /// The shoulder's and the elbow's angle, then their angular velocities.
    pub state: [f64; 4],
}

/// The state's rate of change. Both links have unit mass, length and moment of inertia, with
/// their weight at mid-length, which gives the constants in `inertia * acceleration = force`.
fn rates([shoulder, elbow, shoulder_spin, elbow_spin]: [f64; 4], torque: f64) -> [f64; 4] {
    let (shoulder_inertia, coupling, elbow_inertia) = (3.5 + cos(elbow), 1.25 + 0.5 * cos(elbow), 1.25);
    let lever = 0.5 * sin(elbow);
    let forearm_weight = 0.5 * GRAVITY * sin(shoulder + elbow);
    let shoulder_force = lever * elbow_spin * (elbow_spin + 2.0 * shoulder_spin)
        - 1.5 * GRAVITY * sin(shoulder)
        - forearm_weight;
    let elbow_force = torque - lever * shoulder_spin * shoulder_spin - forearm_weight;
    let determinant = shoulder_inertia * elbow_inertia - coupling * coupling;
    [
        shoulder_spin,
        elbow_spin,
        (elbow_inertia * shoulder_force - coupling * elbow_force) / determinant,
        (shoulder_inertia * elbow_force - coupling * shoulder_force) / determinant,
    ]
}

impl Environment for Acrobot {
    fn spec(&self) -> &'static Spec {
        const SPEC: Spec = Spec {
            name: "acrobot",
            inputs: &[
                real("/0", "cos shoulder", ""),
                real("/1", "sin shoulder", ""),
                real("/2", "cos elbow", ""),
                real("/3", "sin elbow", ""),
                real("/4", "shoulder spin", "rad/s"),
                real("/5", "elbow spin", "rad/s"),
            ],
            actions: &["back", "rest", "forward"],
            horizon: 500,
        };
        &SPEC
    }

    fn reset(&mut self, random: &mut Random) {
        self.state.fill_with(|| uniform(random, -0.1, 0.1));
    }

    fn step(&mut self, action: usize, _: &mut Random) -> Step {
        // One step of the classical Runge-Kutta method.
        let torque = action as f64 - 1.0;
        let along =
            |slope: [f64; 4], share: f64| array::from_fn(|i| self.state[i] + share * STEP_SECONDS * slope[i]);
        let k1 = rates(self.state, torque);
        let k2 = rates(along(k1, 0.5), torque);
        let k3 = rates(along(k2, 0.5), torque);
        let k4 = rates(along(k3, 1.0), torque);
        let [shoulder, elbow, shoulder_spin, elbow_spin] =
            along(array::from_fn(|i| k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]), 1.0 / 6.0);
        self.state = [
            libm::remainder(shoulder, TAU),
            libm::remainder(elbow, TAU),
            shoulder_spin.clamp(-4.0 * PI, 4.0 * PI),
            elbow_spin.clamp(-9.0 * PI, 9.0 * PI),
        ];
        let terminated = -cos(shoulder) - cos(shoulder + elbow) > 1.0;
        Step { reward: if terminated { 0.0 } else { -1.0 }, terminated }
    }

    fn observe(&self, observation: &mut [f32]) {
        let [shoulder, elbow, shoulder_spin, elbow_spin] = self.state;
        write(
            observation,
            &[cos(shoulder), sin(shoulder), cos(elbow), sin(elbow), shoulder_spin, elbow_spin],
        );
    }
}
