//! What is left of a shader's source once it is compiled. Both a module and a file are reduced to these, and compared.

use xxhash_rust::xxh3::xxh3_64;

use self::Code::{BuiltIn, Core, Extended};
use super::text::is_identifier;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Trait {
    /// A hash of an identifier.
    Name(u64),
    /// The bits of a constant as an `f32`, without its sign.
    Number(u32),
    /// A hash of a constant vector whose parts differ.
    Vector(u64),
    /// An index in [`OPERATIONS`].
    Operation(usize),
    Binding(u32),
    Location(u32),
    /// A location, and how many components its variable has.
    Width(u32, u32),
}

impl Trait {
    pub fn name(name: &str) -> Self {
        Self::Name(xxh3_64(name.as_bytes()))
    }

    /// `None` for 0, 1 and the limits of integers, which compilers add and drop freely.
    pub fn number(value: f32) -> Option<Self> {
        (value != 0.0 && value.abs() != 1.0 && value.abs() < 2e9).then(|| Self::Number(value.abs().to_bits()))
    }

    pub fn vector(parts: &[f32]) -> Option<Self> {
        let bytes = Vec::from_iter(parts.iter().flat_map(|part| (part + 0.0).to_le_bytes()));
        parts.iter().any(|part| *part != parts[0]).then(|| Self::Vector(xxh3_64(&bytes)))
    }
}

/// Where an operation is in a module.
#[derive(Clone, Copy, PartialEq)]
pub enum Code {
    /// The first and last of a range of opcodes.
    Core(u16, u16),
    /// The same, of the GLSL.std.450 instructions.
    Extended(u32, u32),
    BuiltIn(u32),
}

pub struct Operation {
    /// In GLSL, HLSL, Slang and WGSL, parted by spaces. A last `*` stands for any ending.
    pub spellings: &'static str,
    pub codes: &'static [Code],
    /// Whether compilers also use it to build other operations, or to check bounds.
    pub is_also_made: bool,
}

impl Operation {
    pub fn name(&self) -> &'static str {
        self.spellings.split(' ').next().unwrap_or_default().trim_end_matches('*')
    }

    pub fn is_input(&self) -> bool {
        matches!(self.codes, [BuiltIn(_), ..])
    }

    pub fn is_spelt(&self, word: &str) -> bool {
        let fits = |known: &str| {
            known
                .strip_suffix('*')
                .filter(|start| !start.is_empty())
                .map_or(known == word, |start| word.starts_with(start))
        };
        self.spellings.split(' ').any(fits)
    }
}

const fn own(spellings: &'static str, codes: &'static [Code]) -> Operation {
    Operation { spellings, codes, is_also_made: false }
}

const fn made(spellings: &'static str, codes: &'static [Code]) -> Operation {
    Operation { spellings, codes, is_also_made: true }
}

