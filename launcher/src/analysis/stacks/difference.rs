//! How the time of a late frame's thread differed from that in usual frames.
//!
//! The frame is split into activities, such as running the game's code or waiting for a lock, and each is held against its
//! usual time. Within one, the blame goes to the innermost function of the game's that holds most of the excess. So a
//! collector that spreads its time over many helpers is named, and not one of them, and neither is a frame's usual work.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::Nanos;

use super::calls::{Calls, FunctionId, PathId, Site};
use crate::analysis::frame::Frame;
use crate::analysis::rows::{Cause, CauseKind, OtherThread, Place};
use crate::capture::stacks::{Sample, State};

/// The part of the usual times that each new frame takes over.
const FRAME_WEIGHT: f64 = 1.0 / 16.0;
/// One sample may have hit any of a frame's usual work.
const MIN_SAMPLES: usize = 2;
/// More would only take longer.
const MAX_SAMPLES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Activity {
    kind: CauseKind,
    is_in_driver: bool,
}

impl Activity {
    fn of(calls: &Calls, path: PathId) -> Self {
        let path = calls.path(path);
        let kind = match path.state {
            State::Running => CauseKind::Cpu,
            State::Stopped | State::Queued => CauseKind::Stopped,
            _ if path.is_in_driver => CauseKind::Sync,
            State::Lock => CauseKind::Lock,
            State::Io => CauseKind::Io,
            State::Sleep => CauseKind::Sleep,
        };
        Self { kind, is_in_driver: path.is_in_driver && kind != CauseKind::Stopped }
    }

    /// Its index in [`Split`].
    fn side(self) -> usize {
        usize::from(self.kind != CauseKind::Cpu)
    }
}

/// Milliseconds for which the thread ran, was blocked, and waited for a core.
type Split = [f64; 3];

fn split(frame: &Frame) -> Option<Split> {
    let length = frame.duration?;
    let ran = frame.ran?.min(length);
    let waits = frame.stacks.iter().filter(|sample| sample.state == State::Queued);
    let queued = waits.map(|sample| sample.weight).sum::<Nanos>().min(length - ran);
    Some([ran, length - ran - queued, queued].map(Nanos::as_millis))
}

/// What the frames of one scene are like when they are not late.
#[derive(Default)]
pub struct Usual {
    frames: f64,
    split: Split,
    /// The weight of the samples: running and blocked, of each activity, and of each function in that with its callees.
    sides: [f64; 2],
    weights: HashMap<(Activity, Option<FunctionId>), f64>,
}

/// A sample of a late frame, with the time around it.
struct Seen<'a> {
    sites: Vec<Site<'a>>,
    path: PathId,
    activity: Activity,
    ms: f64,
}

/// The samples that one function is in.
#[derive(Default)]
struct Total {
    samples: usize,
    ms: f64,
    squares: f64,
    /// How many times they broke off and began again, and the index of the last.
    breaks: f64,
    last: Option<usize>,
}

impl Total {
    fn add(&mut self, index: usize, ms: f64) {
        self.breaks += f64::from(self.last.replace(index).is_some_and(|last| last + 1 < index));
        (self.samples, self.ms, self.squares) = (self.samples + 1, self.ms + ms, self.squares + ms * ms);
    }

    /// One unbroken stretch is known to a sample. A function that comes and goes may have been hit by luck, and each
    /// break adds about one sample's variance.
    fn least_ms(&self) -> f64 {
        self.ms - 2.0 * self.breaks.sqrt() * self.squares / self.ms
    }
}

impl Usual {
    pub fn add_frame(&mut self, frame: &Frame) {
        let Some(split) = split(frame) else { return };
        self.frames += 1.0;
        let weight = FRAME_WEIGHT.max(1.0 / self.frames);
        self.split.iter_mut().zip(split).for_each(|(mean, ms)| *mean += weight * (ms - *mean));
    }

    pub(super) fn add_sample(&mut self, calls: &Calls, path: PathId, weight: f64) {
        let activity = Activity::of(calls, path);
        self.sides[activity.side()] += weight;
        for function in calls.own_functions(path).into_iter().map(Some).chain([None]) {
            *self.weights.entry((activity, function)).or_default() += weight;
        }
    }

