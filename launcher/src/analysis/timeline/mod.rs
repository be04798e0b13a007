//! When the game was played, in which scenes, and which of its frames were late. It sees the whole run at once.
//!
//! A first pass makes a [`Sketch`] of every frame. The run is then cut wherever its programs change, a context begins, or
//! its frame time takes a lasting step (`cuts`). What lies between two cuts is a scene, unless it is too short to last or
//! is a loading screen. Each frame is held against its neighbours in its own scene (`lateness`). Late frames at a
//! scene's edge are loading, and any other is a hitch, or idle if the game did nothing in it.

mod cuts;
mod lateness;
mod sketch;

use std::ops::Range;

use fips_shim::wire::Nanos;

pub use sketch::{Sketch, Sketches};

use super::frame::{Class, Standing};
use crate::stats::quantile;
use cuts::Lasting;
use lateness::is_late;

/// Loading goes on across this many ordinary frames, since a GPU's queue puts off the frame that shows its cost.
const MAX_LOADING_GAP: usize = 3;
/// On a loading screen, one frame in this many makes things, or more. In play that stutters, far fewer do.
const LOADING_SCREEN: usize = 5;
/// A shorter wait is a hitch, whatever the game did in it.
pub const MIN_IDLE: Nanos = Nanos::from_millis(1_000);

#[derive(Default)]
pub struct Timeline {
    /// By frame. A frame's position counts from the first in the window.
    pub standings: Vec<Standing>,
    /// In order, and with no gap. A loading screen is one with no play.
    pub scenes: Vec<Scene>,
}

pub struct Scene {
    pub frames: Range<usize>,
    /// Whether the game queued frames faster than they were drawn, so that their lengths are the GPU's.
    pub runs_ahead: bool,
}

/// Frames that follow each other in one scene, and are all of play, all loading or all idle.
pub struct Phase {
    pub frames: Range<usize>,
    pub scene: usize,
    /// Never [`Class::Hitch`].
    pub class: Class,
}

/// What lies between two cuts. Parts too short to last are in the next one's `frames`, before `body`.
struct Part {
    frames: Range<usize>,
    body: usize,
}

impl Timeline {
    pub fn of(sketches: &Sketches, has_frames_by_context: bool) -> Self {
        let (frames, lasting) = (&sketches.frames[..], Lasting::new(&sketches.frames));
        let mut standings = lateness::find_slowed(frames);
        let parts = parts(&cuts::find(sketches, &standings, &lasting), &lasting);
        let mut are_screens = Vec::from_iter(parts.iter().map(|part| is_loading_screen(&frames[part.frames.clone()])));
        if !are_screens.contains(&false) {
            are_screens.fill(false);
        }
        let mut scenes = Vec::new();
        for (part, is_screen) in parts.into_iter().zip(are_screens) {
            let (own, standings) = (&frames[part.frames.clone()], &mut standings[part.frames.clone()]);
            let (body, has_next) = (part.body - part.frames.start, part.frames.end < frames.len());
            let runs_ahead = if is_screen {
                standings.iter_mut().for_each(|standing| standing.class = Class::Loading);
                false
            } else {
                judge_scene(own, standings, body, has_next, has_frames_by_context)
            };
            scenes.push(Scene { frames: part.frames, runs_ahead });
        }
        for (frame, standing) in frames.iter().zip(&mut standings) {
            if standing.class == Class::Hitch && frame.was_quiet && standing.length >= MIN_IDLE {
                standing.class = Class::Idle;
            }
        }
        Self { standings, scenes }
    }

    pub fn phases(&self) -> Vec<Phase> {
        let kind = |standing: &Standing| if standing.is_play() { Class::Play } else { standing.class };
        let mut phases: Vec<Phase> = Vec::new();
        for (scene, Scene { frames, .. }) in self.scenes.iter().enumerate() {
            let mut start = frames.start;
            for alike in self.standings[frames.clone()].chunk_by(|a, b| kind(a) == kind(b)) {
                let (frames, class) = (start..start + alike.len(), kind(&alike[0]));
                start = frames.end;
                match phases.last_mut() {
                    Some(last) if last.class == Class::Loading && class == Class::Loading => {
                        last.frames.end = frames.end
                    }
                    _ => phases.push(Phase { frames, scene, class }),
                }
            }
        }
        phases
    }

    pub fn has_play(&self) -> bool {
        self.standings.iter().any(Standing::is_play)
    }
}

