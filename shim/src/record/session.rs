//! The private folder through which a launcher and its game's processes find each other.
//!
//! The launcher writes the settings and the control words there. Each process that renders adds its ring.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use memmap2::MmapRaw;
use serde::{Deserialize, Serialize};

use super::Method;
use super::bell::Bell;

/// Lists such folders, parted by colons. A process uses the first one that it can.
pub const FOLDER_VARIABLE: &str = "FIPS_SESSION";
/// A ring's file gets this ending once it is ready to be read.
pub const RING_EXTENSION: &str = "ring";
const SETTINGS_FILE: &str = "settings";
const CONTROL_FILE: &str = "control";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub every: Every,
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

#[repr(C)]
struct Words {
    paused: AtomicU32,
    /// The `errno` of the last process that could not make its ring.
    ring_error: AtomicU32,
    bell: Bell,
}

/// The few words that both sides change while the game runs.
pub struct Control(MmapRaw);

impl Control {
    pub fn create(folder: &Path) -> io::Result<Self> {
        fs::write(folder.join(CONTROL_FILE), [0; size_of::<Words>()])?;
        Self::open(folder)
    }

    pub fn open(folder: &Path) -> io::Result<Self> {
        let map = MmapRaw::map_raw(&File::options().read(true).write(true).open(folder.join(CONTROL_FILE))?)?;
        if map.len() < size_of::<Words>() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(Self(map)) }
    }

    fn words(&self) -> &Words {
        // SAFETY: the mapping is page-aligned and long enough, and atomics are valid with any contents.
        unsafe { &*self.0.as_ptr().cast() }
    }

    pub fn bell(&self) -> &Bell {
        &self.words().bell
    }

    pub fn is_paused(&self) -> bool {
        self.words().paused.load(Relaxed) != 0
    }

    pub fn set_paused(&self, paused: bool) {
        self.words().paused.store(paused.into(), Relaxed);
    }

    pub fn ring_error(&self) -> Option<io::Error> {
        Some(self.words().ring_error.load(Relaxed) as i32).filter(|&code| code != 0).map(io::Error::from_raw_os_error)
    }

    pub fn set_ring_error(&self, error: &io::Error) {
        self.words().ring_error.store(error.raw_os_error().unwrap_or(libc::EIO) as u32, Relaxed);
    }
}
