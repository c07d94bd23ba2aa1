//! The whole path, through the same commands that a user types.

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::Shell;

use crate::{firmware::EMULATED, path, programs};

const FOLDER: &str = "target/demo";

pub fn run(sh: &Shell) -> Result<()> {
    sh.remove_path(FOLDER)?;
    let _path = sh.push_env("PATH", path(sh)?);
    let fieldq = |line: String| -> Result<Value> {
        eprintln!("\n$ fieldq {line}");
        Ok(sh.cmd(programs()?.join("fieldq")).args(line.split(' ')).arg("--json").read()?.parse()?)
    };
    let mut rows = Vec::new();
    let mut record = |what: &str, place: &str, policy: &str, played: Value, episodes: &str| -> Result<()> {
        let counted = EMULATED
            .iter()
            .any(|&(board, _)| board == place)
            .then(|| fieldq(format!("bench {policy} --emulate {place}")));
        let instructions =
            counted.transpose()?.map(|counted| number(&counted, "decision_instructions")).transpose()?;
        let instructions = instructions.map_or("-".into(), |count| format!("{count:.0}"));
        let (mean, bytes) = (number(&played, "mean_return")?, sh.read_binary_file(policy)?.len());
        rows.push(format!("{what:<34}{place:<12}{mean:>8.1}{episodes:>10}{bytes:>7}{instructions:>14}"));
        Ok(())
    };

    let (task, network) = ("gym:CartPole-v1", format!("{FOLDER}/cartpole/policy.fqp"));
    let trained = fieldq(format!("train {task} --out {FOLDER}/cartpole"))?;
    record("CartPole-v1, int8 network", "host", &network, trained.clone(), "100")?;
    for (board, _) in EMULATED {
        let played = fieldq(format!("eval {network} --env {task} --episodes 10 --emulate {board}"))?;
        record("CartPole-v1, int8 network", board, &network, played, "10")?;
    }

    let (task, board) = ("cliff-walking", "microbit");
    let (empty, learned) = (format!("{FOLDER}/cliff/policy.fqp"), format!("{FOLDER}/cliff/learned.fqp"));
    let untrained = fieldq(format!("train {task} --agent q-learning --steps 0 --out {FOLDER}/cliff"))?;
    record("cliff walking, empty table", "host", &empty, untrained, "100")?;
    fieldq(format!("practice {empty} --env {task} --emulate {board} --out {learned}"))?;
    let played = fieldq(format!("eval {learned} --env {task} --episodes 10 --emulate {board}"))?;
    record("cliff walking, learned on the M0", board, &learned, played, "10")?;

    let (training, export) = (number(&trained, "train_seconds")?, number(&trained, "export_seconds")?);
    println!(
        "\n{:<34}{:<12}{:>8}{:>10}{:>7}{:>14}",
        "policy", "played on", "return", "episodes", "bytes", "instructions"
    );
    println!("{}\n", rows.join("\n"));
    println!("Instructions are per decision, from raw input to action. The boards are emulated.");
    println!(
        "Rainbow trained in {training:.1} s and exported in {export:.1} s. The policies are in {FOLDER}."
    );
    Ok(())
}

fn number(result: &Value, key: &str) -> Result<f64> {
    result[key].as_f64().with_context(|| format!("fieldq did not report {key}"))
}
