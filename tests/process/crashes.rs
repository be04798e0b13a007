//! When a process that rendered dies of a fault, fips says so, whoever its parent is.

use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::succeed;

use crate::{assert_contains, assert_measured, at_once, game, scenario, shell};

#[test]
fn a_crash_is_the_only_warning_however_far_down_the_process_is() {
    let scripts = [
        "exec $0 crashes",
        "$0 crashes_at_once; true",
        "bash -c '$0 crashes; true' $0; true",
        "$0 crashes_as_a_daemon",
        "bwrap --dev-bind / / --tmpfs /dev/shm $0 crashes; true",
        "bwrap --dev-bind / / --tmpfs /dev/shm --unshare-pid --proc /proc $0 crashes; true",
    ];
    at_once(scripts, |script| {
        let warnings = shell(&[], script).finish_anyhow().report.warnings();
        assert_contains(&warnings, "a process that rendered (game) crashed with SIGSEGV");
        assert_eq!(warnings.lines().count(), 1, "{script}: {warnings}");
    });
}

#[test]
fn a_kill_and_the_crash_of_a_process_that_never_rendered_are_not_told() {
    let run = shell(&[], "$0 crash; $0 is_killed; $0 crash; true").finish();
    assert_eq!((run.report.count("frames"), run.report.warnings()), (3, String::new()));
}

#[test]
fn every_call_that_reaps_a_child_shows_its_crash_and_gives_the_game_the_same() {
    let run = scenario(&[], "has_seven_crashing_children").finish();
    assert_eq!(run.stdout(), succeed(Llvmpipe.select(&mut Command::new(game())).arg("has_seven_crashing_children")));
    assert_contains(&run.report.warnings(), "7 processes that rendered (game) crashed with SIGSEGV");
}

#[test]
fn a_thread_can_be_cancelled_while_it_waits_for_a_child() {
    assert_measured(&scenario(&[], "cancels_a_thread_that_waits").finish(), 10);
}
