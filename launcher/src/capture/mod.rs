//! `capture.fips`: all that a report is made from, in the order in which fips saw it.
//!
//! The file is a header and then chunks. Each chunk is compressed, has a checksum, and can be read without the others,
//! so a torn or damaged one costs only itself. A chunk holds entries, each with a kind and a length. Kinds are only ever
//! added, and a reader skips one that it does not know. [`VERSION`] rises only if that stops being enough.
#![forbid(unsafe_code)]

mod chunk;
mod decode;
mod encode;
pub mod memory;
mod read;
pub mod stacks;
#[cfg(test)]
pub mod tests;
mod write;

use std::collections::BTreeMap;

use fips_shim::wire::{InFlight, Nanos, Record};
use serde::{Deserialize, Serialize};

pub use read::{Bookmark, Capture, Damage};
pub use write::{Appender, Chunk, Writer};

pub const FILE: &str = "capture.fips";
pub const VERSION: u32 = 1;
/// Past either limit the game goes on unrecorded. The analysis holds about 100 bytes for each frame.
pub const MAX_BYTES: u64 = 1 << 30;
pub const MAX_FRAMES: u64 = 10_000_000;

/// Numbers the rings of a run. A process has one, and another after each `exec`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Source(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub enum Entry<'a> {
    Start(Start),
    /// fips had read all the rings by this moment.
    Tick(Nanos),
    Opened {
        source: Source,
        pid: u32,
    },
    Record(Source, Record<'a>),
    /// A frame is overdue, and this is what its process is waiting for.
    Overdue(Source, InFlight),
    Closed(Source),
    /// This many records never reached fips.
    Dropped(u64),
    Warning(&'a str),
    /// What fips made during the run and could not make again, such as a picture. The last of a name holds.
    Attachment {
        name: &'a str,
        bytes: &'a [u8],
    },
    Definitions(stacks::Definitions),
    /// Of the threads of this ring's process.
    Samples(Source, Vec<stacks::Sample>),
    Resources(memory::Definitions),
    Memory(Source, memory::Changes),
    /// Nothing of the game was recorded after this.
    Cut(Cut),
    End(End),
}

/// How the run was started. This and [`End`] are saved as JSON, so that fields can be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub fips_version: String,
    pub command: Vec<String>,
    /// Whether `command` names a scene of fips's own, whose process is fips.
    pub is_built_in: bool,
    /// In seconds since 1970, and on the clock of the records.
    pub started: Option<f64>,
    pub origin: Nanos,
    pub tags: BTreeMap<String, String>,
    pub skip: u64,
    pub frames: Option<u64>,
    pub duration: Option<Nanos>,
    pub per_draw: bool,
    /// Whether each context that presents has frames of its own, as under `--frame-end present`.
    pub has_frames_by_context: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct End {
    pub exit: Option<i32>,
    pub reached_limit: bool,
    pub machine: Option<Machine>,
}

/// What one unit of a fixed workload took, just after the run and on the same renderer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub renderer: String,
    pub wall_ms: f64,
    /// Over all threads; only on a software renderer.
    pub cpu_ms: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cut {
    Limit,
    /// With the system's message.
    WriteError(String),
}

/// The number of each kind of entry in the file. None is ever changed or used again.
mod kind {
    pub const START: u64 = 0;
    pub const TICK: u64 = 1;
    pub const OPENED: u64 = 2;
    pub const OVERDUE: u64 = 3;
    pub const CLOSED: u64 = 4;
    pub const DROPPED: u64 = 5;
    pub const WARNING: u64 = 6;
    pub const ATTACHMENT: u64 = 7;
    pub const CUT: u64 = 8;
    pub const END: u64 = 9;
    pub const PROCESS: u64 = 10;
    pub const CONTEXT: u64 = 11;
    pub const EXTENSIONS: u64 = 12;
    pub const SHADER: u64 = 13;
    pub const SPECIALISATION: u64 = 14;
    pub const PROGRAM: u64 = 15;
    pub const LABEL: u64 = 16;
    pub const SCOPE: u64 = 17;
    pub const CALL_NAME: u64 = 18;
    pub const COUNTER: u64 = 19;
    pub const COMPILE: u64 = 20;
    pub const CALLS: u64 = 21;
    pub const SPANS: u64 = 22;
    pub const UNTIMED: u64 = 23;
    pub const BUSY: u64 = 24;
    pub const LOST: u64 = 25;
    pub const FRAME: u64 = 26;
    pub const STAGES: u64 = 27;
    pub const COUNTERS: u64 = 28;
    pub const REFRESH_WAIT: u64 = 29;
    pub const RAN: u64 = 40;
    pub const DEFINITIONS: u64 = 41;
    pub const SAMPLES: u64 = 42;
    pub const RESOURCES: u64 = 50;
    pub const MEMORY: u64 = 51;
}

/// In the file, the game's programs have keys from here on, so that a later fips can have more rows of its own.
const FIRST_PROGRAM_KEY: u32 = 128;

/// What a chunk's entries are written as differences from. It starts empty in each chunk.
#[derive(Default)]
struct Previous {
    frame: u64,
    time: u64,
    /// The latest count of each program and of each scope, in a slot that its key picks.
    calls: [Vec<u32>; 2],
}

impl Previous {
    const SLOTS: u32 = 4_096;

    #[inline]
    fn calls(&mut self, list: usize, key: u32) -> &mut u32 {
        let (counts, slot) = (&mut self.calls[list], (key % Self::SLOTS) as usize);
        if counts.len() <= slot {
            counts.resize(slot + 1, 0);
        }
        &mut counts[slot]
    }
}
