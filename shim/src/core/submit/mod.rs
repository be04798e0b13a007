//! Frames from command buffers, for an API whose work is recorded first and runs later.
//!
//! A back end describes each buffer as [`pass`]es. When it has run, [`attribute`] turns its samples into pieces of
//! work, with the buffer's own start and end to check them against and to fall back on. [`frames`] decides which frame
//! it belongs to, [`overlap`] finds the work that it shared the GPU with, and [`outlet`] sends it.

pub mod attribute;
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
