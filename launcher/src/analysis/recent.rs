//! What the programs have cost lately, for choices that are made while the game runs.

use std::collections::BTreeMap;

use super::frame::Frame;
use super::programs::ProgramIndex;

/// The part of a mean that each new frame, and each new sample, takes over.
const FRAME_WEIGHT: f64 = 1.0 / 16.0;
const SAMPLE_WEIGHT: f64 = 0.25;

#[derive(Default)]
pub struct Recent {
    frames: u64,
    programs: BTreeMap<ProgramIndex, Usage>,
}

#[derive(Default)]
struct Usage {
    /// As it was in the last frame that it drew in.
    calls_per_frame: f64,
    last_frame: u64,
    /// In usual frames, and in late ones. Those may hold a compile, so they count only where there are no others.
    nanos_per_call: [Option<f64>; 2],
}

impl Usage {
    fn calls_at(&self, frame: u64) -> f64 {
        self.calls_per_frame * (1.0 - FRAME_WEIGHT).powf((frame - self.last_frame) as f64)
    }
}

impl Recent {
    pub fn add(&mut self, frame: &Frame) {
        if !frame.standing.is_play() {
            return;
        }
        self.frames += 1;
        for &(index, calls) in &frame.work.program_calls {
            let usage = self.programs.entry(index).or_default();
            (usage.calls_per_frame, usage.last_frame) =
                (usage.calls_at(self.frames) + FRAME_WEIGHT * calls as f64, self.frames);
            let timed = frame.times().and_then(|times| times.programs.get(&index));
            if let Some(timed) = timed.filter(|timed| timed.calls > 0 && !frame.work.first_uses.contains(&index)) {
                let sample = timed.time.0 as f64 / timed.calls as f64;
                let mean = usage.nanos_per_call[usize::from(frame.standing.is_late)].get_or_insert(sample);
                *mean += SAMPLE_WEIGHT * (sample - *mean);
            }
        }
    }

    /// Nanoseconds a frame, most first. Programs that have had no time, or have stopped drawing, are left out.
    pub fn costs(&self) -> Vec<(ProgramIndex, f64)> {
        let in_use =
            self.programs.iter().filter(|(_, usage)| (self.frames - usage.last_frame) as f64 <= 1.0 / FRAME_WEIGHT);
        let cost = |(&index, usage): (&ProgramIndex, &Usage)| {
            let [usual, late] = usage.nanos_per_call;
            Some((index, usual.or(late)? * usage.calls_at(self.frames)))
        };
        let mut costs: Vec<_> = in_use.filter_map(cost).collect();
        costs.sort_by(|a, b| b.1.total_cmp(&a.1));
        costs
    }
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::{Builtin, Nanos};

    use super::*;
    use crate::analysis::{FrameTimes, Timed};

    #[test]
    fn a_stall_makes_no_program_the_slowest_unless_it_stalls_every_time() {
        let [steady, stalling] = [0, 1].map(|at| ProgramIndex::from(Builtin::ALL[at]));
        for (stalls, slowest) in [(1, steady), (4, stalling)] {
            let mut recent = Recent::default();
            for is_late in (0..4).map(|number| number < stalls) {
                let timed = |millis| Timed { time: Nanos::from_millis(millis), calls: 1, ..Timed::default() };
                let programs = [(steady, timed(10)), (stalling, timed(if is_late { 90 } else { 1 }))].into();
                let mut frame =
                    Frame { timing: Some(FrameTimes { programs, ..FrameTimes::default() }), ..Frame::default() };
                (frame.work.program_calls, frame.standing.is_late) = (vec![(steady, 1), (stalling, 1)], is_late);
                recent.add(&frame);
            }
            assert!(recent.costs()[0].0 == slowest, "with {stalls} stalls");
        }
    }
}
