//! What one viewer is told of a run: frames, zones, plots and messages. Only this file of the link reads a `Profile`.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::Nanos;

use super::protocol::{Name, Viewer};
use super::timeline::{Row, Source, Timeline};
use crate::analysis::rows::{HitchRow, Report};
use crate::analysis::zones::{Lanes, ZoneKind, nest};
use crate::analysis::{Class, Frame, ProgramIndex, TimedSpan};
use crate::record::Profile;
use crate::report::words::hitch_parts;
use crate::ui::text::printable;

/// A frame is queued whole, however slow the viewer is, so this bounds the queue.
const MAX_SPANS: usize = 1 << 16;
const SETTLING_FRAMES: u64 = 16;

pub enum Sent {
    All,
    /// Tracy had no room for some zones.
    Part,
    /// The viewer is behind.
    OnlyMark,
}

pub struct Feed {
    timeline: Timeline,
    lanes: HashMap<Source, Lanes>,
    /// Made afresh after each review, since a derived label can change.
    labels: HashMap<ProgramIndex, String>,
    frame_time: Name,
    gpu_time: Name,
    mean_gpu_time: Name,
    /// With its last value, once there is one.
    memory: Option<(Name, u64)>,
    /// The end of the latest frame.
    now: Nanos,
    /// The frames that the viewer was too slow for, since it was last told.
    missed: u64,
    /// Hitches before this frame have been sent, or came before the viewer.
    next_hitch: u64,
}

impl Feed {
    /// The capture begins where its first frame does, so that Tracy has no part of a frame to show as a whole one.
    pub fn begin(viewer: &mut Viewer, first: &Frame) -> Self {
        viewer.begin(first.number, first.start);
        Self {
            timeline: Timeline::new((first.pid, first.context), first.start),
            lanes: HashMap::new(),
            labels: HashMap::new(),
            frame_time: viewer.new_plot("Frame time (ms)"),
            gpu_time: viewer.new_plot("GPU time (ms)"),
            mean_gpu_time: viewer.new_plot("GPU time, mean of the run (ms)"),
            memory: None,
            now: first.start,
            missed: 0,
            next_hitch: first.number,
        }
    }

    pub fn add_frame(&mut self, viewer: &mut Viewer, frame: &Frame, profile: &Profile) -> Sent {
        let (source, end) = ((frame.pid, frame.context), frame.duration.map(|duration| frame.start + duration));
        // A mark has a few bytes, so even a viewer that is behind gets it.
        let is_marked = end.is_none_or(|end| self.timeline.mark(viewer, source, frame.start, end));
        self.now = self.now.max(end.unwrap_or(frame.start));
        if viewer.connection.is_behind() {
            self.missed += 1;
            return Sent::OnlyMark;
        }
        self.tell_of_missed_frames(viewer);
        let is_complete = self.send_work(viewer, frame, profile) & self.send_frame(viewer, frame);
        if let Some(duration) = frame.duration.filter(|_| frame.standing.is_play() && !frame.standing.is_slowed) {
            viewer.plot(self.frame_time, frame.start, duration.as_millis());
        }
        if let Some(timing) = frame.timing.as_ref().filter(|_| frame.standing.is_play()) {
            viewer.plot(self.gpu_time, frame.start, timing.busy.as_millis());
        }
        if let Some(bytes) = frame.memory.bytes.filter(|&bytes| self.memory.is_none_or(|(_, last)| last != bytes)) {
            let plot = self.memory.map_or_else(|| viewer.new_plot("GPU memory (MiB)"), |(plot, _)| plot);
            viewer.plot(plot, frame.start, bytes as f64 / f64::from(1 << 20));
            self.memory = Some((plot, bytes));
        }
        if is_marked && is_complete { Sent::All } else { Sent::Part }
    }

    pub fn review(&mut self, viewer: &mut Viewer, profile: &Profile) {
        self.labels.clear();
        self.tell_of_missed_frames(viewer);
        // The frames after a late one may yet show it to be loading, or the start of a slower scene.
        let (recent, last) = (&profile.recent.report, profile.recent.report.phases.last());
        let settled = last.map_or(0, |phase| phase.last_frame().saturating_sub(SETTLING_FRAMES));
        self.send_findings(viewer, recent.hitches.iter().filter(|hitch| hitch.frame < settled), profile.gpu_busy_ms);
    }

