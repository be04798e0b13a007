//! Chooses the programs to time in a frame that is not timed whole.
//!
//! Frames picked at random miss what is rare or new. The counts do not, so a program is timed when it first turns up,
//! when it has gone untimed for long, and when its calls jump.

use crate::wire::{FrameKey, ProgramKey};

/// A first use may hold a compile, and three more show a cost and its scatter.
const EARLY_SAMPLES: u8 = 4;
/// Calls have jumped if they have doubled or halved, and by at least this many.
const MIN_JUMP: u32 = 8;

#[derive(Default)]
pub struct Watch {
    /// Counts frames from 1. It is 0 while nothing is to be timed, and then nothing is due.
    now: u64,
    /// For how many frames a program may go untimed.
    patience: u64,
    programs: Vec<Entry>,
    /// Those counted in this frame.
    used: Vec<ProgramKey>,
    last_frames_calls: u32,
    /// The programs first timed in this frame.
    first_uses: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The frame from which it is timed.
    due: u64,
    samples: u8,
    jump_due: u64,
    jumps: u8,
    /// In this frame, and in the last one that was timed from its start.
    calls: u32,
    timed_calls: u32,
    is_timed: bool,
    has_jumped: bool,
}

const NEW: Entry =
    Entry { due: 1, samples: 0, jump_due: 1, jumps: 0, calls: 0, timed_calls: 0, is_timed: false, has_jumped: false };

fn is_jump(from: u32, to: u32) -> bool {
    to - from.min(to) >= from.max(MIN_JUMP)
}

/// Counts a sample, and returns the frame in which the next one is due.
fn next_due(samples: &mut u8, now: u64, patience: u64) -> u64 {
    *samples = samples.saturating_add(1);
    now + if *samples < EARLY_SAMPLES { 1 } else { patience }
}

impl Watch {
    /// A `patience` of 0 turns it off for this frame.
    pub fn begin_frame(&mut self, frame: FrameKey, patience: u64) {
        let now = self.now;
        self.last_frames_calls = 0;
        let may_be_loading = std::mem::take(&mut self.first_uses) > 0;
        for program in self.used.drain(..) {
            let entry = &mut self.programs[program.0 as usize];
            let (calls, before) = (std::mem::take(&mut entry.calls), entry.timed_calls);
            self.last_frames_calls = self.last_frames_calls.saturating_add(calls);
            if std::mem::take(&mut entry.is_timed) {
                // Times from loading say nothing of play, so they are not among a program's early samples.
                entry.samples -= u8::from(may_be_loading && (1..EARLY_SAMPLES).contains(&entry.samples));
                entry.due = next_due(&mut entry.samples, now, self.patience);
                if !std::mem::take(&mut entry.has_jumped) {
                    entry.timed_calls = calls;
                }
            } else if entry.jump_due <= now && (is_jump(before, calls) || is_jump(calls, before)) {
                (entry.due, entry.jump_due) = (now, next_due(&mut entry.jumps, now, self.patience));
            }
        }
        (self.now, self.patience) = (if patience == 0 { 0 } else { frame.0 + 1 }, patience);
    }

    #[inline(always)]
    pub fn is_due(&self, program: ProgramKey) -> bool {
        self.programs.get(program.0 as usize).is_none_or(|entry| entry.due <= self.now)
    }

    /// Whether to time its calls from here to the frame's end. It has made at least `calls` in the frame.
    pub fn wants(&mut self, program: ProgramKey, calls: u32) -> bool {
        let (now, patience, entry) = (self.now, self.patience, self.entry(program));
        if entry.due > now && entry.jump_due <= now && is_jump(entry.timed_calls, calls) {
            (entry.due, entry.jump_due, entry.has_jumped) = (now, next_due(&mut entry.jumps, now, patience), true);
        }
        entry.due <= now
    }

    /// Notes that it is timed in this frame. Returns whether this is the first of all its calls to be timed.
    pub fn time(&mut self, program: ProgramKey) -> bool {
        let entry = self.entry(program);
        let is_first = !std::mem::replace(&mut entry.is_timed, true) && entry.samples == 0;
        self.first_uses += u32::from(is_first);
        is_first
    }

    pub fn first_uses(&self) -> u32 {
        self.first_uses
    }

    pub fn count(&mut self, program: ProgramKey, calls: u32) {
        let entry = self.entry(program);
        let is_first = entry.calls == 0 && calls > 0;
        entry.calls = entry.calls.saturating_add(calls);
        if is_first {
            self.used.push(program);
        }
    }

    /// How many draws may pass unseen before [`Self::wants`] is asked again.
    pub fn stride(&self) -> u32 {
        self.last_frames_calls.saturating_add(MIN_JUMP).saturating_mul(2)
    }

    fn entry(&mut self, program: ProgramKey) -> &mut Entry {
        if self.programs.len() <= program.0 as usize {
            self.programs.resize(program.0 as usize + 1, NEW);
        }
        &mut self.programs[program.0 as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames in which a program is timed, and how many of its calls.
    fn timed(patience: u64, calls_in: impl Fn(u64) -> u32) -> Vec<(u64, u32)> {
        let (mut watch, program) = (Watch::default(), ProgramKey(3));
        let frame = |frame| {
            watch.begin_frame(FrameKey(frame), patience);
            let calls = calls_in(frame);
            let timed = (1..=calls).filter(|&call| watch.wants(program, call) && (watch.time(program), true).1).count();
            if calls > 0 {
                watch.count(program, calls);
            }
            (timed > 0).then_some((frame, timed as u32))
        };
        (0..300).filter_map(frame).collect()
    }

    #[test]
    fn a_program_is_timed_when_new_and_when_overdue() {
        assert_eq!(timed(200, |_| 2), [(0, 2), (1, 2), (2, 2), (3, 2), (203, 2)]);
        assert_eq!(timed(1_000, |frame| u32::from(frame % 50 == 49)), [(49, 1), (99, 1), (149, 1), (199, 1)]);
        assert_eq!(timed(0, |frame| frame as u32), []);
    }

    #[test]
    fn a_burst_is_timed_from_where_it_shows_and_a_lasting_change_once_whole() {
        assert_eq!(timed(1_000, |frame| if frame == 100 { 50 } else { 1 })[4..], [(100, 42)]);
        assert_eq!(timed(1_000, |frame| if frame < 100 { 50 } else { 5 })[4..], [(101, 5)]);
    }
}
