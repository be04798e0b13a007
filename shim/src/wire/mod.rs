//! What the shim tells the launcher, and the ring that carries it. Nothing here knows a graphics API.
//!
//! A back end defines each context, shader, program and scope once, under a key that is unique in its process. For
//! every frame it then sends [`Record::Calls`] and [`Record::Frame`]. It also accounts for each call that it has
//! timed in [`Record::Spans`], [`Record::Lost`] or [`Record::Untimed`], as late as it needs to. The launcher takes a
//! frame as measured once its spans cover all of its calls.
//!
//! Captures hold the enums of `work`, [`Role`], [`FrameEnd`] and the `Info` structs in their wire form. So their variants
//! are only ever added at the end, and a struct that must change gets a new kind of entry in the capture.

mod bell;
pub mod control;
pub mod experiments;
pub mod limits;
pub mod memory;
pub mod observations;
pub mod overlay;
pub mod owner;
pub mod parcel;
pub mod pictures;
pub mod requests;
pub mod ring;
pub mod settings;
pub mod spirv;
mod units;
mod work;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use experiments::{Difference, Refusal, Step, TrialKey};
use parcel::Parcel;
pub use units::*;
pub use work::*;

/// One message from a game's process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record<'a> {
    /// The name of the process's program.
    Process(&'a str),
    /// Sent again when a field changes.
    Context(ContextInfo),
    /// The names of an OpenGL context's extensions, parted by spaces.
    Extensions(&'a str),
    Shader {
        hash: ShaderHash,
        stage: Stage,
        language: Language,
        #[serde(with = "bytes")]
        code: &'a [u8],
    },
    /// Takes the place of [`Self::Shader`] while the ring is short of room. The parcel holds the code.
    ShaderParcel {
        hash: ShaderHash,
        stage: Stage,
        language: Language,
        parcel: Parcel,
    },
    /// Comes before the program's own record.
    Specialisation {
        program: ProgramId,
        shader: ShaderHash,
        choices: spirv::Choices,
    },
    Program(ProgramInfo),
    /// The name that the game gave a program.
    Label {
        program: ProgramKey,
        text: &'a str,
    },
    /// `inferred` marks a pass that fips named after its render target.
    Scope {
        key: ScopeKey,
        parent: ScopeKey,
        name: &'a str,
        inferred: bool,
    },
    /// Names the values of [`Span::call`].
    CallName {
        key: CallKey,
        name: &'a str,
    },
    /// The game waited this long for a shader to compile or link.
    Compile {
        frame: FrameKey,
        duration: Nanos,
    },
    /// A thread that only paces the game waited this long for a present to reach the display, under vsync.
    RefreshWait {
        frame: FrameKey,
        duration: Nanos,
    },
    /// Adds to the frame's call counts. A call is counted once per list, under its innermost scope.
    Calls {
        frame: FrameKey,
        context: ContextKey,
        programs: Cow<'a, [(ProgramKey, u32)]>,
        scopes: Cow<'a, [(ScopeKey, u32)]>,
        /// How many of them will get a span or a loss.
        timed: u32,
    },
    Spans {
        frame: FrameKey,
        context: ContextKey,
        spans: Cow<'a, [Span]>,
    },
    /// These calls were measured for their counters alone, and get no span.
    Untimed {
        frame: FrameKey,
        calls: u32,
    },
    /// The GPU worked for this frame over an interval, whether or not spans cover it.
    Busy {
        frame: FrameKey,
        start: Nanos,
        duration: Nanos,
    },
    /// `samples` were dropped. `calls` of them will get no span, which leaves the frame unmeasured; it is 0 where a
    /// coarser span stands in.
    Lost {
        frame: FrameKey,
        samples: u32,
        calls: u32,
        reason: Loss,
    },
    Frame(Frame),
    Stages {
        frame: FrameKey,
        samples: Cow<'a, [StageSample]>,
    },
    Counter(CounterInfo),
    Counters {
        frame: FrameKey,
        samples: Cow<'a, [CounterSample]>,
    },
    /// The game has saved or loaded a program binary, or a module identifier, that stands for these shaders.
    /// `sources` is its hash.
    Binary {
        sources: Parcel,
        shaders: Vec<ShaderHash>,
        label: &'a str,
    },
    Picture {
        program: ProgramKey,
        parcel: Parcel,
    },
    /// The trials of a [`Role::Variant`] frame.
    Steps {
        frame: FrameKey,
        steps: Cow<'a, [Step]>,
    },
    Refusal {
        frame: FrameKey,
        trial: TrialKey,
        refusal: Refusal,
    },
    Difference {
        frame: FrameKey,
        trial: TrialKey,
        difference: Difference,
    },
    /// The parcel holds an [`Observation`](observations::Observation).
    Observation {
        trial: TrialKey,
        parcel: Parcel,
    },
    /// The overlay cannot be drawn. A warning says why.
    OverlayFault,
    /// Shown to the user once, however often it is sent. It gives the cause and the next step.
    Warning(&'a str),
    /// The CPU time of the thread that ends the frame. It comes just before the frame's own record.
    Ran {
        frame: FrameKey,
        time: Nanos,
    },
    /// [`memory::Event`]s, one after another. They belong to the next frame to end.
    Memory(#[serde(with = "bytes")] &'a [u8]),
    /// Whether frames now end before all their memory events have been sent.
    MemoryBehind(bool),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContextInfo {
    pub key: ContextKey,
    /// `gl`, `gles`, `metal` or `vulkan`.
    pub api: String,
    /// How the context was made, such as `glx` or `egl`.
    pub binding: String,
    pub vendor: String,
    pub renderer: String,
    pub version: String,
    pub clock: Method,
    /// Where hardware counters come from, if there are any.
    pub counters: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramInfo {
    pub key: ProgramKey,
    pub id: ProgramId,
    pub kind: Kind,
    pub shaders: Vec<ShaderHash>,
    /// The uniforms, samplers and attributes in use, from which a label is derived.
    pub inputs: Vec<Input>,
    /// Time spent in the calls that compiled and linked it, where they were seen.
    pub compile: Option<Nanos>,
    /// Its entry points' names, where those say something. The game did not choose this as a label.
    pub derived_label: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub kind: InputKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputKind {
    Sampler,
    Uniform,
    Attribute,
}

/// A run of GPU work with one program and one scope.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub program: ProgramKey,
    pub scope: ScopeKey,
    pub calls: u32,
    /// The span's first call.
    pub call: CallKey,
    /// On the clock of [`Nanos::now`]. Unless [`Method::places_spans`], it is only when the game made the call.
    pub start: Nanos,
    pub duration: Nanos,
    /// The part of `duration` that timing may have added to, on a software renderer.
    pub wait: Nanos,
    pub method: Method,
}

/// A frame that has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub key: FrameKey,
    pub context: ContextKey,
    pub start: Nanos,
    pub end: Nanos,
    pub role: Role,
    pub ended_by: FrameEnd,
    /// It stands only if the game turns out never to present.
    pub is_provisional: bool,
    /// The presents in it, to any surface.
    pub presents: u32,
    /// When it was first given work, and when the game last finished waiting for that.
    pub first_call: Option<Nanos>,
    pub last_wait: Option<Nanos>,
    /// Time spent inside the present call, and waiting for a buffer to draw to.
    pub present: Option<Nanos>,
    /// Time that fips itself took in it, to repeat draws, set fences, read earlier results and draw the overlay.
    pub overhead: Nanos,
    /// Time in which fips waited for untimed work before it could open a span.
    pub backlog: Nanos,
    /// Time in which the game waited for the GPU outside the present call, as in a finish or a readback.
    pub waited: Nanos,
    /// The CPU time of the whole process. Only a long frame has it, and it may take in some frames before.
    pub cpu: Option<Nanos>,
}

/// A kind of call that can end a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrameEnd {
    /// A round of presents, or else the call that repeats. Only a setting has this value.
    Auto,
    #[default]
    Present,
    Finish,
    Flush,
    Readback,
    /// Any call that hands work to the GPU.
    Submit,
    /// The game has said that its frame ends here.
    Boundary,
}

/// What a process is waiting for. It is kept beside the ring, where it can be read while the process hangs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InFlight {
    Nothing,
    /// Some of the work of its open frame.
    Unknown,
    Program(ProgramKey),
}

/// What fips used a frame for. The shim decides it, and the launcher routes the frame by it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// The user had turned timing off. Its calls are counted, and no timed frame stands for it.
    Paused,
    /// Its calls are counted, and only those of a few programs may be timed.
    #[default]
    Counted,
    /// Every call is timed, on behalf of `weight` frames, itself included.
    Timed { weight: u32 },
    /// Some draws are repeated. That disturbs it, so any times that it has stand only for itself.
    Probe,
    /// Its calls get statistics and counters. Those stall a GPU, so it has times only as a counted frame has.
    Counters,
    /// As a counted frame, but the GPU may still have been working on one that fips slowed.
    Trailing,
    /// Targets are read around some programs' draws.
    Picture,
    /// It belongs to an experiment, whether or not anything is changed in it.
    Variant,
}

impl ProgramId {
    /// How requests name the fixed function, which has no shaders to hash.
    pub const FIXED_FUNCTION: Self = Self(0);
}

impl Role {
    /// How many frames its times stand for.
    pub fn weight(self) -> u32 {
        match self {
            Self::Paused | Self::Counted | Self::Counters | Self::Trailing | Self::Picture | Self::Variant => 0,
            Self::Timed { weight } => weight,
            Self::Probe => 1,
        }
    }

    /// Whether it is set aside: its calls are counted, and it is in no other figure.
    #[inline]
    pub fn is_aside(self) -> bool {
        matches!(self, Self::Picture | Self::Variant)
    }

    #[inline]
    pub fn is_timed(self) -> bool {
        matches!(self, Self::Timed { .. } | Self::Probe)
    }
}

/// One figure for one stage of a program, summed over `calls` of its calls.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageSample {
    pub program: ProgramKey,
    pub stage: Stage,
    pub measure: Measure,
    pub calls: u32,
    pub value: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CounterInfo {
    pub key: CounterKey,
    pub group: String,
    pub name: String,
    pub unit: String,
    /// A percentage or other ratio, which is averaged by [`CounterSample::weight`] and never summed.
    pub is_ratio: bool,
}

/// One counter's value over `calls` calls of a program.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CounterSample {
    pub program: ProgramKey,
    pub counter: CounterKey,
    pub calls: u32,
    pub value: f64,
    /// The sample's length, in any unit that is the same for all samples of the counter.
    pub weight: f64,
}

impl<'a> Record<'a> {
    /// Replaces the contents of `buffer` with this record's wire form.
    pub fn encode(&self, buffer: &mut Vec<u8>) {
        buffer.clear();
        // Only sequences of unknown length fail to encode, and records hold none.
        *buffer = postcard::to_extend(self, std::mem::take(buffer)).unwrap_or_default();
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

/// Serde would otherwise write a byte slice one element at a time.
mod bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'de [u8], D::Error> {
        Deserialize::deserialize(deserializer)
    }
}
