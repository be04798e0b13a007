//! The private folder through which a launcher and its game's processes find each other.
//!
//! The launcher writes the settings and the control file there. Each process that renders adds its ring.

use std::fs;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{FrameEnd, Method};

/// Lists such folders, parted by colons. A process uses the first one that it can.
pub const FOLDER_VARIABLE: &str = "FIPS_SESSION";
/// A ring's file gets this ending once it is ready to be read.
pub const RING_EXTENSION: &str = "ring";
const SETTINGS_FILE: &str = "settings";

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

impl Settings {
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(SETTINGS_FILE), postcard::to_stdvec(self).map_err(io::Error::other)?)
    }

    pub fn load(folder: &Path) -> io::Result<Self> {
        postcard::from_bytes(&fs::read(folder.join(SETTINGS_FILE))?).map_err(io::Error::other)
    }
}
