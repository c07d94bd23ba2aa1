use core::{marker::PhantomData, ops::Range, ptr::NonNull};

use embedded_storage::nor_flash::NorFlash;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The shape of some flash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Geometry {
    /// How many pages it has.
    pub pages: u32,
    /// What one erase clears: a multiple of 32, from 256 on.
    pub page_bytes: u32,
    /// The least that can be written: 1, 2, 4, 8, 16 or 32.
    pub write_bytes: u32,
}

impl Geometry {
    /// The size of all its pages.
    pub const fn bytes(self) -> usize {
        (self.pages as usize).saturating_mul(self.page_bytes as usize)
    }
}

/// NOR flash that the processor also reads as memory, since a policy is used in place.
/// [`Mapped`] or [`Mirrored`] makes one of any [`NorFlash`].
///
/// # Safety
/// For as long as this is borrowed, all of its [`Geometry`] can be read at one
/// [address](Self::address), and changes only where [`write`](Self::write) or
/// [`erase`](Self::erase) is told to change it.
pub unsafe trait Flash {
    /// Its shape.
    fn geometry(&self) -> Geometry;
    /// Where it is read, which is a multiple of 4.
    fn address(&self) -> *const u8;
    /// Programs erased bytes. They are aligned to 4 in RAM, and to the write size in the flash.
    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Error>;
    /// Sets every bit of the page that starts at `offset`.
    fn erase(&mut self, offset: u32) -> Result<(), Error>;
}

/// A range of a HAL's flash.
///
/// ```
/// use agent_core::storage::{Flash, Mapped};
/// use embedded_storage::nor_flash::NorFlash;
///
/// /// The upper 128 KiB of a chip whose flash is read from address 0.
/// fn storage(nor: impl NorFlash) -> impl Flash {
///     // SAFETY: the linker script keeps the program out of that range.
///     unsafe { Mapped::new(nor, 0x2_0000..0x4_0000, 0x2_0000 as *const u8) }
/// }
/// ```
#[derive(Debug)]
pub struct Mapped<F> {
    nor: F,
    range: Range<u32>,
    address: *const u8,
}

impl<F: NorFlash> Mapped<F> {
    /// `range` is in the offsets that `nor` takes, and `address` is where its start can be read.
    ///
    /// # Safety
    /// That is true, reads see each write at once, and nothing else changes the range.
    pub const unsafe fn new(nor: F, range: Range<u32>, address: *const u8) -> Self {
        Self { nor, range, address }
    }
}

// SAFETY: the caller of `new` has vouched for it.
unsafe impl<F: NorFlash> Flash for Mapped<F> {
    fn geometry(&self) -> Geometry {
        let (page_bytes, write_bytes) = (F::ERASE_SIZE as u32, F::WRITE_SIZE as u32);
        let bytes = if self.range.start.is_multiple_of(page_bytes) { self.range.len() as u32 } else { 0 };
        Geometry { pages: bytes / page_bytes, page_bytes, write_bytes }
    }

    fn address(&self) -> *const u8 {
        self.address
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Error> {
        self.nor.write(self.range.start + offset, bytes).map_err(|_| Error::FlashFailed { offset })
    }

    fn erase(&mut self, offset: u32) -> Result<(), Error> {
        let start = self.range.start + offset;
        self.nor.erase(start, start + F::ERASE_SIZE as u32).map_err(|_| Error::FlashFailed { offset })
    }
}

/// RAM in the place of flash, for a board that has none or for a host that makes an image.
#[derive(Debug)]
pub struct Memory<'a> {
    /// Not a `&mut`, since a policy is borrowed from one part while another is written.
    start: NonNull<u8>,
    geometry: Geometry,
    borrow: PhantomData<&'a mut [u32]>,
}

impl<'a> Memory<'a> {
    /// As many whole pages as `words` hold.
    pub fn new(words: &'a mut [u32], page_bytes: u32, write_bytes: u32) -> Self {
        let pages = size_of_val(words).checked_div(page_bytes as usize).unwrap_or(0) as u32;
        let geometry = Geometry { pages, page_bytes, write_bytes };
        Self { start: NonNull::from(words).cast(), geometry, borrow: PhantomData }
    }

    fn at(&mut self, offset: u32, length: usize) -> Result<&mut [u8], Error> {
        if (offset as usize).saturating_add(length) > self.geometry.bytes() {
            return Err(Error::FlashFailed { offset });
        }
        // SAFETY: the range is within what this borrows, and whoever changes it does not read it meanwhile.
        Ok(unsafe { NonNull::slice_from_raw_parts(self.start.add(offset as usize), length).as_mut() })
    }
}

// SAFETY: it borrows all of that memory.
unsafe impl Flash for Memory<'_> {
    fn geometry(&self) -> Geometry {
        self.geometry
    }

    fn address(&self) -> *const u8 {
        self.start.as_ptr()
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Error> {
        self.at(offset, bytes.len())?.iter_mut().zip(bytes).for_each(|(own, byte)| *own &= byte);
        Ok(())
    }

    fn erase(&mut self, offset: u32) -> Result<(), Error> {
        self.at(offset, self.geometry.page_bytes as usize).map(|page| page.fill(0xff))
    }
}

/// A range of flash that is not mapped, such as a serial chip's, with a copy of it in RAM.
#[derive(Debug)]
pub struct Mirrored<'a, F> {
    flash: Mapped<F>,
    copy: Memory<'a>,
}

impl<'a, F: NorFlash> Mirrored<'a, F> {
    /// Reads the pages from `start` on, as many as `copy` holds.
    pub fn new(nor: F, start: u32, copy: &'a mut [u32]) -> Result<Self, Error> {
        let copy = Memory::new(copy, F::ERASE_SIZE as u32, F::WRITE_SIZE as u32);
        let bytes = copy.geometry.bytes();
        let flash = Mapped { nor, range: start..start.saturating_add(bytes as u32), address: copy.address() };
        let mut mirrored = Self { flash, copy };
        mirrored.read_back(0, bytes).map(|()| mirrored)
    }

    fn read_back(&mut self, offset: u32, length: usize) -> Result<(), Error> {
        let (Mapped { nor, range, .. }, copy) = (&mut self.flash, self.copy.at(offset, length)?);
        nor.read(range.start + offset, copy).map_err(|_| Error::FlashFailed { offset })
    }
}

// SAFETY: it borrows the copy, and reads into it only what it was told to change.
unsafe impl<F: NorFlash> Flash for Mirrored<'_, F> {
    fn geometry(&self) -> Geometry {
        self.flash.geometry()
    }

    fn address(&self) -> *const u8 {
        self.copy.address()
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Error> {
        self.flash.write(offset, bytes).and(self.read_back(offset, bytes.len()))
    }

    fn erase(&mut self, offset: u32) -> Result<(), Error> {
        self.flash.erase(offset).and(self.read_back(offset, F::ERASE_SIZE))
    }
}
