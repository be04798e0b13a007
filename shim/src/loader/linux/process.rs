//! The ways out of a process that skip `atexit`.

use once_cell::race::OnceRef;

static HANDLER: OnceRef<fn()> = OnceRef::new();

/// Has `handler` run before `_exit` and `execve`. It must be safe in a signal handler and after `vfork`.
pub fn on_abrupt_exit(handler: &'static fn()) {
    let _ = HANDLER.set(handler);
}

#[cfg(preload)]
mod exports {
    use std::ffi::{c_char, c_int};

    use redhook::{hook, real};

    fn run_handler() {
        if let Some(handler) = super::HANDLER.get() {
            handler();
        }
    }

    hook! {
        unsafe fn _exit(status: c_int) => before_exit {
            run_handler();
            // SAFETY: this is the game's own call.
            unsafe { real!(_exit)(status) }
        }
    }

    hook! {
        unsafe fn execve(path: *const c_char, arguments: *const *const c_char, variables: *const *const c_char) -> c_int => before_exec {
            run_handler();
            // SAFETY: this is the game's own call.
            unsafe { real!(execve)(path, arguments, variables) }
        }
    }

    /// A first look-up is not safe in a signal handler or after `vfork`, so it is made now.
    #[ctor::ctor(unsafe)]
    fn find_process_functions() {
        let _ = (real!(_exit), real!(execve));
    }
}
