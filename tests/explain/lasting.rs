//! What a game keeps is exactly as it would be without fips, and the programs that make it are explained all the same.

use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Finished, Run, compile, on_cpu_clock, succeed};

use crate::harness::{self, experiment, game, water};

/// Checks that all `counts` of that scene of `lasting.c` are right.
fn explain(scene: &str, is_es: bool, counts: usize) -> Finished {
    let game = compile("explain/lasting.c", &["-lEGL", "-lGL"]);
    let run = Run::of("explain", Llvmpipe, &["--top=2", "--every=1"]);
    let run =
        run.with(|fips| on_cpu_clock(fips).arg(game).arg(scene).envs(is_es.then_some(("ES", "1")))).finish_anyhow();
    assert_eq!(run.stdout(), format!("{counts} right\n"), "{}", run.stderr());
    run
}

/// Every call of a frame must have had its extra one for that frame to count.
fn assert_every_experiment_was_made(run: &Finished) {
    let rows = run.report.rows("experiments.csv");
    assert!(run.output.status.success() && rows.iter().all(|row| row.number("pairs") > 0.0), "{}", run.stderr());
    assert!(rows.iter().any(|row| row.text("experiment").starts_with("one()")), "{}", run.stderr());
    assert_eq!(experiment(run, "it", "without").text("frame_source"), "estimate");
    assert!(run.stderr().contains(", by estimate."), "{}", run.stderr());
}

#[test]
fn a_target_is_unchanged_however_the_game_keeps_it() {
    for is_es in [false, true] {
        let run = explain("targets", is_es, 12);
        assert_every_experiment_was_made(&run);
        // It is the second of the top two.
        assert!(run.stderr().contains("\"clear\" is not explained: it is not a shader program"), "{}", run.stderr());
    }
}

#[test]
fn images_buffers_and_counters_are_unchanged() {
    for is_es in [false, true] {
        assert_every_experiment_was_made(&explain("stores", is_es, 3));
    }
}

#[test]
fn temporal_anti_aliasing_gets_hotspots_and_keeps_its_history_bit_for_bit() {
    let run = harness::explain(&["--top=2"], "temporal").with(on_cpu_clock).finish();
    let (hotspots, said, hashes) = (run.report.rows("hotspots.csv"), run.stderr(), run.stdout());
    for expected in [["it", "ripple()"], ["resolve", "for loop in main()"]] {
        assert!(hotspots.iter().any(|row| [row.text("label"), row.text("name")] == expected), "{said}");
    }
    // Two answers about the slowest come before the summary.
    assert_eq!(said.matches("fips: so far, ").count(), 2, "{said}");

    let (mut plain, frames) = (Command::new(game()), hashes.lines().count());
    Llvmpipe.select(&mut plain).arg("temporal").env("WATER", water()).env("FRAMES", frames.to_string());
    assert!(frames > 50 && succeed(&mut plain) == hashes);
}

#[test]
fn layers_are_unchanged() {
    assert_every_experiment_was_made(&explain("layers", false, 2));
}

#[test]
fn a_program_that_stores_through_a_handle_gets_no_extra_call_and_no_answer() {
    let run = explain("bindless", false, 1);
    assert!(run.report.rows("experiments.csv").iter().all(|row| row.text("note").contains("bindless handles")));
    assert_eq!(run.output.status.code(), Some(2));
    assert!(run.stderr().contains("no answer about any program"), "{}", run.stderr());
}
