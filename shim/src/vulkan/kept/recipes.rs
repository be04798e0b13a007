//! How a pipeline or a shader object was made, so that it can be made again with other code or with no pixels.
//!
//! Much of a pipeline's description is ignored in some states, and may then be rubbish. So only what counts is copied.

use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ash::vk::{self, DynamicState as Dynamic, GraphicsPipelineLibraryFlagsEXT as Part, Handle};

use super::Objects;
use super::arena::{Arena, Deep, NOT_FOR_COPIES};
use super::code::Code;
use super::owned::{Maker, Owned};
use crate::vulkan::api::{extension, slice};
use crate::vulkan::programs::stage_of;
use crate::wire::Stage;

pub struct Recipe {
    info: Info,
    /// In the order of its stages. The code is unknown where the game gave an identifier or a binary.
    shaders: Vec<(Stage, Option<Arc<Code>>)>,
    libraries: Vec<Arc<Self>>,
    pub is_destroyed: AtomicBool,
    /// What the description points to, and the layouts and the render pass that it names.
    _arena: Arena,
    _held: Vec<Arc<Owned>>,
}

enum Info {
    Graphics(vk::GraphicsPipelineCreateInfo<'static>),
    Compute(vk::ComputePipelineCreateInfo<'static>),
    Object(vk::ShaderCreateInfoEXT<'static>),
}

// SAFETY: its pointers lead into its own arena, which never changes.
unsafe impl Send for Recipe {}
// SAFETY: as above.
unsafe impl Sync for Recipe {}

/// How a variant differs.
#[derive(Clone, Copy)]
pub struct Changes<'a> {
    /// A stage that is not among them keeps its own code.
    pub shaders: &'a [(Stage, &'a [u32])],
    pub has_empty_scissors: bool,
}

const REFUSED: &str = "the driver refused it";

impl Objects {
    unsafe fn code_of(&self, stage: &vk::PipelineShaderStageCreateInfo) -> Option<(Stage, Option<Arc<Code>>)> {
        // SAFETY: as the caller promises.
        let inline = || unsafe {
            let info = extension::<vk::ShaderModuleCreateInfo>(stage.p_next)?;
            Some(Code::new(slice(info.p_code, (info.code_size / 4) as u32)).into())
        };
        Some((stage_of(stage.stage)?, self.modules.get(&stage.module).cloned().or_else(inline)))
    }
}

impl Recipe {
    fn new(info: Info, shaders: Vec<(Stage, Option<Arc<Code>>)>, arena: Arena, held: Vec<Arc<Owned>>) -> Self {
        Self { info, shaders, libraries: Vec::new(), is_destroyed: false.into(), _arena: arena, _held: held }
    }

