//! Importing networks. `onnx/export.py` made the graphs with the real exporters, and their answers
//! with ONNX Runtime.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use agent_core::Mask;
use fieldq_tests::{
    graphs::Graph,
    networks::seeded,
    programs::{Desk, checkout, number, python},
};
use host_core::{
    import::{Foreign, Original},
    interface::Interface,
    policy::PolicyFile,
};
use rand::RngExt;

fn graph(name: &str) -> PathBuf {
    checkout("tests/onnx").join(name).with_extension("onnx")
}

fn read(path: PathBuf) -> anyhow::Result<Foreign> {
    let Original::Network(foreign) = Original::read(&path, None, python)? else { panic!("it is a network") };
    Ok(foreign)
}

/// By graph, rows of an observation and then its Q-values or its action.
fn answers() -> BTreeMap<String, Vec<Vec<f32>>> {
    serde_json::from_slice(&fs::read(checkout("tests/onnx/answers.json")).unwrap()).unwrap()
}

fn csv(rows: &[Vec<f32>], inputs: usize) -> String {
    let line = |row: &Vec<f32>| row[..inputs].iter().map(f32::to_string).collect::<Vec<_>>().join(",") + "\n";
    ["a", "b", "c", "d"][..inputs].join(",") + "\n" + &rows.iter().map(line).collect::<String>()
}

#[test]
fn every_exporters_graph_computes_what_onnx_runtime_does() {
    assert_eq!(answers().len(), 12);
    for (name, rows) in answers() {
        let foreign = read(graph(&name)).unwrap();
        let interface = foreign.interface();
        let network = foreign.network(&interface, None).unwrap();
        assert_eq!(foreign.subtracts_highest(), name == "dueling_max");
        for (observation, expected) in rows.iter().map(|row| row.split_at(interface.inputs.len())) {
            let ours = network.q_values(observation);
            if let [action] = expected {
                assert_eq!(Mask::ALL.best(&ours).unwrap().0, *action as usize, "{name}");
                continue;
            }
            let shift = if foreign.subtracts_highest() { ours[0] - f64::from(expected[0]) } else { 0.0 };
            let is_near = |(ours, &expected): (&f64, &f32)| (ours - shift - f64::from(expected)).abs() < 1e-4;
            assert!(
                ours.len() == expected.len() && ours.iter().zip(expected).all(is_near),
                "{name}: {ours:?} {expected:?}"
            );
        }
    }
}

#[test]
fn without_an_environment_the_shape_is_kept_and_the_board_takes_the_same_actions() {
    let desk = Desk::default();
    // A clip that the observations never reach takes no layer, and a shorter stream is carried along.
    let shapes = [
        ("plain", vec![20, 20]),
        ("dueling", vec![12, 19]),
        ("dueling_clipped", vec![8, 12, 19]),
        ("d3rlpy_ensemble", vec![20, 20]),
        ("sb3_discrete", vec![10, 10]),
    ];
    for (name, hidden) in shapes {
        let (rows, inputs) = (&answers()[name], if name == "sb3_discrete" { 1 } else { 4 });
        desk.write("obs.csv", csv(rows, inputs));
        let result = desk
            .json(&format!("import {} --calibrate obs.csv --out p.fqp --overwrite", graph(name).display()));
        let shown = desk.json("inspect p.fqp");
        assert_eq!(
            (&shown["hidden"], &shown["policy_bytes"]),
            (&hidden.into(), &result["policy_bytes"]),
            "{name}"
        );

        let line =
            |row: &Vec<f32>| if inputs == 1 { format!("{}\n", row[0]) } else { format!("{:?}\n", &row[..4]) };
        let actions = desk.text("act p.fqp --emulate mps3-an547", &rows.iter().map(line).collect::<String>());
        let best = |row: &Vec<f32>| {
            if let [action] = row[inputs..] {
                action as usize
            } else {
                Mask::ALL.best(&row[inputs..]).unwrap().0
            }
        };
        let agreed =
            actions.lines().zip(rows).filter(|(action, row)| action.parse() == Ok(best(row))).count();
        assert!(
            agreed + 1 >= rows.len()
                && number(&result, "action_agreement") == agreed as f64 / rows.len() as f64,
            "{name}: {result}"
        );
    }
}

