//! The functions that the standard library and the unwinder take from a glibc newer than 2.17.
//!
//! A game may bring an older glibc than the shim was linked with. These are hidden, so only the shim uses them. The
//! launcher sees to the versions of all the others.

use std::ffi::{c_char, c_int, c_void};

use super::objects;

#[cfg(preload)]
macro_rules! define_hidden {
    ($($name:literal => $function:ident),*) => {$(
        std::arch::global_asm!(
            ".pushsection .text",
            ".balign 4",
            concat!(".globl ", $name),
            concat!(".hidden ", $name),
            concat!(".type ", $name, ", %function"),
            concat!($name, ":"),
            concat!(jump!(), " {}"),
            ".popsection",
            sym $function,
        );
    )*};
}

#[cfg(all(preload, target_arch = "aarch64"))]
macro_rules! jump {
    () => {
        "b"
    };
}
#[cfg(all(preload, not(target_arch = "aarch64")))]
macro_rules! jump {
    () => {
        "jmp"
    };
}

#[cfg(preload)]
define_hidden!("stat64" => stat, "fstat64" => fstat, "_dl_find_object" => find_object);

/// The kernel's record is glibc's `stat64` on each of these processors.
unsafe fn stat_at(folder: c_int, path: *const c_char, result: *mut libc::stat64, flags: c_int) -> c_int {
    #[cfg(target_arch = "x86")]
    const NUMBER: libc::c_long = libc::SYS_fstatat64;
    #[cfg(not(target_arch = "x86"))]
    const NUMBER: libc::c_long = libc::SYS_newfstatat;
    // SAFETY: the caller passes a C string and a place for the result.
    unsafe { libc::syscall(NUMBER, folder, path, result, flags) as c_int }
}

unsafe extern "C" fn stat(path: *const c_char, result: *mut libc::stat64) -> c_int {
    // SAFETY: these are the caller's own arguments.
    unsafe { stat_at(libc::AT_FDCWD, path, result, 0) }
}

unsafe extern "C" fn fstat(file: c_int, result: *mut libc::stat64) -> c_int {
    // SAFETY: as above.
    unsafe { stat_at(file, c"".as_ptr(), result, libc::AT_EMPTY_PATH) }
}

/// The start of glibc's `dl_find_object`. The unwinder reads only the last two.
#[repr(C)]
struct FoundObject {
    _flags: u64,
    _start_end_and_link: [usize; 3],
    unwind_table: usize,
    #[cfg(target_arch = "x86")]
    data_base: usize,
}

unsafe extern "C" fn find_object(address: *const c_void, result: *mut FoundObject) -> c_int {
    let mut unwind_table = None;
    objects::for_each(|object| {
        if object.segments(libc::PT_LOAD).any(|(range, _)| range.contains(&address.addr())) {
            unwind_table = object.segments(libc::PT_GNU_EH_FRAME).next().map(|(range, _)| range.start);
        }
    });
    let Some(unwind_table) = unwind_table else { return -1 };
    let found = FoundObject {
        _flags: 0,
        _start_end_and_link: [0; 3],
        unwind_table,
        // Compilers place unwind data relative to the code, which needs no base.
        #[cfg(target_arch = "x86")]
        data_base: 0,
    };
    // SAFETY: the caller passes a place for a whole `dl_find_object`.
    unsafe { result.write(found) };
    0
}

#[cfg(test)]
mod tests {
    use std::mem::zeroed;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn both_stats_agree_with_the_systems() {
        let file = std::fs::File::open("/proc/self/exe").unwrap();
        let truth = file.metadata().unwrap();
        // SAFETY: all zeroes is a valid record, and each call gets a place for one.
        let results = unsafe {
            let (mut by_path, mut by_file) = (zeroed(), zeroed());
            assert_eq!(stat(c"/no/such/file".as_ptr(), &mut by_path), -1);
            assert_eq!((stat(c"/proc/self/exe".as_ptr(), &mut by_path), fstat(file.as_raw_fd(), &mut by_file)), (0, 0));
            [by_path, by_file]
        };
        assert_eq!(results.map(|it| (it.st_ino, it.st_size as u64)), [(truth.ino(), truth.size()); 2]);
    }

    /// Without the right table, a fault in the shim would abort the game.
    #[test]
    fn the_unwind_table_that_is_found_is_that_of_the_functions_own_library() {
        let base_of = |address: usize| {
            // SAFETY: all zeroes is a valid record, and the call only looks the address up.
            unsafe {
                let mut info: libc::Dl_info = zeroed();
                assert_ne!(libc::dladdr(address as _, &mut info), 0);
                info.dli_fbase
            }
        };
        for function in [libc::getpid as *const c_void, find_object as *const c_void] {
            // SAFETY: as above, and a table that was found is mapped.
            unsafe {
                let mut found: FoundObject = zeroed();
                assert_eq!((find_object(std::ptr::null(), &mut found), find_object(function, &mut found)), (-1, 0));
                assert_eq!(base_of(found.unwind_table), base_of(function.addr()));
                // Its version, and the encodings that linkers use.
                assert_eq!(*(found.unwind_table as *const [u8; 4]), [1, 0x1b, 0x03, 0x3b]);
            }
        }
    }
}
