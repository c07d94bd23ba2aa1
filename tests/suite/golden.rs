//! One small file of each stored format, which every later release must open and answer alike. `tests/golden`
//! only ever gains files: a format that changes gets a migration, and its old files stay.

use std::{fs, process::Command};

use fieldq_tests::programs::{Desk, checkout, succeed};
use host_core::policy::PolicyFile;
use serde_json::Value;

fn desk() -> Desk {
    let desk = Desk::default();
    succeed(
        Command::new("cp")
            .arg("-r")
            .args(["tests/golden/.", "agent-core/samples/."].map(checkout))
            .arg(desk.path("")),
    );
    desk
}

/// Each entry of `answers.json` has a command, any lines for it, and its output or some values in that.
#[test]
fn each_file_gives_the_answers_that_it_gave() {
    let desk = desk();
    let entries: Vec<Value> = serde_json::from_slice(&fs::read(desk.path("answers.json")).unwrap()).unwrap();
    assert!(!entries.is_empty());
    for entry in entries {
        let line = entry["command"].as_str().unwrap();
        match &entry["answers"] {
            Value::Object(values) => {
                let result = desk.json(line);
                for (path, value) in values {
                    // A teacher's floats differ a little from one processor to another.
                    match (entry["tolerance"].as_f64(), result.pointer(path).unwrap()) {
                        (Some(share), found) => assert!(
                            (found.as_f64().unwrap() / value.as_f64().unwrap() - 1.0).abs() < share,
                            "{line}: {path} is {found}"
                        ),
                        (None, found) => assert_eq!(found, value, "{line}: {path}"),
                    }
                }
            }
            text => assert_eq!(&desk.text(line, entry["input"].as_str().unwrap()), text, "{line}"),
        }
    }
}

#[test]
fn a_boards_flash_still_holds_what_was_pulled_from_it() {
    let desk = desk();
    desk.json("pull --out now.fqp --log now.csv --emulate microbit --flash-file board.img");
    let values = |name| PolicyFile::read(&desk.path(name)).unwrap().table_values().unwrap();
    assert_eq!(values("now.fqp"), values("pulled.fqp"));
    assert_eq!(fs::read(desk.path("now.csv")).unwrap(), fs::read(desk.path("log.csv")).unwrap());
}
