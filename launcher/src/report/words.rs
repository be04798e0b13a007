//! Findings in English. Nothing reads these texts back.

use fips_shim::wire::Method;

use super::functions;
use crate::analysis::rows::{
    Bound, Cause, CauseKind, ContextRow, HitchCause, HitchGroup, HitchRow, LoadingStretch, Note, OtherThread, Place,
    ProgramRow, Report, RunInfo, Stall, Verdict,
};
use crate::capture::Cut;
use crate::capture::stacks::State;
use crate::ui::figures::figure;
use crate::ui::text::fit;

const LABEL_WIDTH: usize = 36;
/// Parts of their names, which also show through zink, virgl and ANGLE.
const SOFTWARE_RENDERERS: [&str; 6] = ["llvmpipe", "softpipe", "lavapipe", "swiftshader", "software", "basic render"];
/// A cause of loading is named if it makes up this part of it.
const SMALLEST_PART: f64 = 0.25;
/// `programs.js` has the same limit.
const WIDE_ERROR_PCT: f64 = 10.0;

pub const RUNS_AHEAD: &str = "the game does not wait for the GPU, and queues frames faster than they are drawn, so the rate and \
    the frame times are the GPU's; frames.csv has the game's own";

pub fn is_software(context: &ContextRow) -> bool {
    let renderer = context.renderer.to_lowercase();
    SOFTWARE_RENDERERS.iter().any(|name| renderer.contains(name))
}

/// Gives a new report the texts that `run.json` holds.
pub fn fill_in(report: &mut Report) {
    let notes = report.notes.iter().map(|note| warning(note, &report.run));
    let warnings = Vec::from_iter(notes.chain(report.run.runs_ahead.then(|| RUNS_AHEAD.to_owned())));
    let run = &mut report.run;
    run.warnings.extend(warnings);
    run.findings.reason = match run.findings.phases_differ {
        true => "Its phases have different limits.".to_owned(),
        false => reason(run.findings.verdict(), None, run),
    };
    for cause in run.findings.worst_frames.iter_mut().flat_map(|frame| &mut frame.causes) {
        cause.text = cause_parts(cause).joined(cause.label.as_deref());
    }
    for stretch in run.loading.iter_mut().flat_map(|loading| &mut loading.stretches) {
        let program = report.programs.iter().find(|row| Some(&row.program) == stretch.program.as_ref());
        stretch.cause = loading_parts(stretch).joined(program.map(|row| &*row.label));
    }
}

fn warning(note: &Note, run: &RunInfo) -> String {
    let plural = |count: u64, one: &str, many: &str| format!("{count} {}", if count == 1 { one } else { many });
    match note {
        Note::Lost(reason, count) => {
            format!("{} dropped: {}", plural(*count, "sample was", "samples were"), reason.name())
        }
        Note::UntimedPhase(phase) => {
            format!("phase {phase} ended before any of it was timed, so GPU times leave it out")
        }
        Note::UntimedPrograms(label, others) => {
            let (more, them) =
                if *others > 0 { (format!(" and {others} more"), "them") } else { (String::new(), "it") };
            format!(
                "\"{}\"{more} drew in play but got no time, so the shares leave {them} out",
                fit(label, LABEL_WIDTH)
            )
        }
        Note::Cut(cut) => {
            let why = match cut {
                Cut::Limit => "reached its limit of 1 GiB or 10,000,000 frames".to_owned(),
                Cut::WriteError(error) => format!("could not be written any further ({error})"),
            };
            format!("the capture {why}, so the report covers only the first {}", plural(run.frames, "frame", "frames"))
        }
        Note::Damaged(bytes) => {
            format!(
                "{} of the capture damaged, so the frames and programs in them are missing",
                plural(*bytes, "byte is", "bytes are")
            )
        }
        Note::UnknownEntries(count) => {
            format!(
                "{} of the capture left out, as this fips cannot read them; use a newer one",
                plural(*count, "entry is", "entries are")
            )
        }
    }
}

pub fn headline(bound: Option<Bound>) -> &'static str {
    match bound {
        Some(Bound::Gpu) => "Bound by the GPU",
        Some(Bound::Cpu) => "Bound by the CPU",
        Some(Bound::Vsync) => "Bound by vsync",
        Some(Bound::Cap) => "Held to a steady rate",
        None => "No single limit",
    }
}

