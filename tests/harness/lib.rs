//! What the end-to-end tests share. Reports are read here with no code of the launcher's.

mod programs;
mod replay;
mod report;
mod rules;
mod trials;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

pub use programs::{
    Background, Driver, Finished, Run, Xvfb, compile, mesa, mesa_libraries, on_cpu_clock, program, wait_until,
};
pub use replay::{is_live, replay_output};
pub use report::{Report, Row};
pub use trials::{median, typical, typical_run};

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Cargo's target folder.
pub fn target() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned()
}

/// The binary under test: `FIPS_BIN`, or else a fresh build of this checkout.
pub fn fips_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        std::env::var_os("FIPS_BIN").map(PathBuf::from).unwrap_or_else(|| {
            // `--examples` selects the features that `cargo test` does, so that dependencies are not built twice.
            succeed(clean_cargo().args(["build", "--workspace", "--bins", "--examples"]));
            target().join("debug/fips")
        })
    });
    &PATH
}

/// Cargo, without the variables that describe this test's package and would make it rebuild others.
pub fn clean_cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG") || name.starts_with("CARGO_MANIFEST"))
    {
        cargo.env_remove(name);
    }
    cargo.current_dir(root());
    cargo
}

pub fn fips() -> Command {
    Command::new(fips_path())
}

/// Runs a command that must succeed, and returns its stdout.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = run(command);
    assert!(output.status.success(), "{command:?}: {}\n{}{}", output.status, stdout(&output), stderr(&output));
    stdout(&output)
}

#[track_caller]
pub fn run(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs what tests need"))
}

pub fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
