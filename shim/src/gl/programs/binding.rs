//! Follows what is bound. A bind is believed only if it is known to succeed; otherwise the next draw asks the driver.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Group, Target};
use crate::gl::context::Context;
use crate::gl::lists::Step;
use crate::record::{Builtin, Kind, limits};

pub(super) const VERTEX_ASSEMBLY: u32 = 0x8620;
pub(super) const FRAGMENT_ASSEMBLY: u32 = 0x8804;
pub(super) const ASSEMBLY_TARGETS: [u32; 2] = [VERTEX_ASSEMBLY, FRAGMENT_ASSEMBLY];
const ASSEMBLY_BINDING: u32 = 0x8677;
/// Drivers hand out small names, so a table by name needs no hashing. Larger ones are identified at each bind.
const MAX_CACHED_NAME: u32 = 1 << 18;

pub fn is_assembly_target(target: u32) -> bool {
    ASSEMBLY_TARGETS.contains(&target)
}

/// `None` in any field means "ask the driver".
pub struct Bindings {
    pub group: Arc<Group>,
    /// That of the group when the caches below were last emptied.
    generation: u32,
    /// By name: the programs that `glUseProgram` is sure to accept.
    usable: Vec<Option<Target>>,
    pipelines: HashMap<(u32, Kind), Option<Target>>,
    assemblies: HashMap<[Option<u32>; 2], Target>,
    pub(super) pipeline_labels: HashMap<u32, String>,

    program: Option<Used>,
    pipeline: Option<u32>,
    /// For each target: whether it is enabled, and its program.
    assembly: Option<[(bool, u32); 2]>,
    /// What draws run while no program is in use.
    without_program: Option<Target>,
    /// Transform feedback may be active, which makes GL refuse to change programs.
    pub is_capturing: bool,
}

#[derive(Clone, Copy)]
enum Used {
    Nothing,
    Program(Target),
}

impl Bindings {
    pub fn new(group: Arc<Group>) -> Self {
        let (usable, pipelines, assemblies, pipeline_labels) = Default::default();
        let (program, pipeline, assembly, without_program) = Default::default();
        Self {
            group,
            generation: 0,
            usable,
            pipelines,
            assemblies,
            pipeline_labels,
            program,
            pipeline,
            assembly,
            without_program,
            is_capturing: false,
        }
    }

    #[inline(always)]
    fn usable(&self, name: u32) -> Option<Target> {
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
}

impl Context {
    pub fn use_program(&mut self, name: u32) {
        if self.may_call_gl() && self.executes(Step::Use(name)) {
            self.interrupt();
            let used = if name == 0 { Some(Used::Nothing) } else { self.programs.usable(name).map(Used::Program) };
            self.programs.program = used.filter(|_| !self.programs.is_capturing);
        }
    }

    /// [`Self::use_program`] in a context that only counts, and so compiles no list. `None`, with nothing
    /// changed, where more is needed.
    #[inline(always)]
    pub fn try_switching_program(&mut self, name: u32) -> Option<()> {
        if self.programs.is_capturing || !self.may_call_gl() {
            return None;
        }
        if name == 0 {
            self.plain_draws.try_switch(self.programs.without_program?.key)?;
            self.programs.program = Some(Used::Nothing);
        } else {
            let target = self.programs.usable(name)?;
            self.plain_draws.try_switch(target.key)?;
            self.programs.program = Some(Used::Program(target));
        }
        Some(())
    }

    pub fn bind_pipeline(&mut self, name: u32) {
        self.interrupt();
        let bindings = &mut self.programs;
        let is_sure = !bindings.is_capturing && (name == 0 || bindings.pipelines.contains_key(&(name, Kind::Graphics)));
        (bindings.pipeline, bindings.without_program) = (is_sure.then_some(name), None);
    }

    pub fn forget_pipelines(&mut self) {
        self.programs.pipelines.clear();
        self.forget_bindings();
    }

    pub fn bind_assembly(&mut self, target: u32, name: u32) {
        self.change_assembly(target, |state| state.1 = name);
    }

    pub fn enable_assembly(&mut self, target: u32, enabled: bool) {
        self.change_assembly(target, |state| state.0 = enabled);
    }

    fn change_assembly(&mut self, target: u32, change: impl FnOnce(&mut (bool, u32))) {
        let index = usize::from(target == FRAGMENT_ASSEMBLY);
        if is_assembly_target(target) && self.gl.support.assembly[index] && self.executes(Step::Rebind) {
            self.interrupt();
            if let Some(states) = &mut self.programs.assembly {
                change(&mut states[index]);
            }
            self.programs.without_program = None;
        }
    }

