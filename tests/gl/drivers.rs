//! What fips does for other drivers, as far as these can show it, and work that it cannot see.

use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Run, on_cpu_clock, program, succeed};

use crate::assert_contains;

#[test]
fn the_probe_by_scissor_box_leaves_every_viewport_and_pixel_as_it_was() {
    let posing = ("force_gl_renderer", "AMD Radeon (radeonsi, navi31, DRM 3.49)");
    let alone = succeed(Llvmpipe.select(&mut Command::new(program("scissors"))));
    let run = Run::on(Llvmpipe, &["--every=1", "--clock=fence", "--stages=probe"]);
    let run = run.with(|fips| fips.envs([posing]).arg(program("scissors"))).finish();
    assert_eq!(run.stdout(), alone);
    assert_eq!(run.report.run["contexts"][0]["renderer"], posing.1);
    assert_eq!(run.report.stage("scissored", "vertex").text("source"), "probe");
}

#[test]
fn work_that_goes_past_the_hooks_is_noticed_and_charged_to_no_program() {
    let run = Run::on(Llvmpipe, &["--every=1"]).with(|fips| on_cpu_clock(fips).arg(program("unseen"))).finish();
    assert_contains(&run.report.warnings(), "calls that fips cannot see");
    // The unseen shader does 50 times the work.
    let frame = run.report.run["frame_ms"]["p50"].as_f64().unwrap();
    assert!((0.001..0.2).contains(&(run.report.program("light").number("p50_ms") / frame)), "{}", run.stderr());
    assert!(run.report.run["findings"]["bound"].is_null(), "{}", run.stderr());
}
