//! Display lists. A list is charged when it is called, as one call.
//!
//! Nearly all lists only draw, and need no record. For the few that bind programs, use queries, or hold half of a
//! `glBegin`/`glEnd` pair, fips keeps those steps and follows them at each call.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use super::arguments::Array;
use super::context::{Context, Work};
use super::programs::Target;
use crate::loader::Address;
use crate::record::Builtin;

const LIST_INDEX: u32 = 0x0B33;
const LIST_MODE: u32 = 0x0B30;
const LIST_BASE: u32 = 0x0B32;
const COMPILE_AND_EXECUTE: u32 = 0x1301;
const TWO_BYTES: u32 = 0x1407;
const FOUR_BYTES: u32 = 0x1409;
/// GL's own limit on nesting.
const MAX_DEPTH: u32 = 64;
const MAX_STEPS: usize = 1_024;

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Draw,
    Use(u32),
    /// Some other change to what draws run.
    Rebind,
    Begin,
    End,
    BeginQuery(u32, u32, u32),
    EndQuery(u32, u32),
    Call(u32),
}

/// By name. A list that is not here only draws.
pub type Recorded = HashMap<u32, Vec<Step>>;

pub struct Compiling {
    name: u32,
    executes: bool,
    steps: Vec<Step>,
}

impl Compiling {
    /// Returns whether the step also happens now.
    fn note(&mut self, step: Step) -> bool {
        match self.steps.last() {
            Some(Step::Begin) if step == Step::Draw => {}
            Some(Step::Begin) if step == Step::End => {
                self.steps.pop();
                self.note(Step::Draw);
            }
            Some(&last) if last == step && !matches!(step, Step::Call(_)) => {}
            _ if self.steps.len() >= MAX_STEPS => self.steps[MAX_STEPS - 1] = Step::Rebind,
            _ => self.steps.push(step),
        }
        self.executes
    }

    pub fn note_bracket(&mut self, begins: bool) -> bool {
        self.note(if begins { Step::Begin } else { Step::End })
    }

