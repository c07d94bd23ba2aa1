//! CSV files of transitions, as people save them.

use fieldq_tests::programs::{Desk, number, numbers};

const CLEAN: &str = "state,action,next_state,probability,reward,terminated
idle,wait,idle,1,0.5,false
idle,work,worn,0.25,1500,false
idle,work,idle,0.75,2.5,false
worn,wait,idle,1,-3,false
worn,work,worn,1,-20,true
";

#[test]
fn a_file_as_people_save_it_gives_the_same_values() {
    let desk = Desk::default();
    // Working when idle and waiting when worn: v = 376.875 + 0.5 * (0.75 * v + 0.25 * (0.5 * v - 3)).
    let exact = [376.5 / 0.5625, 0.5 * 376.5 / 0.5625 - 3.0];
    let utf16: Vec<u8> =
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN.into(),
        format!("\u{feff}Machine model, v2\r\n\r\n{},,,,,\r\n", CLEAN.replace('\n', "\r\n\r\n")),
        CLEAN.replace(',', ";").replace('.', ",").replace("false", "FALSE").replace("-3", "\u{2212}3"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace("work,worn", "work,“worn”"),
        CLEAN.replace("idle", "idle|1").replace("worn,", "\"worn\", "),
        CLEAN
            .replace("probability", "Probability (%)")
            .replace("0.25", "25")
            .replace("0.75", "75")
            .replace(",1,", ",100,"),
        CLEAN.lines().take(1).chain(CLEAN.lines().rev().take(5)).map(|line| format!("{line}\n")).collect(),
        CLEAN.replace(',', " , ").replace("idle , work", "IDLE , Work"),
        CLEAN.replace("0.25", "25%").replace("0.75", "3/4").replace(",false", ",").replace("true", "x"),
        CLEAN.replace(
            "state,action,next_state,probability,reward,terminated",
            "S,A,S',Prob.,Reward (EUR),Done",
        ),
        CLEAN.replace("idle", "1.0").replace("worn", "2").replace("wait", "-1").replace("work", "1"),
        CLEAN
            .lines()
            .zip(0..)
            .map(
                |(line, row)| {
                    if row == 0 { format!(",{line},Notes\n") } else { format!("{row},{line},\"a, b\"\n") }
                },
            )
            .collect(),
    ];
    for bytes in texts.into_iter().map(String::into_bytes).chain([utf16]) {
        desk.write("model.CSV", &bytes);
        let values = numbers(&desk.json("plan model.CSV --gamma 0.5"), "values");
        let is_exact =
            values.len() == 2 && values.iter().zip(exact).all(|(value, exact)| (value - exact).abs() < 1e-6);
        assert!(is_exact, "{values:?} from {}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_bad_file_is_refused_by_its_row_and_nothing_is_written() {
    let desk = Desk::default();
    for (from, to, words) in [
        ("0.25", "0.2", &["lines 3, 4", "state idle, action work", "sum to 0.95"][..]),
        ("0.25", "-0.25", &["line 3", "-0.25"]),
        ("0.25", "NaN", &["line 3", "probability NaN"]),
        ("1500", "inf", &["line 3", "reward inf"]),
        ("1500", "\"1,500\"", &["line 3", "thousands"]),
        ("1500", "", &["line 3", "reward", "empty"]),
        ("2.5", "2,5", &["line 4", "more cells"]),
        ("-3,false", "-3,maybe", &["line 5", "`maybe`"]),
        ("worn,wait,idle", "\n\nworn,wait,idel", &["line 7", "`idel` has no row of its own"]),
        ("terminated", "", &["line 2", "more cells"]),
        ("0.5,false", "0.5,\"false", &["line 2", "quote is not closed"]),
        ("terminated", "termnated", &["`termnated`"]),
        (",reward", "", &["no `reward`"]),
        ("state,action,next_state,probability,reward,terminated", "", &["no header"]),
        ("worn,work", "4194304,work", &["line 6", "limit"]),
    ] {
        desk.write("model.csv", CLEAN.replacen(from, to, 1));
        desk.refuses("plan model.csv --out run", "", words);
        assert!(!desk.path("run").exists());
    }
}

#[test]
fn names_reach_the_policy_and_stay_text_and_a_model_is_an_environment() {
    let desk = Desk::default();
    desk.write(
        "model.csv",
        "state,action,next_state,reward,start\n=1+1,go,b,1,\nb,stay,b,0,yes\nb,go,=1+1,2,",
    );
    let plan = desk.json("plan model.csv --gamma 0.5 --out run");
    assert_eq!(plan["labels"], serde_json::json!(["=1+1", "b"]));
    assert!((number(&plan, "start_value") - 10.0 / 3.0).abs() < 1e-6);
    assert!(std::fs::read_to_string(desk.path("run/values.csv")).unwrap().contains("\n0,'=1+1,2.66"));
    let shown = desk.json("inspect run/policy.fqp");
    assert!(shown["bin_names"][0][1] == "b" && shown["actions"][1]["name"] == "stay");
    assert_eq!(number(&desk.json("eval run/policy.fqp --env model.csv --horizon 3"), "mean_return"), 5.0);
    desk.write("other.csv", "state,action,next_state,reward\na,go,b,1\nb,stay,a,0");
    desk.refuses("eval run/policy.fqp --env other.csv", "", &["the state `=1+1` against `a`"]);
    desk.refuses(
        "predict run/policy.fqp --env model.csv --out model.csv --overwrite",
        "",
        &["the environment itself"],
    );
}

#[test]
fn a_misspelt_state_is_not_taken_for_an_end() {
    let desk = Desk::default();
    let with = |last: &str| {
        desk.write(
            "model.csv",
            format!("state,action,next_state,reward\nidle,go,room a,1\nroom a,go,{last},1"),
        )
    };
    with("idel");
    desk.refuses("train model.csv --agent q-learning --out run", "", &["line 3", "`idel`", "write `idle`"]);
    with("room b");
    assert!((number(&desk.json("plan model.csv --gamma 0.5"), "start_value") - 1.5).abs() < 1e-6);
}
