//! An OpenGL context that needs no display.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;

use super::DEVICE_VARIABLE;
use crate::ui::error::{Error, Result};

type Handle = *mut c_void;
type GetProcAddress = unsafe extern "C" fn(*const c_char) -> *const c_void;

const PLATFORM_DEVICE: u32 = 0x313F;
const PLATFORM_SURFACELESS: u32 = 0x31DD;
const VENDOR: i32 = 0x3053;
const EXTENSIONS: i32 = 0x3055;
const NONE: i32 = 0x3038;
const SURFACE_TYPE: i32 = 0x3033;
const PBUFFER_BIT: i32 = 1;
const RENDERABLE_TYPE: i32 = 0x3040;
const RED_SIZE: i32 = 0x3024;
const WIDTH: i32 = 0x3057;
const HEIGHT: i32 = 0x3056;
const MAJOR_VERSION: i32 = 0x3098;
const MINOR_VERSION: i32 = 0x30FB;
const DEBUG: i32 = 0x31B0;
/// The API, its bit in a configuration, and the context's attributes.
type Api = (u32, i32, [i32; 5]);
const GL: (u32, i32) = (0x30A2, 0x08);
const GLES: (u32, i32) = (0x30A0, 0x40);
/// OpenGL with and without compute, or else OpenGL ES.
const APIS: &[Api] = &[
    (GL.0, GL.1, [MAJOR_VERSION, 4, MINOR_VERSION, 3, NONE]),
    (GL.0, GL.1, [MAJOR_VERSION, 3, MINOR_VERSION, 3, NONE]),
    (GLES.0, GLES.1, [MAJOR_VERSION, 3, MINOR_VERSION, 0, NONE]),
];
const INSTALL: &str = "install an OpenGL driver; on Debian or Ubuntu: apt install libegl1 libegl-mesa0 libgl1-mesa-dri";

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
    query_device = c"eglQueryDeviceStringEXT" fn(Handle, i32) -> *const c_char;
    get_gl_string = c"glGetString" fn(u32) -> *const c_char;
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
        Self::of_first(APIS, size)
    }

    /// A debug context. Asking for an old version gets the newest that still takes old shaders.
    pub fn for_compiling(is_es: bool) -> Result<Self> {
        let (api, bit) = if is_es { GLES } else { GL };
        Self::of_first(&[(api, bit, [MAJOR_VERSION, 2, DEBUG, 1, NONE])], 1)
    }

    fn of_first(apis: &[Api], size: i32) -> Result<Self> {
        let egl = Egl::of_system()?;
        let bound = egl.displays().find_map(|display| Some((display, egl.bind(display, apis, size)?)));
        let (display, surface) = bound.ok_or_else(no_context)?;
        Ok(Self { egl, display, surface })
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

fn no_context() -> Error {
    match std::env::var(DEVICE_VARIABLE) {
        Ok(number) => Error::new(format!("device {number} gives no OpenGL context"), "`fips doctor` lists the devices"),
        Err(_) => Error::new("EGL offers no OpenGL 3.3 or OpenGL ES 3.0 context without a display", INSTALL),
    }
}

fn owned(text: *const c_char) -> String {
    // SAFETY: EGL and GL return null or a C string.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// Each device's renderer, by its number.
pub fn devices() -> Vec<String> {
    let Ok(egl) = Egl::of_system() else { return Vec::new() };
    let renderer = |device| {
        egl.bind(egl.open(PLATFORM_DEVICE, device)?, APIS, 1)?;
        // SAFETY: a context is current.
        Some(owned(unsafe { (egl.get_gl_string)(glow::RENDERER) }))
    };
    egl.devices().into_iter().map(|device| renderer(device).unwrap_or_else(|| "gives no context".to_owned())).collect()
}

/// If so, a game may not use the one that the scenes do.
pub fn has_several_gpus() -> bool {
    Egl::of_system().is_ok_and(|egl| {
        // SAFETY: the device is one of this EGL's.
        let is_gpu = |&device: &Handle| !owned(unsafe { (egl.query_device)(device, EXTENSIONS) }).contains("software");
        egl.devices().into_iter().filter(is_gpu).count() > 1
    })
}

/// Whether a program gets NVIDIA's GPU. On a hybrid laptop it gets the other, unless it asks.
fn defaults_to_nvidia() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| value != "0");
    let is_other_gpu = |node: std::fs::DirEntry| {
        let driver = node.path().join("device/driver").read_link();
        node.file_name().to_string_lossy().starts_with("renderD")
            && driver.is_ok_and(|driver| !driver.ends_with("nvidia"))
    };
    let is_hybrid = || std::fs::read_dir("/sys/class/drm").into_iter().flatten().flatten().any(is_other_gpu);
    std::path::Path::new("/dev/nvidiactl").exists()
        && !is_set("LIBGL_ALWAYS_SOFTWARE")
        && (is_set("__NV_PRIME_RENDER_OFFLOAD") || !is_hybrid())
}

