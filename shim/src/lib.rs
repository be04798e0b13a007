//! The library that fips injects into a game.
//!
//! Built as an ordinary crate it holds only [`wire`] and [`counters`], which the launcher imports. The launcher's build
//! script builds it a second time with `--cfg preload`, which adds the hooks. Nothing here is a stable interface.
//!
//! A module imports only those that are declared before it.

// Unit tests compile the hooks without exporting them, so nothing calls them.
#![cfg_attr(test, allow(dead_code))]

pub mod wire;

pub mod counters;

#[cfg(any(preload, test))]
mod loader;

#[cfg(any(preload, test))]
mod sink;

#[cfg(any(preload, test))]
mod core;

#[cfg(any(preload, test))]
mod gl;

#[cfg(all(preload, any(target_os = "macos", metal_double)))]
mod metal;

#[cfg(all(any(preload, test), target_os = "linux", not(metal_double)))]
mod vulkan;

#[cfg(all(preload, target_os = "linux"))]
loader::export_loader_hooks!(gl::hooks::AllHooks);

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0xf195);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
