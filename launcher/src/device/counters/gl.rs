//! The counters of an OpenGL context that needs no display.

use fips_shim::counters::gl;
use glow::HasContext;

use super::Gpu;
use crate::device::scene::egl;
use crate::ui::error::Result;

pub fn open() -> Result<Gpu> {
    let context = egl::Context::create(1)?;
    let loader = |name: &std::ffi::CStr| context.address(name);
    // SAFETY: the context stays current on this thread until the process ends, and a `Gpu` cannot leave the thread.
    unsafe {
        let gl = glow::Context::from_loader_function_cstr(loader);
        let renderer = gl.get_parameter_string(glow::RENDERER);
        let has = |name: &str| gl.supported_extensions().contains(&format!("GL_{name}"));
        let counters = gl::open(has, &loader, &renderer).map(|extension| (extension.name(), extension as _));
        Ok(Gpu { renderer, counters })
    }
}
