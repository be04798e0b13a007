//! Where a run's work changes, and where its frame time does.

use std::ops::Range;

use fips_shim::wire::Nanos;

use super::{Sketch, Sketches};
use crate::analysis::frame::Standing;
use crate::stats::running_medians;
use crate::stats::steps::{Rule, steps};

/// Fewer frames than this have no rate of their own. If they are slow, they are hitches.
pub const MIN_FRAMES: usize = 8;
/// A player takes anything shorter for a stutter, and not for another scene.
const MIN_TIME: Nanos = Nanos::from_millis(500);
/// A short run, such as a test's, has its scenes too: any that is one part in this many of it.
const MIN_PART: usize = 10;
/// A smaller step in frame time is within what a camera's turn or a change of the GPU's clock does.
const MIN_RATIO: f64 = 1.5;
/// The median of this many frames is left alone by a hitch or two, and keeps a step's place.
const SMOOTHING: usize = 5;

/// Whether this many frames, over this time, are enough for a scene of a run of `all` frames.
#[inline]
pub fn lasts(frames: usize, time: Nanos, all: usize) -> bool {
    frames >= MIN_FRAMES && (time >= MIN_TIME || frames * MIN_PART >= all)
}

/// The run's time up to each frame.
pub struct Lasting(Vec<Nanos>);

impl Lasting {
    pub fn new(frames: &[Sketch]) -> Self {
        let sums = frames.iter().scan(Nanos::ZERO, |sum, frame| Some(std::mem::replace(sum, *sum + frame.length)));
        Self(sums.chain([frames.iter().map(|frame| frame.length).sum()]).collect())
    }

    pub fn lasts(&self, frames: Range<usize>) -> bool {
        lasts(frames.len(), self.0[frames.end] - self.0[frames.start], self.0.len() - 1)
    }
}

/// In order, with the run's two ends.
pub fn find(sketches: &Sketches, standings: &[Standing], lasting: &Lasting) -> Vec<usize> {
    let frames = &sketches.frames;
    let mut cuts = by_programs(sketches, lasting);
    cuts.extend((0..frames.len()).filter(|&at| frames[at].is_start).chain([0, frames.len()]));
    cuts.sort_unstable();
    let steps = cuts.windows(2).flat_map(|pair| by_frame_time(frames, standings, pair[0]..pair[1], lasting));
    cuts.extend(Vec::from_iter(steps));
    cuts.sort_unstable();
    cuts.dedup();
    cuts
}

/// Where, within a few frames, at least as many programs come or go as stay. On a walk through one level they come and go
/// one by one.
fn by_programs(sketches: &Sketches, lasting: &Lasting) -> Vec<usize> {
    let spells = sketches.spells().filter(|spell| lasting.lasts(spell.clone()));
    let (mut starts, mut ends): (Vec<usize>, Vec<usize>) = spells.map(|spell| (spell.start, spell.end)).unzip();
    starts.sort_unstable();
    ends.sort_unstable();
    let mut events = [&starts[..], &ends].concat();
    events.sort_unstable();
    let (mut cuts, mut next) = (Vec::new(), MIN_FRAMES);
    for at in events {
        if at < next || at + MIN_FRAMES > sketches.frames.len() {
            continue;
        }
        let within = |events: &[usize]| {
            let [first, end] = [at, at + MIN_FRAMES].map(|edge| events.partition_point(|&event| event < edge));
            first..end
        };
        let (come, go) = (within(&starts), within(&ends));
        if come.len() + go.len() >= come.start.saturating_sub(go.end) {
            cuts.extend([&starts[come], &ends[go]].into_iter().filter_map(|events| events.get(events.len() / 2)));
            next = at + MIN_FRAMES;
        }
    }
    cuts
}

/// On a logarithmic scale, with each frame weighed by its time. A step to twice the frame time must last for [`MIN_TIME`],
/// and a smaller one for longer.
fn by_frame_time(frames: &[Sketch], standings: &[Standing], part: Range<usize>, lasting: &Lasting) -> Vec<usize> {
    let own = Vec::from_iter(part.filter(|&at| frames[at].has_length && !standings[at].is_slowed).map(|at| at as u32));
    if own.len() < 2 * MIN_FRAMES {
        return Vec::new();
    }
    let smooth = running_medians(&Vec::from_iter(own.iter().map(|&at| frames[at as usize].length)), SMOOTHING);
    let point = |index: usize| {
        let seconds = smooth[index.saturating_sub(SMOOTHING / 2).min(smooth.len() - 1)].0.max(1) as f64 / 1e9;
        (seconds.ln(), seconds)
    };
    let rule = Rule {
        min_gain: MIN_TIME.as_millis() / 1e3 * std::f64::consts::LN_2.powi(2),
        min_step: MIN_RATIO.ln(),
        lasts: &|points| lasting.lasts(own[points.start] as usize..own[points.end - 1] as usize + 1),
    };
    let place = |index: usize| {
        // The frames that fips slowed between the two sides go to the side that they are nearer to.
        let (before, after) = (own[index - 1] as usize, own[index] as usize);
        let distance =
            |at: usize, index: usize| ((frames[at].length.0.max(1) as f64 / 1e9).ln() - point(index).0).abs();
        (before + 1..after).find(|&at| distance(at, index) < distance(at, index - 1)).unwrap_or(after)
    };
    steps(own.len(), point, &rule).into_iter().map(place).collect()
}
