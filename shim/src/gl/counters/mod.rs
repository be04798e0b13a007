//! Hardware counters.

use super::api::Gl;
use super::programs::Target;
use super::table::prelude::*;
use crate::record::FrameKey;
use crate::recorder::Recorder;

hooks! {
    glBeginPerfMonitorAMD (monitor: Uint) => before(|c| c.close_span());
}

pub enum Monitors {}

impl Monitors {
    pub fn new(_: &'static Recorder, _: &Gl) -> Option<Self> {
        None
    }

    pub fn source(&self) -> &'static str {
        match *self {}
    }

    /// If so, `--stages auto` does not probe.
    pub fn gives_stages(&self) -> bool {
        match *self {}
    }

    /// Not called for a context's first frame.
    pub fn begin_timed_frame(&mut self, _: &Gl) {}

    /// Returns whether the span is monitored, and so gets `end_span`.
    pub fn begin_span(&mut self, _: &Gl, _: Target) -> bool {
        match *self {}
    }

    pub fn end_span(&mut self, _: &Gl, _: FrameKey, _: Target, _calls: u32) {}

    pub fn has_results_to_read(&self) -> bool {
        match *self {}
    }

    /// Never waits. Those of the `youngest` frame are not to be asked for; `None` allows all.
    pub fn collect(&mut self, _: &Gl, _youngest: Option<FrameKey>) {}
}
