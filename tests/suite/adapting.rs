//! A network with corrections.

use std::sync::LazyLock;

use agent_core::{Agent, Error, Mask, table::Next};
use fieldq_tests::programs::{Desk, number};
use host_core::policy::PolicyFile;
use host_link::MACHINES;

/// A lamp that one of two switches lights, by the side that a sensor reads. `swapped` rewires it
/// for readings above 0.5.
const LAMP: &str = "
import gymnasium as gym
class Lamp(gym.Env):
    observation_space, action_space = gym.spaces.Box(-1, 1, (2,)), gym.spaces.Discrete(3)
    def __init__(self, swapped=False):
        self.swapped = swapped
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.reading = 0, self.np_random.uniform(-1, 1, 2)
        return self.reading, {}
    def action_masks(self):
        return [True, True, self.reading[1] > 0]
    def step(self, action):
        lights = int((self.reading[0] > 0) != (self.swapped and self.reading[0] > 0.5))
        self.time, self.reading = self.time + 1, self.np_random.uniform(-1, 1, 2)
        return self.reading, 10.0 * (action == lights), False, self.time == 20, {}
";
const ENV: &str = "--env gym:lamp.py:Lamp";

/// A desk with the lamp, its trained `frozen.fqp`, and that with corrections as `adapting.fqp`.
fn desk() -> Desk {
    static FILES: LazyLock<[PolicyFile; 2]> = LazyLock::new(|| {
        let desk = Desk::default();
        desk.write("lamp.py", LAMP);
        desk.json(
            "train gym:lamp.py:Lamp --agent dqn --gamma 0.5 --history 2 --steps 8000 --margin 0.2 --out run",
        );
        desk.json(&format!("adapt run/policy.fqp {ENV} --out adapting.fqp"));
        ["run/policy.fqp", "adapting.fqp"].map(|name| PolicyFile::read(&desk.path(name)).unwrap())
    });
    let desk = Desk::default();
    desk.write("lamp.py", LAMP);
    ["frozen.fqp", "adapting.fqp"]
        .iter()
        .zip(&*FILES)
        .for_each(|(name, file)| desk.write(name, file.bytes()));
    desk
}

fn q_values(desk: &Desk, name: &str) -> Vec<f64> {
    let grid = (-6..=6).flat_map(|x| (-6..=6).map(move |y| [x as f32 / 5.0, y as f32 / 5.0]));
    let all = |agent: &mut Agent<'_>| {
        Ok(grid.flat_map(|point| agent.q_values(&point).unwrap().real().collect::<Vec<_>>()).collect())
    };
    PolicyFile::read(&desk.path(name)).unwrap().with_agent(all).unwrap()
}

#[test]
fn corrections_win_a_loss_back_within_their_bound_and_can_be_reset() {
    let desk = desk();
    let play = |policy: &str, world: &str| {
        number(&desk.json(&format!("eval {policy} {ENV} --episodes 300{world}")), "mean_return")
    };
    let changed = " --env-arg swapped=true";
    desk.json(&format!("practice adapting.fqp {ENV}{changed} --steps 100000 --out adapted.fqp"));
    let [before, frozen, adapted] =
        [play("frozen.fqp", ""), play("frozen.fqp", changed), play("adapted.fqp", changed)];
    assert!(
        before - frozen > 40.0 && adapted - frozen > 0.5 * (before - frozen),
        "{before}, {frozen}, {adapted}"
    );

    desk.json(&format!("adapt frozen.fqp {ENV} --bound 0.5 --size 1KiB --out tight.fqp"));
    let learned =
        desk.json(&format!("practice tight.fqp {ENV}{changed} --steps 20000 --out tight.fqp --overwrite"));
    let (shown, original) =
        (desk.json("inspect tight.fqp")["corrections"].take(), q_values(&desk, "frozen.fqp"));
    let effect = q_values(&desk, "tight.fqp")
        .iter()
        .zip(&original)
        .map(|(now, then)| (now - then).abs())
        .fold(0.0, f64::max);
    assert!(
        effect > 0.1 && effect <= number(&shown, "bound") && number(&shown, "bound") <= 0.5,
        "{effect} with {shown}"
    );
    assert!(number(&shown, "bytes") <= 1024.0 && number(&learned["saturations"], "values") > 0.0);

    desk.json("adapt adapted.fqp --reset --out reset.fqp");
    assert!(q_values(&desk, "reset.fqp") == original && q_values(&desk, "adapting.fqp") == original);
    let reset_in_place = |agent: &mut Agent<'_>| {
        let Agent::Adapting(adapter) = agent else { panic!("it has corrections") };
        adapter.reset();
        Ok(agent.q_values(&[1.2, 1.2])?.real().collect::<Vec<_>>())
    };
    assert_eq!(
        PolicyFile::read(&desk.path("adapted.fqp")).unwrap().with_agent(reset_in_place).unwrap(),
        original[original.len() - 3..]
    );
}

