//! An observation that is an image, and the convolutions that see it.

use agent_core::{
    format::Kind,
    limits::{MAX_EXPONENT, MAX_PIXELS},
    network::{ImageSpec, MAX_OFFSET, Scaler, Window},
};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Interface, unnamed};

/// The most numbers in an image that a teacher learns from.
const MAX_NUMBERS: usize = 1 << 17;
/// The most sizes in its shape.
const MAX_RANK: usize = 4;
/// The filters, size and stride of each convolution of Mnih et al. (2015).
const LARGE: [[usize; 3]; 3] = [[32, 8, 4], [64, 4, 2], [64, 3, 1]];
/// The shortest side that those fit.
const LARGE_SIDE: u16 = 36;
/// A smaller image gets one convolution of so many filters, with at most so many patches along a side.
const SMALL_FILTERS: usize = 16;
const SMALL_PATCHES: u16 = 11;

/// An image whose numbers have one range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// Height and width. A third size is the channels: the first or the last, whichever is smaller.
    /// Of four, the first is frames.
    pub shape: Vec<usize>,
    /// The least value of a number.
    pub low: f32,
    /// The most.
    pub high: f32,
}

/// How a network sees an image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    /// Its first layer is applied to each of these patches.
    pub window: Window,
    /// That of the [scaler](Self::scaler).
    pub exponent: i16,
    /// Likewise.
    pub offset: i32,
}

impl Sight {
    /// What turns each number into a byte.
    pub fn scaler(&self) -> Scaler {
        Scaler { offset: self.offset, exponent: self.exponent, choices: 0 }
    }
}

impl Image {
    /// That of a policy whose last number is at this `path`, with as wide a range as it tells apart.
    pub(super) fn of_policy(path: &str, spec: &ImageSpec, inputs: usize) -> Self {
        let shape: Vec<usize> =
            path.split('/').filter_map(|index| Some(usize::from(index.parse::<u16>().ok()?) + 1)).collect();
        let fits = shape.len() <= MAX_RANK
            && shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size)) == Some(inputs);
        let [low, high] = [0, 255]
            .map(|level| (spec.scaler.offset + level) as f32 / f32::from(spec.scaler.exponent).exp2());
        Self { shape: if fits { shape } else { vec![1, inputs] }, low, high }
    }

    /// Turns a number into a byte. Whole numbers within a range of 255 lose nothing.
    pub fn scaler(&self) -> Scaler {
        let (low, high) = (f64::from(self.low), f64::from(self.high));
        let levels_per_unit = (255.0 / (high - low)).min(f64::from(MAX_OFFSET / 2) / low.abs());
        let exponent = levels_per_unit.log2().floor().clamp((-MAX_EXPONENT).into(), MAX_EXPONENT.into());
        Scaler { offset: (low * exponent.exp2()).round() as i32, exponent: exponent as i16, choices: 0 }
    }

    /// The bytes of an observation, as the device has them.
    pub fn levels(&self, observation: &[f32]) -> impl Iterator<Item = u8> {
        let scaler = self.scaler();
        observation.iter().map(move |&value| scaler.byte(value).unwrap_or(0))
    }

    /// What a network sees of one level of a byte, so that `high` is 1.
    pub fn brightness(&self) -> f32 {
        ((self.high - self.low) * f32::from(self.scaler().exponent).exp2()).recip()
    }

    /// How a student sees so many of them.
    pub fn sight(&self, history: usize) -> Sight {
        let whole = self.window(history);
        let stride = whole.height.max(whole.width).saturating_sub(2).div_ceil(SMALL_PATCHES).max(1);
        let size = (stride + 2).min(whole.height).min(whole.width);
        Sight {
            window: Window { size, stride: stride.min(size), ..whole },
            exponent: self.scaler().exponent,
            offset: self.scaler().offset,
        }
    }

    /// The windows and filters of a teacher, which are the `stated` ones if there are any.
    pub fn convolutions(&self, history: usize, stated: &[[usize; 3]]) -> Result<Vec<(Window, usize)>> {
        let mut window = self.sight(history).window;
        let layers = match stated {
            [] if window.height.min(window.width) < LARGE_SIDE => return Ok(vec![(window, SMALL_FILTERS)]),
            [] => &LARGE,
            stated => stated,
        };
        let next = |&[filters, size, stride]: &[usize; 3]| {
            let own = Window { size: size as u16, stride: stride as u16, ..window };
            let [height, width] = own.grid();
            ensure!(
                own.size <= own.height.min(own.width),
                "a convolution of size {size} does not fit its {} by {} pixels",
                own.height,
                own.width
            );
            window = Window { planes: 1, height, width, channels: filters as u16, ..own };
            Ok((own, filters))
        };
        layers.iter().map(next).collect()
    }

    fn window(&self, history: usize) -> Window {
        let [planes, height, width, channels] = match self.shape[..] {
            [planes, height, width, channels] => [planes, height, width, channels],
            [planes, height, width] if planes < width => [planes, height, width, 1],
            [height, width, channels] => [1, height, width, channels],
            _ => [1, self.shape[0], self.shape[1..].iter().product(), 1],
        };
        let [planes, height, width, channels] =
            [planes * history, height, width, channels].map(|size| size as u16);
        Window { planes, height, width, channels, size: 1, stride: 1 }
    }
}

impl Interface {
    /// The same with this image for its observation.
    pub fn seeing(self, image: Image) -> Result<Self> {
        let (shape, range) = (&image.shape, image.high - image.low);
        let numbers = shape.iter().fold(1_usize, |count, &size| count.saturating_mul(size));
        let is_in_reach =
            (1..=MAX_NUMBERS).contains(&numbers) && shape.iter().all(|&size| size <= MAX_PIXELS);
        ensure!(
            is_in_reach,
            "the image has the shape {shape:?}; the limit is {MAX_NUMBERS} numbers, and {MAX_PIXELS} along a side"
        );
        ensure!(range.is_finite() && range > 0.0, "an image needs finite bounds, of which the lower is less");
        Ok(self.with_image(image))
    }

    pub(super) fn with_image(mut self, image: Image) -> Self {
        let paths = image.shape.iter().fold(vec![String::new()], |paths, &size| {
            paths.iter().flat_map(|path| (0..size).map(move |index| format!("{path}/{index}"))).collect()
        });
        self.inputs = paths.into_iter().map(|path| unnamed(path, Kind::Real)).collect();
        Self { image: Some(image), ..self }
    }

    /// Why no board can take its image, if so.
    pub fn excess(&self) -> Option<String> {
        let numbers = self.inputs.len();
        (numbers > MAX_PIXELS)
            .then(|| format!("the image has {numbers} numbers, and a policy takes at most {MAX_PIXELS}"))
    }
}
