//! Frames from command buffers, for an API whose work is recorded first and runs later.
//!
//! A back end describes each buffer that has run as [`times`]. [`frames`] decides which frame it belongs to, [`overlap`]
//! finds the work that it shared the GPU with, and [`outlet`] sends it.

#[cfg(any(target_os = "macos", metal_double, test))]
pub mod encoders;
pub mod frames;
mod margin;
pub mod outlet;
pub mod overlap;
pub mod pass;
mod slices;
mod slowdown;
mod steering;
#[cfg(test)]
mod tests;
pub mod timeline;
pub mod times;
