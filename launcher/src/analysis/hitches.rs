//! Lists the hitches, each with what was unusual about its frame, where that is enough to explain it.

use std::cmp::Reverse;

use fips_shim::wire::{Builtin, Nanos};

use super::estimate::CAUSE_SHARE;
use super::excerpts::Excerpt;
use super::frame::{Class, Counts, Frame};
use super::ledger::Ledger;
use super::programs::{ProgramIndex, Programs};
use super::rows::{Cause, CauseKind, HitchCause, HitchRow, Stall, Work, WorstFrame};
use super::stacks::Profile;
use super::timeline::MIN_IDLE;

const MAX_CAUSES: usize = 3;
/// This many keep their spans and all their causes.
const MAX_WORST: usize = 20;
const MAX_STALLS: usize = 20;
/// A game that is just slow has not stalled.
const STALL_TIMES_USUAL: u64 = 10;
/// Calls that were not timed are suspected if there are this many times as many as usual.
const UNUSUAL_CALLS: u64 = 4;

#[derive(Default)]
pub struct Hitches {
    pub rows: Vec<HitchRow>,
    pub count: u64,
    /// The greatest loss first.
    pub worst: Vec<(WorstFrame, Excerpt)>,
    pub stalls: Vec<Stall>,
    /// Of the latest frame of play that was not late.
    usual: Usual,
}

#[derive(Default)]
struct Usual {
    work: Counts,
    present: Nanos,
    waited: Nanos,
    length: Nanos,
}

impl Cause {
    fn excess(&self) -> Option<f64> {
        Some(self.ms? - self.usual_ms.unwrap_or(0.0))
    }

    /// A wait for the GPU is mostly the result of another cause.
    fn is_direct(&self) -> bool {
        !matches!(self.kind, CauseKind::Present | CauseKind::Sync)
    }
}

/// Of the programs that a frame may have been waiting for, the one that is likeliest to take long. That is one that has
/// never been timed, or else the costliest.
fn likeliest(in_flight: &[(ProgramIndex, u64)], ledger: &Ledger) -> Option<ProgramIndex> {
    let cost = |&&(index, calls): &&(ProgramIndex, u64)| {
        let usual = ledger.program(index).and_then(|account| account.time.usual_cost(calls as f64));
        (usual.unwrap_or(f64::MAX) as u64, calls)
    };
    in_flight.iter().max_by_key(cost).map(|entry| entry.0)
}

impl Hitches {
    /// Takes a frame that is not late, to hold later ones against.
    pub fn note_usual(&mut self, frame: &Frame) {
        self.usual.length = frame.standing.usual;
        self.usual.work.program_calls.clone_from(&frame.work.program_calls);
        if !frame.standing.is_slowed {
            (self.usual.present, self.usual.waited) = (frame.present.unwrap_or_default(), frame.waited);
        }
    }

    /// Takes a hitch or an idle frame. `ledger` holds the frames of its scene before it.
    pub fn add(&mut self, frame: &Frame, phase: u32, ledger: &Ledger, programs: &Programs, stacks: &mut Profile) {
        let (length, usual, is_idle) =
            (frame.standing.length, frame.standing.usual, frame.standing.class == Class::Idle);
        let lost = (length - usual).as_millis();
        let of_calls = significant(self.anomalies(frame, ledger, programs), lost);
        let causes = with_thread(of_calls, stacks.usual.causes(frame, &mut stacks.calls), lost);
        stacks.add_hitch(frame);
        let first = causes.first();
        let place = first.and_then(|cause| cause.place.clone()).unwrap_or_default();
        let other = first.and_then(|cause| cause.other.clone()).unwrap_or_default();
        self.rows.push(HitchRow {
            frame: frame.number,
            ms: length.as_millis(),
            usual_ms: usual.as_millis(),
            cause: first.map_or(HitchCause::Unknown, |cause| cause.kind.into()),
            cause_ms: first.and_then(|cause| cause.ms),
            program: first.and_then(|cause| cause.program.clone()).unwrap_or_default(),
            label: first.and_then(|cause| cause.label.clone()).unwrap_or_default(),
            start_ms: frame.start.as_millis(),
            phase,
            idle: is_idle.into(),
            compile_ms: Some(frame.work.compile.as_millis()),
            function: place.function,
            stack: place.stack,
            file: place.file,
            line: place.line,
            in_driver: first.is_some_and(|cause| cause.is_in_driver).into(),
            other_thread: other.thread,
            other_function: other.function.unwrap_or_default(),
        });
        let slowest = frame.times().and_then(|times| times.programs.iter().max_by_key(|(_, timed)| timed.time));
        let measured = slowest.filter(|(_, timed)| timed.time.0 >= length.0 / 2).map(|(&index, _)| index);
        let in_flight = measured.or_else(|| likeliest(&frame.in_flight, ledger).filter(|_| !is_idle));
        self.add_stall(Stall::new(frame.number, frame.start, length, in_flight, programs), usual);
        if is_idle {
            return;
        }
        self.count += 1;
        let rank = self.worst.partition_point(|(other, _)| other.frame_ms - other.usual_ms >= lost);
        if rank < MAX_WORST {
            let worst = WorstFrame {
                frame: frame.number,
                start_ms: frame.start.as_millis(),
                frame_ms: length.as_millis(),
                usual_ms: usual.as_millis(),
                gpu_busy_ms: frame.timing.as_ref().map(|timing| timing.busy.as_millis()),
                causes,
                work: self.work(frame, programs),
            };
            self.worst.insert(rank, (worst, Excerpt::of(frame)));
            self.worst.truncate(MAX_WORST);
        }
    }

