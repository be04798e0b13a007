//! Frames from command buffers, for an API whose work is recorded first and runs later.
//!
//! A back end describes each buffer as [`pass`]es. When it has run, [`attribute`] turns its samples into spans, with
//! the buffer's own start and end to check them against and to fall back on. [`frames`] decides which frame it
//! belongs to, and [`outlet`] sends it.

pub mod attribute;
pub mod frames;
pub mod outlet;
pub mod pass;
mod steering;
