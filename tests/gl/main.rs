//! OpenGL, through the real launcher and shim, on real drivers.

mod accuracy;
mod attribution;
mod command_line;
mod drivers;
mod faults;
mod games;
mod invisibility;
mod linking;
mod loading;
mod memory;
mod origins;
mod phases;
mod pictures;
mod play;
mod processes;
mod real_games;
mod sampling;
mod stacks;

use fips_tests::{Driver, Finished, Run, program};

/// `fips OPTIONS PROGRAM SCENARIO`, with every frame timed unless the options say otherwise.
fn scenario(driver: Driver, options: &[&str], name: &str, scenario: &str) -> Run {
    let every = options.iter().all(|option| !option.starts_with("--every")).then_some("--every=1");
    Run::on(driver, options).with(|fips| fips.args(every).arg(program(name)).arg(scenario))
}

fn process(name: &str) -> Run {
    scenario(Driver::Llvmpipe, &[], "process", name)
}

/// Every row's label and calls, by label.
fn calls(run: &Finished) -> Vec<(String, u64)> {
    let rows = run.report.rows("programs.csv");
    let mut calls: Vec<_> = rows.iter().map(|row| (row.text("label").to_owned(), row.number("calls") as u64)).collect();
    calls.sort();
    calls
}

#[track_caller]
fn assert_calls(run: &Finished, expected: &[(&str, u64)]) {
    let calls = calls(run);
    assert_eq!(
        calls.iter().map(|(label, calls)| (label.as_str(), *calls)).collect::<Vec<_>>(),
        expected,
        "{}",
        run.stderr()
    );
}

#[track_caller]
fn assert_all_measured(run: &Finished, frames: u64) {
    let counts = ["frames", "measured_frames", "lost_samples"].map(|field| run.report.count(field));
    assert_eq!(counts, [frames, frames, 0], "{}", run.stderr());
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no \"{part}\" in:\n{text}");
}
