//! The game sees its own pixels, errors, messages, queries and bindings, and nothing of fips's.

use std::process::Command;

use fips_tests::Driver::{self, Llvmpipe, Softpipe, Zink};
use fips_tests::{program, succeed};

use crate::{assert_all_measured, assert_contains, scenario};

const WAYS: [&[&str]; 5] = [
    &["--clock=fence"],
    &["--clock=timestamp"],
    &["--clock=elapsed"],
    &["--clock=timestamp", "--per-draw"],
    &["--clock=elapsed", "--every=2"],
];

fn assert_unseen(driver: Driver, variables: &[(&str, &str)], ways: &[&[&str]], names: &[&str]) {
    for name in names {
        let plain =
            succeed(driver.select(&mut Command::new(program("observer"))).envs(variables.iter().copied()).arg(name));
        assert_contains(&plain, "pixels");
        for options in ways {
            let run =
                scenario(driver, options, "observer", name).with(|fips| fips.envs(variables.iter().copied())).finish();
            assert_eq!(run.stdout(), plain, "{name} on {driver:?} with {options:?} {variables:?}");
            assert!(run.report.count("frames") >= 6 && !run.report.warnings().contains("fault"), "{}", run.stderr());
        }
    }
}

fn assert_all_unseen(driver: Driver, variables: &[(&str, &str)], ways: &[&[&str]]) {
    let names = succeed(&mut Command::new(program("observer")));
    assert_unseen(driver, variables, ways, &names.lines().collect::<Vec<_>>());
}

#[test]
fn nothing_shows_on_llvmpipe() {
    assert_all_unseen(Llvmpipe, &[], &WAYS);
}

#[test]
fn nothing_shows_on_zink() {
    assert_all_unseen(Zink, &[], &WAYS[1..4]);
}

#[test]
fn nothing_shows_on_a_threaded_driver() {
    assert_all_unseen(Llvmpipe, &[("mesa_glthread", "true")], &WAYS[..3]);
}

#[test]
fn nothing_shows_in_old_contexts_or_without_timers() {
    let old = [("MESA_GL_VERSION_OVERRIDE", "2.1"), ("MESA_GLES_VERSION_OVERRIDE", "2.0")];
    let bare = "-GL_ARB_timer_query -GL_EXT_timer_query -GL_EXT_disjoint_timer_query -GL_ARB_separate_shader_objects -GL_ARB_query_buffer_object";
    assert_unseen(Softpipe, &old, &WAYS, &["old_versions"]);
    assert_unseen(Llvmpipe, &[old[0], old[1], ("MESA_EXTENSION_OVERRIDE", bare)], &WAYS, &["old_versions"]);
}

#[test]
fn a_context_with_no_timer_falls_back_to_the_fence_and_says_so() {
    let run = scenario(Softpipe, &["--clock=timestamp"], "observer", "old_versions");
    let run = run.with(|fips| fips.env("MESA_EXTENSION_OVERRIDE", "-GL_EXT_disjoint_timer_query")).finish();
    assert_contains(&run.report.warnings(), "has no timestamp clock in this context, so fence was used");
    assert_all_measured(&run, 12);
}

#[test]
fn timings_are_read_past_a_bound_query_buffer() {
    let run = scenario(Zink, &[], "observer", "query_buffer").finish();
    assert_all_measured(&run, 6);
    assert!(run.report.program("observed").number("gpu_ms_per_frame") > 0.0);
}

#[test]
fn the_elapsed_clock_yields_to_the_game_and_says_what_that_cost() {
    let run = scenario(Zink, &["--clock=elapsed"], "observer", "own_queries").finish();
    assert_contains(&run.report.warnings(), "6 samples were dropped: the game was using the timer");
    assert_eq!(run.report.program("observed").text("gpu_ms_per_frame"), "");
}

#[test]
fn draws_with_side_effects_are_never_probed_and_others_are() {
    let sources = |name| {
        scenario(Llvmpipe, &[], "observer", name)
            .finish()
            .report
            .rows("stages.csv")
            .iter()
            .map(|row| row.text("source").to_owned())
            .collect::<String>()
    };
    assert_eq!(sources("side_effects"), "");
    assert_eq!(sources("pixels").matches("probe").count(), 4);
}
