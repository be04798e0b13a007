//! Runs of calls, and stretches of time.

use crate::core::program::Program;
use crate::wire::{CallKey, Nanos, ScopeKey};

/// Calls that follow one another with one program and one scope.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub program: Program,
    pub scope: ScopeKey,
    pub calls: u32,
    pub call: CallKey,
}

pub fn calls_of(segments: &[Segment]) -> u32 {
    segments.iter().map(|segment| segment.calls).sum()
}

/// A stretch of host time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub start: Nanos,
    pub end: Nanos,
}

impl Interval {
    pub fn duration(self) -> Nanos {
        self.end - self.start
    }
}
