//! An OpenGL context that needs no display.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;

use crate::error::{Error, Result};

type Handle = *mut c_void;
type GetProcAddress = unsafe extern "C" fn(*const c_char) -> *const c_void;

const PLATFORM_DEVICE: u32 = 0x313F;
const PLATFORM_SURFACELESS: u32 = 0x31DD;
const VENDOR: i32 = 0x3053;
const NONE: i32 = 0x3038;
const SURFACE_TYPE: i32 = 0x3033;
const PBUFFER_BIT: i32 = 1;
const RENDERABLE_TYPE: i32 = 0x3040;
const RED_SIZE: i32 = 0x3024;
const WIDTH: i32 = 0x3057;
const HEIGHT: i32 = 0x3056;
const MAJOR_VERSION: i32 = 0x3098;
const MINOR_VERSION: i32 = 0x30FB;
/// The API, its bit in a configuration, and its version: OpenGL 3.3, or else OpenGL ES 3.0.
const APIS: [(u32, i32, [i32; 2]); 2] = [(0x30A2, 0x08, [3, 3]), (0x30A0, 0x40, [3, 0])];

macro_rules! functions {
    ($($field:ident = $name:literal fn($($argument:ty),*) -> $result:ty;)*) => {
        struct Egl {
            get_proc_address: GetProcAddress,
            $($field: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Egl {
            fn load(get_proc_address: GetProcAddress) -> Option<Self> {
                // SAFETY: each name has this signature in EGL, and a null address becomes `None`.
                Some(Self { get_proc_address, $($field: unsafe {
                    std::mem::transmute::<*const c_void, Option<unsafe extern "C" fn($($argument),*) -> $result>>(
                        get_proc_address($name.as_ptr()),
                    )
                }?,)* })
            }
        }
    };
}

functions! {
    get_display = c"eglGetPlatformDisplayEXT" fn(u32, Handle, *const i32) -> Handle;
    query_devices = c"eglQueryDevicesEXT" fn(i32, *mut Handle, *mut i32) -> u32;
    initialize = c"eglInitialize" fn(Handle, *mut i32, *mut i32) -> u32;
    query_string = c"eglQueryString" fn(Handle, i32) -> *const c_char;
    bind_api = c"eglBindAPI" fn(u32) -> u32;
    choose_config = c"eglChooseConfig" fn(Handle, *const i32, *mut Handle, i32, *mut i32) -> u32;
    create_pbuffer = c"eglCreatePbufferSurface" fn(Handle, Handle, *const i32) -> Handle;
    create_context = c"eglCreateContext" fn(Handle, Handle, Handle, *const i32) -> Handle;
    make_current = c"eglMakeCurrent" fn(Handle, Handle, Handle, Handle) -> u32;
    swap_buffers = c"eglSwapBuffers" fn(Handle, Handle) -> u32;
}

/// Current on the thread that made it, until the process ends.
pub struct Context {
    egl: Egl,
    display: Handle,
    surface: Handle,
}

impl Context {
    /// Its surface is a square of `size` pixels.
    pub fn create(size: i32) -> Result<Self> {
        let hint = "install an OpenGL driver; on Debian or Ubuntu: apt install libegl1 libegl-mesa0 libgl1-mesa-dri";
        // SAFETY: this is the system's EGL, which is never unloaded, and the symbol has this signature.
        let get_proc_address = unsafe {
            let library = Library::new("libEGL.so.1")
                .map_err(|error| Error::new(format!("cannot load libEGL.so.1: {error}"), hint))?;
            Box::leak(Box::new(library)).get::<GetProcAddress>(b"eglGetProcAddress").ok().map(|symbol| *symbol)
        };
        let context = get_proc_address.and_then(Egl::load).and_then(|egl| {
            let (display, surface) = egl.displays().find_map(|display| Some((display, egl.bind(display, size)?)))?;
            Some(Self { egl, display, surface })
        });
        context.ok_or_else(|| Error::new("EGL offers no OpenGL 3.3 or OpenGL ES 3.0 context without a display", hint))
    }

    pub fn address(&self, name: &CStr) -> *const c_void {
        // SAFETY: the name is a C string.
        unsafe { (self.egl.get_proc_address)(name.as_ptr()) }
    }

    pub fn swap(&self) {
        // SAFETY: both handles came from this EGL.
        unsafe { (self.egl.swap_buffers)(self.display, self.surface) };
    }
}

impl Egl {
    /// Best first. NVIDIA's driver is reached through its devices; Mesa's surfaceless platform would fall back to
    /// software there. Elsewhere that platform is the one that obeys Mesa's variables.
    fn displays(&self) -> impl Iterator<Item = Handle> {
        let (mut devices, mut count) = ([null_mut(); 16], 0);
        let has_nvidia =
            std::path::Path::new("/dev/nvidiactl").exists() && std::env::var_os("LIBGL_ALWAYS_SOFTWARE").is_none();
        let mut devices = move || {
            // SAFETY: the array is as long as the call is told.
            unsafe { (self.query_devices)(devices.len() as i32, devices.as_mut_ptr(), &mut count) };
            devices.into_iter().take(count as usize).filter_map(|device| self.open(PLATFORM_DEVICE, device))
        };
        let nvidia = has_nvidia.then(|| devices().find(|&display| self.is_nvidia(display))).flatten();
        let surfaceless = std::iter::once_with(|| self.open(PLATFORM_SURFACELESS, null_mut())).flatten();
        nvidia.into_iter().chain(surfaceless).chain(std::iter::once_with(devices).flatten())
    }

    fn open(&self, platform: u32, native: Handle) -> Option<Handle> {
        // SAFETY: `native` is null or a device of this EGL, and the other pointers may be null.
        unsafe {
            let display = (self.get_display)(platform, native, std::ptr::null());
            (!display.is_null() && (self.initialize)(display, null_mut(), null_mut()) != 0).then_some(display)
        }
    }

    fn is_nvidia(&self, display: Handle) -> bool {
        // SAFETY: the display is initialised, and the result is null or a C string.
        unsafe {
            let vendor = (self.query_string)(display, VENDOR);
            !vendor.is_null() && CStr::from_ptr(vendor).to_bytes().starts_with(b"NVIDIA")
        }
    }

    /// Makes a context current, and returns its surface.
    fn bind(&self, display: Handle, size: i32) -> Option<Handle> {
        APIS.into_iter().find_map(|(api, bit, [major, minor])| {
            let (mut config, mut count) = (null_mut(), 0);
            let wanted = [SURFACE_TYPE, PBUFFER_BIT, RENDERABLE_TYPE, bit, RED_SIZE, 8, NONE];
            // SAFETY: every list ends with `NONE`, and every handle is checked before it is used.
            unsafe {
                ((self.bind_api)(api) != 0
                    && (self.choose_config)(display, wanted.as_ptr(), &mut config, 1, &mut count) != 0
                    && count > 0)
                    .then_some(())?;
                let surface = (self.create_pbuffer)(display, config, [WIDTH, size, HEIGHT, size, NONE].as_ptr());
                let version = [MAJOR_VERSION, major, MINOR_VERSION, minor, NONE];
                let context = (self.create_context)(display, config, null_mut(), version.as_ptr());
                (!surface.is_null()
                    && !context.is_null()
                    && (self.make_current)(display, surface, surface, context) != 0)
                    .then_some(surface)
            }
        })
    }
}
