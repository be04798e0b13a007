//! What was unusual about a slow frame, and whether that is enough to explain it.

use fips_shim::wire::{Builtin, Nanos};

use super::rows::{Cause, CauseKind};
use super::frame::{Frame};
use super::programs::{ProgramIndex, Programs};
use crate::ui::text::fit;

const UPLOADS: [Builtin; 3] = [Builtin::BufferUpload, Builtin::TextureUpload, Builtin::MipmapGeneration];
const READBACKS: [Builtin; 2] = [Builtin::TextureReadback, Builtin::ReadPixels];
/// A cause is named if it makes up one part in this many of the time that the frame lost.
const SMALLEST_PART: u64 = 4;
const MAX_CAUSES: usize = 3;
const LABEL_WIDTH: usize = 36;

/// A figure in each of the last three frames, where a frame that did not give it counts as 0.
#[derive(Clone, Copy, Default)]
struct LastThree([(u64, u64); 3]);

impl LastThree {
    fn add(&mut self, frame: u64, value: u64) {
        let slot = &mut self.0[frame as usize % 3];
        *slot = (frame, value + if slot.0 == frame { slot.1 } else { 0 });
    }

    /// The median over the frames before `frame`, or the greatest while there are fewer than three.
    fn usual(&self, frame: u64) -> u64 {
        let mut values = self.0.map(|(when, value)| if when + 3 >= frame { value } else { 0 });
        values.sort_unstable();
        values[if frame < 3 { 2 } else { 1 }]
    }
}

#[derive(Clone, Copy, Default)]
struct ProgramHistory {
    /// By frame.
    calls: LastThree,
    /// By measured frame.
    time: LastThree,
}

/// What one context's frames have been like.
#[derive(Default)]
pub(super) struct History {
    programs: Vec<ProgramHistory>,
    present: LastThree,
    busy: LastThree,
    frames: u64,
    measured_frames: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Anomaly {
    kind: CauseKind,
    program: Option<ProgramIndex>,
    /// What it took, and what it usually takes. Not known for calls in an untimed frame.
    time: Option<(Nanos, Nanos)>,
    calls: u64,
}

impl Anomaly {
    fn excess(&self) -> Option<Nanos> {
        self.time.map(|(time, usual)| time - usual)
    }
}

impl History {
    pub fn add(&mut self, frame: &Frame) {
        let now = self.frames;
        for &(program, calls) in &frame.work.program_calls {
            self.program_mut(program).calls.add(now, calls);
        }
        self.present.add(now, frame.present.unwrap_or_default().0);
        self.frames += 1;
        let (Some(timing), now) = (&frame.timing, self.measured_frames) else { return };
        for (&program, timed) in &timing.programs {
            self.program_mut(program).time.add(now, timed.time.0);
        }
        self.busy.add(now, timing.busy.0);
        self.measured_frames += 1;
    }

    pub fn usual_busy(&self) -> Nanos {
        Nanos(self.busy.usual(self.measured_frames))
    }

    fn program_mut(&mut self, program: ProgramIndex) -> &mut ProgramHistory {
        if self.programs.len() <= program.as_usize() {
            self.programs.resize(program.as_usize() + 1, ProgramHistory::default());
        }
        &mut self.programs[program.as_usize()]
    }

    /// For a frame that has not been added yet. Those with a time come first, the greatest excess leading.
    pub fn anomalies(&self, frame: &Frame) -> Vec<Anomaly> {
        let whole = |kind, time, usual| Anomaly { kind, program: None, time: Some((time, usual)), calls: 0 };
        let mut anomalies = vec![whole(CauseKind::Compile, frame.work.compile, Nanos::ZERO)];
        anomalies.extend(
            frame.work.program_calls.iter().filter_map(|&(program, calls)| self.anomaly(frame, program, calls)),
        );
        let usual_present = Nanos(self.present.usual(self.frames));
        anomalies.extend(frame.present.map(|present| whole(CauseKind::Present, present, usual_present)));
        anomalies.retain(|anomaly| anomaly.excess() != Some(Nanos::ZERO));
        anomalies.sort_by_key(|anomaly| std::cmp::Reverse((anomaly.excess(), anomaly.calls)));
        anomalies.truncate(2 * MAX_CAUSES);
        anomalies
    }

    fn anomaly(&self, frame: &Frame, program: ProgramIndex, calls: u64) -> Option<Anomaly> {
        let past = self.programs.get(program.as_usize()).copied().unwrap_or_default();
        let is_among = |builtins: &[Builtin]| builtins.iter().any(|&builtin| program == builtin.into());
        let kind = match () {
            () if is_among(&UPLOADS) => CauseKind::Upload,
            () if is_among(&READBACKS) => CauseKind::Readback,

            () => CauseKind::Spike,
        };
        let time = match frame.times().and_then(|times| times.programs.get(&program)) {
            Some(timed) if self.measured_frames > 0 => Some((timed.time, Nanos(past.time.usual(self.measured_frames)))),
            _ if kind != CauseKind::Spike && calls > 4 * past.calls.usual(self.frames) => None,
            _ => return None,
        };
        Some(Anomaly { kind, program: Some(program), time, calls })
    }
}

/// Keeps the anomalies that account for a fair part of the `lost` time. Those with no time stay only while half of it
/// is still unexplained.
pub(super) fn significant(mut anomalies: Vec<Anomaly>, lost: Nanos) -> Vec<Anomaly> {
    anomalies.retain(|anomaly| anomaly.excess().is_none_or(|excess| excess.0 >= lost.0 / SMALLEST_PART));
    // A present call waits for the GPU, so a long one is mostly the result of another cause.
    let is_direct = |anomaly: &Anomaly| anomaly.kind != CauseKind::Present;
    let explained: Nanos = anomalies.iter().filter(|anomaly| is_direct(anomaly)).filter_map(Anomaly::excess).sum();
    if explained.0 >= lost.0 / 2 {
        anomalies.retain(|anomaly| is_direct(anomaly) && anomaly.time.is_some());
    }
    anomalies.truncate(MAX_CAUSES);
    anomalies
}

/// Whether a measured time, which fips cannot have added, is among them.
pub(super) fn has_measured_cause(anomalies: &[Anomaly]) -> bool {
    anomalies.iter().any(|anomaly| anomaly.time.is_some() && anomaly.kind != CauseKind::Present)
}

pub(super) fn describe(anomaly: &Anomaly, programs: &Programs) -> Cause {
    let label = anomaly.program.map(|program| fit(&programs.label(program).0, LABEL_WIDTH)).unwrap_or_default();
    let calls = format!("{} {label} call{}", anomaly.calls, if anomaly.calls == 1 { "" } else { "s" });
    let millis = anomaly.time.map(|(time, usual)| (time.as_millis(), usual.as_millis()));
    let text = match (anomaly.kind, millis) {
        (CauseKind::Compile, Some((ms, _))) => format!("compiling and linking shaders took {ms:.1} ms"),
        (CauseKind::Present, Some((ms, _))) => format!("the present call took {ms:.1} ms"),

        (CauseKind::Spike, Some((ms, ..0.05))) => format!("\"{label}\" took {ms:.1} ms, up from almost nothing"),
        (CauseKind::Spike, Some((ms, usual))) => format!("\"{label}\" took {ms:.1} ms, up from {usual:.1}"),
        (_, Some((ms, _))) => format!("{calls} took {ms:.1} ms"),
        (_, None) => format!("perhaps its {calls} (not timed)"),
    };
    let program = anomaly.program.map(|program| programs.id(program).to_owned());
    Cause { kind: anomaly.kind, program, ms: millis.map(|(ms, _)| ms), text }
}
