//! The GL calls that fips itself makes, and what a context supports.
//!
//! glow gives the constants. Its function table is not used inside a game: it panics on ES 1.1 and on any function
//! that is missing, and it lacks half of these.

use std::collections::HashSet;
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use crate::loader::Address;

pub type Loader = Box<dyn Fn(&CStr) -> Address + Send + Sync>;

pub const GPU_DISJOINT: u32 = 0x8FBB;
const RENDER_MODE: u32 = 0x0C40;
const RENDER: u32 = 0x1C00;

/// Each function is a method of the same name that does nothing, and gives 0, if the driver lacks it. One that takes
/// a pointer is `unsafe`. ES has the functions marked `[es]` only under that other name.
macro_rules! functions {
    ($table:ident from $access:ident; $($($safety:ident)? ($method:ident) $name:literal $([$es:literal])? ($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        pub struct $table {
            $($method: Option<unsafe extern "C" fn($($type),*) $(-> $result)?>,)*
        }

        impl $table {
            fn load(loader: &Loader, is_es: bool) -> Self {
                Self {$($method: {
                    let name = [$name, $($es)?][..].iter().take(1 + usize::from(is_es)).next_back().copied();
                    // SAFETY: GL gives a function of this name this signature, and null becomes `None`.
                    unsafe { std::mem::transmute::<Address, Option<unsafe extern "C" fn($($type),*) $(-> $result)?>>(loader(name.unwrap_or($name))) }
                },)*}
            }
        }

        impl Gl {$(
            #[allow(clippy::too_many_arguments)]
            pub $($safety)? fn $method(&self, $($argument: $type),*) $(-> $result)? {
                // SAFETY: a `Gl` is used only while its context is current, and pointers are the caller's to vouch for.
                self.$access().$method.map_or_else(Default::default, |function| unsafe { function($($argument),*) })
            }
        )*}
    };
}

pub(super) use functions;

functions! {
    Functions from functions;
    (get_error) c"glGetError" () -> u32;
    (get_string) c"glGetString" (name: u32) -> *const c_char;
    (get_string_at) c"glGetStringi" (name: u32, index: u32) -> *const c_char;
    unsafe (get_integer) c"glGetIntegerv" (name: u32, values: *mut i32);
    unsafe (get_integer64) c"glGetInteger64v" (name: u32, values: *mut i64);
    (is_enabled) c"glIsEnabled" (capability: u32) -> u8;
    (enable) c"glEnable" (capability: u32);
    (disable) c"glDisable" (capability: u32);
    (finish) c"glFinish" ();
    (flush) c"glFlush" ();
    (scissor) c"glScissor" (x: i32, y: i32, width: i32, height: i32);
    (scissor_at) c"glScissorIndexed" [c"glScissorIndexedOES"] (index: u32, x: i32, y: i32, width: i32, height: i32);
    unsafe (get_integer_at) c"glGetIntegeri_v" (name: u32, index: u32, values: *mut i32);
    (is_enabled_at) c"glIsEnabledi" [c"glIsEnablediOES"] (capability: u32, index: u32) -> u8;
    (enable_at) c"glEnablei" [c"glEnableiOES"] (capability: u32, index: u32);
    (is_list) c"glIsList" (list: u32) -> u8;
    (bind_buffer) c"glBindBuffer" (target: u32, buffer: u32);

    unsafe (gen_queries) c"glGenQueries" [c"glGenQueriesEXT"] (count: i32, names: *mut u32);
    unsafe (delete_queries) c"glDeleteQueries" [c"glDeleteQueriesEXT"] (count: i32, names: *const u32);
    (begin_query) c"glBeginQuery" [c"glBeginQueryEXT"] (target: u32, query: u32);
    (end_query) c"glEndQuery" [c"glEndQueryEXT"] (target: u32);
    (query_counter) c"glQueryCounter" [c"glQueryCounterEXT"] (query: u32, target: u32);
    unsafe (get_query) c"glGetQueryiv" [c"glGetQueryivEXT"] (target: u32, name: u32, value: *mut i32);
    unsafe (get_query_u32) c"glGetQueryObjectuiv" [c"glGetQueryObjectuivEXT"] (query: u32, name: u32, value: *mut u32);
    unsafe (get_query_u64) c"glGetQueryObjectui64v" [c"glGetQueryObjectui64vEXT"] (query: u32, name: u32, value: *mut u64);

    (is_shader) c"glIsShader" (shader: u32) -> u8;
    (is_program) c"glIsProgram" (program: u32) -> u8;
    unsafe (get_shader) c"glGetShaderiv" (shader: u32, name: u32, value: *mut i32);
    unsafe (get_program) c"glGetProgramiv" (program: u32, name: u32, value: *mut i32);
    unsafe (get_pipeline) c"glGetProgramPipelineiv" (pipeline: u32, name: u32, value: *mut i32);
    unsafe (get_shader_source) c"glGetShaderSource" (shader: u32, size: i32, length: *mut i32, source: *mut u8);
    unsafe (get_attached_shaders) c"glGetAttachedShaders" (program: u32, most: i32, count: *mut i32, shaders: *mut u32);
    unsafe (get_active_uniform) c"glGetActiveUniform" (program: u32, index: u32, size: i32, length: *mut i32, count: *mut i32, kind: *mut u32, name: *mut u8);
    unsafe (get_active_attribute) c"glGetActiveAttrib" (program: u32, index: u32, size: i32, length: *mut i32, count: *mut i32, kind: *mut u32, name: *mut u8);
    unsafe (get_assembly) c"glGetProgramivARB" (target: u32, name: u32, value: *mut i32);
    unsafe (get_assembly_text) c"glGetProgramStringARB" (target: u32, name: u32, text: *mut u8);

    unsafe (get_attachment) c"glGetFramebufferAttachmentParameteriv" (target: u32, attachment: u32, name: u32, value: *mut i32);
    (is_texture) c"glIsTexture" (texture: u32) -> u8;
    (is_renderbuffer) c"glIsRenderbuffer" (renderbuffer: u32) -> u8;
    unsafe (get_texture_level) c"glGetTextureLevelParameteriv" (texture: u32, level: i32, name: u32, value: *mut i32);
    unsafe (get_renderbuffer) c"glGetNamedRenderbufferParameteriv" (renderbuffer: u32, name: u32, value: *mut i32);
}

/// Probed once per context. Decided by version and extension, because a loader returns addresses for anything.
#[derive(Clone, Copy, Default)]
pub struct Support {
    pub es: bool,
    /// Display lists, `glBegin` and the other things that the core profile removed.
    pub legacy: bool,
    pub glsl: bool,
    pub pipelines: bool,
    pub geometry: bool,
    pub tessellation: bool,
    pub compute: bool,
    pub program_binaries: bool,
    /// Vertex, then fragment.
    pub assembly: [bool; 2],
    pub timestamps: bool,
    pub elapsed: bool,
    pub reads_gpu_clock: bool,
    pub disjoint_flag: bool,
    pub query_buffers: bool,
    pub statistics: bool,
    pub discard: bool,
    pub viewport_arrays: bool,
    pub multiview_timers: bool,
    pub debug_output: bool,
    pub framebuffers: bool,
    pub several_targets: bool,
    pub direct_access: bool,
    pub pack_buffers: bool,
    pub uniform_blocks: bool,
    pub storage_blocks: bool,
    pub images: bool,
    pub atomic_counters: bool,
    pub image_copies: bool,
    pub output_locations: bool,
    pub dual_outputs: bool,
    pub indexed_masks: bool,
    pub srgb_switch: bool,
    pub includes: bool,
    /// The game has asked that releasing the context should not flush it.
    pub keeps_work_on_release: bool,
}

pub struct Gl {
    functions: Functions,
    pub(super) extras: OnceLock<super::extras::Extras>,
    /// An error of the game's that fips took from the driver, or 0.
    pub(super) held_error: AtomicU32,
    pub support: Support,
    pub vendor: String,
    pub renderer: String,
    pub version: String,
    /// Parted by spaces, and hashed without their `GL_`.
    pub extension_names: String,
    extensions: HashSet<u64>,
    pub loader: Loader,
}

/// `OpenGL ES-CM 1.1 Mesa` gives (true, (1, 1)).
fn parse_version(version: &str) -> Option<(bool, (u32, u32))> {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty()).map(str::parse);
    Some((version.starts_with("OpenGL ES"), (numbers.next()?.ok()?, numbers.next()?.ok()?)))
}

fn owned(text: *const c_char) -> String {
    // SAFETY: GL returns null or a C string.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// Calls a getter of one value, which leaves 0 if it gives none.
pub fn read<T: Default>(get: impl FnOnce(*mut T)) -> T {
    let mut value = T::default();
    get(&mut value);
    value
}

/// Getters of one integer, as safe functions. The name must stand for a single value.
macro_rules! getters {
    ($($method:ident = $getter:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        impl Gl {$(
            pub fn $method(&self, $($argument: $type),*) -> $result {
                // SAFETY: there is room for the one value.
                read(|value| unsafe { self.$getter($($argument,)* value) }) as $result
            }
        )*}
    };
}

getters! {
    integer = get_integer(name: u32) -> u32;
    integer64 = get_integer64(name: u32) -> u64;
    query_target = get_query(target: u32, name: u32) -> u32;
    query_flag = get_query_u32(query: u32, name: u32) -> u32;
    query_value = get_query_u64(query: u32, name: u32) -> u64;
    shader = get_shader(shader: u32, name: u32) -> u32;
    program = get_program(program: u32, name: u32) -> u32;
    pipeline = get_pipeline(pipeline: u32, name: u32) -> u32;
    assembly = get_assembly(target: u32, name: u32) -> u32;
    attachment = get_attachment(target: u32, attachment: u32, name: u32) -> u32;
    texture_level = get_texture_level(texture: u32, level: i32, name: u32) -> u32;
    renderbuffer = get_renderbuffer(renderbuffer: u32, name: u32) -> u32;
}

impl Gl {
    #[inline(always)]
    fn functions(&self) -> &Functions {
        &self.functions
    }

    /// `None` if no context is current.
    pub fn load(loader: Loader) -> Option<Self> {
        // SAFETY: the function of this name has this signature.
        let get_string = unsafe {
            std::mem::transmute::<Address, Option<extern "C" fn(u32) -> *const c_char>>(loader(c"glGetString"))
        }?;
        let [vendor, renderer, version] =
            [glow::VENDOR, glow::RENDERER, glow::VERSION].map(|name| owned(get_string(name)));
        let (es, number) = parse_version(&version)?;
        let functions = Functions::load(&loader, es);
        let mut gl = Self {
            functions,
            extras: OnceLock::new(),
            held_error: AtomicU32::new(0),
            support: Support::default(),
            vendor,
            renderer,
            version,
            extension_names: String::new(),
            extensions: HashSet::new(),
            loader,
        };
        let names = if number >= (3, 0) {
            (0..gl.integer(glow::NUM_EXTENSIONS))
                .map(|index| owned(gl.get_string_at(glow::EXTENSIONS, index)) + " ")
                .collect()
        } else {
            owned(gl.get_string(glow::EXTENSIONS))
        };
        gl.extensions = names
            .split_whitespace()
            .map(|name| xxhash_rust::xxh3::xxh3_64(name.trim_start_matches("GL_").as_bytes()))
            .collect();
        gl.extension_names = names;
        gl.support = gl.probe_support(es, number);
        if gl.support.elapsed && !gl.support.timestamps {
            // SAFETY: EXT_timer_query's name for the function has the same signature.
            gl.functions.get_query_u64 = unsafe {
                std::mem::transmute::<Address, Option<unsafe extern "C" fn(u32, u32, *mut u64)>>((gl.loader)(
                    c"glGetQueryObjectui64vEXT",
                ))
            };
        }
        Some(gl)
    }

    /// After a GPU reset, every call does nothing and gives 0. Asking for the reset status would take it from the game.
    pub fn is_lost(&self) -> bool {
        self.get_string(glow::VERSION).is_null()
    }

    pub fn viewport_size(&self) -> [u32; 2] {
        let mut viewport = [0; 4];
        // SAFETY: a viewport has four values.
        unsafe { self.get_integer(glow::VIEWPORT, viewport.as_mut_ptr()) };
        [viewport[2] as u32, viewport[3] as u32]
    }

    /// Otherwise draws are for selection or feedback, which write to the game's memory.
    pub fn only_renders(&self) -> bool {
        !self.support.legacy || self.integer(RENDER_MODE) == RENDER
    }

    /// The name has no `GL_`.
    pub fn has(&self, extension: &str) -> bool {
        self.extensions.contains(&xxhash_rust::xxh3::xxh3_64(extension.as_bytes()))
    }

    fn probe_support(&self, es: bool, version: (u32, u32)) -> Support {
        const NEVER: (u32, u32) = (u32::MAX, 0);
        let since = |desktop, embedded| version >= if es { embedded } else { desktop };
        let forward_only =
            since((3, 0), NEVER) && self.integer(glow::CONTEXT_FLAGS) & glow::CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT != 0;
        let compatible = match version {
            _ if es || forward_only => false,
            (3, 1) => self.has("ARB_compatibility"),
            _ => {
                version < (3, 1)
                    || self.integer(glow::CONTEXT_PROFILE_MASK) & glow::CONTEXT_COMPATIBILITY_PROFILE_BIT != 0
            }
        };
        let has_queries = since((1, 5), (2, 0));
        let disjoint_flag = es && self.has("EXT_disjoint_timer_query");
        let timestamps = has_queries && (since((3, 3), NEVER) || self.has("ARB_timer_query") || disjoint_flag);
        Support {
            es,
            legacy: compatible,
            glsl: since((2, 0), (2, 0)) || self.has("ARB_shader_objects"),
            pipelines: since((4, 1), (3, 1))
                || self.has("ARB_separate_shader_objects")
                || es && self.has("EXT_separate_shader_objects"),
            geometry: since((3, 2), (3, 2))
                || es && (self.has("EXT_geometry_shader") || self.has("OES_geometry_shader")),
            tessellation: since((4, 0), (3, 2))
                || ["ARB", "EXT", "OES"].iter().any(|by| self.has(&format!("{by}_tessellation_shader"))),
            compute: since((4, 3), (3, 1)) || self.has("ARB_compute_shader"),
            program_binaries: since((4, 1), (3, 0))
                || self.has("ARB_get_program_binary")
                || self.has("OES_get_program_binary"),
            assembly: ["ARB_vertex_program", "ARB_fragment_program"].map(|name| compatible && self.has(name)),
            timestamps,
            elapsed: timestamps || has_queries && self.has("EXT_timer_query"),
            reads_gpu_clock: timestamps && (since((3, 2), (3, 0)) || self.has("ARB_sync")),
            disjoint_flag,
            query_buffers: since((4, 4), NEVER)
                || self.has("ARB_query_buffer_object")
                || self.has("AMD_query_buffer_object"),
            statistics: timestamps && (since((4, 6), NEVER) || self.has("ARB_pipeline_statistics_query")),
            discard: since((3, 0), (3, 0)) || self.has("EXT_transform_feedback"),
            viewport_arrays: since((4, 1), NEVER) || self.has("ARB_viewport_array") || self.has("OES_viewport_array"),
            multiview_timers: self.has("EXT_multiview_timer_query"),
            debug_output: since((4, 3), (3, 2)) || self.has("KHR_debug"),
            framebuffers: since((3, 0), (2, 0)) || self.has("ARB_framebuffer_object"),
            several_targets: since((3, 0), (3, 0)) || self.has("ARB_framebuffer_object"),
            direct_access: since((4, 5), NEVER),
            pack_buffers: since((2, 1), (3, 0)) || self.has("ARB_pixel_buffer_object"),
            uniform_blocks: since((3, 1), (3, 0)) || self.has("ARB_uniform_buffer_object"),
            storage_blocks: since((4, 3), NEVER) || self.has("ARB_shader_storage_buffer_object"),
            images: since((4, 2), (3, 1))
                || self.has("ARB_shader_image_load_store")
                || self.has("EXT_shader_image_load_store"),
            atomic_counters: since((4, 2), (3, 1)) || self.has("ARB_shader_atomic_counters"),
            image_copies: since((4, 3), (3, 2)) || self.has("ARB_copy_image"),
            output_locations: since((3, 0), NEVER),
            dual_outputs: since((3, 3), NEVER) || self.has("ARB_blend_func_extended"),
            indexed_masks: since((3, 0), (3, 2)),
            srgb_switch: since((3, 0), NEVER) || self.has("ARB_framebuffer_sRGB") || self.has("EXT_sRGB_write_control"),
            includes: self.has("ARB_shading_language_include"),
            keeps_work_on_release: self.has("KHR_context_flush_control")
                && self.integer(glow::CONTEXT_RELEASE_BEHAVIOR) == glow::NONE,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::parse_version;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_version_is_read_whatever_follows_it(
            prefix in "(OpenGL ES |OpenGL ES-CM |)", major in 1..10u32, minor in 0..10u32, rest in r"([ .]\PC*)?",
        ) {
            prop_assert_eq!(parse_version(&format!("{prefix}{major}.{minor}{rest}")), Some((!prefix.is_empty(), (major, minor))));
        }
    }
}
