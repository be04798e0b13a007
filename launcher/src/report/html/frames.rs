//! The page's frame times and hitches.

use std::collections::HashMap;

use fips_shim::wire::Nanos;

use super::{Figure, Ranks, short};
use crate::analysis::{Excerpt, Profile, ProgramIndex};

/// Of one hitch. The page counts the rest.
const MAX_PROGRAMS: usize = 200;

/// First frame, frames, then in microseconds: start, end, mean length, longest, and mean GPU time; 1 if it has loading.
pub type Slice = (u64, u64, u64, u64, Option<u64>, Option<u64>, Option<u64>, u8);
/// Frame, then in milliseconds its start, length and usual length; its programs, and how many it had.
pub type Hitch = (u64, f64, Figure, Figure, Vec<Work>, usize);
/// A program's rank, calls and time in one frame.
type Work = (usize, u64, Figure);

pub fn slices(profile: &Profile) -> Vec<Slice> {
    let (kept, _) = profile.kept();
    let micros = |time: Nanos| time.0 / 1_000;
    let slices = profile.overview.slices().iter().map(|slice| {
        let busy = slice.busy.mean().filter(|_| !slice.has_loading).map(|busy| Nanos((busy.0 as f64 * kept) as u64));
        let [mean, max, busy] = [slice.lengths.mean(), slice.lengths.max(), busy].map(|time| time.map(micros));
        let [start, end] = [slice.start, slice.end].map(micros);
        (slice.first_frame, slice.frames, start, end, mean, max, busy, slice.has_loading.into())
    });
    slices.collect()
}

pub fn hitches(profile: &Profile, ranks: &Ranks) -> Vec<Hitch> {
    let excerpts = profile.excerpts();
    let hitches = profile.hitches().into_iter().map(|hitch| {
        let excerpt = excerpts.binary_search_by_key(&hitch.frame, |frame| frame.number).ok().map(|at| &excerpts[at]);
        let mut programs = excerpt.map(|frame| work(frame, profile, ranks)).unwrap_or_default();
        let all = programs.len();
        programs.truncate(MAX_PROGRAMS);
        let [length, usual] = [hitch.length, hitch.usual].map(|time| short(Some(time.as_millis())));
        (hitch.frame, hitch.start.as_millis(), length, usual, programs, all)
    });
    hitches.collect()
}

/// Slowest first, or busiest first in a frame with no times.
fn work(frame: &Excerpt, profile: &Profile, ranks: &Ranks) -> Vec<Work> {
    let mut times: HashMap<ProgramIndex, Nanos> = HashMap::new();
    for span in frame.spans.iter().filter(|_| frame.spans_left_out == 0) {
        *times.entry(span.program).or_default() += span.duration;
    }
    let mut programs: Vec<_> = frame.calls.iter().map(|&(index, calls)| (times.get(&index), calls, index)).collect();
    programs.sort_by(|a, b| b.cmp(a));
    let row = |(time, calls, index): (Option<&Nanos>, u64, ProgramIndex)| {
        Some((*ranks.get(profile.programs.id(index))?, calls, short(time.map(|time| time.as_millis()))))
    };
    programs.into_iter().filter_map(row).collect()
}
