//! State that a forked child does not inherit.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);
static WATCHING_FORKS: AtomicBool = AtomicBool::new(false);

extern "C" fn count_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// A lazy static that starts afresh after `fork`. The parent's value is leaked in the child, never touched: another
/// thread may have held its locks.
pub struct PerProcess<T>(AtomicPtr<Slot<T>>);

struct Slot<T> {
    forks: u32,
    value: OnceLock<T>,
}

impl<T: Send + Sync + 'static> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn get_or_init(&self, init: impl FnOnce() -> T) -> &'static T {
        loop {
            let forks = FORKS.load(Ordering::Relaxed);
            let seen = self.0.load(Ordering::Acquire);
            // SAFETY: the pointer is null or comes from `Box::into_raw` below, and a slot is never freed.
            if let Some(slot) = unsafe { seen.as_ref() }.filter(|slot| slot.forks == forks) {
                return slot.value.get_or_init(init);
            }
            if !WATCHING_FORKS.swap(true, Ordering::Relaxed) {
                // SAFETY: the handler only touches an atomic, which is safe in a forked child.
                unsafe { libc::pthread_atfork(None, None, Some(count_fork)) };
            }
            // A thread that loses this race leaks one empty slot.
            let fresh = Box::into_raw(Box::new(Slot { forks, value: OnceLock::new() }));
            let _ = self.0.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire);
        }
    }
}
