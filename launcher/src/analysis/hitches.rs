//! Finds the frames that took much longer than those around them.
//!
//! A frame is held against both the frames before it and those after it, so that a heavier scene is no hitch.

use std::collections::{BTreeMap, VecDeque};

use fips_shim::wire::{Nanos, Role};

use super::causes::{self, Anomaly, History};
use super::frame::{MIN_LOSS, is_late};
use super::rows::WorstFrame;
use super::{Excerpt, Frame, Programs};

/// On each side.
const NEIGHBOURS: usize = 8;
/// This many keep their spans and causes, and many more their place and length.
const MAX_KEPT: usize = 20;
const MAX_LISTED: usize = 2_000;
const MAX_CONTEXTS: usize = 8;
/// By how many usual frames timing may delay a frame that follows a timed one.
const MAX_DELAY: u64 = 3;

#[derive(Default)]
pub(super) struct Hitches {
    /// By process and context, since each has a pace of its own.
    streams: BTreeMap<(u32, u32), Stream>,
    worst: Worst,
    /// Those that the latest frame settled.
    pub new: Vec<Hitch>,
}

#[derive(Default)]
struct Stream {
    history: History,
    recent: VecDeque<RecentFrame>,
    /// Oldest first.
    candidates: VecDeque<Candidate>,
    last_frame: u64,
}

#[derive(Clone, Copy)]
struct RecentFrame {
    length: Nanos,
    was_timed: bool,
}

/// A slow frame that waits for its later neighbours.
struct Candidate {
    frame: Excerpt,
    compile: Nanos,
    is_trailing: bool,
    /// A fence of fips's waited for earlier frames through most of it.
    has_drained: bool,
    anomalies: Vec<Anomaly>,
    usual_busy: Nanos,
    before: Side,
    frames_after: usize,
}

#[derive(Clone, Copy, Default)]
struct Side {
    usual: Nanos,
    has_untimed: bool,
}

#[derive(Clone)]
pub(super) struct Hitch {
    pub frame: Excerpt,
    usual: Nanos,
    lost: Nanos,
    causes: Vec<Anomaly>,
}

#[derive(Clone, Copy)]
pub struct Listed {
    pub frame: u64,
    pub start: Nanos,
    pub length: Nanos,
    pub usual: Nanos,
}

#[derive(Clone, Default)]
pub(super) struct Worst {
    pub count: u64,
    /// The greatest loss first.
    pub kept: Vec<Hitch>,
    pub listed: Vec<Listed>,
}

impl Hitches {
    pub fn add(&mut self, frame: &Frame) {
        let hitch = frame.length().and_then(|length| self.stream(frame).add(frame, length));
        self.new.extend(hitch);
        self.new.iter().for_each(|hitch| self.worst.add(hitch.clone()));
    }

    fn stream(&mut self, frame: &Frame) -> &mut Stream {
        let key = (frame.pid, frame.context);
        if self.streams.len() == MAX_CONTEXTS && !self.streams.contains_key(&key) {
            let idlest = self.streams.iter().min_by_key(|(_, stream)| stream.last_frame).map(|(&key, _)| key);
            let stream = idlest.and_then(|key| self.streams.remove(&key));
            self.new.extend(stream.iter().flat_map(Stream::unsettled));
        }
        let stream = self.streams.entry(key).or_default();
        stream.last_frame = frame.number;
        stream
    }

    /// The latest frames are judged by as many neighbours as they have.
    pub fn unsettled(&self) -> impl Iterator<Item = Hitch> {
        self.streams.values().flat_map(Stream::unsettled)
    }

    pub fn worst(&self) -> Worst {
        let mut worst = self.worst.clone();
        self.unsettled().for_each(|hitch| worst.add(hitch));
        worst
    }
}