    /// Takes the wait for a frame that never came.
    pub fn add_hang(&mut self, frame: u64, hang: &super::collect::Hang, ledger: &Ledger, programs: &Programs) {
        let stall = Stall::new(frame, hang.start, hang.length, likeliest(&hang.in_flight, ledger), programs);
        self.stalls.extend(is_stall(hang.length, self.usual.length).then_some(Stall { ended: false, ..stall }));
    }

    fn add_stall(&mut self, stall: Stall, usual: Nanos) {
        self.stalls.extend(is_stall(Nanos((stall.ms * 1e6) as u64), usual).then_some(stall));
        let shortest = (0..self.stalls.len()).min_by(|&a, &b| self.stalls[a].ms.total_cmp(&self.stalls[b].ms));
        if let Some(index) = shortest.filter(|_| self.stalls.len() > MAX_STALLS) {
            self.stalls.remove(index);
        }
    }

    /// Slowest first, or in a frame with no times, those with the most calls beyond the usual.
    fn work(&self, frame: &Frame, programs: &Programs) -> Vec<Work> {
        let work = |&(index, calls): &(ProgramIndex, u64)| Work {
            program: programs.id(index).to_owned(),
            calls,
            usual_calls: self.usual.work.calls_of(index),
            ms: frame.times().and_then(|times| times.programs.get(&index)).map(|timed| timed.time.as_millis()),
        };
        let mut all = Vec::from_iter(frame.work.program_calls.iter().map(work));
        all.sort_by_key(|work| {
            Reverse((work.ms.map(f64::to_bits), work.calls.saturating_sub(work.usual_calls), work.calls))
        });
        all
    }

    /// Those with a time come first, the greatest excess leading.
    fn anomalies(&self, frame: &Frame, ledger: &Ledger, programs: &Programs) -> Vec<Cause> {
        let whole = |kind, time: Nanos, usual: Option<Nanos>| Cause {
            kind,
            ms: Some(time.min(frame.standing.length).as_millis()),
            usual_ms: usual.map(Nanos::as_millis),
            ..Cause::default()
        };
        let of_program = |&(index, calls): &(ProgramIndex, u64)| {
            let kind = match index.builtin() {
                Some(Builtin::BufferUpload | Builtin::TextureUpload | Builtin::MipmapGeneration) => CauseKind::Upload,
                Some(Builtin::TextureReadback | Builtin::ReadPixels) => CauseKind::Readback,
                _ if frame.work.first_uses.contains(&index) => CauseKind::FirstDraw,
                _ => CauseKind::Spike,
            };
            let usual_calls = self.usual.work.calls_of(index);
            let usual = ledger.program(index).and_then(|account| account.time.usual_cost(usual_calls as f64));
            let ms = frame.times().and_then(|times| times.programs.get(&index)).map(|timed| timed.time.as_millis());
            // With no usual time to go by, a program that is always there cannot be blamed.
            let usual_ms = usual.map(|nanos| nanos / 1e6).or((usual_calls == 0).then_some(0.0));
            let (program, label) = (Some(programs.id(index).to_owned()), Some(programs.label(index).to_owned()));
            let cause = Cause { kind, program, label, calls: Some(calls), ..Cause::default() };
            match ms.zip(usual_ms) {
                Some(_) => Some(Cause { ms, usual_ms, ..cause }),
                None => (kind != CauseKind::Spike && calls > UNUSUAL_CALLS * usual_calls).then_some(cause),
            }
        };
        let mut all = Vec::from_iter(frame.work.program_calls.iter().filter_map(of_program));
        all.extend([
            whole(CauseKind::Present, frame.present.unwrap_or_default(), Some(self.usual.present)),
            whole(CauseKind::Sync, frame.waited, Some(self.usual.waited)),
        ]);
        if frame.work.compile > Nanos::ZERO {
            // A driver may put off compiling until the first draw, so in the frame that made a program the two are one.
            let mut compile = whole(CauseKind::Compile, frame.work.compile, None);
            let mut longest = -1.0;
            for first in all.extract_if(.., |cause| cause.kind == CauseKind::FirstDraw) {
                let ms = first.ms.unwrap_or(0.0);
                compile.ms = compile.ms.map(|sum| sum + ms);
                if ms > longest {
                    (longest, compile.program, compile.label) = (ms, first.program, first.label);
                }
            }
            all.push(compile);
        }
        sort(&mut all);
        all
    }
}

