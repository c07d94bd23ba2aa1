//! The firmware's own flash driver.

use core::ffi::{c_int, c_void};

use agent_core::{
    Error,
    storage::{Flash, Geometry},
};

use crate::{buffers::check, status::*};

/// Whole pages of NOR flash that nothing else uses. An `offset` counts from their start. A callback
/// returns 0 once its change can be read at `address`, past any cache, and anything else if it failed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fieldq_flash {
    /// Where the pages are read as memory, a multiple of 4. For a chip that is not mapped, it is a
    /// copy in RAM that you fill before the start, and that the callbacks keep up to date.
    pub address: *const c_void,
    /// At least 14.
    pub pages: u32,
    /// What one erase clears: a multiple of 32, from 256 on.
    pub page_bytes: u32,
    /// The least that can be written: 1, 2, 4, 8, 16 or 32.
    pub write_bytes: u32,
    /// Programs up to 32 erased bytes. They are whole words, aligned to 4 in RAM and to the write size in flash.
    pub write: Option<
        unsafe extern "C" fn(context: *mut c_void, offset: u32, bytes: *const c_void, count: usize) -> c_int,
    >,
    /// Sets every bit of the page that starts at `offset`.
    pub erase: Option<unsafe extern "C" fn(context: *mut c_void, offset: u32) -> c_int>,
    /// Yours, for the callbacks.
    pub context: *mut c_void,
}

impl fieldq_flash {
    pub fn checked(self) -> Result<Self> {
        check(self.address.cast::<u32>())?;
        self.write.and(self.erase).map(|_| self).ok_or(FIELDQ_NULL_POINTER)
    }
}

fn succeeded(code: Option<c_int>, offset: u32) -> core::result::Result<(), Error> {
    if code == Some(0) { Ok(()) } else { Err(Error::FlashFailed { offset }) }
}

// SAFETY: the header asks the same of whoever fills this in.
unsafe impl Flash for fieldq_flash {
    fn geometry(&self) -> Geometry {
        Geometry { pages: self.pages, page_bytes: self.page_bytes, write_bytes: self.write_bytes }
    }

    fn address(&self) -> *const u8 {
        self.address.cast()
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> core::result::Result<(), Error> {
        // SAFETY: the callback gets what the header promises it.
        let call = |write: unsafe extern "C" fn(_, _, _, _) -> _| unsafe {
            write(self.context, offset, bytes.as_ptr().cast(), bytes.len())
        };
        succeeded(self.write.map(call), offset)
    }

    fn erase(&mut self, offset: u32) -> core::result::Result<(), Error> {
        // SAFETY: likewise.
        succeeded(self.erase.map(|erase| unsafe { erase(self.context, offset) }), offset)
    }
}
