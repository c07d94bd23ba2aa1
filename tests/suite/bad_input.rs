//! Each kind of bad input ends in a message that names it, with no process left behind.

use std::fs;

use fieldq_tests::{
    networks::{Benchmark, SHAPES},
    programs::{Desk, eventually, has_ended, program},
};

const AGENTS: [&str; 2] = ["rainbow", "q-learning"];

fn assert_ends(pid: &str) {
    eventually(&format!("process {pid} is still running"), || has_ended(pid));
}

fn assert_family_ends(desk: &Desk) {
    fs::read_to_string(desk.path("pids")).unwrap().split(' ').for_each(assert_ends);
}

#[test]
fn unknown_environments_and_interpreters() {
    let desk = Desk::default();
    desk.refuses("train cartpol --out run", "", &["unknown environment `cartpol`", "cartpole, acrobot"]);
    desk.refuses("train gym:CartPol-v1 --out run", "", &["unknown environment", "Did you mean: `CartPole`"]);
    desk.refuses("train gym:absent.py:Task --out run", "", &["cannot find absent.py"]);
    desk.refuses("train task:Absent --out run", "", &["defines no Absent"]);
    desk.refuses("train gym:CartPole-v1 --python ./absent --out run", "", &["cannot start", "--python"]);
}

#[test]
fn simulators_that_break_their_contract() {
    let cases = [
        ("NanReward", "the reward is NaN"),
        ("NanObservation", "the observation has NaN for `drift` at `0` (m)"),
        ("WrongShape", "does not fit its space"),
        ("OutOfSpace", "the observation has 4 for the value (0 to 0)"),
        ("AllMasked", "allows no action"),
        ("ListedRadio", "must be a dictionary"),
        ("NoReward", "must be one number, and is None"),
        ("OldApi", "step() must return"),
        ("Unbounded", "needs finite bounds"),
        ("normalized", "remove the NormalizeObservation wrapper"),
        ("normalized_reward", "remove the NormalizeReward wrapper"),
        ("ShortMask", "mask has 2 entries for 3 actions"),
    ];
    for ((class, message), agent) in cases.into_iter().zip(AGENTS.into_iter().cycle()) {
        let desk = Desk::default();
        desk.refuses(&format!("train task:{class} --agent {agent} --out run"), "", &[message]);
        assert_eq!(fs::read_dir(desk.path("run")).unwrap().count(), 0);
    }
}

#[test]
fn a_simulator_that_raises_or_dies_shows_its_traceback_and_leaves_nothing_running() {
    for agent in AGENTS {
        for (class, cause) in [("Raises", "ValueError: the battery model exploded"), ("Crashes", "SIGSEGV")] {
            let desk = Desk::default();
            desk.refuses(
                &format!("train task:{class} --agent {agent} --out run"),
                "",
                &[cause, "tasks.py\", line", "misbehave"],
            );
            assert_family_ends(&desk);
        }
    }
}

#[test]
fn a_simulator_that_hangs_is_ended_and_says_where_it_was() {
    for agent in AGENTS {
        let desk = Desk::default();
        let mut command = desk.command(&format!("train task:Hangs --agent {agent} --out run"));
        // The limit covers the start of Python too, which a busy machine slows.
        let output = command.env("FIELDQ_SIMULATOR_TIMEOUT", "15").output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            message.contains("not answered for 15 seconds") && message.contains("in misbehave"),
            "{message}"
        );
        assert_family_ends(&desk);
    }
}

#[test]
fn killing_the_command_ends_its_trainer_and_a_hung_simulator() {
    for agent in AGENTS {
        let desk = Desk::default();
        let mut child = desk.command(&format!("train task:Hangs --agent {agent} --out run")).spawn().unwrap();
        eventually("the simulator never started", || desk.path("pids").exists());
        desk.refuses("train cartpole --out run", "", &["another fieldq command is using run"]);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_family_ends(&desk);
    }
}

#[test]
fn killing_the_command_ends_its_emulator() {
    let desk = Desk::default();
    Benchmark::new(SHAPES[0]).policy.write(&desk.path("s.fqp")).unwrap();
    let mut child = desk.command("act s.fqp --emulate microbit").spawn().unwrap();
    let children =
        || fs::read_to_string(format!("/proc/{0}/task/{0}/children", child.id())).unwrap().trim().to_owned();
    eventually("QEMU never started", || {
        fs::read_to_string(format!("/proc/{}/comm", children())).is_ok_and(|name| name.starts_with("qemu"))
    });
    let qemu = children();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_ends(&qemu);
}

