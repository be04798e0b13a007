//! Bounds on what a game can make fips hold. Past one, fips warns and goes on. `docs/limits.md` lists them.

pub const LABEL_BYTES: usize = 256;
/// A longer shader still gets its own id, but only this much of it is saved.
pub const SOURCE_BYTES: usize = 1 << 20;
pub const PROGRAMS: usize = 65_536;
pub const SHADERS: usize = 4 * PROGRAMS;
pub const INPUTS_PER_PROGRAM: usize = 128;
pub const SCOPES: usize = 4_096;
pub const SCOPE_DEPTH: usize = 64;
/// Alive at once in one process, and listed in one report.
pub const CONTEXTS: usize = 1_024;
pub const WARNINGS: usize = 64;
/// The calls in a process's code that make resources.
pub const SITES: usize = 16_384;
/// Between two questions to a driver about its memory, each of which may be a system call.
pub const MEMORY_POLL: super::Nanos = super::Nanos::from_millis(1_000);

/// The longest start of `text` that has at most `bytes` bytes.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
