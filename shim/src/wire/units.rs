//! Times, keys and ids.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::Stage;

/// A duration, or a moment on the monotonic clock. Arithmetic saturates, because values come from drivers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Nanos(pub u64);

impl Nanos {
    pub const ZERO: Self = Self(0);

    pub const fn from_micros(micros: u64) -> Self {
        Self(micros * 1_000)
    }

    pub const fn from_millis(millis: u64) -> Self {
        Self(millis * 1_000_000)
    }

    /// The clock that every process of a run shares. On macOS it is the one that Metal calls host time.
    pub fn now() -> Self {
        #[cfg(target_os = "macos")]
        const CLOCK: libc::clockid_t = libc::CLOCK_UPTIME_RAW;
        #[cfg(not(target_os = "macos"))]
        const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
        Self::read(CLOCK)
    }

    /// The CPU time that the calling thread has used.
    pub fn thread_time() -> Self {
        Self::read(libc::CLOCK_THREAD_CPUTIME_ID)
    }

    /// The CPU time that all of this process's threads have used.
    pub fn process_time() -> Self {
        Self::read(libc::CLOCK_PROCESS_CPUTIME_ID)
    }

    fn read(clock: libc::clockid_t) -> Self {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is a valid place for the result.
        unsafe { libc::clock_gettime(clock, &mut time) };
        Self(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    pub fn as_millis(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl Add for Nanos {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Nanos {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Nanos {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Nanos {
    fn sum<I: Iterator<Item = Self>>(values: I) -> Self {
        values.fold(Self::ZERO, Add::add)
    }
}

macro_rules! keys {
    ($($(#[$doc:meta])* $name:ident($inner:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $inner);
    )*};
}

keys! {
    /// Rises with each frame that a process begins.
    FrameKey(u64);
    ContextKey(u32);
    /// Keys are dense. The first ones stand for [`Builtin`](super::Builtin) rows and are never defined by a record.
    ProgramKey(u32);
    /// Keys are dense, and 0 is "outside every scope".
    ScopeKey(u32);
    CallKey(u16);
    CounterKey(u32);
    /// A hash of one shader's stage and code.
    ShaderHash(u64);
    /// A hash of a program's shaders. Saved reports hold these, so the hash can never change.
    ProgramId(u64);
}

impl ScopeKey {
    pub const ROOT: Self = Self(0);
}

impl ShaderHash {
    pub fn of(stage: Stage, code: &[u8]) -> Self {
        Self(xxh3_64(code)).mixed_with(stage.name().as_bytes())
    }

    /// For what changes a shader without changing its code, such as specialisation constants.
    pub fn mixed_with(self, bytes: &[u8]) -> Self {
        let mut hasher = Xxh3Default::new();
        hasher.update(&self.0.to_le_bytes());
        hasher.update(bytes);
        Self(hasher.digest())
    }
}

impl ProgramId {
    /// The order in which the shaders were attached does not matter.
    pub fn of(shaders: &[ShaderHash]) -> Self {
        let mut sorted = shaders.to_vec();
        sorted.sort_unstable();
        let bytes: Vec<u8> = sorted.iter().flat_map(|hash| hash.0.to_le_bytes()).collect();
        Self(xxh3_64(&bytes) >> 16)
    }
}

impl fmt::Display for ProgramId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p-{:012x}", self.0 & 0xffff_ffff_ffff)
    }
}