    fn ms(&self, activity: Activity, function: Option<FunctionId>) -> f64 {
        let side = activity.side();
        self.weights.get(&(activity, function)).map_or(0.0, |weight| weight / self.sides[side] * self.split[side])
    }

    /// One for each activity of the frame's thread, with its time in this frame and in usual ones.
    pub fn causes(&self, frame: &Frame, calls: &mut Calls) -> Vec<Cause> {
        let Some([ran, mut blocked, mut queued]) = split(frame) else { return Vec::new() };
        let mut seen = seen(frame, calls);
        let sampled =
            [0, 1].map(|side| seen.iter().filter(|it| it.activity.side() == side).map(|it| it.ms).sum::<f64>());
        // The kernel does not count the time that a hypervisor takes, but then the thread is never seen blocked.
        let unseen = blocked - self.split[1].max(sampled[1]);
        if seen.len() >= 2 * MIN_SAMPLES && unseen > blocked / 2.0 {
            (blocked, queued) = (blocked - unseen, queued + unseen);
        }
        seen.iter_mut().for_each(|it| it.ms *= [ran, blocked][it.activity.side()] / sampled[it.activity.side()]);
        // The frame is shown without what timing added to it, which the thread spent in the driver.
        let (length, added) = (frame.standing.length, frame.duration.unwrap_or_default() - frame.standing.length);
        let in_driver: f64 = seen.iter().filter(|it| it.activity.is_in_driver).map(|it| it.ms).sum();
        let kept = (1.0 - added.as_millis() / in_driver).max(f64::EPSILON);
        seen.iter_mut().filter(|it| it.activity.is_in_driver).for_each(|it| it.ms *= kept);
        let cause = |kind, ms: f64, usual| Cause {
            kind,
            ms: Some(ms.min(length.as_millis())),
            usual_ms: Some(usual),
            ..Cause::default()
        };
        let others_ran = frame.cpu.map(|all| all.as_millis() - ran);
        let is_other_process = others_ran.is_some_and(|ms| ms < (queued - self.split[2]) / 2.0);
        let mut causes = vec![Cause { is_other_process, ..cause(CauseKind::Scheduler, queued, self.split[2]) }];
        for (side, kind, ms) in [(0, CauseKind::Cpu, ran), (1, CauseKind::Wait, blocked)] {
            causes.extend((sampled[side] == 0.0).then(|| cause(kind, ms, self.split[side])));
        }
        seen.sort_by_key(|it| it.activity);
        for alike in seen.chunk_by(|a, b| a.activity == b.activity) {
            let (activity, ms) = (alike[0].activity, alike.iter().map(|it| it.ms).sum::<f64>());
            let side = activity.side();
            // An activity that the samples have missed cannot be what has become shorter.
            let most = ([ran, blocked][side] - self.split[side]).max(0.0);
            let usual = self.ms(activity, None).max(ms - most);
            let place = self.place(alike, ms - usual, calls);
            let other = (activity.kind == CauseKind::Lock).then(|| other_thread(frame, calls)).flatten();
            causes.push(Cause { place, other, is_in_driver: activity.is_in_driver, ..cause(activity.kind, ms, usual) });
        }
        causes
    }