fn sort(causes: &mut [Cause]) {
    causes.sort_by(|a, b| {
        b.excess().unwrap_or(f64::MIN).total_cmp(&a.excess().unwrap_or(f64::MIN)).then(b.calls.cmp(&a.calls))
    });
}

/// Joins what the frame's thread did to the `causes` that its calls show. Time in the driver is the same time seen from
/// the other side, so it gives those their place and is no cause beside them.
fn with_thread(mut causes: Vec<Cause>, mut activities: Vec<Cause>, lost: f64) -> Vec<Cause> {
    activities.retain(|activity| activity.excess() >= Some(CAUSE_SHARE * lost));
    sort(&mut activities);
    let is_explained = causes.iter().filter_map(Cause::excess).sum::<f64>() >= lost / 2.0;
    let mut own = Vec::new();
    for activity in activities {
        let is_unplaced = activity.place.is_none() && matches!(activity.kind, CauseKind::Cpu | CauseKind::Wait);
        match causes.first_mut() {
            Some(first) if activity.is_in_driver && (is_explained || first.ms.is_none() || first.is_in_driver) => {
                if !std::mem::replace(&mut first.is_in_driver, true) {
                    first.place = activity.place;
                }
                // Calls that were only suspected now have the time that the driver took.
                first.ms = first.ms.or(activity.ms.zip(activity.usual_ms).map(|(ms, usual)| ms - usual));
            }
            _ if is_unplaced && is_explained => {}
            _ => own.push(activity),
        }
    }
    // A time with no stack neither clears the suspects, nor is it likelier than they are.
    let is_cleared = |cause: &Cause| cause.place.is_some() || !matches!(cause.kind, CauseKind::Cpu | CauseKind::Wait);
    let cleared: f64 = own.iter().filter(|cause| is_cleared(cause)).filter_map(Cause::excess).sum();
    let vague =
        Vec::from_iter(own.extract_if(.., |cause| !is_cleared(cause) && causes.iter().any(|it| it.ms.is_none())));
    causes.retain(|cause| cause.ms.is_some() || cleared < lost / 2.0);
    causes.extend(own);
    sort(&mut causes);
    // A thread that has more to run waits longer for a core, so that work is the first cause.
    let is_work = |cause: &Cause| matches!(cause.kind, CauseKind::Cpu | CauseKind::Compile);
    if let Some(at) =
        causes.iter().position(is_work).filter(|_| matches!(causes[0].kind, CauseKind::Scheduler | CauseKind::Wait))
    {
        causes[..=at].rotate_right(1);
    }
    causes.extend(vague);
    causes.truncate(MAX_CAUSES);
    causes
}

fn is_stall(length: Nanos, usual: Nanos) -> bool {
    length >= MIN_IDLE && length.0 / STALL_TIMES_USUAL >= usual.0
}

/// Keeps the anomalies that account for a fair part of the `lost` time. Waits, and those with no time, stay only while half
/// of it is still unexplained.
fn significant(mut anomalies: Vec<Cause>, lost: f64) -> Vec<Cause> {
    anomalies.retain(|cause| cause.excess().is_none_or(|excess| excess >= CAUSE_SHARE * lost));
    let explained: f64 = anomalies.iter().filter(|cause| cause.is_direct()).filter_map(Cause::excess).sum();
    if explained >= lost / 2.0 {
        anomalies.retain(|cause| cause.is_direct() && cause.ms.is_some());
    }
    anomalies.truncate(MAX_CAUSES);
    anomalies
}

impl Stall {
    fn new(frame: u64, start: Nanos, length: Nanos, in_flight: Option<ProgramIndex>, programs: &Programs) -> Self {
        let program = in_flight.map(|index| programs.id(index).to_owned());
        let label = in_flight.map(|index| programs.label(index).to_owned());
        Self { frame, start_ms: start.as_millis(), ms: length.as_millis(), ended: true, program, label }
    }
}