#[test]
fn a_missing_gpu_is_an_error_for_cuda_and_a_note_for_auto() {
    let desk = Desk::default();
    let train = |device| {
        let line = format!("train task:Steer --target-return 1 --out {device} --device {device} --json");
        let output = desk.command(&line).env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap(), output.stdout)
    };
    let (succeeded, message, json) = train("cuda");
    assert!(
        !succeeded && message.contains("needs a usable GPU, but") && message.contains("--device cpu"),
        "{message}"
    );
    assert!(serde_json::from_slice::<serde_json::Value>(&json).unwrap()["error"].is_string());
    let (succeeded, message, _) = train("auto");
    assert!(succeeded && message.contains("device: cpu, which is faster"), "{message}");
    desk.write("run.toml", "[network]\nbatch = 20000");
    let mut large =
        desk.command("train cartpole --config run.toml --steps 8 --hidden 4 --margin 1 --out large");
    let message = String::from_utf8(large.env("CUDA_VISIBLE_DEVICES", "").output().unwrap().stderr).unwrap();
    assert!(message.contains("device: cpu, since"), "{message}");
}

#[test]
fn without_its_trainer_the_command_says_so_and_still_learns_tables() {
    let folder = tempfile::tempdir_in(program("fieldq").parent().unwrap()).unwrap();
    fs::hard_link(program("fieldq"), folder.path().join("fieldq")).unwrap();
    let train = |agent| {
        let mut command = std::process::Command::new(folder.path().join("fieldq"));
        command
            .args(["train", "frozen-lake", "--agent", agent, "--out", agent])
            .current_dir(&folder)
            .output()
            .unwrap()
    };
    assert!(String::from_utf8(train("rainbow").stderr).unwrap().contains("cannot start the trainer"));
    assert!(train("sarsa").status.success() && folder.path().join("sarsa/policy.fqp").exists());
}

#[test]
fn damaged_and_mismatched_policies() {
    let (desk, policy) = (Desk::default(), Benchmark::new(SHAPES[1]).policy);
    let mut damaged = policy.bytes().to_vec();
    damaged[900] ^= 4;
    fs::write(desk.path("damaged.fqp"), damaged).unwrap();
    for command in ["inspect", "act", "eval --env cartpole", "bench --emulate microbit"] {
        desk.refuses(&format!("{command} damaged.fqp"), "", &["damaged.fqp", "CRC"]);
    }
    fs::write(desk.path("short.fqp"), &policy.bytes()[..500]).unwrap();
    desk.refuses("inspect short.fqp", "", &["cut short", "500 of"]);
    desk.refuses("inspect absent.fqp", "", &["cannot read absent.fqp"]);
    desk.refuses("export .", "", &["holds no run"]);

    policy.write(&desk.path("m.fqp")).unwrap();
    desk.refuses("eval m.fqp --env cartpole", "", &["other inputs or actions", "8 inputs against 4"]);
    desk.refuses("act m.fqp --emulate uno", "", &["unknown board `uno`", "microbit"]);
    for place in ["", " --emulate microbit"] {
        desk.refuses(&format!("act m.fqp{place}"), "\n[0,0,0,NaN,0,0,0,0]", &["line 2", "`3`", "is NaN"]);
    }
}

#[test]
fn what_is_past_a_limit_or_ambiguous_is_named() {
    let desk = Desk::default();
    let model = |state: &str| format!("state,action,next_state,reward\n{state},0,0,1\n");
    for (text, line, words) in [
        (model(&",".repeat(2 << 20)), "plan file.csv", "limit of 1 MiB"),
        (model(&"a".repeat(2000)), "plan file.csv", "limit of 1024 bytes"),
        (
            format!("a = {}", "[".repeat(20_000)),
            "train cartpole --config file.csv --out run",
            "line 1 is longer",
        ),
        ("\n".repeat(2 << 20), "train cartpole --config file.csv --out run", "limit of 1 MiB"),
        ("state,left,right\n0,1,5,2,5\n1,0,5,3,5\n".into(), "import file.csv --out t.fqp", "decimal mark"),
    ] {
        desk.write("file.csv", text);
        desk.refuses(line, "", &[words]);
    }
}

#[test]
fn a_write_that_fails_loses_nothing_and_can_be_tried_again() {
    let desk = Desk::default();
    desk.json("plan frozen-lake --out run");
    let policy = fs::read(desk.path("run/policy.fqp")).unwrap();
    let train = "train frozen-lake --agent q-learning --steps 99 --out run --overwrite";
    let lines = ["keygen --out fleet.key", "bundle run/policy.fqp --for c", "new project", train];
    for line in lines {
        // No file may grow at all, as on a full disk.
        let output = desk.limited("trap '' XFSZ; ulimit -f 0", line).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{output:?}");
    }
    assert_eq!(fs::read(desk.path("run/policy.fqp")).unwrap(), policy);
    lines.into_iter().for_each(|line| _ = desk.json(line));
}
