//! Render passes and secondary command buffers, which limit where a timestamp may go.

use std::sync::Arc;

use ash::vk;

use super::{DrawState, Recorder, Work};
use crate::vulkan::passes::RenderPass;
use crate::vulkan::recording::{Recording, Sampling, Step};
use crate::wire::{Builtin, Loss};

/// How a pass or a subpass begins.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    /// It holds only secondary command buffers, so the primary can write no timestamp in it.
    pub is_secondary: bool,
    pub resumes: bool,
    pub suspends: bool,
}

impl Recorder {
    /// Whether the secondaries that it runs are to have their timestamps.
    pub fn is_timed(&self) -> bool {
        matches!(self.recording.sampling, Sampling::Times | Sampling::FromOutside)
    }

    pub fn execute(&mut self, secondaries: impl Iterator<Item = Arc<Recording>>) {
        self.end_run();
        (self.state.draw_state, self.state.has_work) = (DrawState::MayBeIncomplete, true);
        for secondary in secondaries {
            match (&mut self.log, &secondary.log) {
                (Some(log), Some(secondary)) => log.execute(secondary),
                (log, _) => *log = None,
            }
            let is_timed_from_here = secondary.sampling != Sampling::Times;
            self.recording.runs_shaders |= secondary.runs_shaders;
            self.recording.transfers.extend_from_slice(&secondary.transfers);
            if secondary.resumes {
                self.note_resumption();
            } else if self.state.needs_edge || is_timed_from_here {
                self.edge();
            }
            if self.state.subpass.is_none() && (secondary.resumes || secondary.suspends) {
                (self.state.forbids_edges, self.recording.suspends) = (secondary.suspends, secondary.suspends);
            }
            (self.state.needs_edge, self.state.is_at_edge) = (self.state.needs_edge || is_timed_from_here, false);
            self.recording.steps.push(Step::Execute(secondary));
        }
    }

    /// All of [`Self::execute`] that is needed after a fault: their queries must still be reset.
    pub fn execute_unmeasured(&mut self, secondaries: impl Iterator<Item = Arc<Recording>>) {
        self.end_run();
        self.free_copy();
        self.recording.steps.extend(secondaries.map(Step::Execute));
    }

    /// One that is submitted twice in a row needs fips's commands before it, which a suspended pass does not allow.
    fn note_resumption(&mut self) {
        // On a tiler, the pass's span is still open.
        self.state.needs_edge |= self.meter.gpu.driver.is_tiler;
        if !self.recording.suspends {
            self.recording.resumes = true;
            if self.state.is_simultaneous {
                (self.recording.sampling, self.recording.queries) =
                    (Sampling::Impossible(Loss::Untimeable), Default::default());
            }
        }
    }

    /// Comes before the game's call, so that the pass's clears are a span. [`Self::enter_subpass`] comes after it.
    pub fn begin_pass(&mut self, pass: RenderPass, area: vk::Rect2D, contents: Contents, name: &'static str) {
        self.end_run();
        self.recording.steps.push(Step::Pass(Some(pass.subpass(0).target(area))));
        if contents.resumes {
            self.note_resumption();
        } else if pass.clears {
            self.begin_run(Work::Operation(Builtin::Clear), name);
            self.end_run();
        } else if self.state.needs_edge || contents.is_secondary || self.meter.gpu.driver.is_tiler {
            self.edge();
        }
        self.state.pass = Some((pass, 0, contents));
    }

    pub fn enter_subpass(&mut self, is_secondary: bool) {
        let Some((pass, index, _)) = &self.state.pass else { return };
        self.state.subpass = Some(pass.subpass(*index));
        (self.state.forbids_edges, self.state.is_at_edge) = (is_secondary || self.meter.gpu.driver.is_tiler, false);
    }

    /// Comes before the call that ends a subpass or a pass, so that its resolves are a span.
    pub fn leave_subpass(&mut self, name: &'static str) {
        let Some((pass, index, contents)) = &mut self.state.pass else { return };
        let resolves = pass.subpass(*index).resolves && !contents.suspends;
        *index += 1;
        if resolves {
            self.begin_run(Work::Operation(Builtin::Resolve), name);
            self.end_run();
        } else {
            self.close();
        }
    }

    /// Comes after the call that ends a pass.
    pub fn end_pass(&mut self) {
        let suspends = self.state.pass.take().is_some_and(|(_, _, contents)| contents.suspends);
        (self.state.subpass, self.state.forbids_edges, self.state.is_at_edge) = (None, suspends, false);
        self.recording.suspends = suspends;
        self.close();
        self.recording.steps.push(Step::Pass(None));
    }
}
