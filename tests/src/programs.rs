//! Runs the built programs as a user would.

use std::{
    collections::HashMap,
    env,
    io::{BufRead, BufReader, Lines, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Output, Stdio},
    sync::Once,
    thread,
    time::{Duration, Instant},
};

use host_core::policy::PolicyFile;
use host_link::{Board, Emulator, Machine, Storage};
use serde_json::Value;
use tempfile::TempDir;

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The interpreter that set-up made.
pub fn python() -> PathBuf {
    checkout(".tools/venv/bin/python")
}

/// The environment that `task:Name`, `drift:Name` or `unseen:Name` stands for: a class in `simulators`.
fn expand(word: &str) -> String {
    let class =
        |file: &str, name: &str| format!("gym:{}:{name}", checkout("tests/simulators").join(file).display());
    match word.split_once(':') {
        Some(("task", name)) => class("tasks.py", name),
        Some(("drift", name)) => class("drift.py", name),
        Some(("unseen", name)) => class("unseen.py", name),
        _ => word.into(),
    }
}

/// Cargo builds neither another package's programs nor the firmware for a test, so this does.
pub fn build() {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
        for arguments in [
            &["xtask", "firmware"][..],
            &["build", "--workspace", "--exclude", "xtask", "--profile", profile],
        ] {
            succeed(Command::new(env!("CARGO")).args(arguments).current_dir(checkout("")));
        }
    });
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [printed, messages] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?} ended with {}\n{printed}{messages}", output.status);
    printed.into()
}

/// A `PATH` on which our programs and the pinned Gymnasium go before any that the machine has.
pub fn path() -> String {
    let [ours, tools] = [program(""), checkout(".tools/venv/bin")];
    format!("{}:{}:{}", ours.display(), tools.display(), env::var("PATH").unwrap())
}

/// Where one of the project's programs is.
pub fn program(name: &str) -> PathBuf {
    build();
    env::current_exe().unwrap().ancestors().nth(2).unwrap().join(name)
}

/// Where one of the programs for a board is.
pub fn firmware(name: &str) -> PathBuf {
    build();
    checkout(".tools/firmware").join(name).with_extension("elf")
}

/// What a script in `simulators` prints, as JSON.
#[track_caller]
pub fn script(name: &str, arguments: &[&str]) -> Value {
    run_script(&python(), &checkout("tests/simulators").join(name), arguments)
}

/// The same for one in `peers`, which has other trainers to import.
#[track_caller]
pub fn peer(name: &str, arguments: &[&str]) -> Value {
    run_script(&checkout(".tools/baselines/bin/python"), &checkout("tests/peers").join(name), arguments)
}

#[track_caller]
fn run_script(python: &Path, script: &Path, arguments: &[&str]) -> Value {
    succeed(Command::new(python).env("OMP_NUM_THREADS", "1").arg(script).args(arguments)).parse().unwrap()
}

/// Boots a board on this storage.
pub fn boot_on(machine: Machine, storage: &Storage, log: impl FnMut(&str) + 'static) -> (Board, Emulator) {
    build();
    Emulator::boot(machine, storage, log, |_| Ok(())).unwrap()
}

/// Boots a board with a policy that it can run.
pub fn boot(machine: Machine, policy: &PolicyFile) -> Board {
    build();
    host_core::board::boot(machine, policy, |_| ()).unwrap()
}

/// A board in QEMU, with its UART on a pseudo-terminal.
pub struct Plugged {
    qemu: Child,
    /// What it prints, after the name below.
    pub lines: Lines<BufReader<ChildStdout>>,
    /// The name of that.
    pub port: PathBuf,
}

impl Plugged {
    /// Starts `qemu`.
    pub fn new(mut qemu: Command) -> Self {
        let mut qemu =
            qemu.args(["-serial", "pty"]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(qemu.stdout.take().unwrap()).lines();
        let line = lines.next().unwrap().unwrap();
        Self { qemu, lines, port: line.split(' ').find(|word| word.starts_with("/dev/")).unwrap().into() }
    }
}

impl Drop for Plugged {
    fn drop(&mut self) {
        _ = self.qemu.kill().and_then(|()| self.qemu.wait());
    }
}

/// A temporary folder to run `fieldq` in.
pub struct Desk(TempDir);

impl Default for Desk {
    fn default() -> Self {
        Self(TempDir::new().unwrap())
    }
}

impl Desk {
    /// A path in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file in the folder.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// `fieldq` with the words of `line`, and no environment variable but `PATH`. The words
    /// `task:Name`, `drift:Name` and `unseen:Name` stand for classes in `simulators`.
    pub fn command(&self, line: &str) -> Command {
        self.invoke(Command::new(program("fieldq")), line)
    }

    /// The same, started by a shell that has set these `limits`, as in `ulimit -f 0`.
    pub fn limited(&self, limits: &str, line: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("{limits}; exec \"$@\""), "sh"]).arg(program("fieldq"));
        self.invoke(shell, line)
    }

    fn invoke(&self, mut command: Command, line: &str) -> Command {
        command.env_clear().env("PATH", path()).current_dir(&self.0);
        command.args(line.split(' ').map(expand));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs to the end with `input` on standard input.
    pub fn run(&self, line: &str, input: &str) -> Output {
        let mut child = self.command(line).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        thread::scope(|scope| {
            // A command that refuses its input early stops reading it.
            scope.spawn(move || _ = pipe.write_all(input.as_bytes()));
            child.wait_with_output().unwrap()
        })
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn text(&self, line: &str, input: &str) -> String {
        let output = self.run(line, input);
        assert!(output.status.success(), "fieldq {line}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The result of a command that must succeed.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.text(&format!("{line} --json"), "").parse().unwrap()
    }

    /// The same, and the seconds that it took.
    #[track_caller]
    pub fn timed(&self, line: &str) -> (Value, f64) {
        build();
        let started = Instant::now();
        (self.json(line), started.elapsed().as_secs_f64())
    }

    /// The rows of a run's `metrics.csv`, without their empty cells.
    pub fn metrics(&self, run: &str) -> Vec<HashMap<String, f64>> {
        let rows = csv::Reader::from_path(self.path(run).join("metrics.csv")).unwrap().into_deserialize();
        let filled = |row: HashMap<String, Option<f64>>| {
            row.into_iter().filter_map(|(column, value)| Some((column, value?))).collect()
        };
        rows.map(|row| filled(row.unwrap())).collect()
    }

    /// Checks that a command fails, with no panic, and that its message has each of `words`.
    #[track_caller]
    pub fn refuses(&self, line: &str, input: &str, words: &[&str]) {
        let output = self.run(line, input);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(1 | 2)),
            "fieldq {line} ended with {}\n{message}",
            output.status
        );
        assert!(words.iter().all(|word| message.contains(word)), "fieldq {line} lacks {words:?}\n{message}");
    }
}

/// A number in a command's result.
#[track_caller]
pub fn number(result: &Value, key: &str) -> f64 {
    result[key].as_f64().unwrap_or_else(|| panic!("{result} has no {key}"))
}

/// The list of numbers in a command's result. `null` is NaN.
#[track_caller]
pub fn numbers(result: &Value, key: &str) -> Vec<f64> {
    let list = result[key].as_array().unwrap_or_else(|| panic!("{result} has no {key}"));
    list.iter().map(|value| value.as_f64().unwrap_or(f64::NAN)).collect()
}

/// Waits until something `holds`, and fails with `what` after five minutes.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "{what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process with this number is gone, or only waits to be reaped.
pub fn has_ended(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}
