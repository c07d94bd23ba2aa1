//! The short form of each worked job, and what helps a user to start.

use std::{fs, process::Command};

use fieldq_tests::programs::{Desk, checkout, number, path, python, succeed};
use serde_json::Value;

fn beats(job: &str, winner: &str, rule: &str) -> Value {
    let (desk, mut command) = (Desk::default(), Command::new(python()));
    command.current_dir(checkout("")).env("PATH", path());
    succeed(command.args(["-m", &format!("examples.{job}"), "--short", "--out"]).arg(desk.path("job")));
    let rows: Value = fs::read_to_string(desk.path("job/result.json")).unwrap().parse().unwrap();
    assert!(number(&rows[winner], "return") > number(&rows[rule], "return"));
    rows[winner].clone()
}

#[test]
fn the_balancer_beats_its_cascade_within_its_budget() {
    assert!(number(&beats("balancer", "network in C", "cascade"), "bytes") <= 4096.0);
}

#[test]
fn the_solar_node_beats_its_rule_through_power_cuts() {
    assert!(number(&beats("solar_node", "table, learning in C", "rule"), "power_cuts") > 10.0);
}

#[test]
fn the_lora_fleet_beats_its_tuned_rule() {
    beats("lora_fleet", "merged, on a board", "tuned ADR");
}

#[test]
fn a_new_project_learns_to_hold_its_temperature_and_is_never_replaced() {
    let desk = Desk::default();
    assert!(desk.text("new .", "").contains("fieldq train gym:simulator.py:Simulator --config run.toml"));
    desk.json("train gym:simulator.py:Simulator --config run.toml --agent q-learning --out run");
    // A thermostat earns about -500. A table that has not trained for long enough gets stuck in the cold, at -1,200.
    assert!(
        number(&desk.json("eval run/policy.fqp --env gym:simulator.py:Simulator"), "mean_return") > -700.0
    );
    fs::remove_file(desk.path("simulator.py")).unwrap();
    desk.refuses("new .", "", &["run.toml exists"]);
    assert!(!desk.path("simulator.py").exists());
}

#[test]
fn the_doctor_names_what_is_missing_and_its_cure() {
    let desk = Desk::default();
    let missing = |command: &mut Command| -> Vec<(String, String)> {
        let report: Value = succeed(command).parse().unwrap();
        let findings =
            report["findings"].as_array().unwrap().iter().filter(|finding| finding["works"] == false);
        let texts =
            findings.map(|finding| ["name", "cure"].map(|key| finding[key].as_str().unwrap().to_string()));
        texts.filter(|[name, _]| name != "GPU" && name != "probe-rs").map(Into::into).collect()
    };
    assert_eq!(missing(&mut desk.command("doctor --json")), []);
    let bare = missing(desk.command("doctor --json").env("PATH", "").env("FIELDQ_HOME", "nowhere"));
    for (name, cure) in
        [("Gymnasium", "pip install"), ("libraries", "wheel"), ("qemu-system-riscv32", "qemu-system-misc")]
    {
        assert!(bare.iter().any(|own| own.0 == name && own.1.contains(cure)), "{name} in {bare:?}");
    }
}

#[test]
fn bash_completes_a_command_and_an_option() {
    let desk = Desk::default();
    desk.write("completions", desk.text("completions bash", ""));
    let script = "source completions; try() { COMP_WORDS=($@); COMP_CWORD=$(($# - 1)); _fieldq fieldq ${@: -1} ${@: -2:1}; echo $COMPREPLY; }
        try fieldq bun; try fieldq train --bud";
    assert_eq!(
        succeed(Command::new("bash").current_dir(desk.path("")).args(["-c", script])),
        "bundle\n--budget\n"
    );
}
