//! Tensors whose elements are sums, of which a constant is the simplest.

use std::{
    cell::Cell,
    collections::{HashMap, hash_map::Entry},
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Pod;
use ndarray::ArrayD;

use super::proto::{self, element};
use crate::{files, import::form::Form};

pub type Tensor = ArrayD<Form>;

const MAX_RANK: usize = 8;
/// The most numbers that a graph may hold and work out. Eight million weights take half of it.
const MAX_WORK: usize = 1 << 26;
/// Any graph may work out so many, and so many more for each byte of its files. That allows for a batch of hundreds.
const FREE_WORK: usize = 1 << 22;
const WORK_PER_BYTE: usize = 256;

/// Counts the numbers that a graph makes, before it makes them.
#[derive(Default)]
pub struct Work {
    spent: Cell<usize>,
    file_bytes: Cell<usize>,
}

impl Work {
    /// Reads one of the graph's files, which allows it more.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        files::read(path).inspect(|bytes| self.file_bytes.update(|known| known + bytes.len()))
    }

    pub fn spend(&self, numbers: usize) -> Result<()> {
        self.spent.update(|spent| spent.saturating_add(numbers));
        let (spent, most) = (self.spent.get(), FREE_WORK + WORK_PER_BYTE * self.file_bytes.get());
        ensure!(
            spent <= MAX_WORK,
            "the graph works out over {MAX_WORK} numbers, which is far past any board"
        );
        ensure!(
            spent <= most,
            "the graph works out over {most} numbers, which is far more than it stores; export it with a batch of one"
        );
        Ok(())
    }

    /// Spends what a tensor of this shape takes, if each element is like the largest in `like`.
    pub fn spend_on(&self, shape: &[usize], like: &[&Tensor]) -> Result<()> {
        ensure!(shape.len() <= MAX_RANK, "a tensor has over {MAX_RANK} dimensions");
        let terms: usize =
            like.iter().filter_map(|tensor| tensor.iter().map(|form| form.terms.len()).max()).sum();
        // Finding the largest takes a look at each, which is far quicker than making one.
        self.spend(like.iter().map(|tensor| tensor.len() / 8).sum())?;
        self.spend(shape.iter().fold(terms + 2, |count, &size| count.saturating_mul(size.max(1))))
    }
}

pub fn of_numbers(shape: &[usize], numbers: impl IntoIterator<Item = f64>) -> Result<Tensor> {
    Tensor::from_shape_vec(shape, numbers.into_iter().map(Form::constant).collect())
        .context("a tensor's numbers do not fill its shape")
}

pub fn numbers(tensor: &Tensor) -> Result<Vec<f64>> {
    tensor
        .iter()
        .map(Form::as_constant)
        .collect::<Option<_>>()
        .context("it needs a constant where the graph has a value that depends on the observation")
}

pub fn sizes(numbers: impl IntoIterator<Item = i64>) -> Result<Vec<usize>> {
    numbers.into_iter().map(|size| size.try_into().context("a size is negative")).collect()
}

/// Reads stored tensors. Their bytes may be in files beside the model.
pub struct Store {
    folder: PathBuf,
    files: HashMap<PathBuf, Vec<u8>>,
}

impl Store {
    pub fn beside(model: &Path) -> Self {
        Self { folder: model.parent().unwrap_or(model).into(), files: HashMap::new() }
    }

    pub fn read(&mut self, tensor: &proto::Tensor, work: &Work) -> Result<Tensor> {
        fn either<T: Pod>(raw: &[u8], listed: &[T], widen: fn(T) -> f64) -> Vec<f64> {
            raw.chunks_exact(size_of::<T>())
                .map(bytemuck::pod_read_unaligned)
                .chain(listed.iter().copied())
                .map(widen)
                .collect()
        }
        let shape = sizes(tensor.shape.iter().copied())?;
        let raw = if tensor.external.is_empty() { &tensor.raw } else { self.external(tensor, work)? };
        work.spend_on(&shape, &[])?;
        let numbers = match tensor.element {
            element::FLOAT => either(raw, &tensor.floats, f64::from),
            element::DOUBLE => either(raw, &tensor.doubles, f64::from),
            element::INT32 => either(raw, &tensor.words, f64::from),
            element::INT64 => either(raw, &tensor.integers, |number| number as f64),
            element::BOOL => {
                [either(raw, &[], |byte: u8| byte.into()), either(&[], &tensor.words, f64::from)].concat()
            }
            other => bail!(
                "`{}` has ONNX's element type {other}; export the network in float32, unquantized",
                tensor.name
            ),
        };
        of_numbers(&shape, numbers)
    }

    fn external(&mut self, tensor: &proto::Tensor, work: &Work) -> Result<&[u8]> {
        let entry = |key: &str| {
            tensor.external.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str())
        };
        let location = entry("location").unwrap_or_default();
        let stays = Path::new(location)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays, "its weights are in {location}, outside its own folder");
        let bytes = match self
            .files
            .entry(Path::new(location).components().filter(|part| *part != Component::CurDir).collect())
        {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(
                work.read(&self.folder.join(location))
                    .context("its weights are in a second file, which must be beside it")?,
            ),
        };
        let rest = bytes.get(entry("offset").map_or(Ok(0), str::parse)?..).unwrap_or_default();
        rest.get(..entry("length").map_or(Ok(rest.len()), str::parse)?)
            .with_context(|| format!("{location} is cut short"))
    }
}
