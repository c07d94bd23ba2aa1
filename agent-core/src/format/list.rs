use core::{iter, marker::PhantomData};

use serde::{Deserialize, Serialize};

/// Any number of postcard-encoded items, back to back, left where they are and decoded on demand.
///
/// ```
/// use agent_core::format::List;
///
/// let names = List::<&str>::new(b"\x04left\x05right");
/// assert!(names.iter().eq(["left", "right"]));
/// assert_eq!(List::<&str>::new(b"\x04le").checked_len(), None);
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct List<'a, T> {
    bytes: &'a [u8],
    #[serde(skip)]
    item: PhantomData<T>,
}

impl<'a, T: Deserialize<'a>> List<'a, T> {
    /// A list over encoded items.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, item: PhantomData }
    }

    /// The encoded items.
    pub const fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The items, up to the first that does not decode.
    pub fn iter(&self) -> impl Iterator<Item = T> + use<'a, T> {
        let mut rest = self.bytes;
        iter::from_fn(move || Self::next(&mut rest))
    }

    /// The number of items, or `None` if bytes are left over.
    pub fn checked_len(&self) -> Option<usize> {
        let mut rest = self.bytes;
        let count = iter::from_fn(|| Self::next(&mut rest)).count();
        rest.is_empty().then_some(count)
    }

    fn next(rest: &mut &'a [u8]) -> Option<T> {
        let (item, after) = postcard::take_from_bytes(rest).ok()?;
        *rest = after;
        Some(item)
    }
}
