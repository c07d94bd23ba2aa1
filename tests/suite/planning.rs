//! The planners, against exact linear solves.

use fieldq_tests::{
    models::{random_task, ripple_grid, slippery_room},
    programs::{Desk, number, numbers, script},
};
use serde_json::Value;

use crate::tables::q_values;

const METHODS: [&str; 10] = [
    "value-iteration",
    "value-iteration --threads 3",
    "q-iteration",
    "gauss-seidel",
    "async",
    "async --order backward",
    "async --order outward",
    "async --threads 3",
    "real-time",
    "prioritized-sweeping",
];

/// Checks each value that the plan has against its stated bound, and that against `tolerance`.
#[track_caller]
fn assert_within_bound(plan: &Value, exact: &[f64], tolerance: f64) {
    let (values, bound) = (numbers(plan, "values"), number(plan, "error_bound"));
    let known = values.iter().filter(|value| !value.is_nan()).count();
    assert!(
        values.len() == exact.len() && (known == exact.len() || (plan["method"] == "real-time" && known > 0))
    );
    let error = values.iter().zip(exact).map(|(value, exact)| (value - exact).abs()).fold(0.0, f64::max);
    // The exact solve rounds too.
    assert!(error <= bound + 1e-11 && bound <= tolerance, "{}: {error} against {bound}", plan["method"]);
}

#[test]
fn every_method_is_within_its_bound_of_the_exact_values() {
    let desk = Desk::default();
    let tasks = [
        ("FrozenLake-v1", "frozen-lake"),
        ("FrozenLake8x8-v1", "frozen-lake-8x8"),
        ("CliffWalking-v1", "cliff-walking"),
        ("Taxi-v4", "taxi.csv"),
    ];
    desk.write("taxi.csv", script("exact.py", &["csv", "Taxi-v4"]).as_str().unwrap());
    for (id, twin) in tasks {
        let exact = script("exact.py", &["solve", id, "0.99"]);
        let values = numbers(&exact, "values");
        assert_within_bound(&desk.json(&format!("plan gym:{id}")), &values, 1e-6);
        for (method, tolerance) in METHODS.into_iter().flat_map(|method| [(method, 1e-8), (method, 0.1)]) {
            let plan =
                desk.json(&format!("plan {twin} --gamma 0.99 --method {method} --tolerance {tolerance}"));
            assert_within_bound(&plan, &values, tolerance);
            assert!((number(&plan, "start_value") - number(&exact, "start_value")).abs() <= tolerance);
        }
    }
}

#[test]
fn a_better_order_takes_fewer_backups() {
    let desk = Desk::default();
    let backups =
        |env: &str, method: &str| number(&desk.json(&format!("plan {env} --method {method}")), "backups");
    let lake = ["value-iteration", "gauss-seidel", "prioritized-sweeping"]
        .map(|method| backups("frozen-lake-8x8", method));
    assert!(lake.is_sorted_by(|slower, faster| *slower > 1.2 * faster), "{lake:?}");
    desk.write("grid.csv", ripple_grid());
    // One sweep carries the goal's value everywhere, and one more shows that it has.
    assert_eq!(backups("grid.csv", "async --order outward"), 2.0 * 16.0);
    assert_eq!(backups("grid.csv", "value-iteration"), 8.0 * 16.0);
    let values = numbers(&desk.json("plan grid.csv --gamma 0.9"), "values");
    assert!(
        [(15, 10.0), (14, 9.0), (11, 9.0), (10, 8.1)]
            .iter()
            .all(|&(cell, exact)| (values[cell] - exact).abs() < 1e-9)
    );
}

#[test]
fn the_methods_agree_on_a_task_that_never_ends() {
    let desk = Desk::default();
    desk.write("task.csv", random_task(200, 3, 1));
    // Iterating on Q extrapolates nothing, so it checks the method that does.
    let exact = numbers(&desk.json("plan task.csv --method q-iteration --tolerance 1e-11"), "values");
    for method in METHODS {
        assert_within_bound(
            &desk.json(&format!("plan task.csv --method {method} --tolerance 1e-3")),
            &exact,
            1e-3,
        );
    }
}

#[test]
fn with_no_discount_only_a_task_whose_values_converge_is_planned() {
    let desk = Desk::default();
    // A fair walk between two ends wins with a probability in proportion to its place.
    let walk: String = (1..6)
        .map(|at| format!("{at},0,{},0.5,0\n{at},0,{},0.5,{}\n", at - 1, at + 1, u8::from(at == 5)))
        .collect();
    desk.write("walk.csv", format!("state,action,next_state,probability,reward\n{walk}"));
    desk.write("room.csv", slippery_room(6));
    let room = numbers(&desk.json("plan room.csv --gamma 1 --tolerance 1e-11"), "values");
    for method in METHODS {
        let plan = |env: &str| desk.json(&format!("plan {env} --gamma 1 --tolerance 0.01 --method {method}"));
        assert_within_bound(&plan("walk.csv"), &[0, 1, 2, 3, 4, 5, 0].map(|at| f64::from(at) / 6.0), 0.01);
        assert_within_bound(&plan("room.csv"), &room, 0.01);
        assert_eq!(number(&plan("cliff-walking"), "start_value"), -13.0);
    }
    desk.write("loop.csv", "state,action,next_state,reward\nin,stay,in,-1");
    desk.refuses("plan loop.csv --gamma 1", "", &["no episode ends from state in", "gamma below 1"]);
    desk.refuses("plan frozen-lake --gamma 1", "", &["from state 0 a policy can go on for ever"]);
    desk.refuses("plan frozen-lake --gamma 1.01", "", &["gamma is 1.01"]);
    desk.refuses("plan frozen-lake --gamma -0.5", "", &["gamma is -0.5"]);
}