/// `cuts` include the run's two ends.
fn parts(cuts: &[usize], lasting: &Lasting) -> Vec<Part> {
    let (mut parts, mut start) = (Vec::<Part>::new(), 0);
    for pair in cuts.windows(2) {
        if lasting.lasts(pair[0]..pair[1]) {
            // Short parts in a row can last together.
            if lasting.lasts(start..pair[0]) {
                parts.push(Part { frames: start..pair[0], body: start });
                start = pair[0];
            }
            parts.push(Part { frames: start..pair[1], body: pair[0] });
            start = pair[1];
        }
    }
    let end = cuts.last().copied().unwrap_or(0);
    match parts.last_mut() {
        Some(last) if !lasting.lasts(start..end) => last.frames.end = end,
        _ => parts.extend((start < end).then_some(Part { frames: start..end, body: start })),
    }
    parts
}

/// The length and the uploads of a part's frames, at one quantile.
fn level(frames: &[Sketch], share: f64) -> (Nanos, u32) {
    let of = |figure: fn(&Sketch) -> f64| quantile(frames.iter().filter(|frame| frame.has_length).map(figure), share);
    let (length, uploads) = (of(|frame| frame.length.0 as f64), of(|frame| frame.uploads.into()));
    (Nanos(length.unwrap_or(0.0) as u64), uploads.unwrap_or(0.0) as u32)
}

/// Whether its time goes mostly in making things, and in more than a few of its frames.
fn is_loading_screen(frames: &[Sketch]) -> bool {
    let (length, uploads) = level(frames, 0.25);
    let loads = |frame: &&Sketch| frame.prepares_shaders() || is_late(frame.length, length) && frame.uploads > uploads;
    let (count, time) =
        frames.iter().filter(loads).fold((0, Nanos::ZERO), |(count, time), frame| (count + 1, time + frame.length));
    count * LOADING_SCREEN >= frames.len() && time + time > frames.iter().map(|frame| frame.length).sum()
}

/// Returns whether the game ran ahead of the GPU. Once the loading is known, play is judged again without it: loading
/// says nothing of what timing adds to a frame of play, nor of how long such a frame would have been.
fn judge_scene(frames: &[Sketch], standings: &mut [Standing], body: usize, has_next: bool, by_context: bool) -> bool {
    let unjudged = standings.to_vec();
    let runs_ahead = lateness::judge(frames, standings, by_context);
    let play = mark_loading(frames, standings, body, has_next);
    if play.is_empty() || frames[..play.start].iter().chain(&frames[play.end..]).all(|frame| frame.is_start) {
        return runs_ahead;
    }
    play.clone().filter(|&at| !frames[at].is_start).for_each(|at| standings[at] = unjudged[at]);
    lateness::judge(&frames[play.clone()], &mut standings[play], by_context)
}

/// Marks the late frames at a scene's start, and at its end if another follows, and returns those between. `body` is
/// where it begins to last.
fn mark_loading(frames: &[Sketch], standings: &mut [Standing], body: usize, has_next: bool) -> Range<usize> {
    let (usual, uploads) = level(&frames[body..], 0.5);
    let is_hitch = |at: usize| standings[at].class == Class::Hitch;
    let is_slow = |at: usize| is_hitch(at) || !standings[at].is_slowed && is_late(standings[at].length, usual);
    // How many frames of `order` are loading, given that the first `sure` are.
    let reach = |order: &mut dyn Iterator<Item = usize>, sure: usize| {
        let (mut reached, mut gap, mut has_made) = (sure, 0, false);
        for (count, at) in (1..).zip(order).skip(sure) {
            has_made |= frames[at].prepares_shaders() || frames[at].uploads > uploads.saturating_mul(2);
            if frames[at].is_start || is_slow(at) && has_made || is_hitch(at) && count == reached + 1 {
                (reached, gap, has_made) = (count, 0, false);
            } else if !is_slow(at) {
                gap += 1;
            }
            if gap > MAX_LOADING_GAP {
                break;
            }
        }
        reached
    };
    let before_body = (0..body).rfind(|&at| is_slow(at)).map_or(0, |last| last + 1);
    let head = reach(&mut (0..frames.len()), before_body);
    let tail = if has_next { reach(&mut (head..frames.len()).rev(), 0) } else { 0 };
    for (at, standing) in standings.iter_mut().enumerate() {
        if at < head || at >= frames.len() - tail || frames[at].is_start {
            standing.class = Class::Loading;
        }
    }
    head..frames.len() - tail
}
