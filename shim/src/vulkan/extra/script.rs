//! The commands of some command buffers, with the passes that they make and the program of each call.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, Handle};

use crate::core::program::Program;
use crate::sink::lock;
use crate::vulkan::api::{extension, slice};
use crate::vulkan::kept::Kept;
use crate::vulkan::kept::log::{Command, Log};
use crate::vulkan::kept::recipes::Recipe;
use crate::vulkan::kept::rules::Kind;
use crate::vulkan::kept::targets::Pass;
use crate::wire::observations::{Values, Watched};
use crate::wire::{ProgramKey, Stage};

/// What is bound for draws, or for dispatches.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Bound {
    Pipeline(vk::Pipeline),
    Objects(Vec<(vk::ShaderStageFlags, vk::ShaderEXT)>),
}

pub struct Binding {
    pub bound: Bound,
    pub program: Program,
    /// `None` if fips could not keep one of them.
    pub recipes: Option<Vec<Arc<Recipe>>>,
    /// Whether it is known to write nothing but its attachments, and to read none of them.
    pub is_harmless: bool,
}

/// A draw or a dispatch.
#[derive(Clone, Copy)]
pub struct Call {
    pub binding: usize,
    pub subpass: usize,
    /// How many slots a query takes there.
    pub views: u32,
    pub is_in_query: bool,
}

/// A render pass, with all the parts into which the game has cut it by suspending it.
pub struct Played {
    pub commands: Range<usize>,
    /// `None` if fips does not know all that it does with its attachments.
    pub pass: Option<Pass>,
    pub area: vk::Rect2D,
    pub is_in_query: bool,
}

pub struct Script {
    pub commands: Vec<Command>,
    /// For each command.
    pub calls: Vec<Option<Call>>,
    pub bindings: Vec<Binding>,
    pub passes: Vec<Played>,
}

impl Binding {
    fn new(bound: Bound, program: Program, kept: &Kept) -> Self {
        let objects = lock(&kept.objects);
        let recipes: Option<Vec<_>> = match &bound {
            Bound::Pipeline(pipeline) => objects.pipelines.get(pipeline).map(|recipe| vec![recipe.clone()]),
            Bound::Objects(list) => list.iter().map(|(_, object)| objects.shaders.get(object).cloned()).collect(),
        };
        drop(objects);
        let is_harmless = |recipe: &Arc<Recipe>| {
            let mut effects = recipe.shaders().into_iter().map(|(_, code)| code.map(|code| code.effects()));
            effects.all(|effects| effects.is_some_and(|effects| !effects.stores && !effects.reads_attachments))
        };
        Self { is_harmless: recipes.as_ref().is_some_and(|all| all.iter().all(is_harmless)), bound, program, recipes }
    }

    pub fn is_compute(&self) -> bool {
        self.program.has(Stage::Compute)
    }
}

impl Script {
    /// # Safety
    /// The game is submitting the logs' command buffers, so all that they name is alive.
    pub unsafe fn new(logs: &[&Log], kept: &Kept, program_of: &dyn Fn(&Bound) -> Program) -> Self {
        let commands = Vec::from_iter(logs.iter().flat_map(|log| &log.commands).copied());
        let (mut calls, mut bindings, mut passes) =
            (Vec::with_capacity(commands.len()), Vec::new(), Vec::<Played>::new());
        let (mut bound, mut indices) = ([(); 2].map(|()| (Bound::Objects(Vec::new()), None)), HashMap::new());
        let (mut queries, mut subpass, mut views) = (0u32, 0, Vec::new());
        for (at, command) in commands.iter().enumerate() {
            let mut call = None;
            // SAFETY: as the caller promises, and a command's kind gives its arguments.
            unsafe {
                match command.kind {
                    Kind::BindPipeline => match command.get(0) {
                        vk::PipelineBindPoint::GRAPHICS => bound[0] = (Bound::Pipeline(command.get(1)), None),
                        vk::PipelineBindPoint::COMPUTE => bound[1] = (Bound::Pipeline(command.get(1)), None),
                        _ => {}
                    },
                    Kind::BindObjects => bind_objects(command, &mut bound),
                    Kind::Draw | Kind::Dispatch => {
                        let (bound, index) = &mut bound[usize::from(command.kind == Kind::Dispatch)];
                        let binding = *index.get_or_insert_with(|| {
                            *indices.entry(bound.clone()).or_insert_with(|| {
                                bindings.push(Binding::new(bound.clone(), program_of(bound), kept));
                                bindings.len() - 1
                            })
                        });
                        let views =
                            if command.kind == Kind::Draw { views.get(subpass).copied().unwrap_or(1) } else { 1 };
                        call = Some(Call { binding, subpass, views, is_in_query: queries > 0 });
                    }
                    Kind::BeginPass | Kind::BeginRendering => {
                        if let Some((pass, area)) = described(command, kept) {
                            views = pass.iter().flat_map(|pass| &pass.subpasses).map(|each| each.views).collect();
                            let pass = pass.filter(|pass| pass.is_plain);
                            passes.push(Played { commands: at..at, pass, area, is_in_query: queries > 0 });
                        }
                        subpass = 0;
                    }
                    Kind::NextSubpass => subpass += 1,
                    Kind::EndPass => passes.last_mut().into_iter().for_each(|last| last.commands.end = at + 1),
                    Kind::BeginQuery => queries += 1,
                    Kind::EndQuery => queries = queries.saturating_sub(1),
                    _ => {}
                }
            }
            calls.push(call);
        }
        Self { commands, calls, bindings, passes }
    }

