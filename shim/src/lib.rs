//! The library that fips injects into a game.
//!
//! Built as an ordinary crate it holds only [`record`], which the launcher imports. The launcher's build script
//! builds it a second time with `--cfg preload`, which adds the hooks. Nothing here is a stable interface.

// Unit tests compile the hooks without exporting them, so nothing calls them.
#![cfg_attr(test, allow(dead_code))]

pub mod gl_counters;
pub mod record;

#[cfg(any(preload, test))]
mod gl;
#[cfg(any(preload, test))]
mod loader;
#[cfg(any(all(preload, any(target_os = "macos", metal_double)), test))]
mod metal;
#[cfg(any(preload, test))]
mod recorder;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0xf195);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
