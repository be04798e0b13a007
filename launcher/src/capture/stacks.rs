//! What a capture holds of the game's threads: samples, and the code that their stacks run through.
//!
//! Each module, address, call and thread is defined once, under an id. Id 0 is none of them.

use fips_shim::wire::Nanos;
pub use fips_shim::wire::owner::Owner;
use serde::{Deserialize, Serialize};

/// Past these, what is new has no stack. They bound what a reader holds, too.
pub const MAX_MODULES: u32 = 1 << 12;
pub const MAX_THREADS: u32 = 1 << 12;
pub const MAX_ADDRESSES: u32 = 1 << 18;
pub const MAX_CALLS: u32 = 1 << 20;
pub const MAX_DEPTH: usize = 128;
pub const MAX_INLINED: usize = 32;
/// A source file's path keeps its end.
pub const PATH_BYTES: usize = 512;
/// The attachment that says for how long the launcher has held the game up, by stopping a frame's thread or by taking a
/// core. It is JSON: pairs of a moment of the run and the total until then, in milliseconds.
pub const HELD: &str = "stacks/held";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definitions {
    /// The last holds.
    pub way: Option<Way>,
    pub modules: Vec<(u32, Module)>,
    /// By name. Threads that share one are taken together.
    pub threads: Vec<(u32, String)>,
    /// The id of the first, and the others follow.
    pub addresses: (u32, Vec<Address>),
    pub calls: (u32, Vec<Stack>),
    /// By address: the function that it lies in, and then those that were inlined there. The last entry holds.
    pub names: Vec<(u32, Vec<Name>)>,
}

/// How stacks were taken, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    Off,
    Unsupported,
    Refused,
    Perf,
    Ptrace,
}

/// An executable or a library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// Without its folder.
    pub name: String,
    pub build_id: Vec<u8>,
    pub owner: Owner,
}

/// In the addresses that its module's file uses. Both are 0 in code that has no such file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    pub module: u32,
    /// Where its function begins, if the unwinding tables say.
    pub function: u32,
    pub offset: u32,
}

/// The innermost address, and the call that led there. A call is a stack in its turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stack {
    pub caller: u32,
    pub address: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Name {
    pub function: String,
    /// Empty and 0 without debug information.
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    pub at: Nanos,
    /// The time that it stands for in a profile. The extra samples of a late frame have none.
    pub weight: Nanos,
    /// 0 for the thread that ends frames.
    pub thread: u32,
    pub state: State,
    /// Whether its thread held the lock for which the frame's thread was waiting.
    pub holds_lock: bool,
    pub stack: Stack,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Or ready to.
    #[default]
    Running,
    Lock,
    Io,
    Sleep,
    /// By a signal or a debugger.
    Stopped,
    /// No look at the thread, but the kernel's own count: it waited for a core for `weight`, at about that moment.
    Queued,
}

impl Definitions {
    /// In entries that are each far below the limit on a chunk.
    pub fn of_names(names: &[(u32, Vec<Name>)]) -> Vec<Self> {
        names.chunks(256).map(|names| Self { names: names.to_vec(), ..Self::default() }).collect()
    }
}

impl Sample {
    /// Times are saved in these.
    pub const UNIT: u64 = 10_000;
}
