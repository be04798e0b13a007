//! Samples of the game's threads become functions' times, and the causes of hitches.
//!
//! Samples say where a thread's time went, and its CPU clock says how much of it there was. So running time is always
//! scaled to the clock, which leaves out the time in which another process had the core.

mod calls;
mod code;
mod cost;
mod difference;
mod profile;
#[cfg(test)]
mod tests;

pub use code::Code;
pub use cost::OwnCost;
pub use profile::{Flame, Profile};
