//! The built-in tasks, step for step against Gymnasium's.

use agent_envs::{Acrobot, CartPole, CliffWalking, DEFAULT_HORIZON, Environment, FrozenLake, MountainCar};
use fieldq_tests::{
    networks::seeded,
    programs::{Desk, python, script},
};
use host_core::{
    interface::Interface,
    simulator::{Setup, Simulator, Source},
};
use serde_json::{Value, from_value};

/// What Gymnasium's task does, once its spaces and time limit are seen to be those of `task`.
fn reference(id: &str, task: &dyn Environment) -> Value {
    let facts = script("reference.py", &[id]);
    assert_eq!(
        facts["time_limit"].as_u64().unwrap_or(DEFAULT_HORIZON.into()),
        u64::from(task.spec().horizon)
    );
    let bridged = Simulator::open(
        &Source::Gymnasium { target: id.into(), python: python() },
        Setup { horizon: Some(1), ..Setup::default() },
    )
    .unwrap();
    Interface::of_task(task.spec()).check_matches(bridged.interface()).unwrap();
    facts
}

fn compare_physics<Task: Environment + Default>(id: &str, state: fn(&mut Task) -> &mut [f64]) {
    type Step = (Vec<f64>, usize, Vec<f64>, Vec<f32>, f32, bool);
    let (mut task, mut random) = (Task::default(), seeded(0));
    let facts = reference(id, &task);
    let steps: Vec<Step> = from_value(facts["steps"].clone()).unwrap();
    assert!(steps.iter().filter(|step| step.5).count() >= 5, "too few episodes terminate to compare");
    for (before, action, after, observation, reward, terminated) in steps {
        state(&mut task).copy_from_slice(&before);
        let step = task.step(action, &mut random);
        assert_eq!((step.reward, step.terminated), (reward, terminated), "{before:?}");
        assert!(
            state(&mut task).iter().zip(&after).all(|(ours, theirs)| (ours - theirs).abs() < 1e-9),
            "{before:?}"
        );
        let mut ours = vec![0.0; observation.len()];
        task.observe(&mut ours);
        assert!(
            ours.iter().zip(&observation).all(|(ours, theirs)| (ours - theirs).abs() < 1e-5),
            "{before:?}"
        );
    }

    let theirs: Vec<Vec<f64>> = from_value(facts["starts"].clone()).unwrap();
    let mut start = |_| {
        task.reset(&mut random);
        state(&mut task).to_vec()
    };
    let ours: Vec<Vec<f64>> = (0..1000).map(&mut start).collect();
    for (index, extreme) in
        (0..ours[0].len()).flat_map(|index| [(index, f64::min as fn(_, _) -> _), (index, f64::max)])
    {
        let [ours, theirs] =
            [&ours, &theirs].map(|starts| starts.iter().map(|start| start[index]).reduce(extreme).unwrap());
        assert!((ours - theirs).abs() < 0.01, "starts reach {ours} and not {theirs}");
    }
}

fn compare_grid<Task: Environment + Default>(id: &str, cell: fn(&mut Task) -> &mut u32) {
    type Outcome = (f64, u32, f32, bool);
    let (mut task, mut random) = (Task::default(), seeded(0));
    let facts = reference(id, &task);
    task.reset(&mut random);
    assert_eq!(facts["start"], *cell(&mut task));
    let model: Vec<(u32, usize, Vec<Outcome>)> = from_value(facts["outcomes"].clone()).unwrap();
    for (state, action, outcomes) in model {
        let mut draw = |_| {
            *cell(&mut task) = state;
            let (step, mut observation) = (task.step(action, &mut random), [0.0]);
            task.observe(&mut observation);
            (observation[0] as u32, step.reward, step.terminated)
        };
        let draws: Vec<_> = (0..10_000).map(&mut draw).collect();
        for seen in &draws[..50] {
            let same =
                outcomes.iter().filter(|&&(_, to, reward, terminated)| (to, reward, terminated) == *seen);
            let share = draws.iter().filter(|&draw| draw == seen).count() as f64 / 1e4;
            assert!(
                (share - same.map(|outcome| outcome.0).sum::<f64>()).abs() < 0.02,
                "{state} {action} {seen:?}"
            );
        }
    }
}

#[test]
fn cartpole() {
    compare_physics::<CartPole>("CartPole-v1", |task| &mut task.state);
}

#[test]
fn acrobot() {
    compare_physics::<Acrobot>("Acrobot-v1", |task| &mut task.state);
}

#[test]
fn mountain_car() {
    compare_physics::<MountainCar>("MountainCar-v0", |task| &mut task.state);
}

#[test]
fn cliff_walking() {
    compare_grid::<CliffWalking>("CliffWalking-v1", |task| &mut task.cell);
}

#[test]
fn frozen_lake() {
    compare_grid::<FrozenLake>("FrozenLake-v1", |task| &mut task.cell);
    compare_grid::<FrozenLake<8>>("FrozenLake8x8-v1", |task| &mut task.cell);
}

#[test]
fn a_mask_and_a_time_limit_count_on_any_wrapper() {
    let trained = Desk::default().json("train task:masked_within --agent q-learning --steps 5000 --out run");
    assert_eq!(trained["mean_return"], 2400.0);
}

#[test]
fn a_model_that_is_not_what_the_environment_does_is_refused() {
    let desk = Desk::default();
    desk.refuses("plan task:costly_lake", "", &["P knows nothing of the wrapper Costly"]);
    desk.refuses(
        "plan gym:Taxi-v4 --env-arg fickle_passenger=true",
        "",
        &["P is not what the environment does"],
    );
}
