//! A simulator in Rust: keep a leaking tank near 60 litres. `fieldq train rust:target/release/tank`.

use agent_core::{Mask, Random};
use agent_envs::{Environment, Spec, Step, real};
use rand::RngExt;

#[derive(Clone, Default)]
struct Tank {
    litres: f32,
}

impl Environment for Tank {
    fn spec(&self) -> &'static Spec {
        const SPEC: Spec = Spec {
            name: "tank",
            inputs: &[real("/0", "level", "L")],
            actions: &["wait", "pump"],
            horizon: 100,
        };
        &SPEC
    }

    fn reset(&mut self, random: &mut Random) {
        self.litres = random.random_range(40.0..80.0);
    }

    fn step(&mut self, action: usize, random: &mut Random) -> Step {
        assert!(self.mask().allows(action), "the tank overflows");
        self.litres = (self.litres + 9.0 * action as f32 - random.random_range(1.0..4.0)).max(0.0);
        Step { reward: -(self.litres - 60.0).abs() / 100.0, terminated: false }
    }

    fn observe(&self, observation: &mut [f32]) {
        observation[0] = self.litres;
    }

    fn mask(&self) -> Mask<'_> {
        if self.litres > 90.0 { Mask::only(&[true, false]) } else { Mask::ALL }
    }
}

fn main() -> anyhow::Result<()> {
    host_core::simulator::serve(Tank::default())
}
