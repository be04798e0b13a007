//! What a command can show while a run goes on.

use std::process::Command;
use std::time::Instant;

use fips_shim::wire::overlay::Overlay;

use super::Profile;
use super::inject::{Event, Session, Signals};
use crate::analysis::Frame;
use crate::analysis::rows::Report;

/// Where the run stands.
pub struct Status {
    pub frames: u64,
    /// From 0 to 1, if the run has a limit.
    pub progress: Option<f64>,
    /// That of a study, with what it is doing.
    pub study: Option<(f64, String)>,
    pub is_paused: bool,
}

/// `()` shows nothing.
pub trait Views: Send {
    fn has_overlay(&self) -> bool {
        false
    }

    /// Whether it shows figures, which then need labels and must be fresh.
    fn shows_figures(&self) -> bool {
        false
    }

    /// The program is about to be started.
    fn prepare(&self, _launch: &mut Command) {}

    /// It has been started.
    fn begin(&mut self, _name: &str, _signals: &Signals) {}

    fn add_frame(&mut self, _frame: &Frame, _profile: &Profile) {}

    /// Draws if it is time to. Returns what to ask of the game's processes for the overlay.
    fn tick(&mut self, _profile: &Profile, _session: &Session, _status: &Status) -> Option<Overlay> {
        None
    }

    /// When it next has something to do, if that may be before the launcher wakes anyway.
    fn due(&self) -> Option<Instant> {
        None
    }

    /// What the user's keys have asked of the run.
    fn take_events(&mut self) -> Vec<Event> {
        Vec::new()
    }

    fn toggle_overlay(&mut self) {}

    /// The game is over. Returns a warning for the report.
    fn end(&mut self, _profile: &Profile, _session: &Session) -> Option<String> {
        None
    }

    fn finish(&mut self, _report: &Report) {}
}

impl Views for () {}
