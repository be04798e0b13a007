use std::path::Path;

use fips_tests::{Report, assert_near};
use serde_json::{Value, json};

use crate::browser::Browser;
use crate::{SAMPLE, scenario};

pub fn read(folder: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("timeline.json")).unwrap()).unwrap()
}

/// Has the engine of DevTools' Performance panel read the trace, and asks what it made of it.
const IMPORT: &str = "async events => {
    const model = (await import('./models/trace/trace.js')).TraceModel.Model.createWithAllHandlers();
    await model.parse(events);
    const {processes, entryToNode} = model.parsedTrace().data.Renderer;
    const water = [...entryToNode.values()].filter(node => node.entry.name === 'water');
    const path = node => node ? `${path(node.parent)}/${node.entry.name}` : '';
    return {
        tracks: [...processes.values()].flatMap(process => [...process.threads.values()].map(thread => thread.name)),
        paths: [...new Set(water.map(path))],
        water_ms: water.reduce((sum, node) => sum + node.entry.dur / 1000, 0),
    };
}";

#[test]
fn chromiums_own_viewer_finds_programs_inside_their_scopes() {
    let (report, mut browser, trace) = (Report::open(&SAMPLE), Browser::start(), read(&SAMPLE));
    browser.go_to("devtools://devtools/bundled/devtools_app.html");
    let seen = browser.evaluate(&format!("({IMPORT})({})", trace["traceEvents"]));
    assert_eq!(seen["tracks"], json!(["GPU, context 1", "Frames, context 1"]));
    assert_eq!(seen["paths"], json!(["/scene/sea/water"]));
    let total = 90.0 * report.program("water").number("gpu_ms_per_frame");
    assert_near(seen["water_ms"].as_f64().unwrap(), total, total / 100.0);
}

#[test]
fn each_frame_has_a_mark_and_its_gpu_time_on_a_counter_track() {
    let (frames, trace) = (Report::open(&SAMPLE).rows("frames.csv"), read(&SAMPLE));
    let named =
        |name: &'static str| trace["traceEvents"].as_array().unwrap().iter().filter(move |event| event["name"] == name);
    assert_eq!((named("frame").count(), named("GPU frame time").count()), (90, 90));
    for ((row, mark), point) in frames.iter().zip(named("frame")).zip(named("GPU frame time")) {
        assert_near(mark["ts"].as_f64().unwrap() / 1e3, row.number("start_ms") + row.number("frame_ms"), 0.001);
        assert_near(point["args"]["ms"].as_f64().unwrap(), row.number("gpu_busy_ms"), 0.001);
    }
}

#[test]
fn a_long_run_keeps_its_worst_frames_and_says_what_is_left_out() {
    let run = scenario("many_frames", &["--every", "1", "--frames", "3000"]).finish();
    let trace = read(&run.report.folder);
    let events = trace["traceEvents"].as_array().unwrap();
    let kept: Vec<_> =
        events.iter().filter(|event| event["cat"] == "frame").map(|event| &event["args"]["frame"]).collect();
    assert!(
        (200..=264).contains(&kept.len()) && events.len() < 4_000,
        "{} frames, {} events",
        kept.len(),
        events.len()
    );
    assert_eq!(trace["otherData"]["frames_left_out"], 3_000 - kept.len());

    let frames = run.report.rows("frames.csv");
    let longest = frames.iter().max_by(|a, b| a.number("gpu_busy_ms").total_cmp(&b.number("gpu_busy_ms"))).unwrap();
    let hitches =
        run.report.run["findings"]["worst_frames"].as_array().unwrap().iter().map(|worst| worst["frame"].clone());
    for frame in hitches.chain([json!(longest.number("frame") as u64), json!(2_999)]) {
        assert!(kept.contains(&&frame), "frame {frame} is missing");
    }
}
