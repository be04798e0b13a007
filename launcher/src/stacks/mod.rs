//! Executables and libraries: how to unwind through their code, and what its addresses are called.
//!
//! Nothing here touches a process or the network. Files are read and never mapped, since a build may cut one short.
#![forbid(unsafe_code)]
// Where nothing is sampled, only saved runs are named.
#![cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code, unused_imports))]

mod binary;
mod debug_files;
mod names;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub mod unwind;

pub use binary::Binary;
pub use debug_files::{DebugFiles, name_again};
pub use names::Symbols;
