//! What `fips explain` asks of a game's processes, and what they say of it.

use serde::{Deserialize, Serialize};

use super::{ProgramId, ProgramKey, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TrialKey(pub u32);

/// While one is in force, no frame counts for a figure of the report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Every call's [`Access`] is to be sent.
    pub surveys: bool,
    /// The game does not wait for its frames, so fips must, for their lengths to mean anything.
    pub finishes: bool,
    /// The trials of a lane take turns, a pair at a time. Lanes run side by side, and have no program in common.
    pub lanes: Vec<Vec<Trial>>,
}

/// One change to one program, to be compared with the program as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub key: TrialKey,
    pub program: ProgramId,
    pub change: Change,
    /// Whether its calls are timed. Otherwise the frame's length is what counts, and nothing may disturb that.
    pub is_timed: bool,
    /// For how many frames each side of a pair lasts.
    pub hold: u32,
    /// The [`Access::target`]s that may be given wrong pixels. A call to any other is left alone.
    pub targets: Vec<Vec<Resource>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Its calls are not made.
    Skip,
    /// Its draws cover no pixel. With `redraws` each is then made again as it was, so no result changes.
    NoPixels { redraws: bool },
    /// Its calls run these shaders, which are all of a program's.
    Shaders(Vec<(Stage, String)>),
    /// Its draws are also made into two images of fips's own, with and without these shaders, for a [`Difference`].
    Compare(Vec<(Stage, String)>),
}

/// A trial's part in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub trial: TrialKey,
    /// Counts from 0. The first pair holds the driver's compiling.
    pub pair: u32,
    pub is_changed: bool,
    /// Work of the other side may still be in flight.
    pub is_settling: bool,
}

/// An image that calls read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Resource {
    Window,
    Texture(u32),
    Renderbuffer(u32),
}

/// What one or more calls in a row read and wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub program: ProgramKey,
    pub reads: Vec<Resource>,
    /// Its colour images, or else its depth, and the images that it stores to.
    pub target: Vec<Resource>,
    /// The depth image, if it writes that.
    pub depth: Option<Resource>,
    /// Whether what it writes depends on what was there.
    pub blends: bool,
}

/// How a variant's pixels differ from the program's own, where either drew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub pixels: u64,
    /// Those that differ by more than one step of 255.
    pub changed: u64,
    /// Of the channel that differs most in each pixel, where 1 is from black to white.
    pub sum: f64,
    pub max: f64,
}

/// Why a trial's change was not made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    /// At least one call of the frame was left alone.
    Unsafe(String),
    /// With the compiler's message.
    Unbuilt(String),
}