    /// Those of one program in some commands, each with its index.
    pub fn calls_of(&self, program: ProgramKey, commands: Range<usize>) -> impl Iterator<Item = (usize, Call)> {
        let calls = commands.filter_map(|at| Some((at, self.calls[at]?)));
        calls.filter(move |(_, call)| self.bindings[call.binding].program.key == program)
    }

    /// Adds the push constants of a program's calls. What a buffer holds is not known until the GPU reads it.
    pub fn tally(&self, program: ProgramKey, watched: &[Watched], values: &mut Values) {
        let mut pushed = HashMap::<u32, u32>::new();
        values.tallies.resize(watched.len(), Default::default());
        for (command, call) in self.commands.iter().zip(&self.calls) {
            if command.kind == Kind::PushConstants {
                // SAFETY: the command's two forms differ in their number of arguments.
                let (offset, bytes) = unsafe {
                    match command.words.len() {
                        1 => {
                            let info = command.get::<&vk::PushConstantsInfoKHR>(0);
                            (info.offset, slice(info.p_values.cast::<u8>(), info.size))
                        }
                        _ => (command.get(2), slice::<u8>(command.get(4), command.get(3))),
                    }
                };
                pushed.extend(
                    (offset..).step_by(4).zip(bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word))),
                );
            } else if call.is_some_and(|call| self.bindings[call.binding].program.key == program) {
                values.calls += 1;
                for (value, tallies) in watched.iter().zip(&mut values.tallies) {
                    let offset = value.home.filter(|home| home.buffer.is_none()).map(|home| home.offset);
                    for (word, tally) in (0..u32::from(value.words)).zip(tallies) {
                        tally.add(offset.and_then(|offset| pushed.get(&offset.checked_add(4 * word)?).copied()));
                    }
                }
            }
        }
    }
}

unsafe fn bind_objects(command: &Command, bound: &mut [(Bound, Option<usize>); 2]) {
    // SAFETY: as the caller promises.
    let (stages, objects) = unsafe {
        (
            slice::<vk::ShaderStageFlags>(command.get(1), command.get(0)),
            slice::<vk::ShaderEXT>(command.get(2), command.get(0)),
        )
    };
    for (index, &stage) in stages.iter().enumerate() {
        let bound = &mut bound[usize::from(stage == vk::ShaderStageFlags::COMPUTE)];
        let mut list = if let Bound::Objects(list) = &bound.0 { list.clone() } else { Vec::new() };
        list.retain(|each| each.0 != stage);
        list.extend(objects.get(index).filter(|object| !object.is_null()).map(|&object| (stage, object)));
        list.sort_unstable();
        *bound = (Bound::Objects(list), None);
    }
}

/// `None` for a command that only resumes a pass.
unsafe fn described(command: &Command, kept: &Kept) -> Option<(Option<Pass>, vk::Rect2D)> {
    // SAFETY: as the caller promises.
    unsafe {
        if command.kind == Kind::BeginRendering {
            let info = command.get::<&vk::RenderingInfo>(0);
            let pass = || (Some(Pass::of_rendering(info, kept.features.has_separate_layouts)), info.render_area);
            return (!info.flags.contains(vk::RenderingFlags::RESUMING)).then(pass);
        }
        let (info, targets) = (command.get::<&vk::RenderPassBeginInfo>(0), lock(&kept.targets));
        let views = match extension::<vk::RenderPassAttachmentBeginInfo>(info.p_next)
            .filter(|given| given.attachment_count > 0)
        {
            Some(given) => slice(given.p_attachments, given.attachment_count),
            None => targets.framebuffers.get(&info.framebuffer).map_or(&[][..], |framebuffer| &framebuffer.views),
        };
        let mut pass = targets.passes.get(&info.render_pass).map(|pass| Pass::clone(pass));
        let attachments = pass.iter_mut().flat_map(|pass| &mut pass.attachments);
        attachments.zip(views).for_each(|(attachment, &view)| attachment.view = view);
        Some((pass, info.render_area))
    }
}
