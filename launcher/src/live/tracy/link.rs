//! What Tracy is told of a run: zones, plots and messages.
#![forbid(unsafe_code)]

use std::collections::{BTreeMap, HashMap};
use std::process::Command;
use std::time::{Duration, Instant};

use fips_shim::wire::Nanos;
use tracy_client::{PlotConfiguration, PlotLineStyle, PlotName};

use super::TracyOptions;
use super::beacon::{self, Beacon};
use super::client::{Running, Viewer};
use super::tracks::{Row, Tracks};
use crate::analysis::rows::WorstFrame;
use crate::analysis::zones::{Lanes, Subject, nest};
use crate::analysis::{Class, Frame, Profile, ProgramIndex, TimedSpan};
use crate::ui::error::{Error, Result};
use crate::ui::text::{notice, printable};

/// A frame is queued whole, however slow the viewer is, so this bounds the queue.
const MAX_SPANS: usize = 1 << 16;
const REVIEW_EVERY: Duration = Duration::from_millis(500);

pub struct Link {
    running: Running,
    beacon: Option<Beacon>,
    tracks: Tracks,
    /// By process and context.
    lanes: HashMap<(u32, u32), Lanes>,
    /// Made afresh after each review, since a derived label can change.
    labels: HashMap<ProgramIndex, String>,
    frame_time: PlotName,
    gpu_time: PlotName,
    mean_gpu_time: PlotName,
    next_review: Instant,
    /// The frames that a viewer was too slow for: in all, and since it was last told.
    missed: u64,
    missed_untold: u64,
    /// The frames that were sent with some zones left out.
    incomplete: u64,
}

impl Link {
    pub(super) fn start(options: &TracyOptions, is_quiet: bool) -> Result<Self> {
        let running = Running::start(options.tracy_port, options.tracy_remote)?;
        let beacon = options.tracy_broadcast.then(|| Beacon::new(beacon::EVERYONE, running.address.port()));
        let beacon = beacon.transpose().map_err(|error| {
            Error::new(format!("cannot broadcast: {error}"), "leave out --tracy-broadcast, and give Tracy the address")
        })?;
        // Only fips knows a port that the system chose.
        if !is_quiet || options.tracy_port == 0 {
            notice(format_args!("fips: Tracy 0.14 can connect to {}", running.address));
        }
        let plot = |name: &str| {
            let name = PlotName::new_leak(name.to_owned());
            running.client.plot_config(name, PlotConfiguration::default().line_style(PlotLineStyle::Stepped));
            name
        };
        Ok(Self {
            frame_time: plot("Frame time (ms)"),
            gpu_time: plot("GPU time (ms)"),
            mean_gpu_time: plot("GPU time, mean of the run (ms)"),
            running,
            beacon,
            tracks: Tracks::default(),
            lanes: HashMap::new(),
            labels: HashMap::new(),
            next_review: Instant::now(),
            missed: 0,
            missed_untold: 0,
            incomplete: 0,
        })
    }

    /// For a program that is about to start, in a run whose times count from `origin`.
    pub fn prepare(&mut self, command: &mut Command, origin: Nanos) {
        self.running.hide_from(command);
        self.tracks.origin = origin;
    }

    /// `profile` has just taken the frame in.
    pub fn add_frame(&mut self, frame: &Frame, profile: &Profile) {
        match self.running.viewer() {
            Viewer::Absent => return,
            Viewer::Behind => return (self.missed, self.missed_untold) = (self.missed + 1, self.missed_untold + 1),
            Viewer::Ready => self.tell_of_missed_frames(),
        }
        let is_complete = self.send_work(frame, profile) & self.send_frame(frame);
        self.incomplete += u64::from(!is_complete);
        let client = &self.running.client;
        if let Some(duration) = frame.duration.filter(|_| frame.class == Class::Usual) {
            client.plot(self.frame_time, duration.as_millis());
        }
        if let Some(timing) = frame.timing.as_ref().filter(|_| frame.class != Class::Loading) {
            client.plot(self.gpu_time, timing.busy.as_millis());
        }
        profile.new_hitches().for_each(|hitch| self.send_hitch(&hitch));
    }

