//! Which resources grow, and which come and go in every frame.
//!
//! They are judged by the call that made them, since what one call leaks may be of any size.

use std::ops::Range;

use super::growth::{Stretch, per_load};
use super::rows::{Churn, Leak, MemoryRow, Resources};
use super::series::Series;
use crate::capture::memory::{Kind, Level, total};

const MAX_FINDINGS: usize = 16;
/// Less growth in all is in the figures, and is no finding.
const MIN_LEAK: f64 = 65_536.0;
/// The part of the frames that counts as every one, and the fewest that can show it.
const EVERY: f64 = 0.9;
const MIN_FRAMES: u64 = 16;

/// Of a row or a maker.
#[derive(Default)]
pub struct Account {
    pub series: Series,
    /// Over play: the bytes uploaded, and the resources made and deleted.
    pub in_play: [u64; 3],
    /// The frames of play that made any, and that deleted any.
    frames: [u64; 2],
    /// Its count and its bytes.
    held: [u64; 2],
    /// Of the open frame.
    uploaded: u64,
    has_changed: [bool; 2],
}

/// What one line of the game makes, of one kind.
#[derive(Default)]
pub struct Maker {
    pub account: Account,
    pub rows: Vec<usize>,
}

pub struct Stretches {
    /// Longest first, each with whether it is mostly play.
    pub tails: Vec<(bool, Stretch)>,
    pub phases: Vec<(u32, Stretch)>,
    /// The frames between loads.
    pub visits: Vec<Range<usize>>,
}

type Rows = [(MemoryRow, Account, usize)];

impl Account {
    /// One of its groups, which held `old`, is now at `level`.
    pub fn add(&mut self, old: [u64; 2], level: &Level, is_play: bool) {
        let new = [level.count, level.bytes];
        self.held = [0, 1].map(|at| self.held[at].saturating_sub(old[at]).saturating_add(new[at]));
        self.uploaded = self.uploaded.saturating_add(level.uploaded);
        if is_play {
            let flows = [level.uploaded, level.made, level.deleted];
            self.in_play = [0, 1, 2].map(|at| self.in_play[at].saturating_add(flows[at]));
            self.has_changed = [0, 1].map(|at| self.has_changed[at] || flows[at + 1] > 0);
        }
    }

    pub fn end_frame(&mut self, at: [usize; 2]) {
        self.series.set(at, self.held[0], self.held[1], std::mem::take(&mut self.uploaded));
        self.frames = [0, 1].map(|at| self.frames[at] + u64::from(std::mem::take(&mut self.has_changed[at])));
    }
}

impl Maker {
    /// Its rate, and the rows that have a part in that, each with its own.
    fn growth(&self, rows: &Rows, stretch: &Stretch) -> Option<(f64, Vec<(usize, f64)>)> {
        let (own, series) = (&self.account.series, |row: usize| &rows[row].1.series);
        self.has_more(rows, stretch.frames.start, stretch.frames.end).then_some(())?;
        if let Some(rate) = stretch.growth(own) {
            let part = |&row: &usize| (row, stretch.growth(series(row)).unwrap_or_else(|| stretch.slope(series(row))));
            return Some((rate, self.rows.iter().map(part).filter(|(_, rate)| *rate > 0.0).collect()));
        }
        // What a wrapper makes for others may hide a leak. But a row that only takes the place of other rows is none.
        let steady = Vec::from_iter(self.rows.iter().filter_map(|&row| Some((row, stretch.growth(series(row))?))));
        let rate: f64 = steady.iter().map(|(_, rate)| rate).sum();
        (rate > 0.0 && stretch.slope(own) >= rate / 2.0).then_some((rate, steady))
    }

    /// An allocation's bytes are those that are unbound, which grow as things are freed. So its count must grow too.
    fn has_more(&self, rows: &Rows, start: usize, end: usize) -> bool {
        let count = |edge| self.account.series.before(edge).count;
        rows[self.rows[0]].0.kind != Kind::Allocation.name() || count(end) > count(start)
    }