impl Worst {
    fn add(&mut self, hitch: Hitch) {
        self.count += 1;
        let Hitch { usual, lost, .. } = hitch;
        let listed = Listed { frame: hitch.frame.number, start: hitch.frame.start, length: usual + lost, usual };
        self.listed.insert(self.listed.partition_point(|other| other.length - other.usual >= lost), listed);
        self.listed.truncate(MAX_LISTED);
        self.kept.insert(self.kept.partition_point(|other| other.lost >= hitch.lost), hitch);
        self.kept.truncate(MAX_KEPT);
    }
}

impl Stream {
    fn add(&mut self, frame: &Frame, length: Nanos) -> Option<Hitch> {
        self.candidates.iter_mut().for_each(|candidate| candidate.frames_after += 1);
        let before = (length >= MIN_LOSS).then(|| self.side(NEIGHBOURS));
        if let Some(before) = before.filter(|before| is_late(length, before.usual)) {
            let (anomalies, usual_busy) = (self.history.anomalies(frame), self.history.usual_busy());
            self.candidates.push_back(Candidate {
                frame: Excerpt { calls: frame.work.program_calls.clone(), ..Excerpt::of(frame) },
                compile: frame.work.compile,
                is_trailing: frame.role == Role::Trailing,
                has_drained: frame.backlog.0 > length.0 / 2,
                anomalies,
                usual_busy,
                before,
                frames_after: 0,
            });
        }
        self.history.add(frame);
        if self.recent.len() == NEIGHBOURS {
            self.recent.pop_front();
        }
        self.recent.push_back(RecentFrame { length, was_timed: frame.is_timed() });
        let due = self.candidates.pop_front_if(|candidate| candidate.frames_after == NEIGHBOURS)?;
        self.judge(&due)
    }

    /// The median of the last `frames`, from the untimed ones if there are any.
    fn side(&self, frames: usize) -> Side {
        let recent = || self.recent.iter().rev().take(frames);
        let has_untimed = recent().any(|frame| !frame.was_timed);
        let mut lengths: Vec<_> =
            recent().filter(|frame| frame.was_timed != has_untimed).map(|frame| frame.length).collect();
        lengths.sort_unstable();
        Side { usual: lengths.get(lengths.len() / 2).copied().unwrap_or_default(), has_untimed }
    }

    fn unsettled(&self) -> impl Iterator<Item = Hitch> {
        self.candidates.iter().filter_map(|candidate| self.judge(candidate))
    }

    fn judge(&self, candidate: &Candidate) -> Option<Hitch> {
        let Candidate { frame, before, .. } = candidate;
        let after = self.side(candidate.frames_after);
        let usual = Some(before.usual.max(after.usual)).filter(|&usual| usual > Nanos::ZERO)?;
        // Timing slows a frame, so among untimed ones only its measured work may count against it.
        let is_beyond_timing = candidate.is_trailing && is_late(frame.length? - Nanos(MAX_DELAY * usual.0), usual);
        let is_slowed =
            frame.is_timed && (before.has_untimed || after.has_untimed || candidate.has_drained) && !is_beyond_timing;
        let usual = if is_slowed { usual.max(candidate.usual_busy) } else { usual };
        let measured = frame.busy.unwrap_or_default().max(usual) + candidate.compile;
        let length = if is_slowed { measured.min(frame.length?) } else { frame.length? };
        let causes = causes::significant(candidate.anomalies.clone(), length - usual);
        let lost = frame.length? - usual;
        (is_late(length, usual) && (!is_slowed || causes::has_measured_cause(&causes))).then(|| Hitch {
            frame: frame.clone(),
            usual,
            lost,
            causes,
        })
    }
}

impl Hitch {
    pub fn row(&self, programs: &Programs) -> WorstFrame {
        WorstFrame {
            frame: self.frame.number,
            start_ms: self.frame.start.as_millis(),
            frame_ms: (self.usual + self.lost).as_millis(),
            usual_ms: self.usual.as_millis(),
            gpu_busy_ms: self.frame.busy.map(Nanos::as_millis),
            causes: self.causes.iter().map(|anomaly| causes::describe(anomaly, programs)).collect(),
        }
    }
}