#[test]
fn in_an_unchanged_world_it_learns_nothing_unless_it_is_told_to() {
    let desk = desk();
    let steps = |policy: &str| {
        desk.json(&format!("practice {policy} {ENV} --steps 20000 --out later.fqp --overwrite"));
        number(&desk.json("inspect later.fqp")["corrections"], "steps")
    };
    desk.json(&format!("adapt frozen.fqp {ENV} --always --out always.fqp"));
    assert_eq!([steps("adapting.fqp"), steps("always.fqp")], [0.0, 20_000.0]);
}

#[test]
fn the_boards_learn_the_same_corrections_as_the_host() {
    let desk = desk();
    let learn = |place: &str| {
        desk.json(&format!("practice adapting.fqp {ENV} --env-arg swapped=true --steps 1500 --out later.fqp --overwrite{place}"));
        PolicyFile::read(&desk.path("later.fqp")).unwrap()
    };
    let expected = learn("");
    assert!(expected.policy().corrections().unwrap().values().iter().any(|value| value.0 != 0));
    assert!(MACHINES.iter().all(|machine| learn(&format!(" --emulate {}", machine.name)) == expected));
}

#[test]
fn what_cannot_adapt_and_bad_reports_are_refused() {
    let desk = desk();
    desk.refuses(&format!("practice frozen.fqp {ENV} --out p.fqp"), "", &["no corrections", "fieldq adapt"]);
    desk.refuses("adapt frozen.fqp --reset --out p.fqp", "", &["no corrections to reset"]);
    desk.refuses(
        &format!("adapt frozen.fqp {ENV} --size 10 --out p.fqp"),
        "",
        &["smallest corrections need 72 bytes"],
    );
    desk.refuses("adapt frozen.fqp --env cartpole --out p.fqp", "", &["made for other inputs"]);
    desk.json("plan frozen-lake --out table");
    desk.refuses("adapt table/policy.fqp --env frozen-lake --out p.fqp", "", &["is a table"]);
    let misuse = |agent: &mut Agent<'_>| {
        assert_eq!(agent.learn(1.0, Next::Terminated), Err(Error::NoPendingAction));
        agent.explore(&[0.0, 0.0], Mask::ALL)?;
        assert_eq!(agent.step(f32::NAN, &[0.0, 0.0], Mask::ALL), Err(Error::RewardNotFinite));
        assert_eq!(agent.step(1.0, &[f32::NAN, 0.0], Mask::ALL), Err(Error::NotANumber { input: 0 }));
        assert_eq!(agent.step(1.0, &[0.0, 0.0], Mask::only(&[false; 3])), Err(Error::AllMasked));
        assert_eq!(agent.step(1.0, &[0.9, 0.0], Mask::only(&[false, false, true])), Ok(2));
        Ok(())
    };
    PolicyFile::read(&desk.path("adapting.fqp")).unwrap().with_agent(misuse).unwrap();
}
