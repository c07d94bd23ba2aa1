//! Learning from logs, with no simulator.

use std::fs;

use fieldq_tests::{
    fleet::write_log,
    networks::seeded,
    programs::{Desk, number},
};
use host_core::policy::PolicyFile;
use rand::RngExt;
use serde_json::{Value, json};

/// Spells a row from its number, input, action, reward and next input, and whether it ends its episode.
type Spelling = dyn Fn(usize, f64, &str, f64, f64, bool) -> String;

fn values(desk: &Desk, run: &str) -> Vec<Vec<f64>> {
    PolicyFile::read(&desk.path(run).join("policy.fqp")).unwrap().table_values().unwrap()
}

#[test]
fn a_log_of_random_play_gives_the_values_that_the_model_does() {
    let desk = Desk::default();
    write_log(&desk.path("log.csv"), "frozen-lake", 400_000, 1);
    desk.json("train frozen-lake --agent q-learning --steps 0 --out empty");
    let learned = desk.json("train log:log.csv --like empty/policy.fqp --out run");
    assert_eq!((&learned["closed_loop_check"], &learned["mean_return"]), (&json!(false), &json!(null)));
    assert_eq!(learned["env_steps"], 400_000);
    desk.json("plan frozen-lake --out plan");
    for (state, (ours, exact)) in values(&desk, "run").iter().zip(values(&desk, "plan")).enumerate() {
        let is_close = |(ours, exact): (&f64, &f64)| (ours - exact).abs() < 0.05;
        assert!(ours.iter().zip(&exact).all(is_close), "{state}: {ours:?} against {exact:?}");
    }
}

#[test]
fn a_table_takes_no_more_memory_for_more_rows() {
    let desk = Desk::default();
    // The limit is on data. Resident memory would count code too, which varies with the page cache.
    let train = |kibibytes: u32| {
        let line = "train log:log.csv --agent q-learning --out run --overwrite --json";
        desk.limited(&format!("ulimit -c 0; ulimit -d {kibibytes}"), line).output().unwrap()
    };
    write_log(&desk.path("log.csv"), "mountain-car", 50_000, 1);
    let limits: Vec<u32> = (0..1 << 16).step_by(64).collect();
    let least = limits[limits.partition_point(|&limit| limit == 0 || !train(limit).status.success())];
    assert!(least > 1024, "the limit does not bind");
    // Even a byte for each row would be more.
    write_log(&desk.path("log.csv"), "mountain-car", 1_500_000, 1);
    let output = train(least + 1024);
    assert!(output.status.success(), "a short log needs {least} KiB\n{output:?}");
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["env_steps"], 1_500_000);
}

#[test]
fn a_table_avoids_what_the_logs_never_tried_or_tried_once_with_luck() {
    let desk = Desk::default();
    let rows = [
        "home,wait,-1,home,0\n".repeat(20),
        "home,gamble,50,,1\nwork,gamble,-9,,1\nwork,roam,-8,nowhere,0\n".into(),
    ];
    desk.write("log.csv", format!("state,action,reward,next_state,done\n{}", rows.concat()));
    let shown = desk.text("train log:log.csv --agent q-learning --gamma 0.5 --out run", "");
    assert!(
        shown.contains("no closed-loop check was possible")
            && shown.contains("home: 21 rows, 0 of them with action roam"),
        "{shown}"
    );
    // Home, nowhere and work; gamble, roam and wait. A state with no rows is worth the least of any.
    assert_eq!(desk.text("act run/policy.fqp", "0\n1\n2\n"), "2\n2\n0\n");
    let values = values(&desk, "run");
    assert!((values[0][2] + 2.0).abs() < 1e-3 && (values[2][1] + 12.0).abs() < 1e-3, "{values:?}");
    let coverage = fs::read_to_string(desk.path("run/coverage.csv")).unwrap();
    assert_eq!(
        coverage.lines().skip(1).collect::<Vec<_>>(),
        ["home,thin,1,0,20", "nowhere,none,0,0,0", "work,thin,1,1,0"]
    );
}