    pub fn finish(&mut self, viewer: &mut Viewer, report: &Report) {
        self.tell_of_missed_frames(viewer);
        self.send_findings(viewer, report.hitches.iter(), report.run.gpu_busy_ms);
    }

    fn send_findings<'a>(
        &mut self,
        viewer: &mut Viewer,
        hitches: impl Iterator<Item = &'a HitchRow>,
        busy_ms: Option<f64>,
    ) {
        for hitch in hitches {
            if hitch.frame >= self.next_hitch {
                self.send_hitch(viewer, hitch);
                self.next_hitch = hitch.frame + 1;
            }
        }
        busy_ms.into_iter().for_each(|mean| viewer.plot(self.mean_gpu_time, self.now, mean));
    }

    fn tell_of_missed_frames(&mut self, viewer: &mut Viewer) {
        if let missed @ 1.. = std::mem::take(&mut self.missed) {
            viewer.message(self.now, &format!("Tracy fell behind, and missed the zones of {missed} frames"));
        }
    }

    /// This and [`Self::send_work`] return whether all was sent.
    fn send_frame(&mut self, viewer: &mut Viewer, frame: &Frame) -> bool {
        let Some(duration) = frame.duration else { return true };
        // Tracy keeps statistics by name, and has room for few names, so the frame's number is not in it.
        let name = match frame.standing.class {
            Class::Loading => "Loading",
            _ if frame.standing.is_slowed => "Frame slowed by fips",
            _ => "Frame",
        };
        let track = self.timeline.track(viewer, Row::Frames((frame.pid, frame.context)));
        track.is_some_and(|track| track.add(viewer, name, frame.start, frame.start + duration))
    }

    /// In a frame that was timed in part, a scope would look shorter than it was, so that has no zones.
    fn send_work(&mut self, viewer: &mut Viewer, frame: &Frame, profile: &Profile) -> bool {
        let spans = frame.timing.as_ref().map_or(&[][..], |timing| &timing.spans);
        if spans.len() > MAX_SPANS {
            return false;
        }
        let mut sources = BTreeMap::<Source, Vec<((), TimedSpan)>>::new();
        spans.iter().for_each(|span| sources.entry((frame.pid, span.context)).or_default().push(((), *span)));
        let mut is_complete = true;
        for (source, spans) in sources {
            if self.timeline.track(viewer, Row::Gpu(source, 0)).is_none() {
                is_complete = false;
                continue;
            }
            let (lanes, left_out) = self.lanes.entry(source).or_default().place(spans);
            is_complete &= left_out == 0;
            for (lane, spans) in lanes.iter().enumerate() {
                let Some(track) = self.timeline.track(viewer, Row::Gpu(source, lane)) else {
                    is_complete = false;
                    break;
                };
                for zone in nest(spans.iter().map(|(_, span)| span), &profile.scopes) {
                    let (name, detail) = match zone.subject {
                        ZoneKind::Scope(scope) => (profile.scopes.name(scope), "scope"),
                        ZoneKind::Program(program) => {
                            let label = self
                                .labels
                                .entry(program)
                                .or_insert_with(|| profile.programs.label(program).to_owned());
                            (label.as_str(), profile.programs.id(program))
                        }
                    };
                    track.close_to(viewer, zone.depth);
                    track.begin(viewer, &printable(name), detail, zone.start, zone.end);
                }
                track.close_to(viewer, 0);
            }
        }
        is_complete
    }

    fn send_hitch(&mut self, viewer: &mut Viewer, hitch: &HitchRow) {
        let HitchRow { frame, start_ms, ms: frame_ms, usual_ms, .. } = *hitch;
        let mut text = format!("Hitch: frame {frame} took {frame_ms:.1} ms, up from {usual_ms:.1}");
        let cause = hitch_parts(hitch).joined(Some(&hitch.label));
        text.extend((!cause.is_empty()).then(|| format!("; {cause}")));
        let [start, length] = [start_ms, frame_ms].map(|ms| Nanos((ms * 1e6).round() as u64));
        viewer.message(start, &printable(&text));
        if let Some(track) = self.timeline.track(viewer, Row::Hitches) {
            track.add(viewer, "Hitch", start, start + length);
        }
    }
}