#[test]
fn a_discrete_input_meets_a_network_that_takes_it_as_a_number_or_as_one_hot_columns() {
    let (foreign, mut interface) = (read(graph("plain")).unwrap(), Interface::plain(4, 3));
    let real = foreign.network(&interface, None).unwrap();
    interface.inputs[2].kind = agent_core::format::Kind::Choice { start: -1, count: 3 };
    let as_number = foreign.network(&interface, None).unwrap().q_values(&[0.5, 0.25, -1.0, 2.0]);
    interface.inputs.drain(..2);
    let as_columns = foreign.network(&interface, None).unwrap().q_values(&[0.0, 2.0]);
    for (ours, raw) in [(as_number, [0.5, 0.25, -1.0, 2.0]), (as_columns, [0.0, 1.0, 0.0, 2.0])] {
        assert!(ours.iter().zip(real.q_values(&raw)).all(|(ours, real)| (ours - real).abs() < 1e-9));
    }
}

#[test]
fn in_an_environment_it_is_checked_and_shrunk_or_else_refused() {
    let desk = Desk::default();
    let import = format!("import {} --env task:Noise --out p.fqp --overwrite", graph("plain").display());
    let (whole, shrunk) =
        (desk.json(&format!("{import} --keep-shape")), desk.json(&format!("{import} --margin 0.3")));
    for result in [&whole, &shrunk] {
        assert_eq!(result["check"]["finding"], "passed", "{result}");
    }
    assert!((number(&whole, "mean_return") - number(&whole, "original_return")).abs() < 0.2, "{whole}");
    assert!(2.0 * number(&shrunk, "policy_bytes") < number(&whole, "policy_bytes"), "{shrunk}");

    let kept = fs::read(desk.path("p.fqp")).unwrap();
    desk.refuses(
        &format!("{import} --keep-shape --instructions 500 --board microbit"),
        "",
        &["instructions at worst on microbit where --instructions is 500"],
    );
    desk.refuses(
        &import.replace("task:Noise", "cartpole"),
        "",
        &["the network has 3 actions and the environment has 2"],
    );
    desk.refuses(
        &import.replace("task:Noise", "acrobot"),
        "",
        &["the network has 4 inputs and the environment has 6"],
    );
    assert_eq!(fs::read(desk.path("p.fqp")).unwrap(), kept);
}

#[test]
fn what_cannot_be_imported_is_named() {
    let desk = Desk::default();
    desk.write("obs.csv", "a,b,c,d\n1,2,3,4\n0,1,inf,0\n");
    desk.write("weights.pt", "");
    desk.write("text.onnx", "no model");
    fs::copy(graph("plain"), desk.path("alone.onnx")).unwrap();
    let cases = [
        (graph("tanh").display().to_string(), "operator Tanh"),
        (graph("plain").display().to_string(), "observation 2 to calibrate on has inf"),
        (graph("whole_division").display().to_string(), "operator Div"),
        ("alone.onnx".into(), "plain.onnx.data"),
        ("text.onnx".into(), "not an ONNX model"),
        ("weights.pt".into(), "torch.onnx.export"),
        ("missing.onnx".into(), "cannot read missing.onnx"),
    ];
    for (file, words) in cases {
        desk.refuses(&format!("import {file} --calibrate obs.csv --out p.fqp"), "", &[words]);
    }
    desk.refuses(&format!("import {} --out p.fqp", graph("plain").display()), "", &["--calibrate"]);
    desk.write("obs.csv", "a,b,c,d\n1,2,3,4\n");
    desk.refuses(
        &format!("import {} --calibrate obs.csv --out p.fqp", graph("plain").display()),
        "",
        &["all the same"],
    );
    assert!(!desk.path("p.fqp").exists());
}

#[test]
fn a_damaged_graph_is_refused_or_imported_and_never_panics() {
    let (desk, mut random, mut imported) = (Desk::default(), seeded(1), 0);
    for name in ["dueling", "dueling_max", "sb3_discrete_old", "d3rlpy_ensemble", "batch_norm", "unbatched"] {
        let bytes = fs::read(graph(name)).unwrap();
        for _ in 0..500 {
            let mut damaged = bytes.clone();
            damaged[random.random_range(0..bytes.len())] = random.random::<u8>() >> random.random_range(0..8);
            desk.write("damaged.onnx", damaged);
            let network = read(desk.path("damaged.onnx"))
                .and_then(|foreign| foreign.network(&foreign.interface(), None));
            imported += usize::from(network.is_ok());
        }
    }
    assert!((500..2800).contains(&imported), "{imported}");
}

fn read_built(graph: &Graph) -> anyhow::Result<Foreign> {
    let desk = Desk::default();
    desk.write("built.onnx", graph.file());
    read(desk.path("built.onnx"))
}

#[test]
fn a_small_graph_may_not_work_out_a_huge_tensor() {
    let mut graph = Graph::default();
    graph.input(&[1 << 22, 2]);
    assert!(format!("{:#}", read_built(&graph).unwrap_err()).contains("far more than it stores"));
}

