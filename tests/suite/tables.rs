//! Tables trained on the host.

use agent_core::{
    Mask,
    table::{NumberType, Rule},
};
use fieldq_tests::programs::{Desk, number};
use host_core::{
    policy::PolicyFile,
    run::{Job, Run},
    settings::{AgentKind, Settings},
    simulator::Source,
    tabular,
};

pub const NUMBERS: [NumberType; 3] = [NumberType::Q16_16, NumberType::Q8_8, NumberType::F32];

pub fn table_by(rule: Rule, task: &str, number: NumberType, steps: u64) -> PolicyFile {
    let agent = if rule == Rule::Sarsa { AgentKind::Sarsa } else { AgentKind::QLearning };
    let mut job = Job {
        source: Source::Builtin(task.into()),
        settings: Settings { steps: Some(steps), ..Settings::preset(agent) },
    };
    job.settings.table.number = number;
    let run = tabular::train(&job, &mut job.simulator().unwrap(), None, &mut |_: &Run| Ok(()), &mut |_| ());
    tabular::policy_of(&run.unwrap()).unwrap()
}

pub fn table_for(task: &str, number: NumberType, steps: u64) -> PolicyFile {
    table_by(Rule::QLearning, task, number, steps)
}

fn q_values(desk: &Desk, run: &str) -> Vec<Vec<f64>> {
    serde_json::from_value(desk.json(&format!("inspect {run}/policy.fqp"))["q_values"].take()).unwrap()
}

/// The cells that the greedy walker passes between the start and the goal.
fn greedy_path(q_values: &[Vec<f64>]) -> Vec<usize> {
    let step =
        |&cell: &usize| cell.checked_add_signed([-12, 1, 12, -1][Mask::ALL.best(&q_values[cell]).unwrap().0]);
    std::iter::successors(Some(36), step).take_while(|&cell| cell != 47).take(50).collect()
}

#[test]
fn on_the_cliff_q_learning_finds_the_edge_and_sarsa_keeps_away_and_earns_more() {
    for (type_name, tolerance) in [("q16.16", 0.01), ("q8.8", 0.3), ("f32", 0.01)] {
        let desk = Desk::default();
        let [bold, safe] = ["q-learning", "sarsa"].map(|agent| {
            desk.json(&format!("train cliff-walking --agent {agent} --number {type_name} --gamma 0.99 --epsilon 0.1 --out {agent}"))
        });
        assert_eq!(number(&bold, "mean_return"), -13.0);
        assert!((-17.0..=-15.0).contains(&number(&safe, "mean_return")), "{safe}");
        assert!(number(&safe, "exploring_return") > number(&bold, "exploring_return") + 15.0);

        let beside_the_cliff =
            |run| greedy_path(&q_values(&desk, run)).iter().filter(|cell| (25..35).contains(*cell)).count();
        assert_eq!((beside_the_cliff("q-learning"), beside_the_cliff("sarsa")), (10, 0));
        let exact = -(1.0 - 0.99_f64.powi(13)) / 0.01;
        assert!((q_values(&desk, "q-learning")[36][0] - exact).abs() < tolerance);
    }
}

#[test]
fn values_far_outside_a_number_type_are_rescaled_and_a_time_limit_bootstraps() {
    for (class, unit) in [("Huge", 1e6), ("Tiny", 1e-6)] {
        for type_name in ["q16.16", "q8.8"] {
            let desk = Desk::default();
            desk.json(&format!("train task:{class} --agent q-learning --number {type_name} --gamma 0.9 --steps 10000 --out run"));
            let values = q_values(&desk, "run").remove(0);
            assert!(
                values
                    .iter()
                    .zip([19.0, 20.0, 18.0])
                    .all(|(value, exact)| (value / unit - exact).abs() < 0.1),
                "{values:?}"
            );
        }
    }
}

#[test]
fn the_state_that_an_environment_resets_itself_to_is_in_no_target() {
    let desk = Desk::default();
    desk.json("train task:SelfResetting --agent q-learning --gamma 0.9 --steps 20000 --out run");
    let values = q_values(&desk, "run");
    assert!((values[0][0] - 10.0).abs() < 0.01 && (values[1][0] - 9.0).abs() < 0.01, "{values:?}");
}

#[test]
fn an_action_that_was_always_masked_is_avoided_even_with_no_mask() {
    let desk = Desk::default();
    desk.json("train task:Masked --agent q-learning --gamma 0.5 --steps 3000 --out run");
    let values = q_values(&desk, "run").remove(0);
    assert!((values[0] + 3.0).abs() < 0.01 && (values[2] + 2.0).abs() < 0.01, "{values:?}");
    for place in ["", " --emulate mps2-an386"] {
        assert_eq!(desk.text(&format!("act run/policy.fqp{place}"), "0\n0, [1, 1, 0]\n"), "2\n0\n");
    }
}

#[test]
fn a_table_that_is_no_better_than_random_play_says_so() {
    let output = Desk::default().run("train cartpole --agent q-learning --bins 1 --steps 1000 --out run", "");
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stderr).contains("no better than random")
    );
}

#[test]
fn real_inputs_are_binned_within_the_budget_and_training_stops_at_its_target() {
    let desk = Desk::default();
    let trained = desk
        .json("train cartpole --agent q-learning --number q8.8 --budget 4KiB --target-return 100 --out run");
    assert!(number(&trained, "mean_return") > 80.0 && number(&trained, "env_steps") < 200_000.0, "{trained}");
    assert!((2000.0..=4096.0).contains(&number(&trained, "policy_bytes")));
    assert_eq!(desk.json("export run")["mean_return"], trained["mean_return"]);
    desk.refuses("export run --budget 100", "", &["the table needs", "budget is 100"]);
}