/// The evidence for a verdict, or nothing where there is too little. It is of one `phase`, or of all.
pub fn reason(verdict: Verdict, phase: Option<u32>, run: &RunInfo) -> String {
    let own = run.findings.cpu_phases.iter().filter(|own| phase.is_none_or(|phase| own.phase == phase));
    let is_held_by_calls = own.max_by_key(|own| own.frames).is_some_and(functions::is_held_by_calls);
    let is_busy = match verdict.gpu_busy_pct {
        None => return String::new(),
        // It is an estimate from some frames, held against all.
        Some(99.5..) => "The GPU is busy for all of a usual frame".to_owned(),
        Some(busy) => format!("The GPU is busy for {busy:.0}% of a usual frame"),
    };
    match (verdict.bound, verdict.limit_fps, verdict.present_pct) {
        (Some(bound), Some(fps), _) => {
            let how = if bound == Bound::Vsync { "and wait to be presented" } else { "by a frame limiter" };
            let headroom = verdict.headroom_pct.map(|headroom| {
                let [work, period] = [1.0 - headroom / 100.0, 1.0].map(|part| figure(Some(part * 1e3 / fps)));
                format!(" Drawing takes {work} ms of each {period}, which leaves up to {headroom:.0}% headroom.")
            });
            let mut used = run.contexts.iter().filter(|context| context.calls > 0);
            let clock = if used.any(|context| is_software(context) || context.clock == Method::Fence.name()) {
                ""
            } else {
                " A GPU with time to spare may lower its clock, so lift the limit to see what the work costs at full speed."
            };
            format!("Frames are held at about {fps:.0} fps {how}. {is_busy}.{}{clock}", headroom.unwrap_or_default())
        }
        _ if is_held_by_calls => format!("{is_busy}, but the driver's handling of calls takes most of it."),
        (Some(Bound::Gpu), ..) => format!("{is_busy}, so less GPU work means more frames."),
        (Some(_), ..) => format!("{is_busy}, and waits while the game or its driver works or sleeps."),
        (None, _, Some(present @ 10.0..)) => format!("{is_busy}, and the present call takes {present:.0}%."),
        (None, ..) => format!("{is_busy}."),
    }
}

/// A text that may name a program, which the page makes a link of.
#[derive(Default, serde::Serialize)]
pub struct Parts {
    before: String,
    /// `None` if it names none.
    after: Option<String>,
}

impl Parts {
    fn plain(before: String) -> Self {
        Self { before, after: None }
    }

    fn around(before: &str, after: String) -> Self {
        Self { before: before.to_owned(), after: Some(after) }
    }

    pub fn joined(&self, label: Option<&str>) -> String {
        let label = fit(label.unwrap_or_default(), LABEL_WIDTH);
        self.after.as_ref().map_or_else(|| self.before.clone(), |after| format!("{}\"{label}\"{after}", self.before))
    }
}

pub fn cause_parts(cause: &Cause) -> Parts {
    let mut parts = what_happened(cause);
    let text = parts.after.as_mut().unwrap_or(&mut parts.before);
    if let Some(place) = &cause.place {
        // In a script's interpreter, say, the library's function tells more than the game's.
        let callees = place.stack.rsplit(';').take_while(|name| *name != place.function);
        let is_outside = cause.kind == CauseKind::Cpu && !cause.is_in_driver;
        let callee = callees.filter(|name| is_outside && !name.is_empty() && !name.starts_with(['[', '_'])).last();
        text.extend(callee.map(|name| format!(" in {}", fit(name, 60))));
        let link = if cause.is_in_driver || callee.is_some() { ", called from" } else { " in" };
        *text += &format!("{link} {}", functions::place(place));
    }
    if let Some(OtherThread { thread, holds_lock, state, function }) = &cause.other {
        let did = match state {
            State::Running => "ran",
            State::Sleep => "slept",
            State::Io => "waited for I/O",
            _ => "waited",
        };
        let (held, thread) = (if *holds_lock { "held it and " } else { "" }, fit(thread, LABEL_WIDTH));
        let function = function.as_ref().map(|name| format!(" in {}", fit(name, 60))).unwrap_or_default();
        *text += &format!(", while thread \"{thread}\" {held}{did}{function}");
    }
    parts
}

