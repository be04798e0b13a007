//! `timeline.json`, in Chrome's trace format.

use std::collections::BTreeMap;
use std::io::{self, Write};

use fips_shim::wire::Nanos;
use serde::Serialize;
use serde_json::json;

use crate::analysis::rows::{RunInfo, Slice};
use crate::analysis::zones::{Lanes, Zone, ZoneKind, nest};
use crate::analysis::{Analysis, Catalog, Excerpt, SPANS_PER_FRAME, TimedSpan};

pub const FILE: &str = "timeline.json";
const COUNTER_POINTS: usize = 1_024;

#[derive(Default, Serialize)]
struct Event<'a> {
    ph: &'static str,
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    cat: &'static str,
    pid: u32,
    tid: u32,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    s: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Arguments<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Arguments<'a> {
    Name { name: String },
    Counter { ms: f64 },
    Program { program: &'a str },
    Frame { frame: u64, timed: bool, gpu_busy_ms: Option<f64>, cause: Option<String> },
}

/// In eighths, which add up exactly. Rounding would otherwise let a child outlast its parent in a viewer.
fn micros(time: Nanos) -> f64 {
    (time.0 / 125) as f64 / 8.0
}

fn slice<'a>(cat: &'static str, name: &'a str, start: Nanos, end: Nanos) -> Event<'a> {
    Event { ph: "X", cat, name, ts: micros(start), dur: Some(micros(end) - micros(start)), ..Event::default() }
}

/// Spans that follow each other, each with the number of its frame.
type Lane = Vec<(u64, TimedSpan)>;

fn lane_events<'a>(lane: &Lane, catalog: &'a Catalog) -> Vec<Event<'a>> {
    let frames = lane.chunk_by(|a, b| a.0 == b.0);
    let zones = frames.flat_map(|frame| nest(frame.iter().map(|(_, span)| span), &catalog.scopes));
    let event = |Zone { subject, start, end, .. }| match subject {
        ZoneKind::Scope(scope) => slice("scope", catalog.scopes.name(scope), start, end),
        ZoneKind::Program(program) => {
            let args = Some(Arguments::Program { program: catalog.programs.id(program) });
            Event { args, ..slice("program", catalog.programs.label(program), start, end) }
        }
    };
    zones.map(event).collect()
}

struct Trace<'a> {
    events: Vec<Event<'a>>,
    tracks: u32,
}

impl<'a> Trace<'a> {
    fn add_track(&mut self, pid: u32, name: String, events: impl IntoIterator<Item = Event<'a>>) {
        self.tracks += 1;
        let title = Event { ph: "M", name: "thread_name", args: Some(Arguments::Name { name }), ..Event::default() };
        self.events.extend([title].into_iter().chain(events).map(|event| Event { pid, tid: self.tracks, ..event }));
    }

    fn add_counters(&mut self, pid: u32, slices: &[Slice]) {
        for group in slices.chunks(slices.len().div_ceil(COUNTER_POINTS).max(1)) {
            let busy = group.iter().filter_map(|slice| slice.busy.max()).max();
            let length = group.iter().filter_map(|slice| slice.lengths.max()).max();
            for (name, value) in [("GPU frame time", busy), ("Frame time", length)] {
                let point = Event { ph: "C", name, pid, ts: micros(group[0].start), ..Event::default() };
                let args = value.map(|value| Arguments::Counter { ms: value.as_millis() });
                self.events.extend(args.is_some().then_some(Event { args, ..point }));
            }
        }
    }
}

fn frame_events(frame: &Excerpt, run: &RunInfo) -> Option<[Event<'static>; 2]> {
    let hitch = run.findings.worst_frames.iter().find(|worst| worst.frame == frame.number);
    let causes = hitch.map(|hitch| hitch.causes.iter().map(|cause| &*cause.text).collect::<Vec<_>>().join("; "));
    let (gpu_busy_ms, cause) = (frame.busy.map(Nanos::as_millis), causes.filter(|text| !text.is_empty()));
    let args = Some(Arguments::Frame { frame: frame.number, timed: frame.role.is_timed(), gpu_busy_ms, cause });
    let (name, end) = (if hitch.is_some() { "Hitch" } else { "Frame" }, frame.start + frame.duration?);
    // Tracy takes an instant event with "frame" in its name for a frame mark.
    let mark = Event { ph: "i", name: "frame", s: Some("p"), ts: micros(end), ..Event::default() };
    Some([Event { args, ..slice("frame", name, frame.start, end) }, mark])
}

