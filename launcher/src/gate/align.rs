//! Lines the runs up, so that like is compared with like.
//!
//! Two runs are pinned together wherever both change phase in the same way. Between two pins a game goes by frames, and
//! the longer side is cut short, or by the clock, and the frames are spread evenly. A phase that the other run has nothing
//! like is left out.

use std::ops::Range;

use super::input::{Block, SavedRun, Side};
use super::matching::Pair;
use crate::analysis::rows::PhaseKind;

/// Two phases, or two changes of phase, are alike if they have this much in common.
const ALIKE: f64 = 0.5;
/// The slowest programs tell phases apart.
const MAX_PROGRAMS: usize = 64;
/// Runs of one game seldom have quite as many frames.
const NOTED_PCT: f64 = 5.0;

/// One block of the base's first run, and the blocks of every run that show the same play.
#[derive(Clone)]
pub struct Cell {
    pub frames: f64,
    /// It rises at each pin.
    pub phase: usize,
    /// By side and run.
    pub blocks: [Vec<Range<usize>>; 2],
}

struct Phase {
    blocks: Range<usize>,
    ms: f64,
    /// Each paired program's milliseconds per frame.
    times: Vec<f64>,
}

pub fn blocks(run: &SavedRun) -> &[Block] {
    run.series.as_ref().map_or(&[], |series| &series.blocks)
}

/// Empty unless every run has a series.
pub fn cells(sides: [&Side; 2], pairs: &[Pair]) -> Vec<Cell> {
    let runs = || sides.iter().flat_map(|side| &side.runs);
    if runs().any(|run| blocks(run).is_empty()) {
        return Vec::new();
    }
    let ids = Vec::from_iter(pairs.iter().map(Pair::ids).filter(|ids| !ids.contains(&"")).take(MAX_PROGRAMS));
    let has_phases = runs().all(|run| !run.phases.is_empty());
    let phases =
        |side: usize, run: &SavedRun| phases(run, &Vec::from_iter(ids.iter().map(|ids| ids[side])), has_phases);
    let (first, own) = (&sides[0].runs[0], phases(0, &sides[0].runs[0]));
    let places = [0, 1]
        .map(|side| Vec::from_iter(sides[side].runs.iter().map(|run| place([first, run], [&own, &phases(side, run)]))));
    let cell = |(at, block): (usize, &Block)| {
        let [base, new] =
            places.each_ref().map(|side| side.iter().map(|run| Some(run[at].clone()?.1)).collect::<Option<_>>());
        Some(Cell { frames: block.frames.max(1) as f64, phase: places[1][0][at].as_ref()?.0, blocks: [base?, new?] })
    };
    blocks(first).iter().enumerate().filter_map(cell).collect()
}

/// Says so if the frames that are compared are not nearly all.
pub fn note(sides: [&Side; 2], cells: &[Cell]) -> Option<String> {
    let [base, new] = [0, 1].map(|side| {
        let (all, mut own) =
            (blocks(&sides[side].runs[0]), Vec::from_iter(cells.iter().flat_map(|cell| cell.blocks[side][0].clone())));
        own.dedup();
        let frames = |indices: Vec<usize>| indices.iter().map(|&at| all[at].frames as f64).sum::<f64>();
        100.0 - 100.0 * frames(own) / frames((0..all.len()).collect())
    });
    (!cells.is_empty() && base.max(new) > NOTED_PCT).then(|| {
        format!("{base:.0}% of the base's play and {new:.0}% of the new side's have no like on the other side, and are left out")
    })
}

fn phases(run: &SavedRun, ids: &[&str], has_phases: bool) -> Vec<Phase> {
    let blocks = blocks(run);
    let phase = |range: Range<usize>, ms: f64| {
        let time = |id: &&str| {
            Some(run.series.as_ref()?.times.get(*id)?[range.clone()].iter().sum::<f64>() / range.len() as f64)
        };
        Phase { times: ids.iter().map(|id| time(id).unwrap_or(0.0)).collect(), blocks: range, ms }
    };
    // A block may begin in the loading before its play.
    let at = |frame: u64| blocks.partition_point(|block| block.end_frame <= frame);
    let (play, mut phases) = (run.phases.iter().filter(|row| has_phases && row.kind == PhaseKind::Play), Vec::new());
    for row in play {
        let start = at(row.first_frame).max(phases.last().map_or(0, |last: &Phase| last.blocks.end));
        let end = blocks.partition_point(|block| block.first_frame <= row.last_frame());
        phases.extend((start < end).then(|| phase(start..end, row.ms)));
    }
    let ms = run.info.as_ref().and_then(|info| Some(info.frame_ms?.mean * info.play_frames() as f64));
    if phases.is_empty() { vec![phase(0..blocks.len(), ms.unwrap_or(1.0))] } else { phases }
}

