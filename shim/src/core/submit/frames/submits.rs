//! Frames for Vulkan, whose queues present, so that a buffer's frame is certain at its submit.

use super::{BufferCalls, Frames, Outlet};
use crate::core::plan::Device;
use crate::core::submit::margin::MAX_MARGIN;
use crate::core::submit::overlap::Ticket;
use crate::wire::{Builtin, ContextKey, FrameEnd, Kind, Nanos, ProgramKey, Role};

#[derive(Default)]
pub(super) struct Submits {
    /// The calls that have not come since work was last submitted.
    awaited: &'static [FrameEnd],
    /// Whether the submit under way copies an image to a buffer, and whether the last one did.
    reads_back: bool,
    is_readback_due: bool,
    is_marked: bool,
    has_references: bool,
    /// How long the open frame has waited for the display since its first submit, if it has had one.
    late_waits: Option<Nanos>,
}

impl<O: Outlet> Frames<O> {
    pub fn set_device(&mut self, device: Device) {
        self.scheduler.set_device(device);
        // What timing costs a software renderer is taken out by the launcher.
        self.submits.has_references = device != Device::Software;
    }

    /// Whether the open frame's buffers are to be timed whole and no more, to show how much timed frames are slowed.
    /// It is the first after a sampled frame that cannot run beside that one.
    pub fn wants_reference(&self) -> bool {
        self.submits.has_references && self.unsampled_frames == MAX_MARGIN + 1 && self.open.role == Role::Counted
    }

    /// Some buffer could not be, so those frames would read low.
    pub fn stop_references(&mut self) {
        self.submits.has_references = false;
        self.slowdown.stop();
    }

    pub fn expect_presents(&mut self) {
        self.ends.expect_presents();
    }

    /// Also says whether its results are of use.
    pub fn submit(&mut self, work: BufferCalls, now: Nanos) -> (Ticket, bool) {
        self.pass_due_readback(now);
        self.submits.reads_back |= work.calls.iter().any(|entry| entry.0 == Builtin::TextureReadback.key());
        // One that is not timed itself may run beside one that is.
        let is_of_use = work.counted_apart || work.sampled && self.wants_samples;
        // An upload or a readback has a submit of its own, and is no frame by itself.
        let is_operation =
            |key: ProgramKey| Builtin::ALL.get(key.0 as usize).is_some_and(|row| row.kind() == Kind::Operation);
        if work.calls.iter().any(|entry| !is_operation(entry.0)) {
            (self.has_work, self.submits.awaited) = (true, &[FrameEnd::Finish, FrameEnd::Readback]);
        }
        self.submits.late_waits.get_or_insert_default();
        let ticket = self.enter(work, now);
        self.assign(self.next);
        (ticket, is_of_use || self.commits.get(&ticket).is_some_and(|commit| commit.is_timed))
    }

    /// The call that handed over the latest buffers has returned.
    pub fn submitted(&mut self, now: Nanos) {
        // A readback ends its frame once the game has waited for it or gone on, so that the frame holds its work's time.
        self.submits.is_readback_due = std::mem::take(&mut self.submits.reads_back);
        if std::mem::take(&mut self.submits.is_marked) {
            self.mark_boundary(now);
        } else if !(self.submits.is_readback_due && self.ends.is_provisional(FrameEnd::Flush)) {
            self.pass(FrameEnd::Flush, now);
        }
    }

    /// The game says that its frame ends with the submit under way.
    pub fn mark_submit(&mut self) {
        self.submits.is_marked = true;
    }

    /// The game says that its frame ends after all that was submitted so far.
    pub fn mark_boundary(&mut self, now: Nanos) {
        if self.ends.ends_frame(FrameEnd::Boundary, 0) {
            self.end_frame(FrameEnd::Boundary, self.next, self.open.context, now);
        }
    }

    /// The game has waited for some of what it submitted.
    pub fn waited_for_submit(&mut self, waited: Nanos, now: Nanos) {
        self.open.waited += waited;
        self.pass_due_readback(now);
        self.pass_after_submit(FrameEnd::Finish, now);
    }

    pub(super) fn pass_due_readback(&mut self, now: Nanos) {
        if std::mem::take(&mut self.submits.is_readback_due) {
            self.pass_after_submit(FrameEnd::Readback, now);
        }
    }

    fn pass_after_submit(&mut self, call: FrameEnd, now: Nanos) {
        let place = self.submits.awaited.iter().position(|&awaited| awaited == call);
        self.submits.awaited = &self.submits.awaited[place.map_or(0, |place| place + 1)..];
        if self.has_work {
            self.pass(call, now);
        } else if place.is_some() && self.ends.ends_frame(call, 0) && self.ends.is_provisional(call) {
            // A lesser call has taken the work. The launcher joins those pieces up to this one.
            self.end_frame(call, self.next, self.open.context, now);
        }
    }

    /// A frame's work begins when the waits before it are over. Only those moments are evenly spaced under vsync.
    pub fn waited_for_swapchain(&mut self, waited: Nanos, now: Nanos) {
        self.waited_for_display(waited, now);
        match &mut self.submits.late_waits {
            Some(late_waits) => *late_waits += waited,
            None => self.open.first_call = Some(now),
        }
    }

    /// A queue has presented, after all that was submitted so far.
    pub fn presented(&mut self, surface: usize, context: ContextKey, now: Nanos) {
        self.open.presents += 1;
        if self.ends.ends_frame(FrameEnd::Present, surface) {
            // Its drawing would have been over by then, had it not waited.
            self.open.last_wait = Some(now - self.submits.late_waits.take().unwrap_or_default());
            self.end_frame(FrameEnd::Present, self.next, context, now);
        }
    }
}