pub fn write(out: &mut dyn Write, analysis: &Analysis, catalog: &Catalog) -> io::Result<()> {
    let (run, frames) = (&analysis.report.run, &analysis.excerpts);
    let mut processes = BTreeMap::<u32, BTreeMap<u32, (Lane, Vec<Event>)>>::new();
    for frame in frames {
        let contexts = processes.entry(frame.pid).or_default();
        contexts.entry(frame.context).or_default().1.extend(frame_events(frame, run).into_iter().flatten());
        for span in &frame.spans {
            contexts.entry(span.context).or_default().0.push((frame.number, *span));
        }
    }
    let mut trace = Trace { events: Vec::new(), tracks: 0 };
    let mut spans_left_out: usize = frames.iter().map(|frame| frame.spans_left_out).sum();
    for (pid, contexts) in processes {
        let args = Some(Arguments::Name { name: run.program_name() });
        trace.events.push(Event { ph: "M", name: "process_name", pid, args, ..Event::default() });
        for (context, (spans, frames)) in contexts {
            let (lanes, left_out) = Lanes::default().place(spans);
            spans_left_out += left_out;
            for (index, lane) in lanes.iter().enumerate().filter(|(_, lane)| !lane.is_empty()) {
                let overlap = if index > 0 { format!(", overlap {index}") } else { String::new() };
                trace.add_track(pid, format!("GPU, context {context}{overlap}"), lane_events(lane, catalog));
            }
            if !frames.is_empty() {
                trace.add_track(pid, format!("Frames, context {context}"), frames);
            }
        }
    }
    let pid = frames.first().map_or(0, |frame| frame.pid);
    trace.add_counters(pid, &analysis.report.slices);

    let frames_left_out = run.frames.saturating_sub(frames.len() as u64);
    let note = format!(
        "{} of {} frames are here: the worst, and the latest that were timed, each with at most {SPANS_PER_FRAME} \
         spans ({spans_left_out} left out). A counter's point is the highest value until its next point.",
        frames.len(),
        run.frames
    );
    if frames_left_out > 0 || spans_left_out > 0 {
        trace.add_track(pid, "Left out".to_owned(), [Event { ph: "i", name: &note, s: Some("t"), ..Event::default() }]);
    }
    let other = json!({ "note": note, "frames_left_out": frames_left_out, "spans_left_out": spans_left_out });
    write!(out, "{{\"displayTimeUnit\":\"ms\",\"otherData\":{other},\"traceEvents\":")?;
    out.write_all(&serde_json::to_vec(&trace.events)?)?;
    writeln!(out, "}}")
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::{Builtin, Method};
    use proptest::prelude::*;

    use super::*;
    use crate::analysis::{Frame, FrameTimes, Latest, ScopeIndex};

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn slices_nest_however_the_spans_overlap(spans in proptest::collection::vec((0..90_000u64, 0..9_000u64, 0..3usize), 1..16)) {
            let (mut catalog, mut frames) = (Catalog::default(), Latest::default());
            let outer = catalog.scopes.define(ScopeIndex::ROOT, "outer", false);
            let scopes = [ScopeIndex::ROOT, outer, catalog.scopes.define(outer, "inner", false)];
            let span = |&(start, duration, scope): &(u64, u64, usize)| {
                let (start, duration, program) = (Nanos(start), Nanos(duration), Builtin::Clear.into());
                TimedSpan { context: 1, program, scope: scopes[scope], call: 0, calls: 1, wait: Nanos::ZERO, start, duration, method: Method::Timestamp }
            };
            let timing = Some(FrameTimes { weight: 1, spans: spans.iter().map(span).collect(), ..FrameTimes::default() });
            frames.add(Frame { timing, ..Frame::default() });
            let mut out = Vec::new();
            write(&mut out, &frames.analyse(&catalog), &catalog).unwrap();

            let trace: serde_json::Value = serde_json::from_slice(&out).unwrap();
            let slices: Vec<_> = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
            prop_assert_eq!(slices.iter().filter(|event| event["cat"] == "program").count(), spans.len());
            let edges = |event: &serde_json::Value| event["ts"].as_f64().zip(event["dur"].as_f64()).map(|(ts, dur)| (ts, ts + dur)).unwrap();
            for (index, first) in slices.iter().enumerate() {
                for later in slices[index + 1..].iter().filter(|later| later["tid"] == first["tid"]) {
                    let (outer, inner) = (edges(first), edges(later));
                    prop_assert!(inner.0 >= outer.1 || first["cat"] == "scope" && inner.0 >= outer.0 && inner.1 <= outer.1);
                }
            }
        }
    }
}
