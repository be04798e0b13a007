//! Asks the driver which images the next call reads and writes.

use super::uniforms::uniforms;
use crate::gl::api::{Gl, read};
use crate::gl::surface::{attached, bound_framebuffer, draw_buffers};
use crate::gl::work::Work;
use crate::wire::experiments::{Access, Resource};
use crate::wire::{Builtin, ProgramKey};

/// A program's samplers and images.
#[derive(Default)]
pub struct Inputs {
    program: u32,
    /// Each one's location, and the name of the binding that it reads.
    samplers: Vec<(i32, u32)>,
    images: Vec<i32>,
}

fn binding_of(sampler: u32) -> Option<u32> {
    Some(match sampler {
        0x8B5E | 0x8B62 | 0x8DCA | 0x8DD2 => glow::TEXTURE_BINDING_2D,
        0x8B5F | 0x8DCB | 0x8DD3 => glow::TEXTURE_BINDING_3D,
        0x8B60 | 0x8DC5 | 0x8DCC | 0x8DD4 => glow::TEXTURE_BINDING_CUBE_MAP,
        0x8B63 | 0x8B64 | 0x8DCD | 0x8DD5 => glow::TEXTURE_BINDING_RECTANGLE,
        0x8DC1 | 0x8DC4 | 0x8DCF | 0x8DD7 => glow::TEXTURE_BINDING_2D_ARRAY,
        0x8B5D | 0x8B61 | 0x8DC9 | 0x8DD1 => glow::TEXTURE_BINDING_1D,
        0x8DC0 | 0x8DC3 | 0x8DCE | 0x8DD6 => glow::TEXTURE_BINDING_1D_ARRAY,
        0x900C..=0x900F => glow::TEXTURE_BINDING_CUBE_MAP_ARRAY,
        0x9108..=0x910A => glow::TEXTURE_BINDING_2D_MULTISAMPLE,
        0x910B..=0x910D => glow::TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY,
        _ => return None,
    })
}

fn attachment(gl: &Gl, point: u32) -> Option<Resource> {
    attached(gl, point)
        .map(|[kind, name]| if kind == glow::TEXTURE { Resource::Texture(name) } else { Resource::Renderbuffer(name) })
}

impl Inputs {
    pub fn of(gl: &Gl, program: u32) -> Self {
        let uniforms = uniforms(gl, program);
        let samplers = uniforms.iter().filter_map(|uniform| Some((uniform.location, binding_of(uniform.kind)?)));
        let images = uniforms.iter().filter(|uniform| (0x904C..=0x906C).contains(&uniform.kind));
        Self { program, samplers: samplers.collect(), images: images.map(|uniform| uniform.location).collect() }
    }

    pub fn has_images(&self) -> bool {
        !self.images.is_empty()
    }

    /// `None` for one that is not below the limit of that name, as a bindless handle is not.
    fn unit(&self, gl: &Gl, location: i32, limit: u32) -> Option<u32> {
        // SAFETY: there is room for a unit, and for a handle.
        let unit = read(|value: *mut [i32; 4]| unsafe { gl.get_uniform(self.program, location, value.cast()) })[0];
        Some(unit as u32).filter(|&unit| unit < gl.integer(limit))
    }

    /// The images that are bound for anything but `access`.
    fn images_unless(&self, gl: &Gl, access: u32) -> impl Iterator<Item = Resource> {
        let units = self.images.iter().filter_map(|&location| self.unit(gl, location, glow::MAX_IMAGE_UNITS));
        let units = units.filter(move |&unit| gl.integer_at(glow::IMAGE_BINDING_ACCESS, unit) != access);
        units.map(|unit| Resource::Texture(gl.integer_at(glow::IMAGE_BINDING_NAME, unit)))
    }

    /// As in [`Access::target`].
    pub fn target(&self, gl: &Gl, work: Work) -> Vec<Resource> {
        let mut target = match bound_framebuffer(gl) {
            _ if !work.uses_framebuffer() => Vec::new(),
            0 => vec![Resource::Window],
            name => {
                let colours =
                    Vec::from_iter(draw_buffers(gl, name).into_iter().filter_map(|point| attachment(gl, point)));
                if colours.is_empty() { Vec::from_iter(attachment(gl, glow::DEPTH_ATTACHMENT)) } else { colours }
            }
        };
        target.extend(self.images_unless(gl, glow::READ_ONLY));
        target
    }

    pub fn access(&self, gl: &Gl, work: Work, program: ProgramKey) -> Access {
        let mut reads: Vec<Resource> = self.images_unless(gl, glow::WRITE_ONLY).collect();
        if !self.samplers.is_empty() {
            let active = gl.integer(glow::ACTIVE_TEXTURE);
            reads.extend(self.samplers.iter().filter_map(|&(location, binding)| {
                gl.active_texture(glow::TEXTURE0 + self.unit(gl, location, glow::MAX_COMBINED_TEXTURE_IMAGE_UNITS)?);
                Some(Resource::Texture(gl.integer(binding)))
            }));
            gl.active_texture(active);
        } else if program == Builtin::FixedFunction.key() && gl.support.legacy && gl.is_enabled(glow::TEXTURE_2D) != 0 {
            reads.push(Resource::Texture(gl.integer(glow::TEXTURE_BINDING_2D)));
        }
        let is_draw = work.uses_framebuffer() && !matches!(work, Work::Operation(_));
        let tests_depth = is_draw && gl.is_enabled(glow::DEPTH_TEST) != 0 && gl.integer(glow::DEPTH_WRITEMASK) != 0;
        let writes_depth = work.uses_framebuffer() && (tests_depth || !is_draw) && bound_framebuffer(gl) != 0;
        Access {
            program,
            reads,
            target: self.target(gl, work),
            depth: writes_depth.then(|| attachment(gl, glow::DEPTH_ATTACHMENT)).flatten(),
            blends: is_draw && gl.is_enabled(glow::BLEND) != 0,
        }
    }
}
