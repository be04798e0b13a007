//! The calls at which a frame may end: presents, flushes, finishes and readbacks.

use super::Context;
use crate::core::plan::is_frame_marker;
use crate::gl::frames::Ending;
use crate::wire::{FrameEnd, InFlight, Loss, Nanos};

impl Context {
    /// Comes before such a call. `surface` is that of a present. Returns the time.
    pub fn begin_waiting(&mut self, call: FrameEnd, surface: usize) -> Nanos {
        if self.timer.purpose.times || self.timer.purpose.counts {
            self.look_for_unseen_work();
        }
        // If the GPU hangs here, the launcher still learns what it was given.
        let may_block = call != FrameEnd::Flush;
        if may_block && self.frames.is_sure_of_frame() {
            self.send_counts();
        }
        self.close_span();
        if self.timer.purpose.times {
            self.memory.ask_driver();
        }
        if self.frames.role.is_aside() {
            self.finish_pictures();
            self.experiments.begin_waiting(&self.gl);
        }
        if may_block {
            self.sink.set_in_flight(InFlight::Unknown);
        }
        let start = Nanos::now();
        if call == FrameEnd::Present && self.overlay.is_some() { start + self.put_panel_on(surface) } else { start }
    }

    pub fn stop_waiting(&self) {
        self.sink.set_in_flight(InFlight::Nothing);
    }

    /// Comes after it, if it succeeded.
    pub fn end_waiting(&mut self, call: FrameEnd, start: Nanos, surface: usize) {
        let ending = Ending { call, start, end: Nanos::now() };
        self.stop_waiting();
        if matches!(call, FrameEnd::Present | FrameEnd::Boundary) {
            self.count_plain_draws();
        }
        if call == FrameEnd::Present {
            self.timer.idle.note_flush(self.calls);
        }
        if self.frames.is_ended_by(&ending, surface) {
            self.end_frame(ending);
        } else if call == FrameEnd::Present {
            self.interrupt();
            self.send_what_is_ready();
        } else if call != FrameEnd::Boundary {
            self.flushed();
        }
    }

    /// The game has put a label among its commands.
    pub fn mark(&mut self, label: &[u8]) {
        if is_frame_marker(label) {
            let start = self.begin_waiting(FrameEnd::Boundary, 0);
            self.end_waiting(FrameEnd::Boundary, start, 0);
        }
    }

    /// The game has flushed. Asking for results before that would flush first, after which `glFinish` on zink 22
    /// returns without waiting.
    fn flushed(&mut self) {
        self.give_up_stale_lead();
        // A context that never presents has no other moment at which to report.
        if !self.frames.presents {
            self.send_what_is_ready();
        }
    }

    fn end_frame(&mut self, ending: Ending) {
        self.interrupt();
        if !self.frames.claim() {
            // The frame that it worked for is another context's, so this present gets one of its own.
            let own = self.sink.next_frame();
            if self.frames.has_sent {
                self.send_counts();
            } else {
                self.timer.move_results(self.frames.key, own);
            }
            self.frames.key = own;
        }
        self.send_counts();
        self.send_and_choose_pictures();
        self.memory.end_frame();
        let (ended, end) = (self.frames.key, ending.end);
        if self.timer.is_lost() {
            self.timer.report_loss(ended, Loss::ContextLost);
        }
        let abilities = (self.timer.device(), self.timer.probing());
        self.frames.turn(ending, self.timer.take_upkeep(), abilities, self.watch.first_uses());
        if self.timer.has_results_to_read() {
            if self.is_ending {
                self.timer.drain(&self.gl)
            } else {
                self.timer.collect(&self.gl, Some(ended))
            }
            self.frames.add_reading(Nanos::now() - end);
        }
        self.begin_frame();
    }
}
