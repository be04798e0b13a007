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
    nanos_per_call: Option<f64>,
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
                let mean = usage.nanos_per_call.get_or_insert(sample);
                *mean += SAMPLE_WEIGHT * (sample - *mean);
            }
        }
    }

    /// Nanoseconds a frame, most first. Programs that have had no time, or have stopped drawing, are left out.
    pub fn costs(&self) -> Vec<(ProgramIndex, f64)> {
        let in_use =
            self.programs.iter().filter(|(_, usage)| (self.frames - usage.last_frame) as f64 <= 1.0 / FRAME_WEIGHT);
        let cost = |(&index, usage): (&ProgramIndex, &Usage)| {
            Some((index, usage.nanos_per_call? * usage.calls_at(self.frames)))
        };
        let mut costs: Vec<_> = in_use.filter_map(cost).collect();
        costs.sort_by(|a, b| b.1.total_cmp(&a.1));
        costs
    }
}