fn what_happened(cause: &Cause) -> Parts {
    let (label, calls) = (cause.label.as_deref().unwrap_or_default(), cause.calls.unwrap_or(1));
    let calls = format!("{calls} {label} call{}", if calls == 1 { "" } else { "s" });
    let Some(ms) = cause.ms else {
        return match cause.kind {
            CauseKind::FirstDraw => Parts::around("perhaps the first use of ", " (not timed)".to_owned()),
            _ => Parts::plain(format!("perhaps its {calls} (not timed)")),
        };
    };
    match (cause.kind, cause.usual_ms) {
        (CauseKind::Compile, _) if cause.program.is_some() => {
            Parts::around("compiling ", format!(" and its first use took {ms:.1} ms"))
        }
        (CauseKind::Compile, _) => Parts::plain(format!("compiling and linking shaders took {ms:.1} ms")),
        (CauseKind::Present, _) => Parts::plain(format!("the present call took {ms:.1} ms")),
        (CauseKind::Sync, _) if cause.is_in_driver => {
            Parts::plain(format!("the game waited {ms:.1} ms for the GPU or its driver"))
        }
        (CauseKind::Sync, _) => Parts::plain(format!("the game waited {ms:.1} ms for the GPU")),
        (CauseKind::FirstDraw, _) => Parts::around("the first use of ", format!(" took {ms:.1} ms")),
        (CauseKind::Spike, Some(usual @ 0.05..)) => Parts::around("", format!(" took {ms:.1} ms, up from {usual:.1}")),
        (CauseKind::Spike, Some(_)) => Parts::around("", format!(" took {ms:.1} ms, up from almost nothing")),
        (CauseKind::Spike, None) => Parts::around("", format!(" took {ms:.1} ms")),
        (CauseKind::Upload | CauseKind::Readback, _) => Parts::plain(format!("{calls} took {ms:.1} ms")),
        (CauseKind::Cpu, _) if cause.is_in_driver => Parts::plain(format!("ran for {ms:.1} ms in the driver")),
        (CauseKind::Cpu, _) => Parts::plain(format!("ran for {ms:.1} ms")),
        (CauseKind::Lock, _) => Parts::plain(format!("waited {ms:.1} ms for a lock")),
        (CauseKind::Io, _) => Parts::plain(format!("waited {ms:.1} ms for I/O")),
        (CauseKind::Sleep, _) => Parts::plain(format!("slept for {ms:.1} ms")),
        (CauseKind::Scheduler, _) if cause.is_other_process => {
            Parts::plain(format!("waited {ms:.1} ms for a core that another process had"))
        }
        (CauseKind::Scheduler, _) => Parts::plain(format!("waited {ms:.1} ms for a free core")),
        (CauseKind::Stopped, _) => Parts::plain(format!("was stopped for {ms:.1} ms, by a signal or a debugger")),
        (CauseKind::Wait, _) => Parts::plain(format!("waited {ms:.1} ms")),
    }
}

/// From the little that `hitches.csv` holds.
pub fn hitch_parts(hitch: &HitchRow) -> Parts {
    let kind = match hitch.cause {
        _ if hitch.idle == 1 && hitch.function.is_empty() => {
            return Parts::plain("idle: the game did nothing, as when it is paused or frozen".to_owned());
        }
        HitchCause::Unknown if hitch.cause_ms.is_none() => return Parts::default(),
        HitchCause::Unknown => CauseKind::Wait,
        HitchCause::Cpu => CauseKind::Cpu,
        HitchCause::Lock => CauseKind::Lock,
        HitchCause::Io => CauseKind::Io,
        HitchCause::Sleep => CauseKind::Sleep,
        HitchCause::Scheduler => CauseKind::Scheduler,
        HitchCause::Gpu => CauseKind::Spike,
        HitchCause::Compile => CauseKind::Compile,
        HitchCause::Present => CauseKind::Present,
        HitchCause::Sync if hitch.program.is_empty() => CauseKind::Sync,
        HitchCause::Upload | HitchCause::Sync => CauseKind::Spike,
    };
    let HitchRow { function, file, line, stack, .. } = hitch.clone();
    let parts = match hitch.cause_ms {
        None => Parts::around("perhaps ", " (not timed)".to_owned()),
        ms => cause_parts(&Cause {
            kind,
            ms,
            program: Some(hitch.program.clone()).filter(|id| !id.is_empty()),
            place: (!function.is_empty()).then_some(Place { function, file, line, stack }),
            is_in_driver: hitch.in_driver == 1,
            ..Cause::default()
        }),
    };
    if hitch.idle == 1 { Parts { before: format!("idle: {}", parts.before), ..parts } } else { parts }
}

/// Whether they say more than the list of hitches does.
pub fn are_groups_of_use(groups: &[HitchGroup]) -> bool {
    groups.iter().any(|group| group.count > 1 && group.cause != HitchCause::Unknown)
}

/// A word for it, or none.
pub fn tag(cause: HitchCause) -> &'static str {
    match cause {
        HitchCause::Gpu => "spike",
        HitchCause::Compile => "compile",
        HitchCause::Upload => "upload",
        HitchCause::Sync => "wait",
        HitchCause::Present => "present",
        HitchCause::Cpu => "cpu",
        HitchCause::Lock => "lock",
        HitchCause::Io => "io",
        HitchCause::Sleep => "sleep",
        HitchCause::Scheduler => "scheduler",
        HitchCause::Unknown => "",
    }
}

