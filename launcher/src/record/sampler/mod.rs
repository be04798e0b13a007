//! Samples the stacks of the game's threads, from outside the game.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linux;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod unsupported;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use linux::Sampler;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub use unsupported::Sampler;
