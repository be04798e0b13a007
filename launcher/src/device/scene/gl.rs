//! The scenes' renderer on OpenGL.

use glow::HasContext;

use super::{Load, Renderer, egl};
use crate::ui::error::{Error, Result};

const SIZE: i32 = 256;
/// The vertices in a unit of each load.
const VERTEX_UNIT: i32 = 384;
const STRIP: i32 = 6;

const WORK: &str = "
vec4 work(vec4 value) {
    for (int step = 0; step < STEPS; step++)
        value = sin(value * 1.7 + value.yzwx);
    return value;
}
";

/// The corners of a triangle all but coincide, so it covers no pixel, yet no driver can know that beforehand.
const POINT_LIKE_TRIANGLES: &str = "
out vec4 seed;

void main() {
    seed = work(vec4(float(gl_VertexID % 97), 0.2, 0.3, 0.4));
    gl_Position = vec4(seed.xy * 1e-6 + seed.zw * 1e-6, 0.0, 1.0);
}
";

/// Each six vertices make a strip 8 pixels high. Their order spreads even a few of them over the whole surface.
const STRIPS: &str = "
out vec4 seed;

void main() {
    int corner = gl_VertexID % 6, row = gl_VertexID / 6 * 9 % 32;
    float x = float(corner % 2), y = float(row + int(corner == 2 || corner > 3)) / 32.0;
    seed = vec4(x, y, 0.3, 0.4);
    gl_Position = vec4(2.0 * x - 1.0, 2.0 * y - 1.0, 0.0, 1.0);
}
";

/// The vertices from `strips` on make triangles that cover no pixel.
const MIXED: &str = "
uniform int strips;
out vec4 seed;

void main() {
    int corner = gl_VertexID % 6, row = gl_VertexID / 6 * 9 % 32;
    seed = vec4(float(corner % 2), float(row + int(corner == 2 || corner > 3)) / 32.0, 0.3, 0.4);
    gl_Position = vec4(2.0 * seed.xy - 1.0, 0.0, 1.0);
    if (gl_VertexID >= strips) {
        seed = work(vec4(float(gl_VertexID % 97), 0.2, 0.3, 0.4));
        gl_Position = vec4(seed.xy * 1e-6 + seed.zw * 1e-6, 0.0, 1.0);
    }
}
";

/// It all but never stores, yet no driver can leave the work out.
const COMPUTE: &str = "
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Result { vec4 result; };

void main() {
    vec4 value = work(vec4(float(gl_GlobalInvocationID.x % 97u), float(gl_WorkGroupID.y), 0.3, 0.4));
    if (value.x + value.y + value.z + value.w > 3.9999999)
        result = value;
}
";
/// Every driver allows this many work groups in each direction.
const MAX_GROUPS: u32 = 65_535;

pub struct Gl {
    context: egl::Context,
    gl: glow::Context,
    /// Each with the number of vertices in a unit of its work, which is 0 for compute.
    programs: Vec<(glow::Program, i32)>,
    last_frame: Option<glow::Fence>,
}

pub fn open() -> Result<Gl> {
    let context = egl::Context::create(SIZE)?;
    // SAFETY: a context of at least OpenGL 3.3 or ES 3.0 is current on this thread from here on. That is all that
    // this and every later GL call in this file need: none of them takes a pointer.
    let gl = unsafe {
        let gl = glow::Context::from_loader_function_cstr(|name| context.address(name));
        gl.bind_vertex_array(gl.create_vertex_array().ok());
        // Blending keeps a GPU from skipping pixels that a later strip covers.
        gl.enable(glow::BLEND);
        gl.blend_func(glow::SRC_ALPHA, glow::ONE_MINUS_SRC_ALPHA);
        gl
    };
    Ok(Gl { context, gl, programs: Vec::new(), last_frame: None })
}

fn fragment_shader(colour: &str) -> String {
    format!("\nin vec4 seed;\nout vec4 colour;\n\nvoid main() {{\n    colour = {colour};\n}}\n")
}

impl Gl {
    pub const MIXED_STEPS: u32 = 32;

    fn link(&mut self, label: &str, steps: u32, shaders: &[(u32, String)], vertices: i32) -> Result<usize> {
        let gl = &self.gl;
        let version = match (gl.version().is_embedded, vertices) {
            (true, 0) => "310 es\nprecision highp float;",
            (true, _) => "300 es\nprecision highp float;",
            (false, 0) => "430 core",
            (false, _) => "330 core",
        };
        let failed =
            |log: String| Error::new(format!("the driver refused the shader \"{label}\": {log}"), "please report this");
        // SAFETY: see `open`.
        unsafe {
            let program = gl.create_program().map_err(failed)?;
            for (stage, body) in shaders {
                let shader = gl.create_shader(*stage).map_err(failed)?;
                gl.shader_source(
                    shader,
                    &format!("#version {version}\n#define SHADER_NAME \"{label}\"\n#define STEPS {steps}\n{body}"),
                );
                gl.compile_shader(shader);
                gl.attach_shader(program, shader);
            }
            gl.link_program(program);
            if !gl.get_program_link_status(program) {
                return Err(failed(gl.get_program_info_log(program)));
            }
            self.programs.push((program, vertices));
        }
        Ok(self.programs.len() - 1)
    }