    /// `None` if it has a part that fips does not know. `subpass` says whether that of its render pass has colours and depth.
    ///
    /// # Safety
    /// This and the next two take what the game has passed.
    pub unsafe fn of_graphics(
        given: &vk::GraphicsPipelineCreateInfo<'static>,
        objects: &Objects,
        subpass: impl FnOnce() -> Option<[bool; 2]>,
    ) -> Option<Self> {
        let (mut info, mut arena) = (given.flags(given.flags & !NOT_FOR_COPIES), Arena::default());
        // SAFETY: as the caller promises.
        unsafe {
            // This comes first, as it fails for a pipeline from binaries, whose stages may be rubbish.
            arena.chain(&mut info.p_next)?;
            let linked = extension::<vk::PipelineLibraryCreateInfoKHR>(given.p_next);
            let linked = linked.map_or(&[][..], |list| slice(list.p_libraries, list.library_count));
            let libraries: Vec<_> =
                linked.iter().map(|each| objects.pipelines.get(each).cloned()).collect::<Option<_>>()?;
            let flags = extension::<vk::PipelineCreateFlags2CreateInfoKHR>(given.p_next);
            let flags =
                flags.map_or(given.flags, |newer| vk::PipelineCreateFlags::from_raw(newer.flags.as_raw() as u32));
            let is_whole = libraries.is_empty() && !flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR);
            let parts = extension::<vk::GraphicsPipelineLibraryCreateInfoEXT>(given.p_next).map(|part| part.flags);
            let parts = parts.unwrap_or(Part::from_raw(if is_whole { 15 } else { 0 }));

            let has_stages = parts.intersects(Part::PRE_RASTERIZATION_SHADERS | Part::FRAGMENT_SHADER);
            info.stage_count *= u32::from(has_stages);
            let shaders = slice(info.p_stages, info.stage_count).iter().map(|stage| objects.code_of(stage));
            let shaders: Vec<_> = shaders.collect::<Option<_>>()?;
            arena.keep(&mut info.p_stages, info.stage_count as usize)?;

            let needs_pass = has_stages || parts.contains(Part::FRAGMENT_OUTPUT_INTERFACE);
            info.render_pass = if needs_pass { info.render_pass } else { vk::RenderPass::null() };
            let outputs = if info.render_pass.is_null() {
                keep_rendering(&mut arena, &mut info, extension(given.p_next).filter(|_| needs_pass), parts)
            } else {
                subpass()?
            };
            keep_states(&mut arena, &mut info, parts, &Vec::from_iter(shaders.iter().map(|each| each.0)), outputs)?;
            let held = [objects.hold(info.layout), objects.hold(info.render_pass)].into_iter().flatten().collect();
            Some(Self { libraries, ..Self::new(Info::Graphics(info), shaders, arena, held) })
        }
    }

    pub unsafe fn of_compute(given: &vk::ComputePipelineCreateInfo<'static>, objects: &Objects) -> Option<Self> {
        let (mut info, mut arena) = (given.flags(given.flags & !NOT_FOR_COPIES), Arena::default());
        // SAFETY: as the caller promises.
        let shader = unsafe {
            arena.chain(&mut info.p_next)?;
            info.stage.deepen(&mut arena)?;
            objects.code_of(&given.stage)?
        };
        Some(Self::new(Info::Compute(info), vec![shader], arena, vec![objects.hold(info.layout)?]))
    }

    pub unsafe fn of_object(given: &vk::ShaderCreateInfoEXT<'static>, objects: &Objects) -> Option<Self> {
        let (mut info, mut arena) = (*given, Arena::default());
        // SAFETY: as the caller promises.
        let (code, layouts) = unsafe {
            arena.chain(&mut info.p_next)?;
            arena.text(&mut info.p_name);
            arena.keep(&mut info.p_specialization_info, 1)?;
            arena.keep(&mut info.p_push_constant_ranges, info.push_constant_range_count as usize)?;
            let code = || Code::new(slice(info.p_code.cast(), (info.code_size / 4) as u32)).into();
            let code = (info.code_type == vk::ShaderCodeTypeEXT::SPIRV).then(code);
            (code, arena.keep(&mut info.p_set_layouts, info.set_layout_count as usize)?)
        };
        let held = layouts.iter().filter_map(|&layout| objects.hold(layout)).collect();
        Some(Self::new(Info::Object(info), vec![(stage_of(info.stage)?, code)], arena, held))
    }

    /// Its own, and those of its libraries.
    pub fn shaders(&self) -> Vec<(Stage, Option<&Code>)> {
        let own = self.shaders.iter().map(|(stage, code)| (*stage, code.as_deref()));
        own.chain(self.libraries.iter().flat_map(|library| library.shaders())).collect()
    }

    pub fn has_fixed_scissors(&self) -> bool {
        // SAFETY: the pointer leads into the arena.
        let is_fixed = |info: &vk::GraphicsPipelineCreateInfo| unsafe {
            info.p_viewport_state.as_ref().is_some_and(|state| !state.p_scissors.is_null())
        };
        matches!(&self.info, Info::Graphics(info) if is_fixed(info))
            || self.libraries.iter().any(|each| each.has_fixed_scissors())
    }

    /// For each of its own stages.
    fn code(&self, changes: Changes) -> Result<Vec<Vec<u32>>, &'static str> {
        let code =
            |(stage, own): &(Stage, Option<Arc<Code>>)| match (changes.shaders.iter().find(|new| new.0 == *stage), own)
            {
                (Some(new), Some(own)) => {
                    own.fit(new.1).ok_or("the game has several forms of this shader, and it fits only some")
                }
                (Some(new), None) => Ok(new.1.to_vec()),
                (None, own) => Ok(own.as_ref().ok_or("the game made the pipeline without its code")?.words.to_vec()),
            };
        self.shaders.iter().map(code).collect()
    }

    /// Makes one pipeline, which comes first and is followed by its libraries, or the shader objects of one program.
    pub fn build(recipes: &[Arc<Self>], maker: &Arc<Maker>, changes: Changes) -> Result<Vec<Owned>, &'static str> {
        match recipes {
            [pipeline] if !matches!(pipeline.info, Info::Object(_)) => pipeline.build_pipeline(maker, changes),
            objects => Self::build_objects(objects, maker, changes),
        }
    }

    fn build_pipeline(&self, maker: &Arc<Maker>, changes: Changes) -> Result<Vec<Owned>, &'static str> {
        let libraries = self.libraries.iter().map(|library| library.build_pipeline(maker, changes));
        let libraries = libraries.collect::<Result<Vec<_>, _>>()?;
        let (call, no_cache, mut made) = (&maker.call, vk::PipelineCache::null(), vk::Pipeline::null());
        // SAFETY: the description is the game's, with objects that are held or are fips's own.
        let result = unsafe {
            let module = |code: &Vec<u32>| {
                maker.make((call.create_module, call.destroy_module), &vk::ShaderModuleCreateInfo::default().code(code))
            };
            let modules: Vec<Owned> = self.code(changes)?.iter().map(module).collect::<Option<_>>().ok_or(REFUSED)?;
            match self.info {
                Info::Graphics(mut info) => {
                    let stages = slice(info.p_stages, info.stage_count).iter().zip(&modules);
                    let stages = Vec::from_iter(stages.map(|(stage, module)| stage.module(module.get())));
                    let handles = Vec::from_iter(libraries.iter().map(|library| library[0].get()));
                    let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
                    linked.p_next = info.p_next;
                    if !handles.is_empty() {
                        info.p_next = (&raw const linked).cast();
                    }
                    let state = info.p_viewport_state.as_ref().filter(|state| !state.p_scissors.is_null());
                    let scissors = vec![vk::Rect2D::default(); state.map_or(0, |state| state.scissor_count as usize)];
                    let state = state.filter(|_| changes.has_empty_scissors).map(|state| state.scissors(&scissors));
                    let info = state.as_ref().map_or(info, |state| info.viewport_state(state));
                    let info = if stages.is_empty() { info } else { info.stages(&stages) };
                    (call.create_graphics)(maker.device, no_cache, 1, &info, null(), &mut made)
                }
                Info::Compute(info) => {
                    let info = info.stage(info.stage.module(modules[0].get()));
                    (call.create_compute)(maker.device, no_cache, 1, &info, null(), &mut made)
                }
                Info::Object(_) => return Err(REFUSED),
            }
        };
        result.result().map_err(|_| REFUSED)?;
        Ok([maker.own(made, call.destroy_pipeline)].into_iter().chain(libraries.into_iter().flatten()).collect())
    }

    fn build_objects(objects: &[Arc<Self>], maker: &Arc<Maker>, changes: Changes) -> Result<Vec<Owned>, &'static str> {
        let code = objects.iter().map(|object| object.code(changes)).collect::<Result<Vec<_>, _>>()?;
        let info = |(object, code): (&Arc<Self>, &Vec<Vec<u32>>)| {
            let Info::Object(info) = &object.info else { return None };
            let (code_size, p_code) = (size_of_val(&*code[0]), code[0].as_ptr().cast());
            Some(vk::ShaderCreateInfoEXT { code_type: vk::ShaderCodeTypeEXT::SPIRV, code_size, p_code, ..*info })
        };
        let infos: Vec<_> = objects.iter().zip(&code).map(info).collect::<Option<_>>().ok_or(REFUSED)?;
        let (call, mut made) = (maker.objects.as_ref().ok_or(REFUSED)?, vec![vk::ShaderEXT::null(); infos.len()]);
        // SAFETY: as for a pipeline.
        let result =
            unsafe { (call.create)(maker.device, infos.len() as u32, infos.as_ptr(), null(), made.as_mut_ptr()) };
        let made = Vec::from_iter(made.into_iter().map(|object| maker.own(object, call.destroy)));
        result.result().map(|()| made).map_err(|_| REFUSED)
    }
}

