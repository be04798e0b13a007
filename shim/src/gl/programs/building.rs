//! Follows shaders and programs while the game builds them, and charges them with its waits for the compiler.

use super::binding::Programs;
use super::objects::{glsl, may_include};
use crate::gl::arguments::{Array, Text};
use crate::loader::Address;
use crate::wire::Nanos;

/// A call that returns sooner has waited for nothing.
const MIN_WAIT: Nanos = Nanos::from_micros(50);
/// A shorter wait for several programs is too small to make their times unknown.
const MIN_SHARED_WAIT: Nanos = Nanos::from_millis(1);
const MAX_UNAWAITED: usize = 4_096;

/// `None` where GL would refuse the arguments, or drivers differ.
fn joined(strings: Array, lengths: Array) -> Option<Vec<u8>> {
    // SAFETY: these are the types that `glShaderSource` takes.
    let (strings, lengths) = unsafe { (strings.as_slice::<Address>(), lengths.as_slice::<i32>()) };
    let mut source = Vec::new();
    for (index, &string) in strings.iter().enumerate() {
        let length = lengths.get(index).copied().unwrap_or(-1);
        let part = Text::khr(string, length).bytes(isize::MAX as usize);
        if string.is_null() || index + 1 < strings.len() && (part.len() as i64) < length.into() {
            return None;
        }
        source.extend(part);
    }
    Some(source).filter(|source| !source.is_empty())
}

impl Programs {
    pub fn created_shader(&mut self, name: u32, kind: u32, took: Nanos) {
        self.waited(None, took);
        if name != 0 {
            self.created_object(name);
            self.group.objects().drafts.insert(name, (kind, None));
        }
    }

    pub fn created_empty_program(&mut self, name: u32, took: Nanos) {
        self.waited(None, took);
        if name != 0 {
            self.created_object(name);
            self.group.objects().programs.entry(name).or_default().attached = Some(Vec::new());
        }
    }

    pub fn set_source(&mut self, name: u32, strings: Array, lengths: Array, took: Nanos) {
        self.waited(None, took);
        if let Some((kind, shader)) = self.group.objects().drafts.get_mut(&name) {
            *shader = joined(strings, lengths)
                .filter(|source| !may_include(&self.gl, source))
                .and_then(|source| glsl(self.sink, *kind, &source));
        }
    }

    pub fn attach(&mut self, program: u32, shader: u32) {
        let mut objects = self.group.objects();
        let kind = objects.drafts.get(&shader).map(|draft| draft.0);
        let Some(program) = objects.programs.get_mut(&program) else { return };
        program.attached = program.attached.take().zip(kind).and_then(|(mut attached, kind)| {
            let is_refused = attached.iter().any(|other| other.0 == shader || self.gl.support.es && other.1 == kind);
            attached.push((shader, kind));
            Some(attached).filter(|_| !is_refused)
        });
    }

    pub fn detach(&mut self, program: u32, shader: u32) {
        if let Some(attached) =
            self.group.objects().programs.get_mut(&program).and_then(|program| program.attached.as_mut())
        {
            attached.retain(|other| other.0 != shader);
        }
    }

    pub(super) fn began_compiling(&mut self, name: u32) {
        if self.unawaited.len() < MAX_UNAWAITED {
            self.unawaited.push(name);
        }
    }

    pub fn awaits_compiles(&self) -> bool {
        !self.unawaited.is_empty()
    }

    /// A call that needs an answer from the driver took this long. It may have been about one object.
    pub fn waited(&mut self, about: Option<u32>, took: Nanos) {
        let mut names = std::mem::take(&mut self.unawaited);
        // A driver that compiles in parallel waits only when it is asked about the object itself.
        names.extend(about.filter(|_| names.is_empty()));
        if took < MIN_WAIT || names.is_empty() {
            return;
        }
        self.note_compile(took);
        let objects = &mut *self.group.objects();
        // One program has one link and, as a rule, one shader of each stage.
        let mut stages: Vec<_> =
            names.iter().map(|name| objects.shaders.get(name).map(|shader| shader.stage)).collect();
        stages.sort_unstable();
        let is_shared = stages.windows(2).any(|pair| pair[0] == pair[1]) && took >= MIN_SHARED_WAIT;
        for name in &names[if is_shared { 0 } else { names.len() - 1 }..] {
            let link = objects.programs.get_mut(name).and_then(|program| Some(&mut program.pending.as_mut()?.link));
            if let Some(time) = objects.shaders.get_mut(name).map(|shader| &mut shader.compile).or(link) {
                *time = time.filter(|_| !is_shared).map(|time| time + took);
            }
        }
    }
}
