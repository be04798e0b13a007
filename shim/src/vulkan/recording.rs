//! What a command buffer holds, as far as fips cares.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use super::queries::{QueryKind, Slots};
use crate::core::program::Program;
use crate::core::scopes::PassTarget;
use crate::wire::{CallKey, Loss};

/// Calls that follow one another with one program.
#[derive(Clone, Copy)]
pub struct Run {
    pub program: Program,
    pub calls: u32,
    pub call: CallKey,
    /// The kind of statistics query that is around it.
    pub counted_by: Option<QueryKind>,
}

/// Scopes are only known at the submit, since a label may begin in one command buffer and end in another.
pub enum Step {
    /// The next timestamp. It ends one span, and begins another.
    Edge,
    Run(Run),
    /// A render pass begins, or with `None` ends.
    Pass(Option<PassTarget>),
    Push(String),
    Pop,
    Execute(Arc<Recording>),
}

/// What was decided when it was begun.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sampling {
    /// No frame was about to be timed.
    #[default]
    Off,
    Times,
    /// Statistics alone, where they would disturb times.
    Counts,
    /// It can hold no query, but the command buffer that runs it can time it whole.
    FromOutside,
    Impossible(Loss),
}

#[derive(Default)]
pub struct Recording {
    pub sampling: Sampling,
    pub steps: Vec<Step>,
    /// By [`QueryKind`]. `None` for a kind that it is not to write.
    pub queries: [Option<Slots>; 3],
    /// Whether it begins, and ends, in the middle of a suspended pass. No command of fips's may come there.
    pub resumes: bool,
    pub suspends: bool,
    /// Whether a label in it says that the frame ends.
    pub ends_frame: bool,
    pub executions: AtomicU32,
}

impl Recording {
    pub fn slots(&self) -> impl Iterator<Item = &Slots> {
        self.queries.iter().flatten().filter(|slots| slots.queries > 0)
    }
}