pub const OPERATIONS: &[Operation] = &[
    own("round roundEven", &[Extended(1, 2)]),
    made("trunc", &[Extended(3, 3)]),
    made("abs", &[Extended(4, 5)]),
    made("sign", &[Extended(6, 7)]),
    made("floor", &[Extended(8, 8)]),
    own("ceil", &[Extended(9, 9)]),
    made("fract frac", &[Extended(10, 10)]),
    own("sin sincos", &[Extended(13, 13)]),
    own("cos sincos", &[Extended(14, 14)]),
    own("tan", &[Extended(15, 15)]),
    own("asin", &[Extended(16, 16)]),
    own("acos", &[Extended(17, 17)]),
    own("atan atan2", &[Extended(18, 18), Extended(25, 25)]),
    own("tanh", &[Extended(21, 21)]),
    own("pow", &[Extended(26, 26)]),
    own("exp", &[Extended(27, 27)]),
    made("log", &[Extended(28, 28)]),
    own("exp2 ldexp", &[Extended(29, 29), Extended(53, 53)]),
    own("log2 log10", &[Extended(30, 30)]),
    own("sqrt", &[Extended(31, 31)]),
    own("inversesqrt inverseSqrt rsqrt", &[Extended(32, 32)]),
    own("determinant", &[Extended(33, 33)]),
    own("inverse", &[Extended(34, 34)]),
    made("min", &[Extended(37, 39), Extended(79, 79)]),
    made("max", &[Extended(40, 42), Extended(80, 80)]),
    made("clamp saturate", &[Extended(43, 45), Extended(81, 81)]),
    own("mix lerp", &[Extended(46, 46)]),
    own("step", &[Extended(48, 48)]),
    own("smoothstep", &[Extended(49, 49)]),
    own("length", &[Extended(66, 66)]),
    own("distance", &[Extended(67, 67)]),
    own("cross", &[Extended(68, 68)]),
    own("normalize", &[Extended(69, 69)]),
    own("reflect", &[Extended(71, 71)]),
    own("refract", &[Extended(72, 72)]),
    made("dot", &[Core(148, 148)]),
    made("transpose", &[Core(84, 84)]),
    own("dFdx* ddx* dpdx*", &[Core(207, 207), Core(210, 210), Core(213, 213)]),
    own("dFdy* ddy* dpdy*", &[Core(208, 208), Core(211, 211), Core(214, 214)]),
    own("fwidth*", &[Core(209, 209), Core(212, 212), Core(215, 215)]),
    own(
        "texture textureOffset textureProj* textureLod* textureGrad* textureSample* texture2D texture2DLod Sample SampleBias \
         SampleLevel SampleGrad SampleCmp* sparseTexture*",
        &[Core(87, 94), Core(305, 308)],
    ),
    own("textureGather* Gather*", &[Core(96, 97)]),
    made("texelFetch* imageLoad textureLoad subpassLoad SubpassLoad", &[Core(95, 95), Core(98, 98)]),
    made("imageStore textureStore", &[Core(99, 99)]),
    made("textureSize imageSize textureDimensions", &[Core(103, 104)]),
    made("atomicAdd imageAtomicAdd InterlockedAdd", &[Core(234, 234)]),
    made("barrier workgroupBarrier storageBarrier GroupMemoryBarrierWithGroupSync", &[Core(224, 224)]),
    own("discard clip demote", &[Core(252, 252), Core(4416, 4416), Core(5380, 5380)]),
    made("for while loop", &[Core(246, 246)]),
    made("if switch", &[Core(247, 247), Core(169, 169)]),
    made("+", &[Core(128, 129)]),
    made("-", &[Core(126, 127), Core(130, 131)]),
    made("* mul", &[Core(132, 133), Core(142, 146)]),
    made("/", &[Core(134, 136)]),
    made("% mod fmod", &[Core(137, 141)]),
    own("^", &[Core(198, 198)]),
    own("gl_VertexIndex gl_VertexID SV_VertexID SV_VulkanVertexID vertex_index", &[BuiltIn(42), BuiltIn(5)]),
    own("gl_InstanceIndex gl_InstanceID SV_InstanceID SV_VulkanInstanceID instance_index", &[BuiltIn(43), BuiltIn(6)]),
    own("gl_FrontFacing SV_IsFrontFace front_facing", &[BuiltIn(17)]),
    own("gl_GlobalInvocationID SV_DispatchThreadID global_invocation_id", &[BuiltIn(28)]),
    own("gl_WorkGroupID SV_GroupID workgroup_id", &[BuiltIn(26)]),
    made("gl_FragCoord", &[BuiltIn(15)]),
];

/// Compilers give these to variables and types of their own.
const MADE_UP: [&str; 13] = [
    "main",
    "param",
    "arg",
    "indexable",
    "flattenTemp",
    "ResType",
    "resource_heap",
    "sampler_heap",
    "loop_bound",
    "counter",
    "Code",
    "Type",
    "p",
];

/// Whether a name is the author's, and not one that compilers or the language keep for themselves.
pub fn is_authors(name: &str) -> bool {
    is_identifier(name)
        && !["_", "gl_", "naga_"].iter().any(|start| name.starts_with(start))
        && !MADE_UP.contains(&name)
}

pub fn operation(is_it: impl Fn(Code) -> bool) -> Option<Trait> {
    OPERATIONS.iter().position(|operation| operation.codes.iter().any(|&code| is_it(code))).map(Trait::Operation)
}

/// The languages that a compiler takes, or that a file looks like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Glsl,
    Hlsl,
    Slang,
    Wgsl,
}