    /// `glPopAttrib` can enable or disable assembly programs, but only in a game that has loaded some.
    pub fn restore_attributes(&mut self) {
        let has_assembly =
            !self.programs.assemblies.is_empty() || !self.programs.group.objects().assembly_times.is_empty();
        if has_assembly && self.executes(Step::Rebind) {
            self.forget_bindings();
        }
    }

    pub fn set_capturing(&mut self, is_capturing: bool) {
        // A list might begin a capture at any later time.
        if self.compiling.is_none() {
            self.programs.is_capturing = is_capturing;
        } else if is_capturing {
            self.programs.is_capturing = true;
            self.timer.stop_probing();
        }
    }

    pub(in crate::gl) fn forget_bindings(&mut self) {
        self.interrupt();
        let bindings = &mut self.programs;
        (bindings.program, bindings.pipeline, bindings.assembly, bindings.without_program) = Default::default();
    }

    #[inline]
    pub(in crate::gl) fn draw_target(&mut self) -> Target {
        match (self.used(Kind::Graphics), self.programs.without_program) {
            (Used::Program(target), _) | (Used::Nothing, Some(target)) => target,
            (Used::Nothing, None) => {
                let target = self.pipeline_target(Kind::Graphics).unwrap_or_else(|| self.assembly_target());
                *self.programs.without_program.insert(target)
            }
        }
    }

    pub(in crate::gl) fn dispatch_target(&mut self) -> Target {
        match self.used(Kind::Compute) {
            Used::Program(target) => target,
            Used::Nothing => self.pipeline_target(Kind::Compute).unwrap_or(Builtin::Unattributed.into()),
        }
    }

    /// What a display list would draw with after using this program, if that is sure to be accepted.
    pub(in crate::gl) fn target_of_program(&mut self, name: u32) -> Option<Target> {
        if name == 0 {
            return Some(self.pipeline_target(Kind::Graphics).unwrap_or_else(|| self.assembly_target()));
        }
        self.cached(name).or_else(|| self.is_linked(name).then(|| self.identify_and_cache(name, Kind::Graphics)))
    }

    #[inline]
    fn used(&mut self, kind: Kind) -> Used {
        self.programs.program.unwrap_or_else(|| {
            let used = match self.gl.support.glsl.then(|| self.gl.integer(glow::CURRENT_PROGRAM)) {
                None | Some(0) => Used::Nothing,
                Some(name) => Used::Program(self.cached(name).unwrap_or_else(|| self.identify_and_cache(name, kind))),
            };
            *self.programs.program.insert(used)
        })
    }

    fn cached(&mut self, name: u32) -> Option<Target> {
        self.programs.drop_stale_caches();
        self.programs.usable(name)
    }

    fn identify_and_cache(&mut self, name: u32, kind: Kind) -> Target {
        let target = self.identify_program(name, kind);
        if name < MAX_CACHED_NAME && self.is_linked(name) && self.gl.program(name, glow::DELETE_STATUS) == 0 {
            let usable = &mut self.programs.usable;
            usable.resize(usable.len().max(name as usize + 1), None);
            usable[name as usize] = Some(target);
        }
        target
    }

    fn pipeline_target(&mut self, kind: Kind) -> Option<Target> {
        let gl = &self.gl;
        let ask = || if gl.support.pipelines { gl.integer(glow::PROGRAM_PIPELINE_BINDING) } else { 0 };
        let pipeline = Some(*self.programs.pipeline.get_or_insert_with(ask)).filter(|&name| name != 0)?;
        self.programs.drop_stale_caches();
        self.programs.pipelines.get(&(pipeline, kind)).copied().unwrap_or_else(|| {
            let target = self.identify_pipeline(pipeline, kind);
            self.programs.pipelines.insert((pipeline, kind), target);
            target
        })
    }

    fn assembly_target(&mut self) -> Target {
        let gl = &self.gl;
        let ask = |index: usize| {
            let target = ASSEMBLY_TARGETS[index];
            if gl.support.assembly[index] {
                (gl.is_enabled(target) != 0, gl.assembly(target, ASSEMBLY_BINDING))
            } else {
                (false, 0)
            }
        };
        let names = self
            .programs
            .assembly
            .get_or_insert_with(|| [0, 1].map(ask))
            .map(|(enabled, name)| enabled.then_some(name));
        if names == [None; 2] {
            return Builtin::FixedFunction.into();
        }
        self.programs.drop_stale_caches();
        self.programs.assemblies.get(&names).copied().unwrap_or_else(|| {
            let target = self.identify_assembly(names.map(|name| name.is_some()));
            self.programs.assemblies.insert(names, target);
            target
        })
    }
}
