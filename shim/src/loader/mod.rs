//! How calls reach the hooks, and how the hooks reach the real functions.
//!
//! Each platform gives `define_hook!`, which turns one name of the hook table into whatever its loader needs, and the
//! per-thread word in which GL keeps its current context.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "macos")]
pub use macos::*;

pub mod thread_word;

/// Some function's address, or null.
pub type Address = *const std::ffi::c_void;