    fn leak(&self, rows: &Rows, stretches: &Stretches) -> Option<Leak> {
        let leak = |which: Vec<usize>, end: usize| {
            let points = Vec::from_iter(which.iter().map(|&row| rows[row].1.series.before(end)));
            let resources = Resources::of(&Vec::from_iter(which.iter().map(|&row| &rows[row].0)));
            let (count, bytes) = (total(points.iter().map(|it| it.count)), total(points.iter().map(|it| it.bytes)));
            Leak { resources, count, bytes, ..Leak::default() }
        };
        let through = |stretch: &Stretch, phase: Option<u32>| {
            let (rate, parts) =
                self.growth(rows, stretch).filter(|it| it.0 * stretch.frames.len() as f64 >= MIN_LEAK)?;
            // A loading screen may pass for a phase of play, but it loads things of every shape.
            let is_alike =
                parts.iter().any(|&(row, own)| own >= rate / 2.0 && stretch.growth(&rows[row].1.series).is_some());
            let found = leak(parts.into_iter().map(|(row, _)| row).collect(), stretch.frames.end);
            (phase.is_none() || is_alike).then_some(Leak { bytes_per_frame: Some(rate), phase, ..found })
        };
        let by_loads = || {
            let ((bytes, start), end) =
                (per_load(&stretches.visits, &self.account.series)?, stretches.visits.last()?.end);
            let has_grown =
                |&row: &usize| rows[row].1.series.before(end).bytes > rows[row].1.series.before(start).bytes;
            let found = leak(self.rows.iter().copied().filter(has_grown).collect(), end);
            (2.0 * bytes >= MIN_LEAK && self.has_more(rows, start, end))
                .then_some(Leak { bytes_per_load: Some(bytes), ..found })
        };
        let to_end = || stretches.tails.iter().filter(|tail| tail.0).find_map(|(_, stretch)| through(stretch, None));
        let in_phase = || stretches.phases.iter().find_map(|(number, stretch)| through(stretch, Some(*number)));
        by_loads().or_else(to_end).or_else(in_phase)
    }
}

/// Gives each row its growth up to the last frame, and returns that of all. `None` in too short a run.
pub fn set_growth(rows: &mut Rows, makers: &[Maker], stretches: &Stretches) -> Option<f64> {
    stretches.tails.first()?;
    rows.iter_mut().for_each(|(row, ..)| row.growth_bytes_per_frame = Some(0.0));
    let mut all = 0.0;
    for maker in makers {
        let (rate, parts) = stretches.tails.iter().find_map(|(_, tail)| maker.growth(rows, tail)).unwrap_or_default();
        parts.into_iter().for_each(|(row, rate)| rows[row].0.growth_bytes_per_frame = Some(rate));
        all += rate;
    }
    Some(all)
}

pub fn leaks(rows: &Rows, makers: &[Maker], stretches: &Stretches) -> Vec<Leak> {
    let mut leaks = Vec::from_iter(makers.iter().filter_map(|maker| maker.leak(rows, stretches)));
    leaks.sort_by_key(|leak| std::cmp::Reverse(leak.bytes));
    leaks.truncate(MAX_FINDINGS);
    leaks
}

pub fn churn(rows: &Rows, makers: &[Maker], frames: u64) -> Vec<Churn> {
    let is_constant = |maker: &&Maker| maker.account.frames.iter().all(|&some| some as f64 >= EVERY * frames as f64);
    let churn = |maker: &Maker| {
        let busy = maker.rows.iter().map(|&row| &rows[row]).filter(|(_, account, _)| account.in_play[2] > 0);
        let per_frame = maker.account.in_play[1].min(maker.account.in_play[2]) as f64 / frames as f64;
        Churn { resources: Resources::of(&Vec::from_iter(busy.map(|(row, ..)| row))), per_frame }
    };
    let mut all = Vec::from_iter(makers.iter().filter(|_| frames >= MIN_FRAMES).filter(is_constant).map(churn));
    all.sort_by(|a, b| b.per_frame.total_cmp(&a.per_frame));
    all.truncate(MAX_FINDINGS);
    all
}
