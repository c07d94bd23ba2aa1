//! An input is several parts with a mark between them, so that each can grow and shrink alone.

use agent_core::{Mask, format::Kind, table::Next};
use host_core::interface::Interface;

pub const MARK: &[u8] = b"\xf5CUT";

pub fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(input);
    std::iter::from_fn(move || {
        let bytes = rest?;
        let end = bytes.windows(MARK.len()).position(|window| window == MARK);
        rest = end.map(|end| &bytes[end + MARK.len()..]);
        Some(&bytes[..end.unwrap_or(bytes.len())])
    })
}

/// A [`Script`] with a little of everything.
pub fn any_script() -> Vec<u8> {
    (1..200_u32).map(|number| (number.pow(2).wrapping_mul(2_654_435_761) >> 25) as u8).collect()
}

/// Bytes that say what to do. After the last come zeros.
pub struct Script<'a>(pub &'a [u8]);

impl Script<'_> {
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn word(&mut self) -> u32 {
        u32::from_le_bytes([(); 4].map(|()| self.byte()))
    }

    /// Mostly a small one.
    pub fn number(&mut self) -> f32 {
        match self.byte() {
            small @ ..240 => f32::from(small % 120) / if small < 120 { 64.0 } else { -1.0 },
            odd @ ..246 => [f32::NAN, f32::INFINITY, f32::MIN, f32::MAX, 1e-40, 3e4][usize::from(odd - 240)],
            _ => f32::from_bits(self.word()),
        }
    }

    /// The arguments of one step, which are mostly valid.
    pub fn step(&mut self, interface: &Interface) -> Step {
        let (flags, mut numbers) = (self.byte(), Vec::new());
        numbers.resize_with(interface.inputs.len().min(4), || self.number());
        let inputs = interface.inputs.iter().zip(numbers.iter().cycle());
        let observation = inputs.map(|(input, &number)| match input.kind {
            Kind::Choice { start, count } if flags < 240 => {
                (start + ((64.0 * number) as u32 % count) as i32) as f32
            }
            _ => number,
        });
        let allowed = (flags % 4 == 3).then(|| self.byte());
        Step {
            observation: observation.skip((flags == 254).into()).collect(),
            allowed: allowed
                .map(|bits| (0..interface.actions()).map(|own| bits >> (own % 8) & 1 == 1).collect()),
            reward: self.number(),
            ending: flags / 4 % 8,
        }
    }
}

pub struct Step {
    pub observation: Vec<f32>,
    pub reward: f32,
    allowed: Option<Vec<bool>>,
    ending: u8,
}

impl Step {
    pub fn mask(&self) -> Mask<'_> {
        self.allowed.as_deref().map_or(Mask::ALL, Mask::only)
    }

    pub fn next(&self) -> Next<'_, &[f32]> {
        Next::new(&self.observation, self.mask(), self.ending == 6, self.ending == 7)
    }
}
