//! What a viewer is sent, held against the report of the same run.

use std::collections::BTreeSet;

use fips_tests::{Report, Row, assert_near, on_cpu_clock};

use crate::viewer::{Capture, Viewer, Zone};
use crate::{Linked, linked_run};

/// Of the games' 80 frames. Those before them load.
const FRAMES: usize = 70;
const MEAN: &str = "GPU time, mean of the run (ms)";
/// The report rounds its figures.
const ROUNDING_MS: f64 = 1e-3;

fn capture(every: &str, scenario: &str) -> (Capture, Report, Linked) {
    let mut run = Linked::start(linked_run(&["--skip=10", every]).with(on_cpu_clock), scenario);
    let mut viewer = Viewer::connect(run.address);
    run.play();
    viewer.read_until("every frame has come, and then a mean", |capture| {
        let last = capture.zones("Frames").get(FRAMES - 1).map(|frame| frame.end);
        last.zip(capture.plot(MEAN).last()).is_some_and(|(last, mean)| mean.0 == last)
    });
    viewer.stop();
    drop(viewer.stream);
    (viewer.capture, run.finish(0).0, run)
}

#[track_caller]
fn assert_same(actual: impl IntoIterator<Item = f64>, rows: &[Row], column: &str) {
    let actual = Vec::from_iter(actual);
    assert_eq!(actual.len(), rows.len(), "{column}");
    actual.iter().zip(rows).for_each(|(&value, row)| assert_near(value, row.number(column), ROUNDING_MS));
}

fn values(capture: &Capture, plot: &str) -> Vec<f64> {
    capture.plot(plot).iter().map(|point| point.1).collect()
}

fn paths(capture: &Capture) -> Vec<String> {
    let paths: BTreeSet<_> = capture.zones("GPU").iter().map(|zone| zone.path.join("/")).collect();
    paths.into_iter().collect()
}

#[test]
fn with_every_frame_timed_the_zones_add_up_to_the_report() {
    let (capture, report, _run) = capture("--every=1", "beach");
    let (frames, rows) = (capture.zones("Frames"), report.rows("frames.csv"));
    assert_same(frames.iter().map(|frame| frame.start as f64 / 1e6), &rows, "start_ms");
    assert_same(frames.iter().map(|frame| frame.ms()), &rows, "frame_ms");
    assert_same(values(&capture, "GPU time (ms)"), &rows, "gpu_busy_ms");
    assert_same(capture.plot("GPU time (ms)").iter().map(|point| point.0 as f64 / 1e6), &rows, "start_ms");
    assert_eq!(values(&capture, "GPU memory (MiB)"), [1.0, 3.0]);
    let marked = &capture.sets[&0].frames;
    assert_same(marked.iter().map(|(start, _)| *start as f64 / 1e6), &rows, "start_ms");
    assert_same(marked.iter().map(|(start, end)| (end - start) as f64 / 1e6), &rows, "frame_ms");

    assert_eq!(paths(&capture), ["window", "window/text", "world", "world/sky", "world/water", "world/water/sea"]);
    let zones = capture.zones("GPU");
    let per_frame = |is_it: &dyn Fn(&Zone) -> bool| {
        zones.iter().filter(|zone| is_it(zone)).map(|zone| zone.ms()).sum::<f64>() / FRAMES as f64
    };
    for program in ["sky", "sea", "text"].map(|label| report.program(label)) {
        let expected = program.number("gpu_ms_per_frame");
        assert_near(per_frame(&|zone| zone.function == program.text("program")), expected, 0.02 * expected);
    }
    let busy = report.run["gpu_busy_ms"].as_f64().unwrap();
    assert_near(per_frame(&|zone| zone.function != "scope"), busy, 0.02 * busy);
}

#[test]
fn with_some_frames_timed_all_are_shown_and_the_mean_is_the_reports() {
    let (capture, report, _run) = capture("--every=4", "beach");
    let (frames, rows) = (capture.zones("Frames"), report.rows("frames.csv"));
    assert_same(frames.iter().map(|frame| frame.ms()), &rows, "frame_ms");
    let (usual, slowed): (Vec<_>, Vec<_>) = frames.iter().zip(&rows).partition(|(frame, _)| frame.path == ["Frame"]);
    assert!(!usual.is_empty() && slowed.iter().all(|(frame, _)| frame.path == ["Frame slowed by fips"]));
    let usual: Vec<_> = usual.into_iter().map(|(_, row)| row.clone()).collect();
    assert_same(values(&capture, "Frame time (ms)"), &usual, "frame_ms");

    let skies = capture.zones("GPU").iter().filter(|zone| zone.path == ["world", "sky"]).count();
    assert_eq!(skies as u64, report.count("measured_frames"));
    assert_near(*values(&capture, MEAN).last().unwrap(), report.run["gpu_busy_ms"].as_f64().unwrap(), ROUNDING_MS);
}

#[test]
fn a_hitch_is_a_message_with_its_cause_and_a_zone_at_its_frame() {
    let (capture, report, _run) = capture("--every=1", "beach");
    let hitches = report.run["findings"]["worst_frames"].as_array().unwrap();
    let hitch = hitches.iter().find(|hitch| hitch["frame"] == 50).expect("frame 50 is a hitch");
    let cause = &format!("\"sea\" took {:.1} ms", hitch["causes"][0]["ms"].as_f64().unwrap());
    let start = capture.zones("Frames")[50 - 10].start;
    let is_it = |(time, text): &&(i64, String)| {
        *time == start && text.starts_with("Hitch: frame 50 took") && text.contains(cause)
    };
    assert_eq!(capture.messages.iter().filter(is_it).count(), 1, "{:?}", capture.messages);
    assert!(capture.zones("Hitches").iter().any(|zone| zone.start == start));
}

#[test]
fn the_time_between_two_processes_is_no_frame() {
    let mut run = Linked::start(linked_run(&["--skip=10"]), "hostile_names");
    let mut viewer = Viewer::connect(run.address);
    run.play();
    run.play();
    viewer.read_until("the second has ended and has a name", |capture| {
        capture.zones("Frames").len() == 2 * FRAMES && capture.sets.values().any(|set| set.name.contains("process"))
    });
    drop(viewer.stream);
    let sets = Vec::from_iter(viewer.capture.sets.values().map(|set| &set.frames));
    assert_eq!(Vec::from_iter(sets.iter().map(|frames| frames.len())), [FRAMES; 2]);
    let rows = run.finish(0).0.rows("frames.csv");
    let is_main =
        |frames: &&Vec<(i64, i64)>| (frames[0].0 as f64 / 1e6 - rows[0].number("start_ms")).abs() < ROUNDING_MS;
    assert_same(
        sets.into_iter().find(is_main).unwrap().iter().map(|(start, end)| (end - start) as f64 / 1e6),
        &rows,
        "frame_ms",
    );
}

#[test]
fn control_characters_in_names_are_spelt_out() {
    let (capture, ..) = capture("--every=1", "hostile_names");
    let scope = r"\u{1}".repeat(250);
    assert_eq!(paths(&capture), [scope.clone(), format!("{scope}/%s%n\\u{{1b}}[2J\\n\u{fffd}")]);
}