    pub fn has_compute(&self) -> bool {
        let version = self.gl.version();
        (version.major, version.minor) >= if version.is_embedded { (3, 1) } else { (4, 3) }
    }

    /// A unit of its work is 64 invocations.
    pub fn compute_program(&mut self, label: &str) -> Result<usize> {
        // SAFETY: see `open`.
        unsafe {
            self.gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, 0, self.gl.create_buffer().ok());
            self.gl.buffer_data_size(glow::SHADER_STORAGE_BUFFER, 16, glow::DYNAMIC_COPY);
        }
        self.link(label, 256, &[(glow::COMPUTE_SHADER, WORK.to_owned() + COMPUTE)], 0)
    }

    /// A program for [`Self::draw_mixed`].
    pub fn mixed_program(&mut self, label: &str) -> Result<usize> {
        let fragment = WORK.to_owned() + &fragment_shader("work(seed)");
        let shaders = [(glow::VERTEX_SHADER, WORK.to_owned() + MIXED), (glow::FRAGMENT_SHADER, fragment)];
        self.link(label, Self::MIXED_STEPS, &shaders, VERTEX_UNIT)
    }

    /// One draw with these amounts of each load.
    pub fn draw_mixed(&mut self, program: usize, vertex_load: u32, fragment_load: u32) {
        let (program, strips) = (self.programs[program].0, STRIP.saturating_mul(fragment_load as i32));
        // SAFETY: see `open`. The shaders read no vertex data.
        unsafe {
            self.gl.use_program(Some(program));
            self.gl.uniform_1_i32(self.gl.get_uniform_location(program, "strips").as_ref(), strips);
            self.gl.draw_arrays(
                glow::TRIANGLES,
                0,
                strips.saturating_add(VERTEX_UNIT.saturating_mul(vertex_load as i32)),
            );
        }
    }

    /// Presents as a window does, which waits for the frame before.
    pub fn present_queued(&mut self) {
        // SAFETY: see `open`.
        unsafe {
            let this_frame = self.gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0).ok();
            self.gl.flush();
            if let Some(fence) = std::mem::replace(&mut self.last_frame, this_frame) {
                self.gl.client_wait_sync(fence, 0, i32::MAX);
                self.gl.delete_sync(fence);
            }
        }
        self.context.swap();
    }
}

impl Renderer for Gl {
    fn name(&self) -> String {
        // SAFETY: see `open`.
        unsafe { self.gl.get_parameter_string(glow::RENDERER) }
    }

    fn program(&mut self, label: &str, load: Load) -> Result<usize> {
        let (steps, vertex, fragment, vertices) = match load {
            Load::Vertex(steps) => {
                (steps, WORK.to_owned() + POINT_LIKE_TRIANGLES, fragment_shader("seed"), VERTEX_UNIT)
            }
            Load::Fragment(steps) => {
                (steps, STRIPS.to_owned(), WORK.to_owned() + &fragment_shader("work(seed)"), STRIP)
            }
        };
        self.link(label, steps, &[(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)], vertices)
    }

    fn draw(&mut self, program: usize, amount: u32) {
        let (program, vertices) = self.programs[program];
        // SAFETY: see `open`. The shaders read no vertex data.
        unsafe {
            self.gl.use_program(Some(program));
            if vertices == 0 {
                let rows = amount.div_ceil(MAX_GROUPS);
                self.gl.dispatch_compute(amount / rows, rows, 1);
            } else {
                self.gl.draw_arrays(glow::TRIANGLES, 0, vertices.saturating_mul(amount as i32));
            }
        }
    }

    fn clear(&mut self) {
        // SAFETY: see `open`.
        unsafe { self.gl.clear(glow::COLOR_BUFFER_BIT) };
    }

    fn push_scope(&mut self, name: &str) {
        if self.gl.supports_debug() {
            // SAFETY: see `open`.
            unsafe { self.gl.push_debug_group(glow::DEBUG_SOURCE_APPLICATION, 0, name) };
        }
    }

    fn pop_scope(&mut self) {
        if self.gl.supports_debug() {
            // SAFETY: see `open`.
            unsafe { self.gl.pop_debug_group() };
        }
    }

    fn finish(&mut self) {
        // SAFETY: see `open`.
        unsafe { self.gl.finish() };
    }

    fn present(&mut self) {
        // A surface that nobody sees never makes its swap wait, so frames would otherwise only measure submission.
        self.finish();
        self.context.swap();
    }
}