#[test]
fn a_pulled_log_trains_a_policy_that_its_board_takes_and_thin_states_keep_their_values() {
    let desk = Desk::default();
    let place = "--emulate mps2-an385 --flash-file board.img";
    desk.json("train gym:Taxi-v4 --agent q-learning --count-visits --gamma 0.9 --steps 20000 --out start");
    let played = desk.json(&format!("practice start/policy.fqp --env gym:Taxi-v4 --steps 600 --log {place}"));
    fs::create_dir(desk.path("logs")).unwrap();
    assert_eq!(desk.json(&format!("pull --log logs/a.csv {place}"))["log_rows"], played["env_steps"]);
    let rows: Vec<csv::StringRecord> =
        csv::Reader::from_path(desk.path("logs/a.csv")).unwrap().into_records().flatten().collect();
    let total: f64 = rows.iter().map(|row| row[4].parse::<f64>().unwrap()).sum();
    assert!((total / number(&played, "episodes") - number(&played, "exploring_return")).abs() < 1e-3);
    // Each action was allowed after the one before.
    let follows = |pair: &[csv::StringRecord]| {
        &pair[0][6] == "1" || &pair[0][7] == "1" || pair[0][8].contains(&pair[1][2])
    };
    assert!(rows.windows(2).all(follows) && rows.iter().any(|row| row[8].len() < 7));

    let learned = desk.json("train log:logs --like start/policy.fqp --out run");
    let (before, after) = (values(&desk, "start"), values(&desk, "run"));
    let is_kept =
        |state: &usize| before[*state].iter().zip(&after[*state]).all(|(old, new)| (old - new).abs() < 1e-3);
    assert!((number(&learned, "empty_places") as usize..500).contains(&(0..500).filter(is_kept).count()));
    let [old, new] = ["start", "run"].map(|run| desk.json(&format!("inspect {run}/policy.fqp")));
    assert!(["discount", "ram_bytes"].iter().all(|key| old[key] == new[key]));
    assert_eq!(desk.json(&format!("flash run/policy.fqp {place}"))["running"]["sequence"], 1);
}

