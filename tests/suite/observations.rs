//! Observations as people, scripts and spreadsheets write them.

use agent_core::table::NumberType;
use host_core::observations::{JsonLines, read_csv};

use crate::tables::table_for;

/// Reads a file for the inputs `position` and `velocity`.
fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Vec<f32>>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let interface = host_core::interface::Interface::of_task(agent_envs::Environment::spec(
        &agent_envs::MountainCar::default(),
    ));
    read_csv(file.path(), &interface).map_err(|error| format!("{error:#}"))
}

#[test]
fn a_csv_reads_the_same_however_it_was_saved() {
    let clean = "x,v\n-0.5,0.25\n1,0\n";
    let variants = [
        clean,
        "\u{feff}x,v\r\n-0.5,0.25\r\n1,0",
        "x;v\n-0,5;0,25\n1;0\n",
        "x\tv\n\u{2212}0.5\t2.5E-1\n1\t0\n",
        "x;v\n-0,5;0,250\n1,000;0\n",
        "sep=;\nx;v\n-0.5;0.25\n1;0\n",
        "Run 7; bench, rev. 2\n\nx,v,\n,,\n\"-0.5\", 0.25 ,\n\n1,0,\n,,\n",
        "Velocity,time,POSITION\n0.25,08:00,-0.5\n0,08:01,1\n",
        "Velocity (m/step),Position [m]\n0.25,-0.5\n0,1\n",
        ",0,1\n0,-0.5,0.25\n1,1,0\n",
        "0,1\n-0.5,0.25\n1,0\n",
        ",x,v\n0,-0.5,0.25\n1,1,0\n",
        "-0.5,0.25\n1,0\n",
    ];
    let expected = Ok(vec![vec![-0.5, 0.25], vec![1.0, 0.0]]);
    variants.iter().for_each(|text| assert_eq!(read(text), expected, "{text}"));
    assert_eq!(
        read(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
        expected
    );
}

#[test]
fn a_csv_that_is_wrong_or_ambiguous_is_refused_with_the_place() {
    let cases = [
        ("x,v\n1,2\n3,oops\n", "line 3, column 2: `oops` is not a number"),
        ("x,v\n1,oops\n3,4\n", "line 2, column 2: `oops` is not a number"),
        ("x,v\n1,2\n3,\n", "line 3, column 2: the cell is empty"),
        ("x,v\n1,\n3,4\n", "line 2, column 2: the cell is empty"),
        ("x,v\n1,2\nNaN,4\n", "line 3, column 1"),
        ("x,v\nNaN,NaN\n3,4\n", "line 2, column 1"),
        ("x,v\n1,2\n3,4,5\n", "line 3"),
        ("x;v\n1,234;2\n", "decimal mark or a thousands separator"),
        ("x;v\n1.234;2,5\n", "decimal mark or a thousands separator"),
        ("x,v,w\n1,2,3\n", "3 columns and the policy has 2 inputs"),
        ("position,velocity\n0,5,1,25\n", "line 2: it has more cells than the header"),
        ("velocity,place\n1,2\n", "column 1 is headed `velocity`"),
        ("x,v\n", "no row"),
    ];
    for (text, message) in cases {
        assert!(read(text).is_err_and(|error| error.contains(message)), "{text}: {:?}", read(text));
    }
}

#[test]
fn a_json_line_is_read_or_refused_with_the_cause() {
    let json = JsonLines::new(&table_for("mountain-car", NumberType::Q8_8, 0).policy());
    assert_eq!(json.parse(" [-Infinity, 1e-2] \r\n").unwrap().observation, [f32::NEG_INFINITY, 0.01]);
    assert_eq!(json.parse("[0, 1], [true, 0, 1]").unwrap().allowed, [true, false, true]);
    let (deep, long) = ("[".repeat(2000), format!("[{}0, 1]", " ".repeat(70_000)));
    let cases = [
        ("[1]", "`velocity` at `1` (m/step) is missing"),
        ("[1, 2, 3]", "no input at `2`; the inputs are at `0`, `1`"),
        ("1, 2", "put several numbers in a list"),
        ("[1, null]", "expected numbers"),
        ("[1 2]", "cannot read it as JSON"),
        ("[1, 2], [1]", "1 entries for 3 actions"),
        (&deep, "over 1024 lists"),
        (&long, "longer than"),
    ];
    for (line, message) in cases {
        let error = format!("{:#}", json.parse(line).unwrap_err());
        assert!(error.contains(message), "{error}");
    }
}
