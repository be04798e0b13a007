//! The frame times of the last seconds, in columns.

use std::collections::VecDeque;

use fips_shim::wire::Nanos;

use crate::analysis::{Class, Frame};
use crate::record::Profile;
use crate::stats::median;

pub const COLUMNS: usize = 120;
/// A longer frame has a column to itself.
const COLUMN_TIME: Nanos = Nanos::from_millis(50);

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Play,
    Loading,
    Hitch,
}

pub struct Column {
    start: Nanos,
    frames: std::ops::Range<u64>,
    /// Of its longest frame.
    pub millis: f64,
    pub kind: Kind,
}

#[derive(Default)]
pub struct Graph(pub VecDeque<Column>);

impl Graph {
    pub fn add(&mut self, frame: &Frame) {
        let Some(length) = frame.length() else { return };
        // A frame that timing has slowed would look like a hitch.
        let is_told = !frame.standing.is_slowed;
        if self.0.back().is_none_or(|last| is_told && frame.start - last.start >= COLUMN_TIME) {
            self.0.drain(..(self.0.len() + 1).saturating_sub(COLUMNS));
            self.0.push_back(Column {
                start: frame.start,
                frames: frame.number..frame.number,
                millis: 0.0,
                kind: Kind::Play,
            });
        }
        let Some(column) = self.0.back_mut() else { return };
        column.frames.end = frame.number + 1;
        column.millis = column.millis.max(if is_told { length.as_millis() } else { 0.0 });
        if frame.standing.class == Class::Loading {
            column.kind = Kind::Loading;
        }
    }

    /// The hitches are those of the report, which takes one back if the frames after it turn out to be as slow.
    pub fn mark_hitches(&mut self, profile: &Profile) {
        self.0.iter_mut().filter(|column| column.kind == Kind::Hitch).for_each(|column| column.kind = Kind::Play);
        for hitch in &profile.recent.report.hitches {
            let at = self.0.partition_point(|column| column.frames.end <= hitch.frame);
            if let Some(column) = self.0.get_mut(at).filter(|column| column.frames.contains(&hitch.frame)) {
                (column.kind, column.millis) = (Kind::Hitch, column.millis.max(hitch.ms));
            }
        }
    }

    /// The time at its top edge: a round figure, with room above the usual column.
    pub fn top(&self) -> f64 {
        let usual = median(self.0.iter().map(|column| column.millis).filter(|&millis| millis > 0.0)).unwrap_or(10.0);
        let rounds = (-2..6).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
        rounds.into_iter().find(|&round| round >= 1.5 * usual).unwrap_or(usual)
    }
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::Role;

    use super::*;
    use crate::analysis::Latest;

    #[test]
    fn a_hitch_is_marked_and_a_frame_that_timing_slowed_is_not_drawn() {
        let (mut graph, mut profile, mut start) = (Graph::default(), Profile::default(), Nanos::ZERO);
        let mut latest = Latest::default();
        for number in 0..2_000 {
            let (role, millis) = if number % 40 == 7 { (Role::Timed { weight: 40 }, 30) } else { (Role::Counted, 10) };
            let length = Nanos::from_millis(if number == 1_900 { 90 } else { millis });
            latest.add(Frame { number, start, duration: Some(length), role, ..Frame::default() });
            start += length;
        }
        latest.show_new(&mut |frame| graph.add(frame));
        profile.review(&mut latest);
        graph.mark_hitches(&profile);
        let unusual =
            graph.0.iter().map(|column| (column.kind, column.millis)).filter(|&column| column != (Kind::Play, 10.0));
        assert_eq!((Vec::from_iter(unusual), graph.0.len(), graph.top()), (vec![(Kind::Hitch, 90.0)], COLUMNS, 20.0));
    }
}
