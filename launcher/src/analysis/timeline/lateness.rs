//! Which frames of a scene were late, and what those that fips slowed would have taken.
//!
//! A frame is held against the frames before it and those after it, so that a heavier view is no hitch. One that fips
//! slowed is also allowed what timing added to others like it, unless its spans show that one program made it late. If it
//! is not late even so, it counts as long as a frame just before it that fips left alone. That keeps the mean and the
//! spread of frame times, since the frames to time are picked at random.

use std::collections::BTreeMap;

use fips_shim::wire::{Nanos, Role};

use super::Sketch;
use super::cuts::MIN_FRAMES;
use crate::analysis::estimate::CAUSE_SHARE;
use crate::analysis::frame::{Class, Standing};
use crate::analysis::software;
use crate::stats::running_medians;

/// Nobody sees a frame that is late by less.
const MIN_LOSS: Nanos = Nanos::from_millis(4);
/// On each side. Slow frames in a row are all hitches if they are too few for a scene.
const NEIGHBOURS: usize = 2 * MIN_FRAMES;
/// A swap chain holds a game back before it is this many frames ahead of the GPU.
const MAX_FRAMES_AHEAD: u64 = 4;
/// No queue is this long, so the two clocks differ.
const MAX_LAG_MS: f32 = 600_000.0;
/// With fewer frames alike, their upper quartile is their longest, and so is no yardstick for that one.
const MIN_ALIKE: usize = 4;

/// Under vsync a frame that misses takes twice as long, and no other takes this much more.
fn is_longer(length: Nanos, usual: Nanos) -> bool {
    length > usual && length - usual >= Nanos(usual.0 / 4 * 3)
}

pub fn is_late(length: Nanos, usual: Nanos) -> bool {
    is_longer(length, usual) && length - usual >= MIN_LOSS
}

fn nanos(millis: f32) -> Nanos {
    Nanos((f64::from(millis) * 1e6) as u64)
}

pub fn find_slowed(frames: &[Sketch]) -> Vec<Standing> {
    // If no frame is left untimed, timed frames are the usual ones.
    let is_sampling =
        frames.iter().any(|frame| matches!(frame.role, Role::Counted | Role::Trailing) || frame.role.weight() > 1);
    let mut refilling = 0;
    let standing = |frame: &Sketch| {
        let is_slowed = match frame.role {
            Role::Probe | Role::Counters | Role::Trailing => true,
            Role::Timed { .. } => is_sampling,
            _ => refilling > 0 || software::have_spans_slowed(frame.spans, frame.length),
        };
        // The game gets back the wait for its queue while it fills that again.
        let has_drained = frame.role.is_timed() && nanos(frame.backlog).0 > frame.length.0 / 8;
        refilling = if has_drained { MAX_FRAMES_AHEAD - 1 } else { refilling.saturating_sub(1) };
        Standing { is_slowed: is_slowed && frame.has_length, length: frame.length, ..Standing::default() }
    };
    frames.iter().map(standing).collect()
}

/// Returns whether the game ran ahead of the GPU.
pub fn judge(frames: &[Sketch], standings: &mut [Standing], has_frames_by_context: bool) -> bool {
    let mut streams: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for (at, frame) in (0..).zip(frames).filter(|(_, frame)| frame.has_length && !frame.is_start) {
        streams.entry(if has_frames_by_context { frame.context } else { 0 }).or_default().push(at);
    }
    let mut runs_ahead = false;
    for own in streams.values() {
        if is_ahead(own.iter().map(|&at| (&frames[at as usize], standings[at as usize].is_slowed))) {
            follow_the_gpu(frames, standings, own);
            runs_ahead = true;
        }
        judge_stream(frames, standings, own);
    }
    runs_ahead
}