/// Puts the formats of dynamic rendering into the chain. Returns whether there may be colours, and depth.
unsafe fn keep_rendering(
    arena: &mut Arena,
    info: &mut vk::GraphicsPipelineCreateInfo,
    given: Option<&vk::PipelineRenderingCreateInfo>,
    parts: Part,
) -> [bool; 2] {
    let has_formats = parts.contains(Part::FRAGMENT_OUTPUT_INTERFACE);
    let Some(mut given) = given.map(std::ptr::from_ref) else { return [false, !has_formats] };
    // SAFETY: as the caller promises.
    unsafe {
        let copy = &mut arena.shallow(&mut given, 1)[0];
        copy.color_attachment_count *= u32::from(has_formats);
        arena.shallow(&mut copy.p_color_attachment_formats, copy.color_attachment_count as usize);
        (copy.p_next, info.p_next) = (info.p_next, given.cast());
        let has_depth = [copy.depth_attachment_format, copy.stencil_attachment_format] != [vk::Format::UNDEFINED; 2];
        [copy.color_attachment_count > 0, has_depth || !has_formats]
    }
}

unsafe fn keep_states(
    arena: &mut Arena,
    info: &mut vk::GraphicsPipelineCreateInfo,
    parts: Part,
    stages: &[Stage],
    [has_colours, has_depth]: [bool; 2],
) -> Option<()> {
    let [inputs, geometry, fragments, outputs] = [1, 2, 4, 8].map(|bit| parts.contains(Part::from_raw(bit)));
    // SAFETY: as the caller promises, and each pointer is followed only where the specification says that it is.
    unsafe {
        let dynamic = arena.keep(&mut info.p_dynamic_state, usize::from(!parts.is_empty()))?.first();
        let dynamic = dynamic.map_or(&[][..], |state| slice(state.p_dynamic_states, state.dynamic_state_count));
        let is_fixed = |states: &[Dynamic]| !states.iter().any(|state| dynamic.contains(state));
        let inputs = inputs && !stages.contains(&Stage::Mesh);
        arena.keep(&mut info.p_vertex_input_state, usize::from(inputs && is_fixed(&[Dynamic::VERTEX_INPUT_EXT])))?;
        arena.keep(&mut info.p_input_assembly_state, usize::from(inputs))?;
        arena.keep(&mut info.p_tessellation_state, usize::from(stages.contains(&Stage::TessControl)))?;
        let raster = arena.keep(&mut info.p_rasterization_state, usize::from(geometry))?.first();
        let draws = raster.is_none_or(|state| state.rasterizer_discard_enable == vk::FALSE)
            || !is_fixed(&[Dynamic::RASTERIZER_DISCARD_ENABLE]);
        for state in arena.shallow(&mut info.p_viewport_state, usize::from(geometry && draws)) {
            let count = |count: u32, states| if is_fixed(states) { count as usize } else { 0 };
            arena.keep(
                &mut state.p_viewports,
                count(state.viewport_count, &[Dynamic::VIEWPORT, Dynamic::VIEWPORT_WITH_COUNT]),
            )?;
            arena.keep(
                &mut state.p_scissors,
                count(state.scissor_count, &[Dynamic::SCISSOR, Dynamic::SCISSOR_WITH_COUNT]),
            )?;
            arena.chain(&mut state.p_next)?;
        }
        for state in arena.shallow(&mut info.p_multisample_state, usize::from((fragments || outputs) && draws)) {
            let words =
                state.rasterization_samples.as_raw().div_ceil(32) * u32::from(is_fixed(&[Dynamic::SAMPLE_MASK_EXT]));
            arena.keep(&mut state.p_sample_mask, words as usize)?;
            arena.chain(&mut state.p_next)?;
        }
        arena.keep(&mut info.p_depth_stencil_state, usize::from(fragments && draws && has_depth))?;
        for state in arena.shallow(&mut info.p_color_blend_state, usize::from(outputs && draws && has_colours)) {
            let each =
                [Dynamic::COLOR_BLEND_ENABLE_EXT, Dynamic::COLOR_BLEND_EQUATION_EXT, Dynamic::COLOR_WRITE_MASK_EXT];
            let is_read = each.iter().any(|&state| is_fixed(&[state]));
            arena.shallow(&mut state.p_attachments, if is_read { state.attachment_count as usize } else { 0 });
            arena.chain(&mut state.p_next)?;
        }
    }
    Some(())
}
