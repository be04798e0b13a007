//! Call counts per program and per scope, until they are sent.

use std::borrow::Cow;

use super::Recorder;
use crate::record::{ContextKey, FrameKey, ProgramKey, Record, ScopeKey};

#[derive(Default)]
pub struct Tally {
    programs: Counts<ProgramKey>,
    scopes: Counts<ScopeKey>,
}

/// Keys are dense, so adding needs no hashing, and sending costs only as much as was used.
#[derive(Default)]
struct Counts<K> {
    entries: Vec<(K, u32)>,
    /// By key: where its entry is, if the entry there has this key.
    places: Vec<u32>,
}

impl<K: Copy + PartialEq> Counts<K> {
    #[inline]
    fn add(&mut self, key: K, index: u32, calls: u32) {
        let index = index as usize;
        if index >= self.places.len() {
            self.places.resize(index + 1, 0);
        }
        match self.entries.get_mut(self.places[index] as usize) {
            Some(entry) if entry.0 == key => entry.1 = entry.1.saturating_add(calls),
            _ => {
                self.places[index] = self.entries.len() as u32;
                self.entries.push((key, calls));
            }
        }
    }
}

impl Tally {
    #[inline]
    pub fn add(&mut self, program: ProgramKey, scope: ScopeKey, calls: u32) {
        self.programs.add(program, program.0, calls);
        if scope != ScopeKey::ROOT {
            self.scopes.add(scope, scope.0, calls);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.programs.entries.is_empty()
    }

    /// Whether `send` is sure not to allocate.
    pub fn is_small(&self) -> bool {
        const BYTES_PER_ENTRY: usize = 10;
        (self.programs.entries.len() + self.scopes.entries.len()) * BYTES_PER_ENTRY < super::BUFFER_BYTES / 2
    }

    pub fn send(&mut self, recorder: &Recorder, frame: FrameKey, context: ContextKey) {
        if !self.programs.entries.is_empty() {
            let (programs, scopes) = (Cow::from(&self.programs.entries), Cow::from(&self.scopes.entries));
            recorder.send(&Record::Calls { frame, context, programs, scopes });
            self.programs.entries.clear();
            self.scopes.entries.clear();
        }
    }
}