    /// `alike` are the samples of one activity, in order.
    fn place(&self, alike: &[Seen], excess: f64, calls: &mut Calls) -> Option<Place> {
        let mut totals = HashMap::<FunctionId, Total>::new();
        for (index, sample) in alike.iter().enumerate() {
            calls
                .own_functions(sample.path)
                .into_iter()
                .for_each(|id| totals.entry(id).or_default().add(index, sample.ms));
        }
        let holds_most = |function: FunctionId| {
            let total = totals.get(&function).filter(|total| total.samples >= MIN_SAMPLES);
            total.is_some_and(|total| total.least_ms() - self.ms(alike[0].activity, Some(function)) > excess / 2.0)
        };
        let is_wrapper = |site: &Site| site.is_inlined && alike[0].activity.is_in_driver;
        // Each sample votes for its innermost such function, and most of the excess lies under the deepest of those.
        let mut votes = BTreeMap::<FunctionId, Vec<(&Seen, usize)>>::new();
        for sample in alike {
            if let Some(depth) = sample.sites.iter().rposition(|site| holds_most(site.function) && !is_wrapper(site)) {
                votes.entry(sample.sites[depth].function).or_default().push((sample, depth));
            }
        }
        let callers = |voters: &[(&Seen, usize)]| {
            let (sample, depth) = voters[0];
            sample.sites[..depth].iter().filter(|site| holds_most(site.function)).count()
        };
        let (&function, voters) = votes.iter().max_by_key(|(_, voters)| (callers(voters), voters.len()))?;
        let site = commonest(voters.iter().map(|(sample, depth)| (sample.sites[*depth], sample.ms)))?;
        let path = commonest(voters.iter().map(|(sample, _)| (sample.path, sample.ms)))?;
        // Below the function, the stack goes on only as far as most of its samples agree.
        let is_shared = |id: PathId| {
            let under = voters.iter().filter(|(sample, _)| calls.ancestry(sample.path).any(|other| other == id));
            calls.path(id).function == function || 2 * under.count() > voters.len()
        };
        let path = calls.ancestry(path).find(|&id| is_shared(id))?;
        Some(place(site, path, calls))
    }
}

fn place(site: Site, path: PathId, calls: &mut Calls) -> Place {
    let (function, line) = (calls.function(site.function).name.to_string(), Some(site.line).filter(|&line| line > 0));
    Place { function, file: site.file.to_owned(), line, stack: calls.text(path) }
}

fn commonest<T: Ord>(weighted: impl Iterator<Item = (T, f64)>) -> Option<T> {
    let mut sums = BTreeMap::<T, f64>::new();
    weighted.for_each(|(item, weight)| *sums.entry(item).or_default() += weight);
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(item, _)| item)
}

/// Each sample of the frame's thread stands for the time that is nearer to it than to another.
fn seen<'a>(frame: &Frame, calls: &mut Calls<'a>) -> Vec<Seen<'a>> {
    let mut own = Vec::from_iter(frame.stacks.iter().filter(|it| it.thread == 0 && it.state != State::Queued));
    own.sort_by_key(|sample| sample.at);
    let own = Vec::from_iter(own.iter().step_by(own.len().div_ceil(MAX_SAMPLES).max(1)).copied());
    let edge = |index: usize| match (index.checked_sub(1), own.get(index)) {
        (None, _) => frame.start.as_millis(),
        (_, None) => (frame.start + frame.duration.unwrap_or_default()).as_millis(),
        (Some(before), Some(after)) => f64::midpoint(own[before].at.as_millis(), after.at.as_millis()),
    };
    let seen = |(index, sample): (usize, &&Sample)| {
        let sites = calls.sites(sample.stack);
        let path = calls.path_of(sample, &sites);
        Seen { sites, path, activity: Activity::of(calls, path), ms: edge(index + 1) - edge(index) }
    };
    own.iter().enumerate().map(seen).filter(|it| it.ms > 0.0).collect()
}

/// The milliseconds that the frame's thread spent on each path.
pub(super) fn times(frame: &Frame, calls: &mut Calls) -> impl Iterator<Item = (PathId, f64)> + use<> {
    Vec::from_iter(seen(frame, calls).iter().map(|it| (it.path, it.ms))).into_iter()
}

/// The thread that held the lock, or else the one that was seen running most often.
fn other_thread(frame: &Frame, calls: &mut Calls) -> Option<OtherThread> {
    let holds_lock = frame.stacks.iter().any(|sample| sample.holds_lock);
    let describe = |sample: &Sample| {
        let sites = calls.sites(sample.stack);
        let path = calls.path_of(sample, &sites);
        let path = *calls.path(path);
        ((path.thread, path.own, path.state), 1.0)
    };
    let samples = frame.stacks.iter().filter(|sample| sample.thread != 0 && sample.holds_lock == holds_lock);
    let all = Vec::from_iter(samples.map(describe));
    let thread = commonest(all.iter().map(|((thread, ..), weight)| (*thread, *weight)))?;
    let (_, function, state) = commonest(all.into_iter().filter(|(seen, _)| seen.0 == thread))?;
    let name = |id| calls.function(id).name.to_string();
    Some(OtherThread { thread: name(thread), holds_lock, state, function: function.map(name) })
}
