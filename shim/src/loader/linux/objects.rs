//! The loader's list of the program and its libraries.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

#[cfg(target_pointer_width = "64")]
type Segment = libc::Elf64_Phdr;
#[cfg(target_pointer_width = "32")]
type Segment = libc::Elf32_Phdr;

/// Valid while its library is loaded.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    /// Empty for the program.
    pub path: &'a CStr,
    pub base: usize,
    segments: &'a [Segment],
}

impl<'a> Object<'a> {
    pub fn file(&self) -> &'a [u8] {
        file_of(self.path)
    }

    /// The addresses and flags of its segments of one kind.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize);
            (start..start + segment.p_memsz as usize, segment.p_flags)
        })
    }
}

pub fn file_of(path: &CStr) -> &[u8] {
    path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

/// In the order of loading. The list is locked meanwhile, so `visit` must not call the loader.
pub fn for_each<F: FnMut(Object)>(mut visit: F) {
    unsafe extern "C" fn each<F: FnMut(Object)>(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and `visit` is the closure below.
        unsafe {
            let info = &*info;
            let path = if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) };
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (*visit.cast::<F>())(Object { path, base: info.dlpi_addr as usize, segments });
        }
        0
    }
    // SAFETY: `each` is given the closure of its own type.
    unsafe { libc::dl_iterate_phdr(Some(each::<F>), (&raw mut visit).cast()) };
}
