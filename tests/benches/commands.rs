//! The time and memory of every command, at a usual size and at ten times that.

use std::{
    fs::{self, File},
    time::Instant,
};

use fieldq_tests::{
    fleet::{watched, write_log},
    models::random_task,
    networks::{Benchmark, seeded, uniform_observations},
    programs::{Desk, checkout},
};

/// What grows, and the command. `#` stands for the size: 1 or 10.
const COMMANDS: [(&str, &str); 35] = [
    ("1,000 states", "plan model.csv --gamma 0.9 --out plan"),
    (
        "100,000 steps",
        "train model.csv --agent q-learning --count-visits --steps #00000 --horizon 100 --out table",
    ),
    ("10,000 steps", "train acrobot --steps #0000 --margin 1 --hidden 16 --out net"),
    ("10,000 steps", "export net"),
    ("2 seeds", "sweep frozen-lake --agent q-learning --steps 100000 --seeds SEEDS --out sweep"),
    ("100,000 rows", "train log:log.csv --agent q-learning --out logged"),
    ("1,000 rows", "import GRAPH --calibrate calibration.csv --out imported.fqp"),
    ("1,000 states", "import values.csv --out values.fqp"),
    ("1,000 episodes", "predict table/policy.fqp --env model.csv --horizon 100 --episodes #000"),
    ("1,000 episodes", "eval table/policy.fqp --env model.csv --horizon 100 --episodes #000"),
    ("10 episodes", "eval table/policy.fqp --env model.csv --horizon 100 --episodes #0 --emulate mps2-an386"),
    (
        "100,000 steps",
        "practice table/policy.fqp --env model.csv --horizon 100 --steps #00000 --out learned.fqp",
    ),
    ("4 KiB", "adapt net/policy.fqp --env acrobot --horizon 100 --size SIZE --out adapting.fqp"),
    ("10,000 lines", "act network.fqp"),
    ("7 KB", "inspect network.fqp"),
    ("1,000 states", "inspect table/policy.fqp"),
    ("7 KB", "repack network.fqp --board mps3-an547 --out helium.fqp"),
    ("7 KB", "bench network.fqp --emulate mps2-an386"),
    ("7 KB", "bundle network.fqp --for c --out c"),
    ("7 KB", "bundle network.fqp --for arduino --out arduino"),
    ("7 KB", "bundle network.fqp --for rust --out rust"),
    ("7 KB", "image network.fqp --board pico --out pico.uf2"),
    ("", "keygen --out fleet.key"),
    ("7 KB", "sign network.fqp --key fleet.key --sequence 1 --out signed.fqp"),
    ("1,000 states", "flash plan/policy.fqp BOARD"),
    ("1,000 states", "flash table/policy.fqp --trial 100 BOARD"),
    ("1,000 states", "status BOARD"),
    ("1,000 states", "confirm BOARD"),
    ("1,000 states", "pull --out pulled.fqp --log pulled.csv BOARD"),
    ("1,000 states", "rollback BOARD"),
    ("1,000 states", "monitor --seconds 0 BOARD"),
    ("20 tables", "merge TABLES --out merged.fqp"),
    ("", "new project"),
    ("", "doctor"),
    ("", "completions bash"),
];

fn csv(header: String, rows: &[Vec<f32>]) -> String {
    let line = |row: &Vec<f32>| row.iter().map(f32::to_string).collect::<Vec<_>>().join(",") + "\n";
    header + &rows.iter().map(line).collect::<String>()
}

/// The seconds and the MiB of each command.
fn measure(size: usize) -> [(f64, f64); COMMANDS.len()] {
    let (desk, random) = (Desk::default(), &mut seeded(5));
    let network = Benchmark::new(("", 31, if size == 1 { 61 } else { 241 }, 9));
    network.policy.write(&desk.path("network.fqp")).unwrap();
    desk.write("model.csv", random_task(1000 * size, 5, 7));
    desk.write("calibration.csv", csv("a,b,c,d\n".into(), &uniform_observations(4, 1000 * size, random)));
    desk.write("values.csv", csv(String::new(), &uniform_observations(5, 1000 * size, random)));
    let lines = network.observations.iter().cycle().take(10_000 * size);
    desk.write("lines", lines.map(|observation| format!("{observation:?}\n")).collect::<String>());
    write_log(&desk.path("log.csv"), "mountain-car", 100_000 * size, 3);
    desk.json("train frozen-lake-8x8 --agent q-learning --count-visits --steps 0 --out empty");
    fs::create_dir(desk.path("boards")).unwrap();
    let practice = |seed| {
        desk.json(&format!(
            "practice empty/policy.fqp --env frozen-lake-8x8 --steps 999 --seed {seed} --out boards/{seed}"
        ));
        format!("boards/{seed}")
    };
    let words = [
        ("#", size.to_string()),
        ("SEEDS", (2 * size).to_string()),
        ("SIZE", format!("{}KiB", 4 * size)),
        ("GRAPH", checkout("tests/onnx/dueling.onnx").display().to_string()),
        ("BOARD", "--emulate mps2-an386 --flash-file board.img".into()),
        ("TABLES", (0..20 * size).map(practice).collect::<Vec<_>>().join(" ")),
    ];
    COMMANDS.map(|(_, line)| {
        let mut command =
            desk.command(&words.iter().fold(line.to_string(), |line, (word, own)| line.replace(word, own)));
        command.stdin(File::open(desk.path("lines")).unwrap());
        let started = Instant::now();
        let (_, kibibytes) = watched(command);
        (started.elapsed().as_secs_f64(), kibibytes as f64 / 1024.0)
    })
}

fn main() {
    let [usual, tenfold] = [1, 10].map(measure);
    println!(
        "| Command | Usual size | Seconds | At ten times | MiB | At ten times |\n|---|---|--:|--:|--:|--:|"
    );
    for (((size, line), usual), tenfold) in COMMANDS.iter().zip(usual).zip(tenfold) {
        let line = line.split(" --out").next().unwrap().replace(" BOARD", "");
        println!(
            "| `{line}` | {size} | {:.3} | {:.3} | {:.0} | {:.0} |",
            usual.0, tenfold.0, usual.1, tenfold.1
        );
    }
}