/// Whether untimed frames only queue their work. Either timed frames wait for most of it, or the GPU falls ever further behind.
fn is_ahead<'a>(frames: impl Iterator<Item = (&'a Sketch, bool)> + Clone) -> bool {
    let left_alone = frames.clone().filter(|(frame, is_slowed)| !is_slowed && !frame.role.is_timed()).count();
    let frames = frames.map(|(frame, _)| frame);
    let timed = Vec::from_iter(frames.clone().filter_map(|frame| Some((frame, [frame.busy, frame.lag?]))));
    // One long wait may be a hitch. The rest grow with the frames that were queued before them.
    let backlogs = timed.iter().map(|(frame, _)| f64::from(frame.backlog));
    let Some(backlog) = backlogs.clone().reduce(f64::max).map(|longest| backlogs.sum::<f64>() - longest) else {
        return false;
    };
    let untimed: Nanos = frames.clone().filter(|frame| !frame.role.is_timed()).map(|frame| frame.length).sum();
    let weight = |frame: &Sketch| f64::from(frame.role.weight());
    let weigh = |figure: &dyn Fn(&Sketch, [f32; 2]) -> f32| {
        timed.iter().map(|&(frame, gpu)| weight(frame) * f64::from(figure(frame, gpu))).sum::<f64>()
            / timed.iter().map(|(frame, _)| weight(frame)).sum::<f64>()
    };
    let mean = frames.clone().map(|frame| frame.length).sum::<Nanos>().as_millis() / frames.count() as f64;
    let is_behind = |frame: &Sketch, [_, lag]: [f32; 2]| {
        let is_far = nanos(lag).0 / MAX_FRAMES_AHEAD > frame.length.0 && lag < MAX_LAG_MS;
        f32::from(is_far || software::has_left_work(frame.is_software, nanos(lag), left_alone))
    };
    untimed > Nanos::ZERO && backlog > untimed.as_millis()
        || weigh(&is_behind) >= 0.25 && weigh(&|_, [busy, _]| busy) > mean
}

/// Gives each frame the time from the GPU's finishing the last one to its finishing this one.
fn follow_the_gpu(frames: &[Sketch], standings: &mut [Standing], own: &[u32]) {
    // A probe disturbs the times of its frame.
    let sample = |frame: &Sketch| (frame.lag.is_some() && frame.role != Role::Probe).then(|| nanos(frame.busy));
    let mut usual = own.iter().find_map(|&at| sample(&frames[at as usize])).unwrap_or_default();
    let mut queued = Nanos::ZERO;
    for &at in own {
        let (frame, standing) = (&frames[at as usize], &mut standings[at as usize]);
        usual = sample(frame).unwrap_or(usual);
        let busy = usual.max(nanos(frame.busy));
        let waited = if frame.role.is_timed() { frame.length - nanos(frame.backlog) } else { frame.length - queued };
        standing.length = busy.max(if frame.role.is_timed() { waited.min(frame.length - queued) } else { waited });
        standing.is_slowed = false;
        queued = frame.lag.map_or(queued + standing.length - frame.length, nanos);
    }
}

