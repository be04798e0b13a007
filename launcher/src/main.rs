//! fips, a GPU profiler. `docs/architecture.md` gives the shape of the whole.

mod analysis;
mod capture;
mod cli;
mod device;
mod experiment;
mod gate;
mod live;
mod record;
mod report;
mod shader;
mod stacks;
mod stats;
mod ui;

use std::process::ExitCode;

fn main() -> ExitCode {
    let status = cli::Cli::from_arguments(std::env::args_os().collect())
        .and_then(|cli| cli.execute().inspect_err(|error| ui::text::notice(error)).map_err(|error| error.status));
    ExitCode::from(status.unwrap_or_else(|status| status))
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0xf195);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
