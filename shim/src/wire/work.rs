//! The kinds of work, and of figure, that records speak of. Their names are those of the report.

use serde::{Deserialize, Serialize};

use super::ProgramKey;

/// An enum whose variants each have a name in the report.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

named! {
    Kind {
        Graphics = "graphics",
        Compute = "compute",
        RayTracing = "ray_tracing",
        Operation = "operation",
    }
}

named! {
    /// In pipeline order.
    Stage {
        Vertex = "vertex",
        TessControl = "tess_control",
        TessEval = "tess_eval",
        Geometry = "geometry",
        Task = "task",
        Mesh = "mesh",
        /// Several stages before the rasterizer that cannot be told apart.
        PreRaster = "pre_raster",
        Fragment = "fragment",
        Compute = "compute",
        RayGeneration = "ray_generation",
        Intersection = "intersection",
        AnyHit = "any_hit",
        ClosestHit = "closest_hit",
        Miss = "miss",
        Callable = "callable",
    }
}

named! {
    /// Named by the ending of its files in `shaders/`.
    Language {
        Glsl = "glsl",
        SpirV = "spv",
        Assembly = "arb",
        Metal = "metal",
    }
}

named! {
    /// How a span's time was found.
    Method {
        Timestamp = "timestamp",
        Elapsed = "elapsed",
        Fence = "fence",
        /// The start and end of a command buffer that held this program alone.
        CommandBuffer = "command-buffer",
        /// A share, by call count, of a time that several programs have in common.
        Estimate = "estimate-by-calls",
        /// As `Fence`, but by the calling thread's CPU time, on a software renderer whose own threads are off.
        Cpu = "cpu",
    }
}

impl Method {
    /// What keeps all of Mesa's work on the calling thread, as [`Self::Cpu`] needs.
    pub const ONE_THREAD: &[(&str, &str)] = &[("LP_NUM_THREADS", "0"), ("mesa_glthread", "false")];

    /// Whether a span ends with a wait for its work.
    pub fn is_fenced(self) -> bool {
        matches!(self, Self::Fence | Self::Cpu)
    }

    /// Whether a span's start is when the GPU began it.
    pub fn places_spans(self) -> bool {
        self != Self::Elapsed
    }
}

named! {
    /// What a [`StageSample`](super::StageSample) holds.
    Measure {
        Invocations = "invocations",
        /// Fragment invocations, over the pixels of the viewport.
        Overdraw = "overdraw",
        /// Nanoseconds between the stage's own timestamps.
        Time = "time",
        /// The stage's part of the probed draws' nanoseconds.
        Probed = "probed",
        /// This and the next two are in cycles, or any unit that is the same for all stages.
        Active = "active",
        Stall = "stall",
        Busy = "busy",
    }
}

named! {
    /// Why samples were dropped, in words that follow "N samples were dropped: ".
    Loss {
        Impossible = "the driver gave an impossible time",
        Disjoint = "the GPU's clock was disturbed while they ran",
        IncludedIdle = "they included time in which the GPU waited for the game",
        GameOwnsTimer = "the game was using the timer itself; try another --clock",
        PoolFull = "too many were in flight at once",
        ContextLost = "their context was lost",
        UnseenWork = "they may have included work that fips did not see",
        Untimeable = "Vulkan has no way to time their calls",
        NeverArrived = "their results were not ready when their context ended",
    }
}

named! {
    /// The rows that are not the game's programs.
    Builtin {
        FixedFunction = "fixed-function",
        Clear = "op-clear",
        Blit = "op-blit",
        Resolve = "op-resolve",
        BufferUpload = "op-buffer-upload",
        BufferCopy = "op-buffer-copy",
        BufferClear = "op-buffer-clear",
        TextureUpload = "op-texture-upload",
        TextureCopy = "op-texture-copy",
        TextureClear = "op-texture-clear",
        TextureReadback = "op-texture-readback",
        MipmapGeneration = "op-mipmap-generation",
        ReadPixels = "op-read-pixels",
        DrawPixels = "op-draw-pixels",
        CopyPixels = "op-copy-pixels",
        Bitmap = "op-bitmap",
        Accumulation = "op-accumulation",
        AccelerationStructure = "op-acceleration-structure",
        TextureMapping = "op-texture-mapping",
        /// A display list that draws with several programs, and can only be timed whole.
        DisplayList = "op-display-list",
        /// Work whose program is not known, or is past the limit on programs.
        Unattributed = "unattributed",
        /// Barriers are counted, so that their time can be estimated, but a report shows them as no calls.
        Barrier = "op-barrier",
        /// Draws or dispatches whose programs the GPU picks.
        GeneratedCommands = "generated-commands",
        CommandPreprocessing = "op-command-preprocessing",
    }
}

impl Builtin {
    #[inline]
    pub const fn key(self) -> ProgramKey {
        ProgramKey(self as u32)
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::FixedFunction | Self::Unattributed | Self::GeneratedCommands => Kind::Graphics,
            _ => Kind::Operation,
        }
    }
}
