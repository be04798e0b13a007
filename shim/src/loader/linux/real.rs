//! Finds the real functions, without ever finding the shim's.

use std::ffi::{CStr, c_char, c_void};
use std::num::NonZeroUsize;

use once_cell::race::OnceNonZeroUsize;

use crate::loader::Address;

pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
type GetProcAddress = unsafe extern "C" fn(*const c_char) -> Address;

pub const GLX_LIBRARIES: &[&CStr] = &[c"libGLX.so.0", c"libGL.so.1"];
pub const EGL_LIBRARIES: &[&CStr] = &[c"libEGL.so.1"];
const GL_LIBRARIES: &[&CStr] = &[c"libOpenGL.so.0", c"libGLESv2.so.2", c"libGLESv1_CM.so.1"];

/// The C library's own `dlsym`. These cells never block, since `dlsym` can be re-entered.
pub fn libc_dlsym() -> Dlsym {
    static FOUND: OnceNonZeroUsize = OnceNonZeroUsize::new();
    // Oldest first, where a version still resolves on a new glibc: a failed look-up would allocate.
    const VERSION: &CStr = if cfg!(target_arch = "x86_64") {
        c"GLIBC_2.2.5"
    } else if cfg!(target_arch = "x86") {
        c"GLIBC_2.0"
    } else {
        c"GLIBC_2.17"
    };
    let address = FOUND.get_or_init(|| {
        let find = |version: &CStr| {
            // SAFETY: both strings are C strings.
            NonZeroUsize::new(unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) } as usize)
        };
        find(VERSION).or_else(|| find(c"GLIBC_2.34")).expect("glibc has dlsym")
    });
    // SAFETY: it is the address of `dlsym`.
    unsafe { std::mem::transmute::<usize, Dlsym>(address.get()) }
}

/// The `dlsym` that the game would call without fips, which may be an overlay's.
pub fn next_dlsym() -> Dlsym {
    static FOUND: OnceNonZeroUsize = OnceNonZeroUsize::new();
    match FOUND.get_or_try_init(|| NonZeroUsize::new(look_up(libc::RTLD_NEXT, c"dlsym") as usize).ok_or(())) {
        // SAFETY: it is the address of a `dlsym`.
        Ok(address) => unsafe { std::mem::transmute::<usize, Dlsym>(address.get()) },
        Err(()) => libc_dlsym(),
    }
}

/// Never inlined, and never a tail call: glibc takes `RTLD_NEXT` to mean "after the caller".
#[inline(never)]
pub fn look_up(handle: *mut c_void, name: &CStr) -> Address {
    // SAFETY: the handle is a pseudo-handle or came from `dlopen`, and the name is a C string.
    std::hint::black_box(unsafe { libc_dlsym()(handle, name.as_ptr()) })
}

/// Opens a library only if it is loaded. The handle is never closed, since fips goes on using what it finds there.
pub(super) fn loaded(library: &CStr) -> Option<*mut c_void> {
    // SAFETY: the name is a C string, and nothing is loaded or run.
    Some(unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
        .filter(|handle| !handle.is_null())
}

/// The path of the library that holds an address. It is valid while that library is loaded.
pub fn library_of<'a>(address: Address) -> Option<&'a CStr> {
    // SAFETY: all zeroes is a valid `Dl_info`, and the call fills in a null or a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))
    }
}

/// Keeps a function callable, even if the game unloads its library and loads it again.
pub fn keep_loaded(function: Address) {
    library_of(function).and_then(loaded);
}

pub fn find_in(libraries: &[&CStr], name: &CStr) -> Option<Address> {
    libraries
        .iter()
        .filter_map(|library| loaded(library))
        .map(|handle| look_up(handle, name))
        .find(|&found| is_foreign(found))
}

fn is_foreign(address: Address) -> bool {
    !address.is_null() && library_of(address) != library_of(find as Address)
}

/// What a linked call to `name` would reach without fips, or null.
pub fn find(name: &CStr) -> Address {
    let by_get_proc_address = |(libraries, loader): (&[&CStr], &CStr)| {
        // SAFETY: a function of that name has this signature, and takes any C string.
        let found =
            unsafe { std::mem::transmute::<Address, GetProcAddress>(find_in(libraries, loader)?)(name.as_ptr()) };
        is_foreign(found).then_some(found)
    };
    // A plugin that links GL has it in a scope of its own, where `RTLD_NEXT` does not look.
    let found = Some(look_up(libc::RTLD_NEXT, name))
        .filter(|found| !found.is_null())
        .or_else(|| [GLX_LIBRARIES, EGL_LIBRARIES, GL_LIBRARIES].iter().find_map(|libraries| find_in(libraries, name)))
        .or_else(|| find_anywhere(name))
        .or_else(|| {
            [(EGL_LIBRARIES, c"eglGetProcAddress"), (GLX_LIBRARIES, c"glXGetProcAddressARB")]
                .into_iter()
                .find_map(by_get_proc_address)
        });
    found.inspect(|&found| keep_loaded(found));
    clear_error();
    found.unwrap_or(std::ptr::null())
}

/// For GL under a name that fips does not know, such as OSMesa's or a vendor's.
fn find_anywhere(name: &CStr) -> Option<Address> {
    let mut paths = Vec::new();
    super::objects::for_each(|object| paths.push(object.path.to_owned()));
    paths.iter().filter(|path| !path.is_empty()).find_map(|path| find_within(path, name))
}

/// Searches one library and those that it links, and leaves it free to be unloaded.
pub fn find_within(library: &CStr, name: &CStr) -> Option<Address> {
    let handle = loaded(library)?;
    let found = look_up(handle, name);
    // SAFETY: this undoes only the opening just above.
    unsafe { libc::dlclose(handle) };
    is_foreign(found).then_some(found)
}

/// The game's `dlerror` must tell only of the game's own calls.
pub fn clear_error() {
    // SAFETY: this call has no preconditions.
    unsafe { libc::dlerror() };
}