/// What the hitches of a group have in common.
pub fn group(group: &HitchGroup) -> String {
    let label = format!("\"{}\"", fit(&group.label, LABEL_WIDTH));
    let what = match group.cause {
        HitchCause::Gpu | HitchCause::Upload | HitchCause::Sync if !group.label.is_empty() => &label,
        HitchCause::Gpu => "the GPU",
        HitchCause::Compile => "compiling shaders",
        HitchCause::Upload => "uploads",
        HitchCause::Sync => "waiting for the GPU or its driver",
        HitchCause::Present => "the present call",
        HitchCause::Cpu => "work on the CPU",
        HitchCause::Lock => "waiting for a lock",
        HitchCause::Io => "waiting for I/O",
        HitchCause::Sleep => "sleeping",
        HitchCause::Scheduler => "waiting for a core",
        HitchCause::Unknown => "not known",
    };
    if group.function.is_empty() { what.to_owned() } else { format!("{what}, in {}", fit(&group.function, 60)) }
}

/// Such as `2.5 s, 150 frames`, or nothing for hitches that come at no steady rate.
pub fn period(group: &HitchGroup) -> String {
    let seconds = group.period_ms.map(|ms| format!("{} s", figure(Some(ms / 1e3))));
    let frames = group.period_frames.map(|frames| format!("{frames:.0} frames"));
    Vec::from_iter(seconds.into_iter().chain(frames)).join(", ")
}

pub fn loading_parts(stretch: &LoadingStretch) -> Parts {
    let matters = |ms: f64| ms > 0.0 && ms >= SMALLEST_PART * stretch.ms;
    let compile =
        matters(stretch.compile_ms).then(|| format!("compiling and linking shaders took {:.1} ms", stretch.compile_ms));
    if !matters(stretch.first_use_ms) {
        return Parts::plain(compile.unwrap_or_default());
    }
    let others = if stretch.first_uses > 1 { format!(" and {} more", stretch.first_uses - 1) } else { String::new() };
    let compile = compile.map(|text| format!("; {text}")).unwrap_or_default();
    Parts::around("the first use of ", format!("{others} took {:.1} ms{compile}", stretch.first_use_ms))
}

pub fn stall(stall: &Stall) -> String {
    let work = stall.label.as_ref().map(|label| format!(", with \"{}\" in flight", fit(label, 44))).unwrap_or_default();
    let (start, end) = if stall.ended { ("No", "") } else { ("The game hung. No", ", and none had come by the end") };
    format!("{start} frame for {:.1} s at frame {}{work}{end}.", stall.ms / 1e3, stall.frame)
}

/// A program's time, as far as it is known, and its error if that is wide. An interval that takes in nothing is a bound.
pub fn time(program: &ProgramRow) -> (String, Option<String>) {
    let ms = program.gpu_ms_per_frame.filter(|_| !has_only_once(program));
    match program.error_pct.filter(|&error| error > WIDE_ERROR_PCT) {
        Some(error @ 100.0..) => (format!("<{}", figure(ms.map(|ms| (ms * (1.0 + error / 100.0)).max(0.001)))), None),
        error => (figure(ms), error.map(|error| format!("±{error:.0}%"))),
    }
}

/// Whether all of its time was in loading or in its first use.
pub fn has_only_once(program: &ProgramRow) -> bool {
    program.once_ms.is_some() && program.gpu_ms_per_frame.is_none_or(|ms| ms == 0.0)
}

/// What a reader must know of a program's time in order not to misread it.
pub fn remark(program: &ProgramRow) -> Option<String> {
    let once = figure(program.once_ms);
    match (program.usual_ms_per_frame, program.gpu_ms_per_frame) {
        (Some(usual), _) => Some(format!("mostly in a few late frames; usually {} ms", figure(Some(usual)))),
        (_, Some(_)) if has_only_once(program) => Some(format!("only in loading: {once} ms")),
        (_, None) if has_only_once(program) => Some(format!("timed only at its first use: {once} ms")),
        _ => None,
    }
}

/// What the wide intervals and the bounds mean, if there are any.
pub fn interval_note(programs: &[ProgramRow]) -> Option<&'static str> {
    let slowest = programs.iter().find(|program| program.error_pct.is_some_and(|error| error > WIDE_ERROR_PCT))?;
    let is_mostly_timing = slowest.random_error_pct()? < 0.8 * slowest.error_pct?;
    Some(if is_mostly_timing {
        "± and < give the 95% interval. Much of it is the cost of timing on a software renderer."
    } else {
        "± and < give the 95% interval, which a longer run narrows."
    })
}
