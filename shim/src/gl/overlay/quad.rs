//! Draws the bound texture to a rectangle in OpenGL ES, and leaves all state as it was.

use super::image::set_parameters;
use crate::gl::api::{Gl, read};

/// The vertex shader's start and the fragment shader's. ES 3 needs no attribute, and so no vertex array of its own.
const ES_2: [&str; 2] = [
    "attribute vec2 corner;\n#define out varying\n",
    "#define in varying\n#define texture texture2D\n#define colour gl_FragColor\n",
];
const ES_3: [&str; 2] = [
    "#version 300 es\n#define corner vec2(gl_VertexID & 1, gl_VertexID >> 1)\n",
    "#version 300 es\nout mediump vec4 colour;\n",
];
const SHADERS: [(u32, &str); 2] = [
    (
        glow::VERTEX_SHADER,
        "out vec2 place;\nvoid main() { place = corner; gl_Position = vec4(2.0 * corner - 1.0, 0.0, 1.0); }",
    ),
    (
        glow::FRAGMENT_SHADER,
        "#ifdef GL_FRAGMENT_PRECISION_HIGH\nprecision highp float;\n#else\nprecision mediump float;\n#endif\n\
        in vec2 place;\nuniform mediump sampler2D image;\nvoid main() { colour = texture(image, place); }",
    ),
];
static CORNERS: [u8; 8] = [0, 0, 1, 0, 0, 1, 1, 1];
const IN_THE_WAY: [u32; 6] = [
    glow::DEPTH_TEST,
    glow::STENCIL_TEST,
    glow::CULL_FACE,
    glow::DITHER,
    glow::SAMPLE_COVERAGE,
    glow::SAMPLE_ALPHA_TO_COVERAGE,
];

pub struct Quad {
    program: u32,
    sampler: i32,
    /// In ES 2, the last one.
    attribute: Option<u32>,
}

impl Quad {
    pub fn obstacle(gl: &Gl) -> Option<&'static str> {
        let program = gl.integer(glow::CURRENT_PROGRAM);
        let is_lost_if_left =
            || gl.program(program, glow::DELETE_STATUS) != 0 || gl.program(program, glow::LINK_STATUS) == 0;
        if gl.support.several_targets && gl.integer(glow::TRANSFORM_FEEDBACK_ACTIVE) != 0 {
            return Some("the game presents during transform feedback");
        }
        (program != 0 && is_lost_if_left())
            .then_some("the game goes on using a program that it has deleted or failed to relink")
    }

    pub fn new(gl: &Gl) -> Self {
        let (program, is_es_3) = (gl.create_program(), gl.support.several_targets);
        for ((stage, body), start) in SHADERS.into_iter().zip(if is_es_3 { ES_3 } else { ES_2 }) {
            let (shader, parts) = (gl.create_shader(stage), [start, body]);
            // SAFETY: there are two texts, each with its length.
            unsafe {
                gl.shader_source(
                    shader,
                    2,
                    parts.map(str::as_ptr).as_ptr(),
                    parts.map(|part| part.len() as i32).as_ptr(),
                )
            };
            gl.compile_shader(shader);
            gl.attach_shader(program, shader);
            gl.delete_shader(shader);
        }
        let attribute = (!is_es_3).then(|| gl.integer(glow::MAX_VERTEX_ATTRIBS).saturating_sub(1));
        // SAFETY: both names are C strings.
        let sampler = unsafe {
            attribute.inspect(|&index| gl.bind_attribute(program, index, c"corner".as_ptr().cast()));
            gl.link_program(program);
            gl.uniform_location(program, c"image".as_ptr().cast())
        };
        Self { program, sampler, attribute }
    }

    /// `unit` is the active one.
    pub fn draw(&self, gl: &Gl, unit: u32, [x, y]: [u32; 2], [width, height]: [u32; 2]) {
        let support = gl.support;
        let (program, mask) = (gl.integer(glow::CURRENT_PROGRAM), gl.integers(glow::COLOR_WRITEMASK));
        let sampler =
            support.several_targets.then(|| gl.integer(glow::SAMPLER_BINDING)).filter(|&sampler| sampler != 0);
        // SAFETY: a viewport has four values.
        let viewport = read(|values: *mut [f32; 4]| unsafe { gl.get_float(glow::VIEWPORT, values.cast()) });
        let blends = gl.is_enabled(glow::BLEND) != 0;
        // The plain calls would also change the other viewports and draw buffers.
        let set = |viewport: [f32; 4], mask: [i32; 4], blends: bool| {
            let ([x, y, width, height], [red, green, blue, alpha]) = (viewport, mask.map(|on| on as u8));
            match support.viewport_arrays {
                true => gl.viewport_at(0, x, y, width, height),
                false => gl.viewport(x as i32, y as i32, width as i32, height as i32),
            }
            if gl.has("OES_draw_buffers_indexed") {
                gl.colour_mask_oes(0, red, green, blue, alpha);
                if blends { gl.enable_at(glow::BLEND, 0) } else { gl.disable_at(glow::BLEND, 0) }
            } else {
                gl.colour_mask(red, green, blue, alpha);
                gl.switch(glow::BLEND, blends);
            }
        };
        set([x, y, width, height].map(|value| value as f32), [1; 4], false);
        sampler.inspect(|_| gl.bind_sampler(unit, 0));
        set_parameters(gl, true);
        gl.use_program(self.program);
        gl.uniform(self.sampler, unit as i32);

        let switches = IN_THE_WAY.into_iter().chain(support.compute.then_some(glow::SAMPLE_MASK));
        let draw = || {
            gl.with_switches(switches.map(|capability| (capability, false)), || {
                gl.draw_arrays(glow::TRIANGLE_STRIP, 0, 4)
            })
        };
        match self.attribute {
            Some(index) => with_corners(gl, index, draw),
            None => draw(),
        }

        gl.use_program(program);
        set_parameters(gl, false);
        sampler.inspect(|&sampler| gl.bind_sampler(unit, sampler));
        set(viewport, mask, blends);
    }
}

