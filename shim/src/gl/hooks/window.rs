//! GLX and EGL: contexts, presents and GetProcAddress. fips never uses the game's display connection.

use std::ffi::{CStr, c_char};

use super::AllHooks;
use super::contexts::{Creates, Destroys, MakesCurrent, Presents};
use super::prelude::*;
use crate::gl::api::Loader;
use crate::gl::current::{Binding, Connection, Doomed};
use crate::loader::real::{self, EGL_LIBRARIES, GLX_LIBRARIES};
use crate::loader::{Address, wrap_proc_address};

type Xid = usize;

static GLX: Binding = Binding {
    name: "glx",
    connect: |function| connect(function, GLX_LIBRARIES, c"glXGetProcAddressARB", c"glXGetCurrentContext"),
};
static EGL: Binding = Binding {
    name: "egl",
    connect: |function| connect(function, EGL_LIBRARIES, c"eglGetProcAddress", c"eglGetCurrentContext"),
};

hooks! {
    glXGetProcAddress glXGetProcAddressARB eglGetProcAddress (name: Ptr) -> Ptr => GetsAddress(name);

    glXCreateContext (display: Ptr, visual: Ptr, share: Ptr, direct: Int) -> Ptr => Creates(share);
    glXCreateNewContext glXCreateContextWithConfigSGIX (display: Ptr, config: Ptr, kind: Int, share: Ptr, direct: Int) -> Ptr => Creates(share);
    glXCreateContextAttribsARB (display: Ptr, config: Ptr, share: Ptr, direct: Int, attributes: Ptr) -> Ptr => Creates(share);
    glXDestroyContext (display: Ptr, context: Ptr) => Destroys(Doomed::Context(context));
    glXMakeCurrent (display: Ptr, drawable: Xid, context: Ptr) -> Int => MakesCurrent(&GLX, display, context, is_true);
    glXMakeContextCurrent glXMakeCurrentReadSGI (display: Ptr, draw: Xid, read: Xid, context: Ptr) -> Int => MakesCurrent(&GLX, display, context, is_true);
    glXSwapBuffers (display: Ptr, drawable: Xid) => Presents(drawable, |()| true);
    glXSwapBuffersMscOML (display: Ptr, drawable: Xid, target: i64, divisor: i64, remainder: i64) -> i64 => Presents(drawable, |count| count >= 0);
    glXCopySubBufferMESA (display: Ptr, drawable: Xid, x: Int, y: Int, width: Int, height: Int) => Presents(drawable, |()| true);
    glXWaitGL () => FINISHES;
    glXWaitVideoSyncSGI (divisor: Int, remainder: Int, count: Ptr) -> Int => before(|c| c.close_span());
    glXWaitForSbcOML (display: Ptr, drawable: Xid, target: i64, time: Ptr, refreshes: Ptr, swaps: Ptr) -> Int => before(|c| c.close_span());
    glXWaitForMscOML (display: Ptr, drawable: Xid, target: i64, divisor: i64, remainder: i64, time: Ptr, refreshes: Ptr, swaps: Ptr) -> Int => before(|c| c.close_span());

    eglCreateContext (display: Ptr, config: Ptr, share: Ptr, attributes: Ptr) -> Ptr => Creates(share);
    eglDestroyContext (display: Ptr, context: Ptr) -> Int => Destroys(Doomed::Context(context));
    eglTerminate (display: Ptr) -> Int => Destroys(Doomed::Display(display));
    eglMakeCurrent (display: Ptr, draw: Ptr, read: Ptr, context: Ptr) -> Int => MakesCurrent(&EGL, display, context, is_true);
    eglReleaseThread () -> Int => MakesCurrent(&EGL, std::ptr::null(), std::ptr::null(), is_true);
    eglSwapBuffers (display: Ptr, surface: Ptr) -> Int => Presents(surface as usize, is_true);
    eglSwapBuffersWithDamageKHR eglSwapBuffersWithDamageEXT (display: Ptr, surface: Ptr, rectangles: Ptr, count: Int) -> Int => Presents(surface as usize, is_true);
    eglSwapBuffersRegionNOK eglSwapBuffersRegion2NOK (display: Ptr, surface: Ptr, count: Int, rectangles: Ptr) -> Int => Presents(surface as usize, is_true);
    eglPostSubBufferNV (display: Ptr, surface: Ptr, x: Int, y: Int, width: Int, height: Int) -> Int => Presents(surface as usize, is_true);
    eglWaitGL eglWaitClient () -> Int => FINISHES;
    eglCreateSync eglCreateSyncKHR eglCreateSync64KHR (display: Ptr, kind: Enum, attributes: Ptr) -> Ptr => before(|c| c.close_span());
    eglClientWaitSync eglClientWaitSyncKHR (display: Ptr, sync: Ptr, flags: Int, timeout: u64) -> Int => before(|c| c.close_span());
    eglWaitSync eglWaitSyncKHR (display: Ptr, sync: Ptr, flags: Int) -> Int => before(|c| c.close_span());
    eglDupNativeFenceFDANDROID (display: Ptr, sync: Ptr) -> Int => before(|c| c.close_span());
}

fn is_true(result: Int) -> bool {
    result != 0
}

struct GetsAddress(Ptr);

impl Hook<Ptr> for GetsAddress {
    fn run(self, call: Call<impl Fn() -> Ptr + Copy>) -> Ptr {
        // SAFETY: the game passed the name as a C string.
        unsafe { wrap_proc_address::<AllHooks>(self.0, (call.real)()) }
    }
}

/// fips's own calls go to the library that made the context, which need not be the system's. If the game's call went
/// to a tracer or an overlay, they go past it.
fn connect(
    make_current: Address,
    libraries: &[&CStr],
    get_proc_address: &CStr,
    get_current: &CStr,
) -> Option<Connection> {
    let own = real::library_of(make_current);
    let file = own.and_then(|path| path.to_bytes().rsplit(|&byte| byte == b'/').next());
    let is_gl_library = file.is_some_and(|file| file.starts_with(b"libGL") || file.starts_with(b"libEGL"));
    let candidates: Vec<&CStr> =
        own.filter(|_| is_gl_library).into_iter().chain(libraries.iter().copied()).chain(own).collect();
    let found = [get_proc_address, get_current].map(|name| real::find_in(&candidates, name));
    real::clear_error();
    // SAFETY: the functions of these names have these signatures.
    let (get_proc_address, current_handle) = unsafe {
        (
            std::mem::transmute::<Address, extern "C" fn(*const c_char) -> Address>(found[0]?),
            std::mem::transmute::<Address, extern "C" fn() -> Address>(found[1]?),
        )
    };
    // Before EGL 1.5, GetProcAddress need not know the core functions.
    let loader: Loader = Box::new(move |name| {
        Some(get_proc_address(name.as_ptr())).filter(|found| !found.is_null()).unwrap_or_else(|| real::find(name))
    });
    Some(Connection { loader, current_handle })
}
