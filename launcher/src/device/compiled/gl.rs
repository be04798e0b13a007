//! The child's work on OpenGL: links one program in a debug context, in which Mesa's compilers report on each stage.

use std::ffi::c_void;
use std::sync::mpsc;

use fips_shim::wire::Stage;
use glow::HasContext;

use super::job::{Answer, Job, Reply};
use super::messages;
use crate::analysis::compiled::CompiledRow;
use crate::device::scene::egl::Context;

type SetParameter = Option<unsafe extern "C" fn(u32, u32, i32)>;

const SMALLEST: [(Stage, &str); 2] = [
    (Stage::Vertex, "void main() { gl_Position = vec4(1.0); }"),
    (Stage::Fragment, "void main() { gl_FragColor = vec4(1.0); }"),
];

pub fn compile(job: &Job) -> Reply {
    let context = Context::for_compiling(job.api == "gles").map_err(|error| error.cause)?;
    let shaders = job.shaders.iter().map(|(stage, code)| (*stage, code.as_str()));
    let mut shaders: Vec<_> = if job.shaders.is_empty() { SMALLEST.into() } else { shaders.collect() };
    // A program with no position is there for transform feedback, whose outputs only survive a link with no last stage.
    if shaders.iter().any(|(stage, _)| *stage == Stage::Vertex)
        && !shaders.iter().any(|(_, code)| code.contains("gl_Position"))
    {
        shaders.retain(|(stage, _)| *stage != Stage::Fragment);
    }
    let (sender, said) = mpsc::channel();
    // SAFETY: the context is current on this thread until the process ends, which is all that these calls need.
    let (renderer, version) = unsafe {
        let gl = Box::leak(Box::new(glow::Context::from_loader_function_cstr(|name| context.address(name))));
        if gl.supports_debug() {
            gl.enable(glow::DEBUG_OUTPUT_SYNCHRONOUS);
            gl.debug_message_callback(move |_, _, _, _, text| _ = sender.send(text.to_owned()));
        }
        link(&context, gl, &shaders)?;
        (gl.get_parameter_string(glow::RENDERER), gl.get_parameter_string(glow::VERSION))
    };

    // Intel reports a fragment shader once for each width, with the widest last.
    let rows: Vec<CompiledRow> = said.try_iter().filter_map(|text| messages::parse(&text)).collect();
    let mut stages: Vec<Stage> = shaders.iter().map(|(stage, _)| *stage).collect();
    stages.sort();
    stages.dedup();
    let row = |stage: Stage| {
        let found = rows.iter().rfind(|row| row.stage == stage).cloned();
        found.ok_or_else(|| format!("the driver gave no figures for its {} stage", stage.name()))
    };
    let stages = match stages.into_iter().map(row).collect() {
        Err(_) if job.shaders.is_empty() => Vec::new(),
        rows => rows?,
    };
    Ok(Answer { compiler: messages::compiler(&renderer, &version), renderer, stages })
}

/// # Safety
/// A context must be current.
unsafe fn link(context: &Context, gl: &glow::Context, shaders: &[(Stage, &str)]) -> Result<(), String> {
    let has = |wanted| shaders.iter().any(|(stage, _)| *stage == wanted);
    // SAFETY: a context is current, and the function that glow lacks has this signature in OpenGL.
    unsafe {
        let program = gl.create_program()?;
        for &(stage, code) in shaders {
            let shader = gl.create_shader(kind(stage).ok_or_else(|| format!("it has a {} stage", stage.name()))?);
            let shader = shader.map_err(|_| format!("this chip has no {} stage", stage.name()))?;
            gl.shader_source(shader, code);
            gl.compile_shader(shader);
            if !gl.get_shader_compile_status(shader) {
                let log = gl.get_shader_info_log(shader);
                return Err(format!("its {} shader does not compile: {}", stage.name(), first_error(&log)));
            }
            gl.attach_shader(program, shader);
        }
        // The linker would otherwise take away all that leads to or from the stage that is not there.
        let set = std::mem::transmute::<*const c_void, SetParameter>(context.address(c"glProgramParameteri"));
        if let Some(set) = set.filter(|_| has(Stage::Vertex) != has(Stage::Fragment)) {
            set(program.0.get(), glow::PROGRAM_SEPARABLE, 1);
        }
        gl.link_program(program);
        if !gl.get_program_link_status(program) {
            return Err(format!("it does not link: {}", first_error(&gl.get_program_info_log(program))));
        }
    }
    Ok(())
}

fn first_error(log: &str) -> &str {
    log.lines().find(|line| line.contains("error")).unwrap_or(log).trim()
}

fn kind(stage: Stage) -> Option<u32> {
    Some(match stage {
        Stage::Vertex => glow::VERTEX_SHADER,
        Stage::TessControl => glow::TESS_CONTROL_SHADER,
        Stage::TessEval => glow::TESS_EVALUATION_SHADER,
        Stage::Geometry => glow::GEOMETRY_SHADER,
        Stage::Fragment => glow::FRAGMENT_SHADER,
        Stage::Compute => glow::COMPUTE_SHADER,
        _ => return None,
    })
}
