//! Commands about this machine's GPU and driver, and the scenes that they draw.

pub mod compiled;
pub mod counters;
pub mod doctor;
pub mod scene;
