//! What `fips explain` asks of a game's processes, and what they say of it.

use serde::{Deserialize, Serialize};

use super::observations::Watched;
use super::{ProgramId, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TrialKey(pub u32);

/// While one is in force, no frame counts for a figure of the report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The game does not wait for its frames, so fips must, for their lengths to mean anything.
    pub finishes: bool,
    /// The trials of a lane take turns, a pair at a time. Lanes run side by side, and have no program in common
    /// but for one that they only watch.
    pub lanes: Vec<Vec<Trial>>,
    /// Pairs that begin in the same frame have their changed sides in the same frames.
    pub in_step: bool,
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
    /// Whether a call may store to images or buffers, which must then be copied for it. Vulkan makes no such call.
    pub stores: bool,
    /// The most that the variant's samplers have, where that is a part of the change. It is only for OpenGL.
    pub anisotropy: Option<u8>,
}

/// All of a program's.
pub type Shaders = Vec<(Stage, Code)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Code {
    Glsl(String),
    /// A whole module. It keeps the name of the game's entry point, its specialisation constants and its interface.
    Spirv(Vec<u32>),
}

/// The game's own calls are always made as they are. This is the extra call that comes before each, and that writes only to
/// copies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// The same call, timed alone. The unchanged side has none, and times the game's own.
    Repeat,
    /// It covers no pixel, and is timed together with the game's own. The unchanged side has none.
    NoPixels,
    /// Both sides have one, timed alone, each with its own shaders.
    Shaders { original: Shaders, variant: Shaders },
    /// Two, into two images, with and without these shaders, for a [`Difference`]. Both sides have them.
    Compare(Shaders),
    /// There is none. Both sides tally these values.
    Watch(Vec<Watched>),
    /// As `Repeat`, for a Vulkan program that stores: the extra call has these shaders, whose stores never happen.
    RepeatWith(Shaders),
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

impl Difference {
    pub fn add(&mut self, other: Self) {
        self.pixels = self.pixels.saturating_add(other.pixels);
        self.changed = self.changed.saturating_add(other.changed);
        (self.sum, self.max) = (self.sum + other.sum, self.max.max(other.max));
    }
}

/// Why a trial's change was not made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    /// At least one call of the frame got no extra one.
    Unsafe(String),
    /// With the compiler's message.
    Unbuilt(String),
}

impl From<&str> for Refusal {
    fn from(reason: &str) -> Self {
        Self::Unsafe(reason.to_owned())
    }
}
