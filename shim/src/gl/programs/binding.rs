//! Follows what is bound. A bind is believed only if it is known to succeed; otherwise the next draw asks the driver.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::objects::{FRAGMENT_ASSEMBLY, SharedObjects, VERTEX_ASSEMBLY};
use crate::core::program::Program;
use crate::gl::api::Gl;
use crate::sink::Sink;
use crate::wire::{Builtin, Kind, Nanos, ProgramKey, limits};

pub(super) const ASSEMBLY_TARGETS: [u32; 2] = [VERTEX_ASSEMBLY, FRAGMENT_ASSEMBLY];
const ASSEMBLY_BINDING: u32 = 0x8677;
/// Drivers hand out small names, so a table by name needs no hashing. Larger ones are identified at each bind.
const MAX_CACHED_NAME: u32 = 1 << 18;

pub fn is_assembly_target(target: u32) -> bool {
    ASSEMBLY_TARGETS.contains(&target)
}

/// One context's view of its programs. `None` in a binding means "ask the driver".
pub struct Programs {
    pub(super) gl: Arc<Gl>,
    pub(super) sink: &'static Sink,
    pub(super) group: Arc<SharedObjects>,
    /// Time in calls that compile or link, until it is taken.
    pub compile_time: Option<Nanos>,
    /// That of the group when the caches below were last emptied.
    generation: u32,
    /// By name: the programs that `glUseProgram` is sure to accept.
    usable: Vec<Option<Program>>,
    pipelines: HashMap<(u32, Kind), Option<Program>>,
    assemblies: HashMap<[Option<u32>; 2], Program>,
    pub(super) pipeline_labels: HashMap<u32, String>,
    /// The shaders and programs that the driver may still be compiling.
    pub(super) unawaited: Vec<u32>,

    program: Option<Used>,
    /// The name of `program`.
    name: u32,
    pipeline: Option<u32>,
    /// For each target: whether it is enabled, and its program.
    assembly: Option<[(bool, u32); 2]>,
    /// What draws run while no program is in use.
    without_program: Option<Program>,
    /// Transform feedback may be active, which makes GL refuse to change programs.
    pub is_capturing: bool,
}

#[derive(Clone, Copy)]
enum Used {
    Nothing,
    Program(Program),
}

impl Programs {
    pub fn new(sink: &'static Sink, gl: Arc<Gl>, group: Arc<SharedObjects>) -> Self {
        let (usable, pipelines, assemblies, pipeline_labels) = Default::default();
        let (program, pipeline, assembly, without_program) = Default::default();
        Self {
            gl,
            sink,
            group,
            compile_time: None,
            generation: 0,
            usable,
            pipelines,
            assemblies,
            pipeline_labels,
            unawaited: Vec::new(),
            program,
            name: 0,
            pipeline,
            assembly,
            without_program,
            is_capturing: false,
        }
    }

    #[inline(always)]
    fn usable(&self, name: u32) -> Option<Program> {
        if self.generation == self.group.generation.load(Relaxed) { *self.usable.get(name as usize)? } else { None }
    }

    fn drop_stale_caches(&mut self) {
        let generation = self.group.generation.load(Relaxed);
        if generation != self.generation || self.pipelines.len() + self.assemblies.len() > limits::PROGRAMS {
            self.generation = generation;
            self.usable.clear();
            self.pipelines.clear();
            self.assemblies.clear();
        }
    }

    pub fn use_program(&mut self, name: u32) {
        let used = if name == 0 { Some(Used::Nothing) } else { self.usable(name).map(Used::Program) };
        (self.program, self.name) = (used.filter(|_| !self.is_capturing), name);
    }

    /// The program object that the last call of work found in use, or 0.
    pub fn name_in_use(&self) -> u32 {
        self.name
    }

    pub fn has_changed_unseen(&self) -> bool {
        self.program.is_some() && self.gl.support.glsl && self.gl.integer(glow::CURRENT_PROGRAM) != self.name
    }

    /// [`Self::use_program`], if the program is known and `accept` takes it. Otherwise nothing changes.
    #[inline(always)]
    pub fn try_using(&mut self, name: u32, accept: impl FnOnce(ProgramKey) -> Option<()>) -> Option<()> {
        if self.is_capturing {
            return None;
        }
        if name == 0 {
            accept(self.without_program?.key)?;
            self.program = Some(Used::Nothing);
        } else {
            let program = self.usable(name)?;
            accept(program.key)?;
            self.program = Some(Used::Program(program));
        }
        self.name = name;
        Some(())
    }

    pub fn bind_pipeline(&mut self, name: u32) {
        let is_sure = !self.is_capturing && (name == 0 || self.pipelines.contains_key(&(name, Kind::Graphics)));
        (self.pipeline, self.without_program) = (is_sure.then_some(name), None);
    }

    pub fn forget_pipelines(&mut self) {
        self.pipelines.clear();
        self.forget_bindings();
    }

