//! The operators that only move elements around, or make constants.

use anyhow::{Context, Result, ensure};
use ndarray::{ArrayViewD, Axis, Slice};

use super::{
    call::{Call, position, positions},
    tensors::{Tensor, numbers, of_numbers, sizes},
};
use crate::import::form::Form;

/// The outputs of a node, unless its operator is none of these.
pub fn apply(call: &Call<'_>) -> Result<Option<Vec<Tensor>>> {
    let Some(data) = call.optional(0) else { return Ok(None) };
    let (shape, rank) = (data.shape(), data.ndim());
    let list =
        |place, name: &str| call.integers(place, name)?.with_context(|| format!("its {name} is missing"));
    let output = match call.node.operator.as_str() {
        "Identity" | "Dropout" => reshape(call, shape)?,
        "Shape" => {
            let [start, end] =
                [call.integer("start", 0), call.integer("end", i64::MAX)].map(|index| bound(index, rank));
            let part = shape.get(start..end).unwrap_or_default();
            of_numbers(&[part.len()], part.iter().map(|&size| size as f64))?
        }
        "Flatten" => {
            let (before, after) = shape.split_at(bound(call.integer("axis", 1), rank));
            reshape(call, &[before.iter().product(), after.iter().product()])?
        }
        "Reshape" => {
            let keeps =
                |place: usize, size: i64| if size == 0 && place < rank { shape[place] as i64 } else { size };
            let wanted: Vec<i64> =
                list(1, "shape")?.into_iter().enumerate().map(|(place, size)| keeps(place, size)).collect();
            let known = wanted.iter().fold(1, |count: i64, &size| count.saturating_mul(size.max(1)));
            reshape(
                call,
                &sizes(
                    wanted.into_iter().map(|size| if size == -1 { data.len() as i64 / known } else { size }),
                )?,
            )?
        }
        "Squeeze" => {
            let axes = call.integers(1, "axes")?.map(|axes| positions(axes, rank)).transpose()?;
            let stays = |&axis: &usize| axes.as_ref().map_or(shape[axis] != 1, |axes| !axes.contains(&axis));
            reshape(call, &(0..rank).filter(stays).map(|axis| shape[axis]).collect::<Vec<_>>())?
        }
        "Unsqueeze" => {
            let (axes, mut wider) = (list(1, "axes")?, shape.to_vec());
            let rank = rank + axes.len();
            positions(axes, rank)?.into_iter().for_each(|axis| wider.insert(axis.min(wider.len()), 1));
            reshape(call, &wider)?
        }
        "Transpose" => {
            let order = call.integers(1, "perm")?.unwrap_or((0..rank as i64).rev().collect());
            ensure!(
                order.len() == rank && positions(order.clone(), rank)?.len() == rank,
                "its perm is no order of the axes"
            );
            reshape(call, shape)?.permuted_axes(sizes(order)?)
        }
        "Expand" => {
            let wide = broadcast(&[shape, &sizes(list(1, "shape")?)?]);
            call.work.spend_on(&wide, &[data])?;
            data.broadcast(wide).context("the shapes do not go together")?.to_owned()
        }
        "Tile" => {
            let repeats = sizes(list(1, "repeats")?)?;
            ensure!(repeats.len() == rank, "it needs a count for each axis");
            let wide: Vec<usize> =
                shape.iter().zip(repeats).map(|(size, count)| size.saturating_mul(count)).collect();
            call.work.spend_on(&wide, &[data])?;
            Tensor::from_shape_fn(wide, |place| {
                data[&(0..rank).map(|axis| place[axis] % shape[axis]).collect::<Vec<_>>()[..]].clone()
            })
        }
        "Concat" => {
            let parts: Vec<&Tensor> = call.inputs.iter().flatten().copied().collect();
            ensure!(parts.iter().all(|part| part.ndim() == rank), "the shapes do not go together");
            parts.iter().try_for_each(|part| call.work.spend_on(part.shape(), &[part]))?;
            ndarray::concatenate(
                Axis(call.axis(0, rank)?),
                &parts.iter().map(|part| part.view()).collect::<Vec<_>>(),
            )?
        }
        "Slice" => {
            let (starts, ends, mut part) = (list(1, "starts")?, list(2, "ends")?, data.view());
            let axes = call.integers(3, "axes")?.unwrap_or((0..starts.len() as i64).collect());
            let steps = call.integers(4, "steps")?.unwrap_or(vec![1; starts.len()]);
            for (((start, end), axis), step) in starts.into_iter().zip(ends).zip(axes).zip(steps) {
                ensure!(step > 0, "it steps backward");
                let axis = Axis(position(axis, rank)?);
                let [start, end] = [start, end].map(|index| bound(index, part.len_of(axis)));
                part.slice_axis_inplace(
                    axis,
                    Slice::from(start..end.max(start)).step_by(step.min(1 << 30) as isize),
                );
            }
            call.work.spend_on(part.shape(), &[data])?;
            owned(part)?
        }
        "Split" => {
            let (axis, count) = (Axis(call.axis(0, rank)?), call.node.outputs.len().max(1));
            let even = vec![data.len_of(axis).div_ceil(count); count];
            let mut rest = data.view();
            call.work.spend_on(shape, &[data])?;
            let part = |size: usize| {
                let part;
                (part, rest) = rest.clone().split_at(axis, size.min(rest.len_of(axis)));
                owned(part)
            };
            return Ok(Some(
                call.integers(1, "split")?
                    .map_or(Ok(even), sizes)?
                    .into_iter()
                    .take(count)
                    .map(part)
                    .collect::<Result<_>>()?,
            ));
        }
        "Gather" if let Ok(indices) = numbers(call.input(1)?) => {
            let axis = call.axis(0, rank)?;
            let indices: Vec<usize> = indices
                .into_iter()
                .map(|index| position(index as i64, shape[axis]))
                .collect::<Result<_>>()?;
            let gathered = [&shape[..axis], call.input(1)?.shape(), &shape[axis + 1..]].concat();
            call.work.spend_on(&gathered, &[data])?;
            data.select(Axis(axis), &indices).to_shape(gathered)?.into_owned()
        }
        _ => return Ok(None),
    };
    Ok(Some(vec![output]))
}

/// The shape that these are repeated to, if they go together.
pub fn broadcast(shapes: &[&[usize]]) -> Vec<usize> {
    let rank = shapes.iter().map(|shape| shape.len()).max().unwrap_or(0);
    let size = |from_end: usize| {
        shapes.iter().filter_map(|shape| shape.iter().rev().nth(from_end)).copied().find(|&size| size != 1)
    };
    (0..rank).rev().map(|from_end| size(from_end).unwrap_or(1)).collect()
}

fn reshape(call: &Call<'_>, shape: &[usize]) -> Result<Tensor> {
    let data = call.input(0)?;
    call.work.spend_on(shape, &[data])?;
    Ok(data
        .to_shape(shape)
        .with_context(|| format!("the shape {:?} cannot become {shape:?}", data.shape()))?
        .into_owned())
}

/// `to_owned` keeps the strides of an empty part, which then reach past its elements.
fn owned(part: ArrayViewD<'_, Form>) -> Result<Tensor> {
    Ok(Tensor::from_shape_vec(part.shape(), part.iter().cloned().collect())?)
}

/// An end of a range, which may count from the back or lie outside.
fn bound(index: i64, count: usize) -> usize {
    (if index < 0 { index + count as i64 } else { index }).clamp(0, count as i64) as usize
}
