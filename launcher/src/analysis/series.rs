//! The run in blocks of frames, which grow so that their number stays bounded.

use fips_shim::wire::{Nanos, Role};

use super::overview::Sum;
use super::rows::{BlockRow, SeriesRow};
use super::{Class, Frame};

const MAX_BLOCKS: u64 = 256;

/// A block holds 2 to this power of frames, once the run has come as far as `position`.
fn doublings(position: u64) -> u32 {
    u64::BITS - (position / MAX_BLOCKS).leading_zeros()
}

/// The block of a frame, once the run has come as far as `latest`. Both count the report's frames from 0.
pub fn block_of(position: u64, latest: u64) -> usize {
    (position >> doublings(latest)) as usize
}

/// An amount for each block.
#[derive(Clone, Default)]
pub struct Blocks {
    latest: u64,
    amounts: Vec<f64>,
}

impl Blocks {
    fn reach(&mut self, position: u64) {
        if let joins @ 1.. = doublings(position).saturating_sub(doublings(self.latest)) {
            self.amounts = self.amounts.chunks(1 << joins).map(|blocks| blocks.iter().sum()).collect();
        }
        self.latest = self.latest.max(position);
    }

    pub fn add(&mut self, position: u64, amount: f64) {
        self.reach(position);
        let block = block_of(position, self.latest);
        self.amounts.resize(self.amounts.len().max(block + 1), 0.0);
        self.amounts[block] += amount;
    }

    pub fn add_all(&mut self, other: &Self, factor: f64) {
        self.reach(other.latest);
        for (block, amount) in (0..).zip(&other.amounts) {
            self.add(block << doublings(other.latest), amount * factor);
        }
    }

    #[cfg(test)]
    pub fn sum(&self) -> f64 {
        self.amounts.iter().sum()
    }
}

#[derive(Default)]
pub struct Series {
    frames: u64,
    blocks: Vec<Block>,
}

#[derive(Clone, Copy, Default)]
struct Block {
    first_frame: u64,
    /// All of them; those of play that were not paused; those of loading that were not; and those timed whole.
    counts: [u64; 4],
    /// By [`Telling`].
    lengths: [Sum; 2],
}

/// The frames of play whose lengths describe a run.
#[derive(Clone, Copy)]
pub enum Telling {
    Untimed,
    Unprobed,
}

impl Series {
    /// Returns the frame's position.
    pub fn add(&mut self, frame: &Frame) -> u64 {
        let position = self.frames;
        self.frames += 1;
        if doublings(position) > doublings(position.saturating_sub(1)) {
            let join = |pair: &[Block]| Block {
                counts: std::array::from_fn(|at| pair[0].counts[at] + pair[1].counts[at]),
                lengths: std::array::from_fn(|at| pair[0].lengths[at].join(pair[1].lengths[at])),
                ..pair[0]
            };
            self.blocks = self.blocks.chunks(2).map(join).collect();
        }
        let block = block_of(position, position);
        self.blocks.resize(block + 1, Block { first_frame: frame.number, ..Block::default() });
        let (is_on, is_loading) = (frame.role != Role::Paused, frame.class == Class::Loading);
        let counted = [true, is_on && !is_loading, is_on && is_loading, frame.timing.is_some()];
        self.blocks[block].counts.iter_mut().zip(counted).for_each(|(count, is)| *count += u64::from(is));
        let tells = [!frame.is_timed(), !matches!(frame.role, Role::Probe | Role::Counters)];
        for (lengths, tells) in self.blocks[block].lengths.iter_mut().zip(tells) {
            *lengths = lengths.join(Sum::of(frame.length().filter(|_| tells && !is_loading)));
        }
        position
    }

    /// With no `telling` frames, the rows have no frame times.
    pub fn block_rows(&self, has_play: bool, telling: Option<Telling>) -> Vec<BlockRow> {
        let row = |block: &Block| {
            let [frames, play, loading, measured_frames] = block.counts;
            let lengths = telling.map(|telling| block.lengths[telling as usize]).unwrap_or_default();
            BlockRow {
                first_frame: block.first_frame,
                frames,
                play_frames: if has_play { play } else { loading },
                measured_frames,
                frame_ms: lengths.mean().map(Nanos::as_millis),
                max_frame_ms: lengths.max().map(Nanos::as_millis),
            }
        };
        self.blocks.iter().map(row).collect()
    }

    /// `times` are nanoseconds of play, or of loading in a run that has no play.
    pub fn rows(&self, name: &str, mut times: Blocks, has_play: bool) -> Vec<SeriesRow> {
        times.reach(self.frames.saturating_sub(1));
        times.amounts.resize(self.blocks.len(), 0.0);
        let mut carried = 0.0;
        let row = |(block, time): (&Block, f64)| {
            let [frames, play, loading, measured_frames] = block.counts;
            let play_frames = if has_play { play } else { loading };
            // Play that was part of a loading frame goes to the next block that has any.
            carried += time;
            (play_frames > 0 && carried > 0.0).then(|| SeriesRow {
                program: name.to_owned(),
                first_frame: block.first_frame,
                frames,
                gpu_ms_per_frame: Some(std::mem::take(&mut carried) / play_frames as f64 / 1e6),
                measured_frames,
                play_frames: Some(play_frames),
            })
        };
        self.blocks.iter().zip(times.amounts).filter_map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_block_holds_the_mean_of_its_frames(millis in proptest::collection::vec(0..4u64, 1..1_200)) {
            let (mut series, mut times) = (Series::default(), Blocks::default());
            for (number, &time) in (7..).zip(&millis) {
                let position = series.add(&Frame { number, ..Frame::default() });
                if time > 0 {
                    times.add(position, time as f64 * 5e5);
                }
            }
            let mut doubled = Blocks::default();
            doubled.add_all(&times, 2.0);
            let rows = series.rows("op-clear", doubled, true);
            prop_assert!(rows.len() as u64 <= MAX_BLOCKS);
            let mut total = 0;
            for row in rows {
                let sum: u64 = millis[row.first_frame as usize - 7..][..row.frames as usize].iter().sum();
                prop_assert!((row.gpu_ms_per_frame.unwrap() - sum as f64 / row.frames as f64).abs() < 1e-9);
                total += sum;
            }
            prop_assert_eq!(total, millis.iter().sum::<u64>());
        }

        #[test]
        fn a_blocks_frame_time_leaves_out_loading_and_slowed_frames(
            frames in proptest::collection::vec((1..50u64, 0..3usize), 1..1_200),
        ) {
            let mut series = Series::default();
            for (number, &(millis, class)) in (0..).zip(&frames) {
                let class = [Class::Usual, Class::Loading, Class::Slowed][class];
                let duration = Some(Nanos::from_millis(millis));
                series.add(&Frame { number, duration, class, role: Role::Counted, ..Frame::default() });
            }
            for row in series.block_rows(true, Some(Telling::Untimed)) {
                let own = &frames[row.first_frame as usize..][..row.frames as usize];
                let usual: Vec<f64> = own.iter().filter(|frame| frame.1 == 0).map(|frame| frame.0 as f64).collect();
                prop_assert_eq!(row.max_frame_ms, usual.iter().copied().reduce(f64::max));
                let sum = row.frame_ms.unwrap_or(0.0) * usual.len() as f64;
                prop_assert!((sum - usual.iter().sum::<f64>()).abs() < 1e-4);
            }
        }
    }
}
