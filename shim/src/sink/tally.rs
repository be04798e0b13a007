//! Call counts per program and per scope, until they are sent.

use std::borrow::Cow;

use super::Sink;
use crate::wire::{ContextKey, FrameKey, ProgramKey, Record, ScopeKey};

#[derive(Default)]
pub struct Tally {
    programs: Counts<ProgramKey>,
    scopes: Counts<ScopeKey>,
    /// How many of the calls are timed.
    pub timed: u32,
}

/// Keys are dense, so adding needs no hashing, and sending costs only as much as was used.
#[derive(Default)]
struct Counts<K> {
    by_key: Vec<u32>,
    /// The keys whose count is not 0, with room for all the others. Their counts are copied in to be sent.
    used: Vec<(K, u32)>,
}

impl<K: Copy> Counts<K> {
    #[inline(always)]
    fn add(&mut self, key: K, index: u32, calls: u32) {
        if self.try_add(key, index, calls).is_none() {
            self.grow_and_add(key, index, calls);
        }
    }

    #[cold]
    fn grow_and_add(&mut self, key: K, index: u32, calls: u32) {
        self.by_key.resize(index as usize + 1, 0);
        self.used.reserve(self.by_key.len() - self.used.len());
        self.try_add(key, index, calls);
    }

    #[inline(always)]
    fn try_add(&mut self, key: K, index: u32, calls: u32) -> Option<()> {
        let count = self.by_key.get_mut(index as usize)?;
        if *count == 0 && calls > 0 {
            self.used.push((key, 0));
        }
        *count = count.saturating_add(calls);
        Some(())
    }

    /// Leaves `used` for the caller to clear.
    fn take(&mut self, index_of: fn(K) -> u32) -> Cow<'_, [(K, u32)]> {
        for (key, calls) in &mut self.used {
            *calls = std::mem::take(&mut self.by_key[index_of(*key) as usize]);
        }
        Cow::from(&self.used)
    }
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, program: ProgramKey, scope: ScopeKey, calls: u32) {
        self.add_to_program(program, calls);
        self.add_to_scope(scope, calls);
    }

    #[inline(always)]
    pub fn add_to_program(&mut self, program: ProgramKey, calls: u32) {
        self.programs.add(program, program.0, calls);
    }

    /// `None`, with nothing added, where that would allocate.
    pub fn try_add_to_program(&mut self, program: ProgramKey, calls: u32) -> Option<()> {
        self.programs.try_add(program, program.0, calls)
    }

    #[inline(always)]
    pub fn add_to_scope(&mut self, scope: ScopeKey, calls: u32) {
        if scope != ScopeKey::ROOT {
            self.scopes.add(scope, scope.0, calls);
        }
    }

    pub fn calls_of(&self, program: ProgramKey) -> u32 {
        self.programs.by_key.get(program.0 as usize).copied().unwrap_or(0)
    }

    pub fn programs(&self) -> impl Iterator<Item = (ProgramKey, u32)> {
        self.programs.used.iter().map(|&(program, _)| (program, self.calls_of(program)))
    }

    pub fn is_empty(&self) -> bool {
        self.programs.used.is_empty()
    }

    /// Whether `send` is sure not to allocate.
    pub fn is_small(&self) -> bool {
        const BYTES_PER_ENTRY: usize = 10;
        (self.programs.used.len() + self.scopes.used.len()) * BYTES_PER_ENTRY < super::BUFFER_BYTES / 2
    }

    pub fn send(&mut self, sink: &Sink, frame: FrameKey, context: ContextKey) {
        if !self.is_empty() {
            let (programs, scopes) = (self.programs.take(|key| key.0), self.scopes.take(|key| key.0));
            sink.send(&Record::Calls { frame, context, programs, scopes, timed: std::mem::take(&mut self.timed) });
            self.programs.used.clear();
            self.scopes.used.clear();
        }
    }
}
