//! A fault in the shim turns measuring off, and the game goes on.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Sink;

static HAPPENED: AtomicBool = AtomicBool::new(false);

pub(super) fn has_happened() -> bool {
    HAPPENED.load(Relaxed)
}

/// Runs the shim's own work, unless an earlier piece has panicked. The game's call must stay outside it.
pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    if has_happened() { None } else { contain_always(work) }
}

/// Runs even after a fault. It is for the little that the game depends on, once the shim has put work among its own.
pub fn contain_always<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|cause| report(&*cause)).ok()
}

#[cold]
fn report(cause: &(dyn std::any::Any + Send)) {
    let cause = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
    if let Some(sink) = Sink::get() {
        let cause = cause.unwrap_or("unknown");
        sink.warn(&format!("measuring stopped after a fault in fips ({cause}); please report it, with -v output"));
    }
    HAPPENED.store(true, Relaxed);
}

/// The shim has its own copy of the standard library, so a game written in Rust keeps its own hook.
pub(super) fn silence_panics(verbose: bool) {
    if !verbose {
        panic::set_hook(Box::new(|_| ()));
    }
}
