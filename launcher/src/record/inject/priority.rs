//! Keeps the launcher's work out of the game's way.

/// Enough for the game's threads to take a core at once. On a full core the launcher still gets a tenth of it.
#[cfg(target_os = "linux")]
const NICENESS: libc::c_int = 10;

/// Lowers the calling thread's priority for good. Outside Linux, niceness belongs to the whole process, so it is left alone.
pub fn lower_priority() {
    #[cfg(target_os = "linux")]
    // SAFETY: on Linux this changes the calling thread's priority, and nothing else.
    unsafe {
        libc::nice(NICENESS);
    }
}

/// Runs `work` at a lower priority. That cannot be undone, and later children would inherit it, so it takes a thread.
#[cfg(target_os = "linux")]
pub fn in_background(mut work: impl FnMut() + Send) {
    let lowered = || {
        lower_priority();
        work();
    };
    if std::thread::scope(|scope| std::thread::Builder::new().spawn_scoped(scope, lowered).is_err()) {
        work();
    }
}

#[cfg(not(target_os = "linux"))]
pub fn in_background(mut work: impl FnMut() + Send) {
    work();
}