impl Phase {
    /// Whether most of each one's time is in programs that the other draws too. How long they take does not count.
    fn is_like(&self, other: &Self) -> bool {
        let shared = |own: &Self| -> f64 {
            (0..own.times.len())
                .filter(|&at| self.times[at] > 0.0 && other.times[at] > 0.0)
                .map(|at| own.times[at])
                .sum()
        };
        [self, other].iter().all(|own| shared(own) > ALIKE * own.times.iter().sum::<f64>())
    }

    fn change_to(&self, next: &Self) -> Vec<f64> {
        let total: f64 = self.times.iter().chain(&next.times).sum();
        self.times.iter().zip(&next.times).map(|(before, after)| (after - before) / total).collect()
    }
}

/// The places before which both lists are pinned: the most alike changes that keep their order.
fn pins(phases: &[Vec<&Phase>; 2]) -> Vec<[usize; 2]> {
    let [base, new] = phases.each_ref().map(|all| Vec::from_iter(all.windows(2).map(|two| two[0].change_to(two[1]))));
    let worth = |b: usize, n: usize| -> f64 {
        base[b].iter().zip(&new[n]).map(|(base, new)| ALIKE * (base.abs() + new.abs()) - (base - new).abs()).sum()
    };
    let mut best = vec![vec![0.0f64; new.len() + 1]; base.len() + 1];
    for (b, n) in (0..base.len()).rev().flat_map(|b| (0..new.len()).rev().map(move |n| (b, n))) {
        best[b][n] = best[b + 1][n].max(best[b][n + 1]).max(best[b + 1][n + 1] + worth(b, n));
    }
    let (mut pins, mut b, mut n) = (vec![[0, 0]], 0, 0);
    while b < base.len() && n < new.len() {
        match (best[b][n] == best[b + 1][n], best[b][n] == best[b][n + 1]) {
            (true, _) => b += 1,
            (_, true) => n += 1,
            _ => {
                (b, n) = (b + 1, n + 1);
                pins.push([b, n]);
            }
        }
    }
    [pins, vec![phases.each_ref().map(Vec::len)]].concat()
}

/// For each block of the first run: the number of pins before it, and the second run's blocks.
fn place(runs: [&SavedRun; 2], phases: [&[Phase]; 2]) -> Vec<Option<(usize, Range<usize>)>> {
    let kept = [0, 1].map(|side| {
        let alike = phases[side].iter().filter(|own| phases[1 - side].iter().any(|other| own.is_like(other)));
        Some(Vec::from_iter(alike)).filter(|alike| !alike.is_empty()).unwrap_or(phases[side].iter().collect())
    });
    let mut places = vec![None; blocks(runs[0]).len()];
    for (phase, pins) in pins(&kept).windows(2).enumerate() {
        let between = [0, 1].map(|side| &kept[side][pins[0][side]..pins[1][side]]);
        // Each block, with the frames up to its middle and its end.
        let [base, new] = [0, 1].map(|side| {
            let count = |sum: &mut f64, at: usize| {
                let frames = blocks(runs[side])[at].frames.max(1) as f64;
                *sum += frames;
                Some((at, *sum - frames / 2.0, *sum))
            };
            Vec::from_iter(between[side].iter().flat_map(|phase| phase.blocks.clone()).scan(0.0, count))
        });
        let ms = between.map(|phases| phases.iter().map(|phase| phase.ms).sum::<f64>());
        let more_frames = new[new.len() - 1].2 / base[base.len() - 1].2;
        let scale = if (ms[1] / ms[0]).ln().abs() < more_frames.ln().abs() / 2.0 { more_frames } else { 1.0 };
        for &(at, middle, end) in &base {
            let [first, last] =
                [2.0 * middle - end, end].map(|edge| new.partition_point(|block| block.1 < scale * edge));
            let holder = new.partition_point(|block| block.2 < scale * middle);
            let own =
                if first < last { new.get(first).zip(new.get(last - 1)) } else { new.get(holder).zip(new.get(holder)) };
            places[at] = own.map(|(first, last)| (phase, first.0..last.0 + 1));
        }
    }
    places
}
