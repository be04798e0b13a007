//! Interposes `dlsym`. The export jumps to where [`route`] says, so `RTLD_NEXT` and `RTLD_DEFAULT` keep their meaning.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::HookTable;
use super::real::{self, Dlsym};
use crate::loader::Address;

pub unsafe extern "C" fn route<T: HookTable>(handle: *mut c_void, name: *const c_char, caller: Address) -> Dlsym {
    super::dlopen::catch_up::<T>();
    // A sanitizer calls `dlsym` before its own `strlen` works, so other names are told apart without one.
    // SAFETY: the name is null or a C string, and a byte is read only if the one before it is not the last.
    let name = unsafe {
        let starts_like_gl = |at: usize| *name.add(at) as u8 == b'g' && *name.add(at + 1) as u8 == b'l';
        (!name.is_null() && (starts_like_gl(0) || *name as u8 == b'e' && starts_like_gl(1)))
            .then(|| CStr::from_ptr(name))
    };
    let Some((name, entry)) = name.and_then(|name| Some((name, T::find(name)?))) else { return real::next_dlsym() };
    if handle != libc::RTLD_DEFAULT && handle != libc::RTLD_NEXT {
        return in_library::<T>;
    }
    // The shim's export must not make a function seem to be there when nothing else defines it.
    let finds_export =
        if handle == libc::RTLD_NEXT { is_before_shim(caller) } else { real::look_up(handle, name) == entry.export };
    if !finds_export || !real::look_up(libc::RTLD_NEXT, name).is_null() {
        return real::next_dlsym();
    }
    let in_callers_scope = handle == libc::RTLD_DEFAULT
        && real::library_of(caller).and_then(|library| real::find_within(library, name)).is_some();
    if in_callers_scope { real::next_dlsym() } else { behind_shim }
}

/// Fails as the real one would, `dlerror` and all.
unsafe extern "C" fn behind_shim(_: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: `route` has seen that the name is a C string.
    real::look_up(libc::RTLD_NEXT, unsafe { CStr::from_ptr(name) }).cast_mut()
}

unsafe extern "C" fn in_library<T: HookTable>(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    static LAST_KEPT: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: these are the game's own arguments, and `route` has seen that the name is a C string.
    let (found, name) = unsafe { (real::next_dlsym()(handle, name), CStr::from_ptr(name)) };
    let Some(entry) = T::find(name).filter(|_| !found.is_null()) else { return found };
    if found.cast_const() == entry.export {
        // The handle is the main program's, which searches everything.
        return if real::look_up(libc::RTLD_NEXT, name).is_null() { std::ptr::null_mut() } else { found };
    }
    // Finding an address's library is slow, and a game asks one library for hundreds of names.
    if LAST_KEPT.swap(handle as usize, Relaxed) != handle as usize || name.to_bytes().ends_with(b"Current") {
        real::keep_loaded(found);
        real::clear_error();
    }
    entry.wrap(found).cast_mut()
}

/// Whether `RTLD_NEXT` from this address passes through the shim.
fn is_before_shim(caller: Address) -> bool {
    /// The public start of glibc's `link_map`.
    #[repr(C)]
    struct Link {
        _address_name_and_dynamic: [usize; 3],
        next: *const Link,
    }
    const RTLD_DL_LINKMAP: c_int = 2;
    let link_of = |address: Address| {
        let mut link: *const Link = std::ptr::null();
        // SAFETY: both results have valid places.
        unsafe { libc::dladdr1(address, &mut std::mem::zeroed(), (&raw mut link).cast(), RTLD_DL_LINKMAP) };
        link
    };
    let (caller, shim) = (link_of(caller), link_of(behind_shim as Address));
    // SAFETY: the loader's list is valid, and the part that leads up to a preload never changes.
    let next = |&link: &*const Link| Some(unsafe { (*link).next }).filter(|&next| !next.is_null() && link != shim);
    let mut start =
        std::iter::successors(Some(main_link()).filter(|link| !link.is_null()).map(|link| link.cast::<Link>()), next);
    start.any(|link| link == caller)
}

/// The main program's place in the loader's list, which is also its handle.
fn main_link() -> Address {
    // SAFETY: a null name opens the main program, which is always loaded.
    unsafe { libc::dlopen(std::ptr::null(), libc::RTLD_LAZY) }
}
