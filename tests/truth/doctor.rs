//! `fips doctor`, with all its checks.

use fips_tests::Driver::Llvmpipe;
use fips_tests::{fips, on_cpu_clock, run, stdout};

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no \"{part}\" in:\n{text}");
}

#[test]
fn doctor_finds_the_chosen_clock_accurate_and_a_wrong_one_not() {
    let output = run(on_cpu_clock(Llvmpipe.select(&mut fips())).arg("doctor"));
    assert_contains(&stdout(&output), "fence");
    assert!(output.status.success(), "{}", stdout(&output));
    let result = |said: &str, check: &str| {
        let line = said.lines().find_map(|line| line.trim().strip_prefix(check)).unwrap_or_else(|| panic!("{said}"));
        line.split_whitespace().next().unwrap().to_owned()
    };
    for check in ["compute", "short spans", "CPU-bound frame", "equal halves"] {
        assert_eq!(result(&stdout(&output), check), "ok", "{}", stdout(&output));
    }
    assert_contains(&stdout(&output), "device 0  llvmpipe");
    let output = run(on_cpu_clock(Llvmpipe.select(&mut fips())).args(["doctor", "--clock=elapsed"]));
    assert_eq!(result(&stdout(&output), "compute"), "FAILED");
    assert_contains(&stdout(&output), "for compute, --clock fence gives true figures here");
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&stdout(&output), "NOT accurate");
}
