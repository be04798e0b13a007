//! The ways out of a process that skip `atexit`. No GL is called here: these may run in a signal handler.

use std::ffi::{c_char, c_int};

use redhook::{hook, real};

hook! {
    unsafe fn _exit(status: c_int) => before_exit {
        crate::gl::send_last_counts();
        // SAFETY: this is the game's own call.
        unsafe { real!(_exit)(status) }
    }
}

hook! {
    unsafe fn execve(path: *const c_char, arguments: *const *const c_char, variables: *const *const c_char) -> c_int => before_exec {
        crate::gl::send_last_counts();
        // SAFETY: this is the game's own call.
        unsafe { real!(execve)(path, arguments, variables) }
    }
}

/// All that the shim does in a process that never renders. A first look-up is not safe in a signal handler or after
/// `vfork`, so it is made now.
#[ctor::ctor(unsafe)]
fn find_process_functions() {
    let _ = (real!(_exit), real!(execve));
}
