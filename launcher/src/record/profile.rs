//! What is known of a run while it goes on.

use std::ops::Deref;

use crate::analysis::collect::{Collector, Process, Rule};
use crate::analysis::rows::PhaseKind;
use crate::analysis::{Analysis, Catalog, Frame, Latest};

/// After this many frames were timed and none got a time, more are not worth their cost.
const MAX_FRUITLESS: u64 = 40;

pub struct Profile {
    pub collector: Collector,
    /// Of the last seconds, as of the latest review.
    pub recent: Analysis,
    /// The mean of the whole run, as of the latest save.
    pub gpu_busy_ms: Option<f64>,
    /// The frame by which the scene's times had become precise.
    precise_since: Option<u64>,
    timed_frames: u64,
}

impl Deref for Profile {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.collector.catalog
    }
}

impl Default for Profile {
    fn default() -> Self {
        let collector = Collector::new(Vec::new(), Rule::Undecided);
        Self {
            recent: Latest::default().analyse(&collector.catalog),
            collector,
            gpu_busy_ms: None,
            precise_since: None,
            timed_frames: 0,
        }
    }
}

impl Profile {
    pub fn main(&self) -> Option<&Process> {
        self.collector.main().map(|index| &self.collector.processes[index])
    }

    pub fn frames(&self) -> u64 {
        self.main().map_or(0, |process| process.frames)
    }

    pub fn count(&mut self, frame: &Frame) {
        self.timed_frames += u64::from(frame.role.is_timed());
    }

    pub fn review(&mut self, latest: &mut Latest) {
        self.recent = latest.analyse(&self.collector.catalog);
        // The last seconds hold too few timed frames to show it again, so it holds until another phase begins.
        let phases = &self.recent.report.phases;
        let began = phases.iter().skip(1).rfind(|phase| phase.kind == PhaseKind::Play).map(|phase| phase.first_frame);
        self.precise_since = self.precise_since.filter(|&since| Some(since) >= began);
        if self.recent.is_precise {
            self.precise_since = phases.last().map(|phase| phase.last_frame());
        }
    }

    /// Whether every time that matters is known well enough.
    pub fn is_precise(&self) -> bool {
        self.precise_since.is_some()
    }

    /// Whether timing more frames would tell the user more. It would not with a clock that gives no times.
    pub fn needs_more_timing(&self) -> bool {
        let is_fruitless =
            self.timed_frames >= MAX_FRUITLESS && self.main().is_some_and(|main| main.measured_frames <= 1);
        !is_fruitless && !self.is_precise()
    }
}