#[test]
fn a_graph_with_a_batch_of_256_is_read() {
    let mut graph = Graph::default();
    let mut last = graph.input(&[256, 8]);
    for (inputs, units) in [(8, 64), (64, 64), (64, 4)] {
        let weights: Vec<f64> = (0..inputs * units).map(|place| (place as f64).sin()).collect();
        let weights = graph.constant(&[inputs, units], &weights);
        last = graph.node("Gemm", &[last, weights], &[]);
        last = graph.node("Relu", &[last], &[]);
    }
    read_built(&graph).unwrap();
}

#[test]
fn an_argmax_is_read_only_if_it_takes_the_first_best_action() {
    let read = |attributes: &[(&str, &[i64])]| {
        let mut graph = Graph::default();
        let (input, weights) =
            (graph.input(&[1, 2]), graph.constant(&[2, 3], &[1.0, 2.0, 3.0, 6.0, 5.0, 4.0]));
        let q_values = graph.node("Gemm", &[input, weights], &[]);
        graph.node("ArgMax", &[q_values], attributes);
        read_built(&graph).map(|read| read.interface().actions()).map_err(|error| format!("{error:#}"))
    };
    assert_eq!([1, -1].map(|axis| read(&[("axis", &[axis])])), [Ok(3), Ok(3)]);
    // The default axis is the batch.
    assert!(read(&[]).unwrap_err().contains("only over the actions"));
    assert!(read(&[("axis", &[1]), ("select_last_index", &[1])]).unwrap_err().contains("select_last_index"));
}

#[test]
fn a_part_of_a_tensor_may_be_empty() {
    let none: &[i64] = &[0];
    let cuts = [("Split", vec![("split", none)]), ("Slice", vec![("starts", none), ("ends", none)])];
    for (operator, attributes) in cuts {
        let mut graph = Graph::default();
        let input = graph.input(&[1, 2]);
        let input = graph.node("Neg", &[input], &[]);
        let empty = graph.node(operator, &[input], &attributes);
        graph.node("Concat", &[empty, input], &[]);
        assert_eq!(read_built(&graph).unwrap().interface().actions(), 2);
    }
}

#[test]
fn a_zip_is_read_through_the_users_python_with_its_normalisation() {
    let (desk, stand_in) = (Desk::default(), checkout("tests/simulators/stand_in"));
    desk.write(
        "python",
        format!("#!/bin/sh\nPYTHONPATH={} exec {} -B \"$@\"\n", stand_in.display(), python().display()),
    );
    fs::set_permissions(desk.path("python"), fs::Permissions::from_mode(0o755)).unwrap();
    let save =
        "import pickle, sys, stable_baselines3 as s; sys.stdout.buffer.write(pickle.dumps(s.VecNormalize()))";
    desk.write(
        "normalize.pkl",
        Command::new(desk.path("python")).args(["-c", save]).output().unwrap().stdout,
    );
    desk.write("dqn.zip", "ReLU");
    desk.write("obs.csv", "gear,speed\n0,-9\n1,9\n0,2\n");
    let import = "import dqn.zip --calibrate obs.csv --out p.fqp --overwrite --python ./python";
    let observations = r#"{"gear": 0, "speed": [1.5]}
{"gear": 1, "speed": [1.5]}
{"gear": 0, "speed": [-0.5]}
{"gear": 1, "speed": [8]}"#;

    let output = desk.run(import, "");
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("runs the Python code that is pickled"),
        "{output:?}"
    );
    assert_eq!(desk.text("act p.fqp", observations), "0\n1\n1\n0\n");
    assert_eq!(PolicyFile::read(&desk.path("p.fqp")).unwrap().gamma(), 0.9);
    // The speed is now (speed - 2) / 2, and within 1.5 of zero.
    desk.json(&format!("{import} --vec-normalize normalize.pkl"));
    assert_eq!(desk.text("act p.fqp", observations), "1\n1\n0\n1\n");

    desk.write("dqn.zip", "Tanh");
    desk.refuses(import, "", &["the network has Tanh"]);
    desk.refuses(
        &import.replace("./python", &python().display().to_string()),
        "",
        &["cannot import", "--python"],
    );
}

#[test]
fn a_dict_meets_a_flat_network_in_the_order_of_gymnasiums_flatten() {
    let desk = Desk::default();
    let import = format!(
        "import {} --env task:unsorted --keep-shape --out p.fqp --overwrite",
        graph("plain").display()
    );
    let [nested, flat] =
        ["false", "true"].map(|flat| desk.json(&format!("{import} --env-arg flatten={flat}")));
    assert_eq!(nested["original_return"], flat["original_return"]);
}