    pub fn note_work(&mut self, work: Work) -> bool {
        use Builtin::*;
        match work {
            // Lists do not record these.
            Work::Operation(
                BufferUpload | BufferCopy | BufferClear | TextureClear | TextureReadback | MipmapGeneration
                | ReadPixels,
            ) => true,
            Work::Draw(_) | Work::OpaqueDraw => self.note(Step::Draw),
            _ => self.executes,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Lists {
    One(u32),
    Many { count: i32, kind: u32, names: Address },
}

/// What calling some lists will do.
#[derive(Default)]
pub struct ListEffects {
    steps: Vec<Step>,
    is_timed: bool,
}

impl Context {
    /// Notes a step in the list being compiled. Returns whether it also happens now.
    #[inline]
    pub(super) fn executes(&mut self, step: Step) -> bool {
        self.compiling.as_mut().is_none_or(|list| list.note(step))
    }

    pub fn begin_list(&mut self) {
        if self.gl.support.legacy && self.compiling.is_none() {
            self.interrupt();
            let (name, executes) = (self.gl.integer(LIST_INDEX), self.gl.integer(LIST_MODE) == COMPILE_AND_EXECUTE);
            self.compiling = (name != 0).then_some(Compiling { name, executes, steps: Vec::new() });
        }
    }

    pub fn end_list(&mut self) {
        let Some(Compiling { name, steps, .. }) = self.compiling.take() else { return };
        self.close_span();
        let group = &self.programs.group;
        if steps.iter().any(|step| !matches!(step, Step::Draw | Step::Call(_))) {
            group.has_active_lists.store(true, Relaxed);
        }
        if steps.iter().all(|&step| step == Step::Draw) {
            group.objects().lists.remove(&name)
        } else {
            group.objects().lists.insert(name, steps)
        };
    }

    pub fn delete_lists(&mut self, first: u32, count: i32) {
        let lists = &mut self.programs.group.objects().lists;
        match count {
            1 => drop(lists.remove(&first)),
            _ => lists.retain(|name, _| name.wrapping_sub(first) >= count.max(0) as u32),
        }
    }

    pub fn begin_calling(&mut self, lists: Lists, name: &'static str) -> ListEffects {
        let mut plan = ListEffects::default();
        let has_active_lists = self.programs.group.has_active_lists.load(Relaxed);
        if self.plain_draws.is_on && !has_active_lists {
            if self.may_call_gl() {
                self.plain_draws.add();
            }
            return plan;
        }
        let names = if has_active_lists || self.compiling.is_some() { self.names_of(lists) } else { Vec::new() };
        names.iter().for_each(|&name| _ = self.executes(Step::Call(name)));
        if self.compiling.as_ref().is_some_and(|list| !list.executes) {
            return plan;
        }
        if has_active_lists {
            let objects = self.programs.group.objects();
            names.iter().for_each(|&name| expand(&objects.lists, name, 0, &mut plan.steps));
        }
        if self.may_call_gl() {
            let has_queries = plan.steps.iter().any(|step| matches!(step, Step::BeginQuery(..) | Step::EndQuery(..)));
            if has_queries {
                self.close_span();
            }
            let work = self.work_of(&plan.steps);
            self.game_queries.list_has_some = has_queries;
            plan.is_timed = self.begin_work(work, name);
            self.game_queries.list_has_some = false;
        }
        plan
    }

    pub fn end_calling(&mut self, plan: ListEffects) {
        let is_inside = plan
            .steps
            .iter()
            .rev()
            .find(|step| matches!(step, Step::Begin | Step::End))
            .map(|&step| step == Step::Begin);
        let is_timed = plan.is_timed || self.open_vertices == Some(true);
        if is_inside.unwrap_or(self.open_vertices.is_some()) {
            self.open_vertices = Some(is_timed);
        } else {
            self.open_vertices = None;
            if is_timed {
                self.end_work(None);
            }
        }
        // A list being compiled has recorded the call itself, not these.
        let compiling = self.compiling.take();
        for step in plan.steps {
            match step {
                Step::Use(_) | Step::Rebind => self.forget_bindings(),
                Step::BeginQuery(target, stream, name) if self.may_call_gl() => self.begin_query(target, stream, name),
                Step::EndQuery(target, stream) if self.may_call_gl() => self.end_query(target, stream),
                _ => {}
            }
        }
        self.compiling = compiling;
    }

    fn work_of(&mut self, steps: &[Step]) -> Work {
        if !steps.iter().any(|step| matches!(step, Step::Use(_) | Step::Rebind)) {
            return Work::OpaqueDraw;
        }
        let several = Target::from(Builtin::DisplayList);
        let (mut bound, mut drawn) = (self.draw_target(), None);
        for step in steps {
            match *step {
                Step::Use(program) => bound = self.target_of_program(program).unwrap_or(several),
                Step::Rebind => bound = several,
                Step::Draw | Step::Begin => {
                    drawn = Some(if drawn.is_none_or(|drawn| drawn == bound) { bound } else { several })
                }
                _ => {}
            }
        }
        Work::List(drawn.unwrap_or(several))
    }

    fn names_of(&self, lists: Lists) -> Vec<u32> {
        let (count, kind, names) = match lists {
            Lists::One(name) => return vec![name],
            Lists::Many { count, kind, names } => (count, kind, names),
        };
        let size = match kind {
            glow::BYTE | glow::UNSIGNED_BYTE => 1,
            glow::SHORT | glow::UNSIGNED_SHORT => 2,
            glow::INT | glow::UNSIGNED_INT | glow::FLOAT => 4,
            TWO_BYTES..=FOUR_BYTES => (kind - TWO_BYTES + 2) as usize,
            _ => return Vec::new(),
        };
        let base = if self.may_call_gl() && self.gl.support.legacy { self.gl.integer(LIST_BASE) } else { 0 };
        let offset = |bytes: &[u8]| {
            let native = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
            match kind {
                glow::BYTE => native as i8 as u32,
                glow::SHORT => native as i16 as u32,
                glow::FLOAT => f32::from_bits(native) as i32 as u32,
                TWO_BYTES..=FOUR_BYTES => native.swap_bytes() >> (32 - 8 * size),
                _ => native,
            }
        };
        Array(names, count.saturating_mul(size as i32))
            .bytes()
            .chunks_exact(size)
            .map(|bytes| base.wrapping_add(offset(bytes)))
            .collect()
    }
}

fn expand(lists: &Recorded, name: u32, depth: u32, steps: &mut Vec<Step>) {
    for &step in lists.get(&name).map_or(&[Step::Draw][..], Vec::as_slice) {
        // Each call leaves a step, so that this bound also ends a list that calls itself many times.
        if steps.len() < 64 * MAX_STEPS {
            steps.push(step);
            if let (Step::Call(inner), ..MAX_DEPTH) = (step, depth) {
                expand(lists, inner, depth + 1, steps);
            }
        }
    }
}
