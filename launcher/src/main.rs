mod compare;
mod error;
mod profile;
mod report;
mod text;

fn main() {}

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0xf195);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
