//! What a command can add to a run: it sees each frame, has experiments made, and may end the game.

use std::path::Path;

use fips_shim::wire::experiments::{Plan, TrialKey};
use fips_shim::wire::observations::Observation;

use super::Profile;
use crate::analysis::Frame;
use crate::analysis::explained::TryRow;
use crate::analysis::rows::Report;

pub trait Study {
    fn add_frame(&mut self, frame: &Frame);
    fn observe(&mut self, trial: TrialKey, observation: &Observation);
    /// Whether it now wants to be shown the report, which takes a while to make.
    fn wants_report(&mut self, profile: &Profile) -> bool;
    fn take_report(&mut self, report: &Report, profile: &Profile, folder: &Path);
    fn steer(&mut self) -> Order;
    /// How far it has come, from 0 to 1, and what it is doing.
    fn progress(&self) -> (f64, String);
    /// The game is over.
    fn end(&mut self);
    /// Comes before each saving of the report.
    fn add_findings(&self, report: &mut Report);
    /// The lines of `tries.jsonl` that it has not given yet.
    fn take_tries(&mut self, _report: &Report) -> Vec<TryRow> {
        Vec::new()
    }
}

pub enum Order {
    GoOn,
    /// `None` ends the experiments.
    Post(Option<Plan>),
    EndGame,
}