    pub fn tick(&mut self, profile: &Profile) {
        let (started, viewer) = (Instant::now(), self.running.viewer());
        if viewer == Viewer::Absent {
            self.beacon.iter_mut().for_each(Beacon::send_if_due);
        } else if viewer == Viewer::Ready && started >= self.next_review {
            self.review(profile);
            self.next_review = started + REVIEW_EVERY.max(200 * started.elapsed());
        }
    }

    /// Sends the last figures, and stops the client.
    pub fn finish(mut self, profile: &Profile) {
        if self.running.viewer() == Viewer::Ready {
            profile.unsettled_hitches().for_each(|hitch| self.send_hitch(&hitch));
            self.review(profile);
        }
        if self.missed > 0 {
            notice(format_args!("fips: Tracy fell behind, and missed {} of the frames", self.missed));
        }
        if self.incomplete > 0 {
            notice(format_args!("fips: Tracy had no room for some zones in {} of the frames", self.incomplete));
        }
    }

    fn review(&mut self, profile: &Profile) {
        self.labels.clear();
        self.tell_of_missed_frames();
        if let Some(mean) = profile.gpu_busy_ms() {
            self.running.client.plot(self.mean_gpu_time, mean);
        }
    }

    fn tell_of_missed_frames(&mut self) {
        if let missed @ 1.. = std::mem::take(&mut self.missed_untold) {
            self.running.client.message(&format!("Tracy fell behind, and missed {missed} of the frames"), 0);
        }
    }

    /// This and [`Self::send_work`] return whether all was sent.
    fn send_frame(&mut self, frame: &Frame) -> bool {
        let Some(duration) = frame.duration else { return true };
        // Tracy keeps statistics by name, and has room for few names, so the frame's number is not in it.
        let name = match frame.class {
            Class::Usual => "Frame",
            Class::Slowed => "Frame slowed by fips",
            Class::Loading => "Loading",
        };
        let track = self.tracks.get(&self.running.client, Row::Frames { pid: frame.pid, context: frame.context });
        track.is_some_and(|track| track.add(name, frame.start, duration))
    }

    /// In a frame that was timed in part, a scope would look shorter than it was, so that has no zones.
    fn send_work(&mut self, frame: &Frame, profile: &Profile) -> bool {
        let spans = frame.timing.as_ref().map_or(&[][..], |timing| &timing.spans);
        if spans.len() > MAX_SPANS {
            return false;
        }
        let mut contexts = BTreeMap::<u32, Vec<((), TimedSpan)>>::new();
        spans.iter().for_each(|span| contexts.entry(span.context).or_default().push(((), *span)));
        let (client, pid, mut is_complete) = (&self.running.client, frame.pid, true);
        for (context, spans) in contexts {
            if self.tracks.get(client, Row::Gpu { pid, context, lane: 0 }).is_none() {
                is_complete = false;
                continue;
            }
            let (lanes, left_out) = self.lanes.entry((pid, context)).or_default().place(spans);
            is_complete &= left_out == 0;
            for (lane, spans) in lanes.iter().enumerate() {
                let Some(track) = self.tracks.get(client, Row::Gpu { pid, context, lane }) else {
                    is_complete = false;
                    break;
                };
                for zone in nest(spans.iter().map(|(_, span)| span), &profile.scopes) {
                    let (name, detail) = match zone.subject {
                        Subject::Scope(scope) => (profile.scopes.name(scope), "scope"),
                        Subject::Program(program) => {
                            let label = self.labels.entry(program).or_insert_with(|| profile.programs.label(program).0);
                            (label.as_str(), profile.programs.id(program))
                        }
                    };
                    track.close_to(zone.depth);
                    track.begin(&printable(name), detail, zone.start, zone.end);
                }
                track.close_to(0);
            }
        }
        is_complete
    }

    fn send_hitch(&mut self, hitch: &WorstFrame) {
        let WorstFrame { frame, start_ms, frame_ms, usual_ms, .. } = *hitch;
        let mut text = format!("Hitch: frame {frame} took {frame_ms:.1} ms, up from {usual_ms:.1}");
        hitch.causes.iter().for_each(|cause| text += &format!("; {}", cause.text));
        self.running.client.message(&text, 0);
        let nanos = |ms: f64| Nanos((ms * 1e6).round() as u64);
        if let Some(track) = self.tracks.get(&self.running.client, Row::Hitches) {
            track.add("Hitch", nanos(start_ms), nanos(frame_ms));
        }
    }
}
