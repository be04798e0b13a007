//! Reads what the game passed by pointer. A row of the hook table builds these from its own call's arguments, and GL
//! requires those to be valid for the length of the call.

use std::borrow::Cow;

use crate::loader::Address;
use crate::wire::limits::LABEL_BYTES;

/// A pointer and a number of elements.
#[derive(Clone, Copy)]
pub struct Array(pub Address, pub i32);

impl Array {
    /// Empty where GL would refuse or ignore the arguments.
    ///
    /// # Safety
    /// The call's elements are of type `T`.
    pub unsafe fn as_slice<'a, T>(self) -> &'a [T] {
        let start = self.0.cast::<T>();
        match usize::try_from(self.1) {
            // SAFETY: see the top of this file.
            Ok(count) if !start.is_null() && start.is_aligned() => unsafe { std::slice::from_raw_parts(start, count) },
            _ => &[],
        }
    }

    /// For a call that takes the names of GL objects.
    pub fn names<'a>(self) -> &'a [u32] {
        // SAFETY: see the top of this file; a name has 32 bits.
        unsafe { self.as_slice() }
    }

    pub fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: no element is smaller than a byte.
        unsafe { self.as_slice() }
    }
}

/// A string that ends at a NUL or at its length, whichever comes first.
#[derive(Clone, Copy)]
pub struct Text(Address, Option<usize>);

impl Text {
    /// In KHR_debug and the core, a negative length means that there is none.
    pub fn khr(start: Address, length: i32) -> Self {
        Self(start, usize::try_from(length).ok())
    }

    /// In the EXT extensions, 0 does.
    pub fn ext(start: Address, length: i32) -> Self {
        Self(start, usize::try_from(length).ok().filter(|&length| length > 0))
    }

    pub fn bytes<'a>(self, most: usize) -> &'a [u8] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: see the top of this file; `strnlen` reads no further than the string goes.
        unsafe {
            std::slice::from_raw_parts(self.0.cast(), libc::strnlen(self.0.cast(), self.1.unwrap_or(most).min(most)))
        }
    }

    /// One byte longer than the limit, so that passing it is noticed.
    pub fn label<'a>(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes(LABEL_BYTES + 1))
    }
}