#[test]
fn the_plan_is_a_policy_with_the_exact_q_values_that_a_board_learns_on_from() {
    let (desk, exact) = (Desk::default(), script("exact.py", &["solve", "FrozenLake8x8-v1", "0.99"]));
    let exact_q: Vec<Vec<f64>> = serde_json::from_value(exact["q_values"].clone()).unwrap();
    let worth = |policy: &str| {
        number(&desk.json(&format!("plan frozen-lake-8x8 --evaluate {policy}")), "start_value")
    };
    for (type_name, tolerance) in [("q16.16", 2e-6), ("q8.8", 1e-4), ("f32", 2e-6)] {
        desk.json(&format!("plan frozen-lake-8x8 --number {type_name} --out run --overwrite"));
        assert!(
            q_values(&desk, "run")
                .concat()
                .iter()
                .zip(exact_q.concat())
                .all(|(value, exact)| (value - exact).abs() < tolerance)
        );
        assert!((worth("run/policy.fqp") - number(&exact, "start_value")).abs() < 2e-6);
        desk.json("practice run/policy.fqp --env frozen-lake-8x8 --emulate microbit --steps 20000 --out later.fqp --overwrite");
        assert!(worth("later.fqp") > 0.9 * number(&exact, "start_value"));
    }
    desk.refuses("plan frozen-lake --out run", "", &["already holds", "--overwrite"]);
}

#[test]
fn rounding_keeps_the_best_action_and_avoids_those_that_a_state_lacks() {
    let desk = Desk::default();
    desk.write("near.csv", "state,action,next_state,reward\n0,0,1,-100.001\n0,2,1,-100\n1,1,2,-1");
    desk.json("plan near.csv --number q8.8 --out run");
    assert_eq!(desk.text("act run/policy.fqp", "0\n1\n"), "2\n1\n");
}

#[test]
fn a_policy_is_evaluated_exactly() {
    let desk = Desk::default();
    desk.json("train frozen-lake --agent sarsa --gamma 0.9 --steps 3000 --out run");
    let actions =
        desk.text("act run/policy.fqp", &(0..16).map(|state| format!("{state}\n")).collect::<String>());
    let exact = script(
        "exact.py",
        &["solve", "FrozenLake-v1", "0.9", &format!("[{}]", actions.trim().replace('\n', ","))],
    );
    assert_within_bound(
        &desk.json("plan frozen-lake --evaluate run/policy.fqp"),
        &numbers(&exact, "values"),
        1e-6,
    );

    desk.write("arms.csv", "state,action,next_state,reward\n0,0,1,2\n0,1,1,10");
    desk.json("plan arms.csv --out arms");
    let worth =
        |policy: &str| number(&desk.json(&format!("plan arms.csv --evaluate {policy}")), "start_value");
    assert_eq!([worth("random"), worth("arms/policy.fqp --epsilon 0.5")], [6.0, 8.0]);
    desk.refuses("plan cliff-walking --evaluate run/policy.fqp", "", &["made for other inputs"]);
}

#[test]
fn an_environment_with_no_true_model_is_refused() {
    let desk = Desk::default();
    desk.refuses("plan cartpole", "", &["cartpole has no known model"]);
    desk.refuses("plan gym:CartPole-v1", "", &["no known model", "table P"]);
    let script = |body: &str| {
        format!(
            "import gymnasium as gym\ndef Lake():\n    env = gym.make('FrozenLake-v1')\n    {body}\n    return env"
        )
    };
    desk.write("lake.py", script("env = gym.wrappers.TransformReward(env, abs)"));
    desk.refuses("plan gym:lake.py:Lake", "", &["wrapper TransformReward"]);
    desk.write("lake.py", script("env.unwrapped.P[3][1].pop()"));
    desk.refuses("plan gym:lake.py:Lake", "", &["state 3, action 1", "sum to 0.666"]);
    let firm = desk.json("plan gym:FrozenLake-v1 --env-arg is_slippery=false --gamma 0.5");
    assert_eq!(number(&firm, "start_value"), 0.5_f64.powi(5));
}

#[test]
fn a_huge_penalty_spoils_no_other_value_and_a_plan_that_would_take_for_ever_is_refused() {
    let (desk, header) = (Desk::default(), "state,action,next_state,probability,reward");
    desk.write("trap.csv", format!("{header}\n0,0,0,1,-1\n0,1,1,1,-100\n0,2,1,1,-1e20"));
    assert_within_bound(&desk.json("plan trap.csv --gamma 1"), &[-100.0, 0.0], 1e-6);
    desk.write("long.csv", format!("{header}\n0,0,0,1,1\n0,0,1,1e-20,0"));
    desk.refuses("plan long.csv --gamma 1", "", &["can outlast 10000000 steps"]);
    desk.refuses("plan long.csv --gamma 0.99999999", "", &["after 10000000 sweeps"]);
}
