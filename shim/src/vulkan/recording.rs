//! What a command buffer holds, as far as fips cares.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ash::vk;

use super::kept::log::Log;
use super::memory::Transfer;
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
#[derive(Clone)]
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
    /// It is the copy of one that has timestamps.
    Copy,
}

#[derive(Default)]
pub struct Recording {
    pub sampling: Sampling,
    pub steps: Vec<Step>,
    /// What may be uploaded each time that it runs, by its secondaries too.
    pub transfers: Vec<Transfer>,
    /// By [`QueryKind`]. `None` for a kind that it is not to write.
    pub queries: [Option<Slots>; 3],
    /// Whether it begins, and ends, in the middle of a suspended pass. No command of fips's may come there.
    pub resumes: bool,
    pub suspends: bool,
    /// Whether a label in it says that the frame ends.
    pub ends_frame: bool,
    /// Whether it has any work but operations, such as copies.
    pub runs_shaders: bool,
    /// Whether the game has said that it runs only once.
    pub is_one_time: bool,
    pub executions: AtomicU32,
    /// A command buffer with the same commands of the game's, and none of fips's.
    pub copy: Option<(vk::CommandBuffer, Arc<Recording>)>,
    pub log: Option<Arc<Log>>,
}

impl Recording {
    pub fn runs(&self) -> u32 {
        let of_copy = self.copy.as_ref().map_or(0, |copy| copy.1.runs());
        self.executions.load(Relaxed).saturating_add(of_copy)
    }

    /// Whether it was wrongly expected to run once, and so can only be timed by what runs it.
    pub fn is_reused_untimed(&self) -> bool {
        matches!(self.sampling, Sampling::Off | Sampling::Counts) && self.runs() > 0
    }

    pub fn is_untimeable(&self) -> bool {
        matches!(self.sampling, Sampling::Impossible(_))
    }

    /// What its copy holds.
    pub fn without_queries(&self) -> Self {
        let step = |step: &Step| match step {
            Step::Edge => None,
            Step::Run(run) => Some(Step::Run(Run { counted_by: None, ..*run })),
            Step::Execute(secondary) => {
                Some(Step::Execute(secondary.copy.as_ref().map_or(secondary, |copy| &copy.1).clone()))
            }
            other => Some(other.clone()),
        };
        let (steps, &Self { resumes, suspends, ends_frame, .. }) = (self.steps.iter().filter_map(step).collect(), self);
        Self {
            sampling: Sampling::Copy,
            steps,
            transfers: self.transfers.clone(),
            resumes,
            suspends,
            ends_frame,
            log: self.log.clone(),
            ..Self::default()
        }
    }

    /// What one command buffer holds that has all of their commands and their secondaries', and none of their queries.
    pub fn flattened(recordings: &[Arc<Self>]) -> Self {
        fn add(recording: &Recording, all: &mut Recording) {
            all.ends_frame |= recording.ends_frame;
            for step in &recording.steps {
                match step {
                    Step::Edge => {}
                    Step::Run(run) => all.steps.push(Step::Run(Run { counted_by: None, ..*run })),
                    Step::Execute(secondary) => add(secondary, all),
                    other => all.steps.push(other.clone()),
                }
            }
        }
        let mut all = Self { sampling: Sampling::Copy, ..Self::default() };
        recordings.iter().for_each(|recording| add(recording, &mut all));
        all
    }

    /// Those of its own calls, each once.
    pub fn programs(&self) -> Vec<Program> {
        let runs =
            self.steps.iter().filter_map(|step| if let Step::Run(run) = step { Some(run.program) } else { None });
        let mut programs = Vec::from_iter(runs);
        programs.sort_unstable_by_key(|program| program.key);
        programs.dedup_by_key(|program| program.key);
        programs
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slots> {
        self.queries.iter().flatten().filter(|slots| slots.queries > 0)
    }
}