impl Egl {
    fn of_system() -> Result<Self> {
        // SAFETY: this is the system's EGL, which is never unloaded, and the symbol has this signature.
        let get_proc_address = unsafe {
            let library = Library::new("libEGL.so.1")
                .map_err(|error| Error::new(format!("cannot load libEGL.so.1: {error}"), INSTALL))?;
            Box::leak(Box::new(library)).get::<GetProcAddress>(b"eglGetProcAddress").ok().map(|symbol| *symbol)
        };
        get_proc_address.and_then(Self::load).ok_or_else(no_context)
    }

    fn devices(&self) -> Vec<Handle> {
        let (mut devices, mut count) = (vec![null_mut(); 16], 0);
        // SAFETY: the list is as long as the call is told.
        unsafe { (self.query_devices)(devices.len() as i32, devices.as_mut_ptr(), &mut count) };
        devices.truncate(count as usize);
        devices
    }

    /// Best first. NVIDIA's driver is reached through its devices; Mesa's surfaceless platform would fall back to
    /// software there. Elsewhere that platform is the one that obeys Mesa's variables.
    fn displays(&self) -> Box<dyn Iterator<Item = Handle> + '_> {
        let open = |device| self.open(PLATFORM_DEVICE, device);
        if let Ok(number) = std::env::var(DEVICE_VARIABLE) {
            let device = number.parse().ok().and_then(|number: usize| self.devices().get(number).copied());
            return Box::new(device.and_then(open).into_iter());
        }
        let devices = move || self.devices().into_iter().filter_map(open);
        let nvidia = defaults_to_nvidia().then(|| devices().find(|&display| self.is_nvidia(display))).flatten();
        let surfaceless = std::iter::once_with(|| self.open(PLATFORM_SURFACELESS, null_mut())).flatten();
        Box::new(nvidia.into_iter().chain(surfaceless).chain(std::iter::once_with(devices).flatten()))
    }

    fn open(&self, platform: u32, native: Handle) -> Option<Handle> {
        // SAFETY: `native` is null or a device of this EGL, and the other pointers may be null.
        unsafe {
            let display = (self.get_display)(platform, native, std::ptr::null());
            (!display.is_null() && (self.initialize)(display, null_mut(), null_mut()) != 0).then_some(display)
        }
    }

    fn is_nvidia(&self, display: Handle) -> bool {
        // SAFETY: the display is initialised.
        owned(unsafe { (self.query_string)(display, VENDOR) }).starts_with("NVIDIA")
    }

    /// Makes a context current, and returns its surface.
    fn bind(&self, display: Handle, apis: &[Api], size: i32) -> Option<Handle> {
        apis.iter().find_map(|&(api, bit, attributes)| {
            let (mut config, mut count) = (null_mut(), 0);
            let wanted = [SURFACE_TYPE, PBUFFER_BIT, RENDERABLE_TYPE, bit, RED_SIZE, 8, NONE];
            // SAFETY: every list ends with `NONE`, and every handle is checked before it is used.
            unsafe {
                ((self.bind_api)(api) != 0
                    && (self.choose_config)(display, wanted.as_ptr(), &mut config, 1, &mut count) != 0
                    && count > 0)
                    .then_some(())?;
                let surface = (self.create_pbuffer)(display, config, [WIDTH, size, HEIGHT, size, NONE].as_ptr());
                let context = (self.create_context)(display, config, null_mut(), attributes.as_ptr());
                (!surface.is_null()
                    && !context.is_null()
                    && (self.make_current)(display, surface, surface, context) != 0)
                    .then_some(surface)
            }
        })
    }
}
