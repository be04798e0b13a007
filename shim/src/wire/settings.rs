//! The private folder through which a launcher and its game's processes find each other.
//!
//! The launcher writes the control file there, with the settings. Each process that renders adds its ring.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{FrameEnd, Method, Nanos};

/// Lists such folders, parted by colons. A process uses the first one that it can.
pub const FOLDER_VARIABLE: &str = "FIPS_SESSION";
/// A ring's file gets this ending once it is ready to be read.
pub const RING_EXTENSION: &str = "ring";
/// The ring that the launcher offers to a process that cannot make its own.
pub const SPARE_RING: &str = "spare";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub every: Every,
    pub frame_end: FrameEnd,
    pub per_draw: bool,
    /// `None` leaves the choice to the table of drivers.
    pub clock: Option<Method>,
    pub stages: StageMethod,
    /// Globs that name extra hardware counters.
    pub counters: Vec<String>,
    /// The text of the user's counter rules, already checked.
    pub counter_rules: String,
    pub verbose: bool,
    pub pictures: bool,
    pub overlay: bool,
    /// Whether the launcher may post a plan of experiments.
    pub experiments: bool,
    /// The folder that holds the [`Sources`](super::parcel::Sources) of program binaries.
    pub binaries: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Every {
    Auto,
    Frames(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StageMethod {
    Auto,
    Counters,
    Probe,
    Off,
}

/// It gives the launcher the process id, and the time keeps it unique across `exec` and containers.
pub fn ring_name(pid: u32) -> String {
    format!("{:020}-{pid}.{RING_EXTENSION}", Nanos::now().0)
}
