//! ONNX graphs. An input that starts with 0 is a script that builds one, since few mutations of a file
//! leave its names and lengths in agreement.

use std::{fs, path::PathBuf, sync::LazyLock};

use agent_core::format::Kind;
use anyhow::{Result, bail};
use fieldq_tests::{graphs::Graph, programs::checkout};
use host_core::{
    import::Original, policy::PolicyFile, progress::Progress, quantize::FloatNetwork, settings::Settings,
};
use tempfile::TempDir;

use crate::input::Script;

const OPERATORS: &str = "Gemm MatMul Relu BatchNormalization Add Sub Mul Div Neg ReduceMean ReduceSum Cast Clip Min \
    Max OneHot Equal Gather Constant ConstantOfShape Sqrt Pow Reciprocal Where Shape Reshape Flatten Squeeze \
    Unsqueeze Transpose Expand Tile Concat Slice Split Identity ReduceMax ArgMax";
const ATTRIBUTES: &str = "axis axes keepdims perm to transA transB start end starts ends steps split shape repeats \
    value_ints min max noop_with_empty_axes";

/// Where inputs become files. The weights of one seed are in a second file.
pub static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    fs::copy(checkout("tests/onnx/plain.onnx.data"), folder.path().join("plain.onnx.data")).unwrap();
    folder
});

pub fn run(input: &[u8]) {
    let [path, csv] = ["graph.onnx", "obs.csv"].map(|name| FOLDER.path().join(name));
    fs::write(&path, input.strip_prefix(&[0]).map_or_else(|| input.into(), |own| build(Script(own))))
        .unwrap();
    let Ok(original @ Original::Network(foreign)) = &Original::read(&path, None, PathBuf::new) else {
        return;
    };
    let inputs = foreign.interface().inputs;
    let row = |row: u32| {
        let cells = (0..).zip(&inputs).map(|(place, input)| match input.kind {
            Kind::Real => (f64::from((row + place) * 7 % 11) / 4.0 - 1.25).to_string(),
            Kind::Choice { start, count } => start.wrapping_add_unsigned(row % count).to_string(),
        });
        cells.collect::<Vec<_>>().join(",") + "\n"
    };
    fs::write(&csv, (0..6).map(row).collect::<String>()).unwrap();
    let shrink =
        |_: &FloatNetwork, _: &[Vec<f32>], _: usize, _: &mut dyn Progress| bail!("there is no trainer");
    _ = (
        foreign.subtracts_highest(),
        original.import(Some(&csv), None, &Settings::default(), shrink, &mut |_| ()),
    );
}

fn build(mut script: Script<'_>) -> Vec<u8> {
    let pick = |names: &'static str, byte: u8| names.split(' ').cycle().nth(byte.into()).unwrap();
    let integers = |script: &mut Script<'_>| -> Vec<i64> {
        let (count, integer) = (script.byte() % 5, |byte: u8| match byte {
            ..192 => i64::from(byte % 8),
            192..224 => -i64::from(byte % 4),
            _ => [1 << (byte % 32), i64::MAX, i64::MIN][usize::from(byte.saturating_sub(253))],
        });
        (0..count).map(|_| integer(script.byte())).collect()
    };
    let mut graph = Graph::default();
    graph.input(&integers(&mut script));
    while !script.0.is_empty() && graph.tensors < 40 {
        match script.byte() {
            0 => graph.input(&integers(&mut script)),
            1..32 => {
                let list: Vec<f64> = integers(&mut script).into_iter().map(|own| own as f64).collect();
                graph.constant(&[list.len() as i64], &list)
            }
            32..64 => {
                let (shape, numbers) = (integers(&mut script), [(); 3].map(|()| f64::from(script.number())));
                let count = shape.iter().fold(1, |count, size| count * size.clamp(&0, &64)).min(256);
                graph.constant(&shape, &numbers.into_iter().cycle().take(count as usize).collect::<Vec<_>>())
            }
            operator => {
                let (counts, last) = (script.byte(), graph.tensors - 1);
                let inputs: Vec<_> =
                    (0..counts % 6).map(|_| last.saturating_sub((script.byte() % 8).into())).collect();
                let lists: Vec<_> =
                    (0..counts / 6 % 3).map(|_| (script.byte(), integers(&mut script))).collect();
                let attributes: Vec<_> =
                    lists.iter().map(|(name, list)| (pick(ATTRIBUTES, *name), &list[..])).collect();
                graph.node(pick(OPERATORS, operator - 64), &inputs, &attributes)
            }
        };
    }
    graph.file()
}

/// A script of two layers, and then any operator. The files in `tests/onnx` are seeds as they are.
pub fn seed(file: &PolicyFile) -> Result<Vec<u8>> {
    let layer = |inputs, units| [32, 2, inputs, units, 10, 130, 70, 65, 2, 1, 0];
    let last = [64 + (file.identity() % 38) as u8, 2, 0, 1];
    Ok([&[0, 2, 1, 4][..], &layer(4, 5), &[66, 1, 0], &layer(5, 2), &last].concat())
}