fn judge_stream(frames: &[Sketch], standings: &mut [Standing], own: &[u32]) {
    let own = own.iter().map(|&at| at as usize);
    if own.clone().all(|at| standings[at].is_slowed) {
        own.clone().for_each(|at| standings[at].is_slowed = false);
    }
    let plain = Vec::from_iter(own.clone().filter(|&at| !standings[at].is_slowed).map(|at| standings[at].length));
    let medians = running_medians(&plain, NEIGHBOURS);
    let (mut seen, mut since_timed) = (0usize, u64::MAX);
    // The slowed frames, by their role and by how long after a timed one they came, each with its place in `plain`.
    let mut alike: BTreeMap<(u8, u64), Vec<(usize, usize)>> = BTreeMap::new();
    for at in own.clone() {
        let (frame, standing) = (&frames[at], &mut standings[at]);
        let before = medians[seen.saturating_sub(NEIGHBOURS).min(medians.len() - 1)];
        seen += usize::from(!standing.is_slowed);
        standing.usual = before.max(medians[seen.min(medians.len() - 1)]);
        let role = match frame.role {
            Role::Timed { .. } => 0,
            Role::Probe => 1,
            Role::Counters => 2,
            _ => 3,
        };
        since_timed = if role < 3 { 0 } else { since_timed.saturating_add(1) };
        if standing.is_slowed {
            standing.length =
                standing.length - nanos(frame.backlog).min(Nanos(standing.usual.0.saturating_mul(MAX_FRAMES_AHEAD)));
            alike.entry((role, since_timed.min(MAX_FRAMES_AHEAD))).or_default().push((at, seen));
        } else {
            settle(standing, Nanos::ZERO, Nanos::ZERO);
        }
    }
    for group in alike.values() {
        let mut added = Vec::from_iter(group.iter().map(|&(at, _)| standings[at].length - standings[at].usual));
        added.sort_unstable();
        for &(at, seen) in group {
            let (frame, standing) = (&frames[at], &mut standings[at]);
            let most = software::most_span_cost(frame.spans);
            let (typical, upper) = (added[(added.len() - 1) / 2], added[(added.len() - 1) * 3 / 4]);
            if is_timed_in_part(frame) {
                settle(standing, most, Nanos::ZERO);
            } else if added.len() < MIN_ALIKE {
                let allowed = most + Nanos(standing.usual.0.saturating_mul(MAX_FRAMES_AHEAD - 1));
                settle(standing, allowed, typical.min(standing.usual));
            } else {
                settle(standing, upper, typical);
                let around = &plain[seen.saturating_sub(2 * NEIGHBOURS)..plain.len().min(seen + 2 * NEIGHBOURS)];
                settle_by_spans(frame, standing, typical, around);
            }
        }
    }
    fill_in(frames, standings, own);
}

/// Its spans were chosen for their programs and not at random, so it need not be like its neighbours.
fn is_timed_in_part(frame: &Sketch) -> bool {
    frame.role == Role::Counted && frame.spans > 0
}

/// Timing may have added `allowed` to the frame, and typically adds `typical`.
fn settle(standing: &mut Standing, allowed: Nanos, typical: Nanos) {
    standing.is_late = is_longer(standing.length, standing.usual + allowed);
    if is_late(standing.length, standing.usual + allowed) {
        standing.class = Class::Hitch;
    }
    if standing.is_late {
        standing.length = standing.length - typical;
    }
}

/// The cost of timing is spread over all programs, so a surge in one is the game's own. It cannot be usual if none of
/// the frames `around`, which fips left alone, is long enough to hold it.
fn settle_by_spans(frame: &Sketch, standing: &mut Standing, typical: Nanos, around: &[Nanos]) {
    let (usual, length) = (standing.usual, (standing.length - typical).min(standing.usual + nanos(frame.surge)));
    let is_large = (length - usual).0 as f64 > CAUSE_SHARE * usual.0 as f64;
    let could_hold_it = |&other: &Nanos| other >= length && !is_longer(other, usual);
    if !standing.is_late && is_large && around.len() >= NEIGHBOURS && !around.iter().any(could_hold_it) {
        (standing.is_late, standing.length) = (true, length);
        if is_late(length, usual) {
            standing.class = Class::Hitch;
        }
    }
}

/// Gives each slowed frame that was not late the length of one that fips left alone.
fn fill_in(frames: &[Sketch], standings: &mut [Standing], own: impl Iterator<Item = usize> + Clone) {
    let is_plain = |standing: &Standing| !standing.is_slowed && !standing.is_late;
    let plain = Vec::from_iter(own.clone().map(|at| standings[at]).filter(is_plain).map(|standing| standing.length));
    let (mut seen, mut in_a_row) = (0, 0);
    for at in own {
        let (frame, standing) = (&frames[at], &mut standings[at]);
        if is_plain(standing) {
            (seen, in_a_row) = (seen + 1, 0);
        } else if !standing.is_late && plain.len() < MIN_FRAMES {
            standing.length = frame.length;
        } else if !standing.is_late {
            // Slowed frames in a row take different ones, going back.
            in_a_row += 1;
            let like = plain[if in_a_row <= seen { seen - in_a_row } else { (in_a_row - 1) % plain.len() }];
            let least = frame.length - software::most_span_cost(frame.spans);
            standing.length = if is_timed_in_part(frame) { like.clamp(least, frame.length) } else { like };
        }
    }
}
