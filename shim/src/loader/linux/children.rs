//! Watches the calls that reap a child, and changes nothing in them.
//!
//! They may come from a signal handler, and a thread may be cancelled in one. So a hook takes no lock, makes no system
//! call of its own, and holds nothing that an unwind would have to drop.

use std::ffi::{CStr, c_int, c_void};
use std::num::NonZeroUsize;

use libc::{id_t, idtype_t, pid_t, siginfo_t};
use once_cell::race::{OnceNonZeroUsize, OnceRef};

use super::real;

static WATCHER: OnceRef<fn(u32, Option<c_int>)> = OnceRef::new();

/// Has `watcher` told the id of each child that has ended, and the signal that ended it. It must be safe in a signal handler.
pub fn watch_ends(watcher: &'static fn(u32, Option<c_int>)) {
    let _ = WATCHER.set(watcher);
}

fn tell(child: pid_t, signal: Option<c_int>) {
    if let Some(watcher) = WATCHER.get().filter(|_| child > 0) {
        watcher(child as u32, signal);
    }
}

/// Lends the call a place for the status, if the game has none.
///
/// # Safety
/// `status` is null or writable.
unsafe fn with_status(status: *mut c_int, call: impl FnOnce(*mut c_int) -> pid_t) -> pid_t {
    let mut own = 0;
    let place = if status.is_null() { &raw mut own } else { status };
    let child = call(place);
    // SAFETY: a call that names a child has written its status.
    match (child > 0).then(|| unsafe { place.read() }) {
        Some(status) if libc::WIFSIGNALED(status) => tell(child, Some(libc::WTERMSIG(status))),
        Some(status) if libc::WIFEXITED(status) => tell(child, None),
        _ => {}
    }
    child
}

/// # Safety
/// `info` is null or writable.
unsafe fn with_info(info: *mut siginfo_t, call: impl FnOnce(*mut siginfo_t) -> c_int) -> c_int {
    // SAFETY: all zeroes is a valid `siginfo_t`. A call that succeeds has written these fields, if only with 0.
    unsafe {
        let mut own: siginfo_t = std::mem::zeroed();
        let place = if info.is_null() { &raw mut own } else { info };
        let result = call(place);
        match (result == 0).then(|| (*place).si_code) {
            Some(libc::CLD_KILLED | libc::CLD_DUMPED) => tell((*place).si_pid(), Some((*place).si_status())),
            Some(libc::CLD_EXITED) => tell((*place).si_pid(), None),
            _ => {}
        }
        result
    }
}

/// `$watch` is given the argument `$place`, and makes the call.
macro_rules! hooks {
    ($($name:ident($($argument:ident: $type:ty),*) => $watch:ident($place:ident);)*) => {
        $(mod $name {
            use super::*;

            pub fn next() -> usize {
                static FOUND: OnceNonZeroUsize = OnceNonZeroUsize::new();
                let name = CStr::from_bytes_until_nul(concat!(stringify!($name), "\0").as_bytes()).unwrap_or_default();
                FOUND.get_or_init(|| NonZeroUsize::new(real::look_up(libc::RTLD_NEXT, name) as usize).expect("glibc has it")).get()
            }

            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $name($($argument: $type),*) -> c_int {
                type Next = unsafe extern "C-unwind" fn($($type),*) -> c_int;
                // SAFETY: this is the game's own call, to the function of the same name.
                unsafe { $watch($place, |$place| std::mem::transmute::<usize, Next>(next())($($argument),*)) }
            }
        })*

        /// A first look-up is not safe in a signal handler, so it is made now.
        #[ctor::ctor(unsafe)]
        fn find_wait_functions() {
            $($name::next();)*
        }
    };
}

hooks! {
    wait(status: *mut c_int) => with_status(status);
    waitpid(pid: pid_t, status: *mut c_int, options: c_int) => with_status(status);
    wait3(status: *mut c_int, options: c_int, usage: *mut c_void) => with_status(status);
    wait4(pid: pid_t, status: *mut c_int, options: c_int, usage: *mut c_void) => with_status(status);
    waitid(kind: idtype_t, id: id_t, info: *mut siginfo_t, options: c_int) => with_info(info);
}
