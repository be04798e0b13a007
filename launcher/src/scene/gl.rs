//! The scenes' renderer on OpenGL.

use glow::HasContext;

use super::{Load, Renderer, egl};
use crate::error::{Error, Result};

const SIZE: i32 = 256;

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

pub struct Gl {
    context: egl::Context,
    gl: glow::Context,
    /// Each with the number of vertices in a unit of its work.
    programs: Vec<(glow::Program, i32)>,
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
    Ok(Gl { context, gl, programs: Vec::new() })
}

impl Renderer for Gl {
    fn program(&mut self, label: &str, load: Load) -> Result<usize> {
        let gl = &self.gl;
        let fragment =
            |colour| format!("\nin vec4 seed;\nout vec4 colour;\n\nvoid main() {{\n    colour = {colour};\n}}\n");
        let (steps, vertex, fragment, vertices) = match load {
            Load::Vertex(steps) => (steps, WORK.to_owned() + POINT_LIKE_TRIANGLES, fragment("seed"), 384),
            Load::Fragment(steps) => (steps, STRIPS.to_owned(), WORK.to_owned() + &fragment("work(seed)"), 6),
        };
        let version = if gl.version().is_embedded { "300 es\nprecision highp float;" } else { "330 core" };
        let failed =
            |log: String| Error::new(format!("the driver refused the shader \"{label}\": {log}"), "please report this");
        // SAFETY: see `open`.
        unsafe {
            let program = gl.create_program().map_err(failed)?;
            for (stage, body) in [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)] {
                let shader = gl.create_shader(stage).map_err(failed)?;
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

    fn draw(&mut self, program: usize, amount: u32) {
        let (program, vertices) = self.programs[program];
        // SAFETY: see `open`. The shaders read no vertex data.
        unsafe {
            self.gl.use_program(Some(program));
            self.gl.draw_arrays(glow::TRIANGLES, 0, vertices.saturating_mul(amount as i32));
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