/// Runs `draw` with the attribute coming from [`CORNERS`].
fn with_corners(gl: &Gl, index: u32, draw: impl FnOnce()) {
    use glow::*;
    let array = gl.has("OES_vertex_array_object").then(|| gl.integer(VERTEX_ARRAY_BINDING));
    array.inspect(|_| gl.bind_vertex_array(0));
    let buffer = gl.integer(ARRAY_BUFFER_BINDING);
    // SAFETY: each question has one value. The draw reads four corners, and the game gets its own pointer back.
    unsafe {
        let [is_on, size, kind, is_normalized, stride, source] = [
            VERTEX_ATTRIB_ARRAY_ENABLED,
            VERTEX_ATTRIB_ARRAY_SIZE,
            VERTEX_ATTRIB_ARRAY_TYPE,
            VERTEX_ATTRIB_ARRAY_NORMALIZED,
            VERTEX_ATTRIB_ARRAY_STRIDE,
            VERTEX_ATTRIB_ARRAY_BUFFER_BINDING,
        ]
        .map(|name| read(|value| gl.get_attribute(index, name, value)));
        let pointer = read(|value| gl.get_attribute_pointer(index, VERTEX_ATTRIB_ARRAY_POINTER, value));
        gl.bind_buffer(ARRAY_BUFFER, 0);
        gl.attribute_pointer(index, 2, UNSIGNED_BYTE, 0, 0, CORNERS.as_ptr());
        gl.enable_attribute(index);
        draw();
        gl.bind_buffer(ARRAY_BUFFER, source as u32);
        gl.attribute_pointer(index, size, kind as u32, is_normalized as u8, stride, pointer);
        if is_on == 0 {
            gl.disable_attribute(index);
        }
    }
    gl.bind_buffer(ARRAY_BUFFER, buffer);
    array.inspect(|&array| gl.bind_vertex_array(array));
}
