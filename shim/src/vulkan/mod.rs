//! The Vulkan back end: a layer, which the loader finds through the manifest that the launcher unpacks.
//!
//! A command buffer is recorded first, and may then run any number of times. So the [`recorder`] decides at its
//! beginning whether to write timestamps into it, and leaves a [`recording`] of what it holds. At each submit a
//! [`queue`] works out the [`execution`] of that, and puts command buffers of its own around the game's: one resets the
//! queries, and one copies their results. Later calls poll a fence for them, so the game never waits.
//!
//! A command buffer that may be reused must hold timestamps, in case it runs in a timed frame. So each of its commands
//! is also recorded into a copy that has none, and the copy is submitted in all other frames.
//!
//! A hook passes on what it does not know, and calls the next layer once, outside [`contain`](crate::sink::contain).
//! The `unsafe` blocks rest on the game's using Vulkan validly: its pointers and counts are true, and it keeps an object
//! alive, and to one thread where the specification says so, while a call uses it.

// Leaves.
mod api;
mod drivers;
mod engines;
mod table;

// Parts.
mod binaries;
mod clock;
mod display;
mod kept;
mod memory;
mod passes;
mod programs;
mod queries;
mod recording;

mod execution;
mod extra;
mod flight;
mod gpu;
mod habit;
mod overlay;
mod queue;

// What composes them.
mod device;
mod recorder;

mod hooks;
mod layer;
mod opening;
