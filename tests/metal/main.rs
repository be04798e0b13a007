//! Metal and macOS, tested on Linux: the real launcher and the shipped Metal source against a double, and the files
//! that `scripts/build-macos` links. Expected figures follow from the costs in `double/metal.h` and `games/game.h`.

#![cfg(target_os = "linux")]

mod bindings;
mod commands;
mod counters;
mod diagnoses;
mod dylib;
mod frames;
mod metal4;
mod model;
mod pipelines;
mod play;
mod profiles;
mod sampling;
mod scopes;
