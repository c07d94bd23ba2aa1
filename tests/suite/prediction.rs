//! `fieldq predict`, against the planner's exact values.

use fieldq_tests::{
    models::random_task,
    programs::{Desk, number, numbers},
};

#[test]
fn each_method_nears_the_exact_values_in_each_number_type() {
    let desk = Desk::default();
    desk.json("plan frozen-lake --gamma 0.9 --out run");
    let exact = numbers(&desk.json("plan frozen-lake --evaluate run/policy.fqp --epsilon 0.2"), "values");
    for method in ["td", "n-step", "monte-carlo"] {
        for type_name in ["q16.16", "q8.8", "f32"] {
            let options = format!("--method {method} --number {type_name} --epsilon 0.2 --episodes 40000");
            let found = desk.json(&format!("predict run/policy.fqp --env frozen-lake {options}"));
            for (state, (value, exact)) in numbers(&found, "values").into_iter().zip(&exact).enumerate() {
                // No step starts from a hole or the goal.
                assert!(
                    if [5, 7, 11, 12, 15].contains(&state) {
                        value.is_nan()
                    } else {
                        (value - exact).abs() < 0.02
                    },
                    "{options}: {found}"
                );
            }
        }
    }
}

#[test]
fn a_time_limit_bootstraps_and_large_values_fit() {
    let desk = Desk::default();
    desk.write("loop.csv", "state,action,next_state,reward\n0,0,0,1e6");
    desk.json("plan loop.csv --gamma 0.9 --out run");
    for options in ["td", "n-step", "monte-carlo", "td --number q8.8"] {
        let found =
            desk.json(&format!("predict run/policy.fqp --env loop.csv --horizon 5 --method {options}"));
        assert!((numbers(&found, "values")[0] / 1e7 - 1.0).abs() < 0.02, "{options}: {found}");
    }
    let far = desk.json("predict run/policy.fqp --env loop.csv --horizon 100 --gamma 0.999");
    assert!((numbers(&far, "values")[0] / 1e9 - 1.0).abs() < 0.02, "{far}");
}

#[test]
fn real_inputs_get_labelled_bins_and_the_values_a_file() {
    let desk = Desk::default();
    desk.json("train mountain-car --agent sarsa --tilings 8 --steps 200000 --out run");
    let line = "predict run/policy.fqp --env mountain-car --bins 4 --episodes 200 --out values.csv";
    let values = numbers(&desk.json(line), "values");
    // The last bins are nearest the flag, and move toward it.
    assert!(values.len() == 16 && values[15] > -25.0 && values[15] < -1.0 && values[5] < -40.0, "{values:?}");
    let text = std::fs::read_to_string(desk.path("values.csv")).unwrap();
    assert!(text.starts_with("index,state,value\n0,\"position below ") && text.lines().count() == 17);
    desk.refuses(line, "", &["values.csv exists"]);
    desk.refuses("predict run/policy.fqp --env mountain-car --method phased", "", &["no known model"]);
    desk.refuses(
        "predict run/policy.fqp --env mountain-car --method td --n-step 3",
        "",
        &["--n-step is for"],
    );
}

#[test]
fn phased_td_keeps_under_its_bound_and_its_schedule_beats_every_fixed_k() {
    let desk = Desk::default();
    desk.write("task.csv", random_task(12, 2, 3));
    desk.json("plan task.csv --gamma 0.9 --out run");
    let exact = numbers(&desk.json("plan task.csv --evaluate run/policy.fqp"), "values");
    let run = |k: &str| {
        let found = desk
            .json(&format!("predict run/policy.fqp --env task.csv --method phased --trajectories 2000{k}"));
        let error = numbers(&found, "values")
            .iter()
            .zip(&exact)
            .map(|(value, exact)| (value - exact).abs())
            .fold(0.0, f64::max);
        assert!((error - number(&found, "error")).abs() < 1e-5);
        let phases = found["phases"].as_array().unwrap();
        assert!(phases.iter().all(|phase| number(phase, "error") <= number(phase, "error_bound")), "{found}");
        (
            number(&found, "error_bound"),
            error,
            phases.iter().map(|phase| number(phase, "k")).collect::<Vec<_>>(),
        )
    };
    let (bound, error, lengths) = run("");
    assert!(
        error < 0.1
            && lengths.is_sorted_by(|earlier, later| earlier >= later)
            && lengths[0] > 4.0 * lengths[9],
        "{lengths:?}"
    );
    assert!([1, 4, 16, 64].iter().all(|k| run(&format!(" --n-step {k}")).0 > bound));
    // After ten phases of one step, most of the first error is still there.
    assert!(run(" --n-step 1").1 > 10.0 * error);
}
