//! Work that is left until the process exits.

use std::sync::Mutex;

use super::{contain, lock};

/// Each with the process that asked for it. A forked child inherits the handlers, but has nothing to finish.
type Handler = (u32, fn());

static HANDLERS: Mutex<Vec<Handler>> = Mutex::new(Vec::new());

/// As with `atexit`, the last to be given runs first.
pub fn at_exit(handler: fn()) {
    extern "C" fn run_last() {
        let last = HANDLERS.try_lock().ok().and_then(|mut handlers| handlers.pop());
        if let Some((_, handler)) = last.filter(|&(owner, _)| owner == std::process::id()) {
            contain(handler);
        }
    }
    lock(&HANDLERS).push((std::process::id(), handler));
    // SAFETY: the shim is never unloaded, so the function outlives the process's handlers.
    unsafe { libc::atexit(run_last) };
}
