//! Each program's time over the run, in blocks of frames that grow so that their number stays bounded.

use super::rows::SeriesRow;
use super::{Frame, ProgramIndex};

const MAX_BLOCKS: usize = 256;

#[derive(Default)]
pub struct Series {
    /// A block holds 2 to this power of frames.
    doublings: u32,
    blocks: Vec<Block>,
    /// By program, then block: weighted nanoseconds, or `NaN` where the program did not run.
    times: Vec<Vec<f64>>,
}

#[derive(Clone, Copy)]
struct Block {
    first_frame: u64,
    frames: u64,
    measured_frames: u64,
    weight: f64,
}

fn sum_of_known(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { a.max(b) } else { a + b }
}

impl Series {
    pub fn add(&mut self, frame: &Frame) {
        if self.blocks.len() == MAX_BLOCKS && self.last_is_full() {
            self.join_pairs();
        }
        if self.last_is_full() {
            self.blocks.push(Block { first_frame: frame.number, frames: 0, measured_frames: 0, weight: 0.0 });
        }
        let index = self.blocks.len() - 1;
        let block = &mut self.blocks[index];
        block.frames += 1;
        let Some(timing) = &frame.timing else { return };
        block.measured_frames += 1;
        block.weight += f64::from(timing.weight);
        for (program, &(time, _)) in &timing.programs {
            self.times.resize(self.times.len().max(program.as_usize() + 1), Vec::new());
            let times = &mut self.times[program.as_usize()];
            times.resize(index + 1, f64::NAN);
            times[index] = sum_of_known(times[index], timing.weighted(time));
        }
    }

    fn last_is_full(&self) -> bool {
        self.blocks.last().is_none_or(|block| block.frames == 1 << self.doublings)
    }

    fn join_pairs(&mut self) {
        self.doublings += 1;
        let join = |pair: &[Block]| Block {
            first_frame: pair[0].first_frame,
            frames: pair[0].frames + pair[1].frames,
            measured_frames: pair[0].measured_frames + pair[1].measured_frames,
            weight: pair[0].weight + pair[1].weight,
        };
        self.blocks = self.blocks.chunks(2).map(join).collect();
        for times in &mut self.times {
            *times = times.chunks(2).map(|pair| pair.iter().copied().fold(f64::NAN, sum_of_known)).collect();
        }
    }

    pub fn rows(&self, program: ProgramIndex, id: &str) -> impl Iterator<Item = SeriesRow> {
        let times = self.times.get(program.as_usize()).into_iter().flatten();
        self.blocks.iter().zip(times).filter(|(_, time)| !time.is_nan()).map(move |(block, time)| SeriesRow {
            program: id.to_owned(),
            first_frame: block.first_frame,
            frames: block.frames,
            gpu_ms_per_frame: Some(time / block.weight / 1e6),
            measured_frames: block.measured_frames,
        })
    }
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::{Builtin, Nanos};
    use proptest::prelude::*;

    use super::*;
    use crate::profile::FrameTimes;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_block_holds_the_mean_of_its_frames(millis in proptest::collection::vec(0..4u64, 1..1_200)) {
            let (mut series, program) = (Series::default(), ProgramIndex::from(Builtin::Clear));
            for (number, &time) in (7..).zip(&millis) {
                let programs = (time > 0).then_some((program, (Nanos::from_millis(time), 0))).into_iter().collect();
                let timing = Some(FrameTimes { weight: 1, programs, ..FrameTimes::default() });
                series.add(&Frame { number, timing, ..Frame::default() });
            }
            let rows: Vec<_> = series.rows(program, "op-clear").collect();
            prop_assert!(rows.len() <= MAX_BLOCKS);
            let mut total = 0;
            for row in rows {
                let sum: u64 = millis[row.first_frame as usize - 7..][..row.frames as usize].iter().sum();
                prop_assert!((row.gpu_ms_per_frame.unwrap() - sum as f64 / row.frames as f64).abs() < 1e-9);
                total += sum;
            }
            prop_assert_eq!(total, millis.iter().sum::<u64>());
        }
    }
}