    pub fn bind_assembly(&mut self, target: u32, name: u32) {
        self.change_assembly(target, |state| state.1 = name);
    }

    pub fn enable_assembly(&mut self, target: u32, enabled: bool) {
        self.change_assembly(target, |state| state.0 = enabled);
    }

    pub fn supports_assembly(&self, target: u32) -> bool {
        is_assembly_target(target) && self.gl.support.assembly[usize::from(target == FRAGMENT_ASSEMBLY)]
    }

    fn change_assembly(&mut self, target: u32, change: impl FnOnce(&mut (bool, u32))) {
        if let Some(states) = &mut self.assembly {
            change(&mut states[usize::from(target == FRAGMENT_ASSEMBLY)]);
        }
        self.without_program = None;
    }

    pub fn has_loaded_assembly(&self) -> bool {
        !self.assemblies.is_empty() || !self.group.objects().assembly_times.is_empty()
    }

    pub fn forget_bindings(&mut self) {
        (self.program, self.pipeline, self.assembly, self.without_program) = Default::default();
    }

    #[inline]
    pub fn for_draw(&mut self) -> Program {
        match (self.used(Kind::Graphics), self.without_program) {
            (Used::Program(program), _) | (Used::Nothing, Some(program)) => program,
            (Used::Nothing, None) => {
                let program = self.of_pipeline(Kind::Graphics).unwrap_or_else(|| self.of_assembly());
                *self.without_program.insert(program)
            }
        }
    }

    pub fn for_dispatch(&mut self) -> Program {
        match self.used(Kind::Compute) {
            Used::Program(program) => program,
            Used::Nothing => self.of_pipeline(Kind::Compute).unwrap_or(Builtin::Unattributed.into()),
        }
    }

    /// What a display list would draw with after using this program, if that is sure to be accepted.
    pub fn if_used(&mut self, name: u32) -> Option<Program> {
        if name == 0 {
            return Some(self.of_pipeline(Kind::Graphics).unwrap_or_else(|| self.of_assembly()));
        }
        self.cached(name).or_else(|| self.is_linked(name).then(|| self.identify_and_cache(name, Kind::Graphics)))
    }

    #[inline]
    fn used(&mut self, kind: Kind) -> Used {
        self.program.unwrap_or_else(|| {
            let asked = Nanos::now();
            self.name = if self.gl.support.glsl { self.gl.integer(glow::CURRENT_PROGRAM) } else { 0 };
            // A game that never asks how a link went waits for it at the first draw.
            if self.unawaited.contains(&self.name) {
                self.is_linked(self.name);
                self.waited(Some(self.name), Nanos::now() - asked);
            }
            let used = match self.name {
                0 => Used::Nothing,
                name => Used::Program(self.cached(name).unwrap_or_else(|| self.identify_and_cache(name, kind))),
            };
            *self.program.insert(used)
        })
    }

    fn cached(&mut self, name: u32) -> Option<Program> {
        self.drop_stale_caches();
        self.usable(name)
    }

    fn identify_and_cache(&mut self, name: u32, kind: Kind) -> Program {
        let program = self.identify_program(name, kind);
        if name < MAX_CACHED_NAME && self.is_linked(name) && self.gl.program(name, glow::DELETE_STATUS) == 0 {
            let usable = &mut self.usable;
            usable.resize(usable.len().max(name as usize + 1), None);
            usable[name as usize] = Some(program);
        }
        program
    }

    fn of_pipeline(&mut self, kind: Kind) -> Option<Program> {
        let gl = &self.gl;
        let ask = || if gl.support.pipelines { gl.integer(glow::PROGRAM_PIPELINE_BINDING) } else { 0 };
        let pipeline = Some(*self.pipeline.get_or_insert_with(ask)).filter(|&name| name != 0)?;
        self.drop_stale_caches();
        self.pipelines.get(&(pipeline, kind)).copied().unwrap_or_else(|| {
            let program = self.identify_pipeline(pipeline, kind);
            self.pipelines.insert((pipeline, kind), program);
            program
        })
    }

    fn of_assembly(&mut self) -> Program {
        let gl = &self.gl;
        let ask = |index: usize| {
            let target = ASSEMBLY_TARGETS[index];
            if gl.support.assembly[index] {
                (gl.is_enabled(target) != 0, gl.assembly(target, ASSEMBLY_BINDING))
            } else {
                (false, 0)
            }
        };
        let names = self.assembly.get_or_insert_with(|| [0, 1].map(ask)).map(|(enabled, name)| enabled.then_some(name));
        if names == [None; 2] {
            return Builtin::FixedFunction.into();
        }
        self.drop_stale_caches();
        self.assemblies.get(&names).copied().unwrap_or_else(|| {
            let program = self.identify_assembly(names.map(|name| name.is_some()));
            self.assemblies.insert(names, program);
            program
        })
    }
}
