//! The run in blocks of frames, by which times are summed and saved.
//!
//! Saved blocks lie on a grid that doubles, so that their number stays bounded, and another begins with each phase of
//! play. The analysis sums by finer ones, which are also cut where the frames that were asked for begin and end.

use std::cmp::Reverse;
use std::ops::Range;

use fips_shim::wire::{Nanos, Role};

use super::frame::Frame;
use super::overview::Sum;
use super::rows::BlockRow;

/// On the grid, and again for phases.
const MAX_BLOCKS: usize = 256;

pub struct Blocks {
    pub all: Vec<Block>,
    rows: Vec<Row>,
}

#[derive(Default)]
pub struct Block {
    start: usize,
    pub is_asked: bool,
    /// The saved block that it is part of.
    pub row: usize,
    /// The phase of play that its play belongs to.
    pub phase: usize,
    /// Its frames of play that were not paused: the usual ones, and the late.
    pub frames: [u64; 2],
}

#[derive(Default)]
struct Row {
    first_frame: u64,
    frames: u64,
    play_frames: u64,
    measured_frames: u64,
    lengths: Sum,
}

impl Blocks {
    /// `play` has the frames of each phase of play.
    pub fn new(frames: usize, play: impl Iterator<Item = Range<usize>>, asked: &Range<usize>) -> Self {
        let size = frames.div_ceil(MAX_BLOCKS).next_power_of_two();
        let mut play = Vec::from_iter(play.skip(1));
        play.sort_by_key(|phase| Reverse(phase.len()));
        let play_starts = play.iter().map(|phase| phase.start);
        let sorted = |mut starts: Vec<usize>| {
            starts.sort_unstable();
            starts.dedup();
            starts
        };
        let saved = sorted((0..frames).step_by(size).chain(play_starts.clone().take(MAX_BLOCKS)).collect());
        let starts = sorted(saved.iter().copied().chain(play_starts).chain([asked.start, asked.end]).collect());
        let block = |start: usize| Block {
            start,
            is_asked: asked.contains(&start),
            row: saved.partition_point(|&other| other <= start) - 1,
            ..Block::default()
        };
        let all = starts.into_iter().filter(|&start| start < frames).map(block).collect();
        Self { all, rows: saved.iter().map(|_| Row::default()).collect() }
    }

    pub fn index_of(&self, position: usize) -> usize {
        self.all.partition_point(|block| block.start <= position) - 1
    }

    /// `phase` is that of a frame that the figures describe.
    pub fn add(&mut self, index: usize, frame: &Frame, phase: Option<usize>) {
        let (block, counts) = (&mut self.all[index], phase.is_some() && frame.role != Role::Paused);
        block.phase = phase.unwrap_or(block.phase);
        block.frames[usize::from(frame.standing.is_late)] += u64::from(counts);
        let Some(row) = self.rows.get_mut(block.row).filter(|_| block.is_asked) else { return };
        row.first_frame = if row.frames == 0 { frame.number } else { row.first_frame };
        (row.frames, row.play_frames) = (row.frames + 1, row.play_frames + u64::from(counts));
        row.measured_frames += u64::from(frame.timing.is_some());
        row.lengths = row.lengths.join(Sum::of(frame.play_length()));
    }

    /// One for each saved block, with no frames if none of it was asked for.
    pub fn rows(&self) -> Vec<BlockRow> {
        let row = |&Row { first_frame, frames, play_frames, measured_frames, lengths }: &Row| BlockRow {
            first_frame,
            frames,
            play_frames,
            measured_frames,
            frame_ms: lengths.mean_ms(),
            max_frame_ms: lengths.max().map(Nanos::as_millis),
            rate_frames: Some(lengths.count),
        };
        self.rows.iter().map(row).collect()
    }
}
