//! Display lists. A list is charged when it is called, as one call.
//!
//! Nearly all lists only draw, and need no record. For the few that bind programs, use queries, or hold half of a
//! `glBegin`/`glEnd` pair, fips keeps those steps and follows them at each call.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::api::Gl;
use super::arguments::Array;
use super::programs::Programs;
use super::work::Work;
use crate::core::program::Program;
use crate::loader::Address;
use crate::sink::lock;
use crate::wire::Builtin;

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
type Recorded = HashMap<u32, Vec<Step>>;

/// The lists that contexts share.
#[derive(Default)]
pub struct SharedLists {
    recorded: Mutex<Recorded>,
    /// Whether any of them does more than draw.
    has_active: AtomicBool,
}

pub struct Lists {
    shared: Arc<SharedLists>,
    compiling: Option<Compiling>,
}

struct Compiling {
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

    fn note_work(&mut self, work: Work) -> bool {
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
pub enum CalledLists {
    One(u32),
    Many { count: i32, kind: u32, names: Address },
}

impl Lists {
    pub fn new(shared: Arc<SharedLists>) -> Self {
        Self { shared, compiling: None }
    }

    pub fn is_compiling(&self) -> bool {
        self.compiling.is_some()
    }

    /// While one is being compiled: whether its calls also happen now.
    pub fn also_executes(&self) -> Option<bool> {
        self.compiling.as_ref().map(|list| list.executes)
    }

    pub fn has_active(&self) -> bool {
        self.shared.has_active.load(Relaxed)
    }

    /// Notes a step in the list being compiled. Returns whether it also happens now.
    #[inline]
    pub fn executes(&mut self, step: Step) -> bool {
        self.compiling.as_mut().is_none_or(|list| list.note(step))
    }

    #[inline]
    pub fn executes_work(&mut self, work: Work) -> bool {
        self.compiling.as_mut().is_none_or(|list| list.note_work(work))
    }

    pub fn begin(&mut self, gl: &Gl) {
        if gl.support.legacy && self.compiling.is_none() {
            let (name, executes) = (gl.integer(LIST_INDEX), gl.integer(LIST_MODE) == COMPILE_AND_EXECUTE);
            self.compiling = (name != 0).then_some(Compiling { name, executes, steps: Vec::new() });
        }
    }

    pub fn end(&mut self) {
        let Some(Compiling { name, steps, .. }) = self.compiling.take() else { return };
        if steps.iter().any(|step| !matches!(step, Step::Draw | Step::Call(_))) {
            self.shared.has_active.store(true, Relaxed);
        }
        let mut recorded = lock(&self.shared.recorded);
        if steps.iter().all(|&step| step == Step::Draw) {
            recorded.remove(&name)
        } else {
            recorded.insert(name, steps)
        };
    }

    pub fn delete(&mut self, first: u32, count: i32) {
        let mut recorded = lock(&self.shared.recorded);
        match count {
            1 => drop(recorded.remove(&first)),
            _ => recorded.retain(|name, _| name.wrapping_sub(first) >= count.max(0) as u32),
        }
    }

    /// The steps that calling these lists will take, or `None` if the call is only being compiled. `gl` is `None`
    /// between `glBegin` and `glEnd`.
    pub fn call(&mut self, called: CalledLists, gl: Option<&Gl>) -> Option<Vec<Step>> {
        let (has_active, mut steps) = (self.has_active(), Vec::new());
        let base = || gl.filter(|gl| gl.support.legacy).map_or(0, |gl| gl.integer(LIST_BASE));
        let names = if has_active || self.is_compiling() { names_of(called, base) } else { Vec::new() };
        names.iter().for_each(|&name| _ = self.executes(Step::Call(name)));
        if self.compiling.as_ref().is_some_and(|list| !list.executes) {
            return None;
        }
        if has_active {
            let recorded = lock(&self.shared.recorded);
            names.iter().for_each(|&name| expand(&recorded, name, 0, &mut steps));
        }
        Some(steps)
    }
}

/// What a call that takes these steps is charged to.
pub fn work_of(steps: &[Step], programs: &mut Programs) -> Work {
    if !steps.iter().any(|step| matches!(step, Step::Use(_) | Step::Rebind)) {
        return Work::OpaqueDraw;
    }
    let several = Program::from(Builtin::DisplayList);
    let (mut bound, mut drawn) = (programs.for_draw(), None);
    for step in steps {
        match *step {
            Step::Use(program) => bound = programs.if_used(program).unwrap_or(several),
            Step::Rebind => bound = several,
            Step::Draw | Step::Begin => {
                drawn = Some(if drawn.is_none_or(|drawn| drawn == bound) { bound } else { several })
            }
            _ => {}
        }
    }
    Work::List(drawn.unwrap_or(several))
}

fn names_of(lists: CalledLists, base: impl FnOnce() -> u32) -> Vec<u32> {
    let (count, kind, names) = match lists {
        CalledLists::One(name) => return vec![name],
        CalledLists::Many { count, kind, names } => (count, kind, names),
    };
    let size = match kind {
        glow::BYTE | glow::UNSIGNED_BYTE => 1,
        glow::SHORT | glow::UNSIGNED_SHORT => 2,
        glow::INT | glow::UNSIGNED_INT | glow::FLOAT => 4,
        TWO_BYTES..=FOUR_BYTES => (kind - TWO_BYTES + 2) as usize,
        _ => return Vec::new(),
    };
    let base = base();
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
