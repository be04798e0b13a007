//! Watches `dlopen`, and changes nothing in it.
//!
//! glibc searches the run path of the caller, whom it knows by the return address. So, like `dlsym`, the export only
//! jumps on, and the shim never sees the call return. It catches up at the next `dlsym` or `dlopen`, which is how a
//! program gets into a library that it has opened.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use once_cell::race::{OnceNonZeroUsize, OnceRef};

use super::deepbind::Opening;
use super::{HookTable, objects, real};
use crate::loader::Address;

static WATCHER: OnceRef<fn(&[u8])> = OnceRef::new();
static HAS_NEW_LIBRARIES: AtomicBool = AtomicBool::new(false);
/// A sanitizer calls `dlsym` before thread-locals work, so they are not touched until this is set.
static HAS_SEEN_DEEPBIND: AtomicBool = AtomicBool::new(false);
thread_local!(static OPENING: Cell<Option<ManuallyDrop<Opening>>> = const { Cell::new(None) });

/// Has `watcher` told the file name of each library, now and as more are loaded. It must not call the loader.
pub fn watch_libraries(watcher: &'static fn(&[u8])) {
    let _ = WATCHER.set(watcher);
    objects::for_each(|object| watcher(object.file()));
}

/// The `dlopen` that the game would call without fips.
pub fn next_dlopen() -> Address {
    static FOUND: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let find = || NonZeroUsize::new(real::look_up(libc::RTLD_NEXT, c"dlopen") as usize).expect("glibc has dlopen");
    FOUND.get_or_init(find).get() as Address
}

pub unsafe extern "C" fn route<T: HookTable>(name: *const c_char, flags: c_int, _caller: Address) -> Address {
    // The shim's own calls come here too, and all end at this test.
    if !name.is_null() && flags & libc::RTLD_NOLOAD == 0 {
        catch_up::<T>();
        HAS_NEW_LIBRARIES.store(true, Relaxed);
        // Another interposer may drop the flag, and then the library's symbols are not bound as `deepbind` assumes.
        let goes_to_glibc = || real::library_of(next_dlopen()) == real::library_of(real::libc_dlsym() as Address);
        if flags & libc::RTLD_DEEPBIND != 0 && goes_to_glibc() {
            HAS_SEEN_DEEPBIND.store(true, Relaxed);
            // SAFETY: the game passes a C string.
            OPENING.set(Some(ManuallyDrop::new(Opening::new(unsafe { CStr::from_ptr(name) }))));
        }
    }
    next_dlopen()
}

/// Deals with the libraries that have been opened since the last call.
pub fn catch_up<T: HookTable>() {
    if HAS_NEW_LIBRARIES.swap(false, Relaxed)
        && let Some(watcher) = WATCHER.get()
    {
        objects::for_each(|object| watcher(object.file()));
    }
    if HAS_SEEN_DEEPBIND.load(Relaxed)
        && let Some(opening) = OPENING.take()
    {
        ManuallyDrop::into_inner(opening).hook::<T>(&[
            (c"dlsym", real::next_dlsym() as Address, libc::dlsym as Address),
            (c"dlopen", next_dlopen(), libc::dlopen as Address),
        ]);
    }
}