#[test]
fn a_log_as_people_save_it_gives_the_policy_of_a_clean_one() {
    let (desk, mut random) = (Desk::default(), seeded(1));
    let steps: Vec<(f64, &str, f64)> = (0..61)
        .map(|_| {
            (
                f64::from(random.random_range(28..42)) / 8.0,
                ["sleep", "send"][random.random_range(0..2)],
                random.random_range(-2..3).into(),
            )
        })
        .collect();
    let pairs = |row: &Spelling| {
        let cells = |(step, pair): (usize, &[(f64, &str, f64)])| {
            row(step, pair[0].0, pair[0].1, pair[0].2 / 2.0, pair[1].0, step % 20 == 19)
        };
        steps.windows(2).enumerate().map(cells).collect::<String>()
    };
    let clean = "volts (V),action,reward,next_volts,terminated\n".to_string()
        + &pairs(&|_, v, a, r, next, ends| format!("{v},{a},{r},{next},{}\n", u8::from(ends)));
    let german = "\u{feff}Knoten 7; Januar\r\n\r\nReward;Next Volts (V);volts (V);Done;Action;\r\n"
        .to_string()
        + &pairs(&|step, v, a, r, next, ends| {
            let a = if step > 10 { a.to_uppercase() } else { a.into() };
            format!("{r};{next};{v};{};{a};\r\n;;;;;\r\n", if ends { "TRUE" } else { "" }).replace('.', ",")
        });
    let series = ",timestamp,volts (V),action,reward,done,note\r".to_string()
        + &pairs(&|step, v, a, r, _, ends| {
            format!("{step},2026-01-01 00:{step},{v}, {a},{r},{ends},\"a, b\"\r")
        });
    let utf16: Vec<u8> = ("\u{feff}".to_string() + &clean.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let lines: Vec<&str> = clean.lines().collect();
    let joined = [&lines[..30], &["# reboot"], &lines[..1], &lines[30..], &["\0\0\0"]].concat().join("\n");
    let train = |bytes: &[u8]| {
        desk.write("log.csv", bytes);
        assert_eq!(
            desk.json("train log:log.csv --agent q-learning --bins 4 --out run --overwrite")["env_steps"],
            60
        );
        fs::read(desk.path("run/policy.fqp")).unwrap()
    };
    let expected = train(clean.as_bytes());
    assert_eq!(desk.json("inspect run/policy.fqp")["inputs"][0]["unit"], "V");
    for (variant, bytes) in
        [german.as_bytes(), series.as_bytes(), &utf16, joined.as_bytes()].into_iter().enumerate()
    {
        assert!(train(bytes) == expected, "variant {variant}");
    }

    desk.write("log.csv", "x,action,reward,done\n1,0,0,1\n1,1000,1,1\n1,500,0,1\n");
    desk.json("train log:log.csv --agent q-learning --out run --overwrite");
    assert_eq!(
        (desk.text("act run/policy.fqp", "[1]\n"), values(&desk, "run")[0].len()),
        ("1000\n".into(), 3)
    );

    // A row's next observation is never that of another episode, or of one that was cut off.
    desk.write(
        "log.csv",
        "episode,x,action,reward,truncated\n1,0,0,1,0\n1,1,0,1,0\n2,2,0,1,1\n2,3,0,1,0\n2,4,0,1,0\n",
    );
    assert_eq!(desk.json("train log:log.csv --agent q-learning --out run --overwrite")["env_steps"], 2);
}

#[test]
fn inputs_are_matched_by_name_or_number_in_any_order_and_else_by_position() {
    let desk = Desk::default();
    desk.json("train mountain-car --agent q-learning --bins 4 --steps 0 --out start");
    let train = |headings: &str, cells: &str| {
        desk.write(
            "log.csv",
            format!("{headings},action,reward,done\n{}", format!("{cells},1,-1,1\n").repeat(9)),
        );
        desk.json("train log:log.csv --like start/policy.fqp --out run --overwrite");
        values(&desk, "run")
    };
    let expected = train("position,velocity", "-1.1,0.06");
    assert_ne!(train("input_0,input_1", "0.06,-1.1"), expected);
    for headings in ["input_1,input_0", "Velocity,position"] {
        assert_eq!(train(headings, "0.06,-1.1"), expected, "{headings}");
    }
    desk.write("log.csv", "a1,a2,action,reward,done\n0.06,-1.1,1,-1,1");
    desk.refuses("train log:log.csv --like start/policy.fqp --out x", "", &["no column", "`position`"]);
    desk.json("train gym:MountainCar-v0 --agent q-learning --bins 4 --steps 0 --out start --overwrite");
    assert_eq!(train("a1,a2", "-1.1,0.06"), train("input_1,input_0", "0.06,-1.1"));
}

#[test]
fn an_end_counts_by_any_usual_name_and_a_time_limit_is_none() {
    let desk = Desk::default();
    for (headings, cells, value) in [
        ("terminals,timeouts", "1,0", 1.0),
        ("dones,timeouts", "1,0", 1.0),
        ("done,truncated", "1,1", 2.0),
        ("terminated,truncated", "1,1", 1.0),
    ] {
        desk.write("log.csv", format!("state,action,reward,next_state,{headings}\n0,0,1,0,{cells}"));
        desk.json("train log:log.csv --agent q-learning --gamma 0.5 --out run --overwrite");
        assert!((values(&desk, "run")[0][0] - value).abs() < 1e-3, "{headings}");
    }
    desk.write("log.csv", "state,action,reward,next_state,episode_done\n0,0,1,0,1");
    desk.refuses(
        "train log:log.csv --agent q-learning --out x",
        "",
        &["`episode_done`", "head it `terminated`"],
    );
}

#[test]
fn rows_of_pulls_that_overlap_count_once() {
    let desk = Desk::default();
    let pull = |records: std::ops::Range<u32>, board: u32| {
        let rows: String = records.map(|record| format!("{record},{},0,{board},0\n", record % 3)).collect();
        format!("record,state,action,reward,next_state\n{rows}")
    };
    fs::create_dir(desk.path("logs")).unwrap();
    desk.write("logs/1.csv", pull(40..90, 0) + &pull(0..30, 0));
    desk.write("logs/2.csv", pull(0..50, 0));
    desk.write("logs/3.csv", pull(0..50, 0));
    desk.write("logs/other.csv", pull(0..50, 1));
    assert_eq!(desk.json("train log:logs --agent q-learning --out run")["env_steps"], 140);
}

#[test]
fn a_bad_row_or_header_is_named() {
    let desk = Desk::default();
    desk.json("plan frozen-lake --out plan");
    let header = "Title\r\n\r\nstate,action,reward,next_state,done\r\n0,0,0,1,0\r\n\r\n";
    for (row, words) in [
        ("0,0,oops,1,0", "`reward`: `oops` is not a number"),
        ("0,0,,1,0", "`reward`: the cell is empty"),
        ("0,0,inf,1,0", "`reward`: inf is past the limit"),
        ("0,0,0,5,1,0", "more cells than the header"),
        ("16,0,0,1,0", "`state`: 16 is no value of"),
        ("0,0,0,,0", "`next_state`: the cell is empty"),
        ("0,4,0,1,0", "`action`: `4` is none of the policy's actions"),
        ("0,0,0,1,maybe", "`done`: `maybe` is neither"),
    ] {
        desk.write("log.csv", format!("{header}{row}"));
        desk.refuses("train log:log.csv --like plan/policy.fqp --out run", "", &["log.csv: line 6", words]);
    }
    for (text, words) in [
        ("x,y\n1,2\n", "no header with `action` and `reward`"),
        ("x,action,reward,next_y\n1,0,0,1\n", "`next_y` is the next value of no column"),
        ("x,X,action,reward\n1,1,0,0\n", "`X` repeats"),
        ("x,action,reward\n", "no row below its header"),
        ("x,action,reward\n1,0,0\n", "no transition"),
        ("x,action,reward\n1,0,0\n1,#N/A,0\n", "line 3: action: `#N/A` stands for a missing value"),
        ("time,x,action,reward\n10,1,0,0\n9,2,0,0\n8,3,0,0\n", "oldest first"),
        (
            "date,x,action,reward\n03.01.27,1,0,0\n02.01.27,2,0,0\n01.01.27,3,0,0\n31.12.26,1,0,0\n",
            "oldest first",
        ),
    ] {
        desk.write("log.csv", text);
        desk.refuses("train log:log.csv --agent q-learning --out run", "", &[words]);
    }
    desk.write("log.csv", "state,action_index,action,reward,done\n0,0,left,0,1\n0,0,up,0,1\n");
    desk.refuses("train log:log.csv --like plan/policy.fqp --out run", "", &["line 3", "`up` is not"]);
    desk.refuses("train log:log.csv --history 2 --out run", "", &["no history"]);
    desk.refuses("eval plan/policy.fqp --env log:log.csv", "", &["cannot be played"]);
    assert!(!desk.path("run/policy.fqp").exists());
}

#[test]
fn a_network_learns_to_balance_from_a_log_of_random_play() {
    let desk = Desk::default();
    write_log(&desk.path("log.csv"), "cartpole", 30_000, 1);
    desk.json("train cartpole --agent q-learning --steps 0 --out start");
    let learned =
        desk.json("train log:log.csv --agent rainbow --like start/policy.fqp --steps 40000 --out run");
    assert!(number(&learned, "action_agreement") > 0.8, "{learned}");
    let played = number(&desk.json("eval run/policy.fqp --env cartpole"), "mean_return");
    assert!(played > 100.0, "{played}");
}

#[test]
fn a_network_keeps_to_the_actions_that_the_logs_took_in_each_region() {
    let (desk, mut random) = (Desk::default(), seeded(2));
    // Every reward is a cost, so an action that is not known looks best. Action 3 is logged only where it is cheap.
    let row = |_| {
        let x: f64 = random.random_range(-1.0..1.0);
        let action = if x > 0.0 { [0, 3] } else { [0, 1] }[random.random_range(0..2)];
        format!("{x},{action},{},1\n", [-8, -6, 0, -1][action])
    };
    desk.write("log.csv", "x,action,reward,done\n".to_string() + &(0..4000).map(row).collect::<String>());
    let act = |config: &str| {
        desk.write("run.toml", config);
        let learned = desk.json("train log:log.csv --config run.toml --steps 8000 --out run --overwrite");
        assert_eq!(learned["untried_actions"], json!(["2"]));
        desk.text("act run/policy.fqp", "[-0.9]\n[-0.2]\n[0.2]\n[0.9]\n")
    };
    assert_eq!(act(""), "1\n1\n3\n3\n");
    assert_eq!(act("[logs]\nleast_share = 0"), "3\n3\n3\n3\n");
}
