//! Guesses whether a command buffer will run only once, where the game does not say.
//!
//! Each thing goes by those that it replaces: a recording by the earlier ones of its command buffer, a new command buffer
//! by those that its pool has freed, and a new pool by those that its device has destroyed.

use super::recording::Recording;
use crate::wire::FrameKey;

/// A command buffer is believed after this many recordings in a row have run once.
pub const SINGLE_USES: u32 = 3;
/// A pool needs more, as a few frames of loading may come before command buffers that are kept.
const FRAMES: u32 = 8;

/// Of a pool's or a device's primaries, and of its secondaries.
#[derive(Clone, Copy, Default)]
pub struct Habits([Habit; 2]);

/// In how many frames a recording that ran once was thrown away, since the last that ran again.
#[derive(Clone, Copy, Default)]
struct Habit {
    frames: u32,
    latest: Option<FrameKey>,
}

impl Habits {
    pub fn note_freed(&mut self, is_secondary: bool, recording: &Recording, frame: FrameKey) {
        let habit = &mut self.0[usize::from(is_secondary)];
        match recording.runs() {
            2.. => *habit = Habit::default(),
            // An upload says nothing of how the game records its frames, and nor does a buffer that has the flag.
            1 if recording.runs_shaders && !recording.is_one_time && habit.latest != Some(frame) => {
                *habit = Habit { frames: habit.frames.saturating_add(1), latest: Some(frame) };
            }
            _ => {}
        }
    }

    pub fn runs_once(&self, is_secondary: bool) -> bool {
        self.0[usize::from(is_secondary)].frames >= FRAMES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each recording is its frame, its runs, and whether it runs shaders.
    fn runs_once(recordings: impl IntoIterator<Item = (u64, u32, bool)>) -> bool {
        let mut habits = Habits::default();
        for (frame, runs, runs_shaders) in recordings {
            let recording = Recording { executions: runs.into(), runs_shaders, ..Recording::default() };
            habits.note_freed(false, &recording, FrameKey(frame));
        }
        assert!(!habits.runs_once(true));
        habits.runs_once(false)
    }

    #[test]
    fn only_drawing_that_is_thrown_away_frame_after_frame_is_a_habit() {
        let frames = || (0..20).map(|frame| (frame, 1, true));
        assert!(runs_once(frames()));
        assert!(!runs_once(frames().chain([(20, 2, true)])), "one was reused");
        assert!(!runs_once((0..20).map(|_| (0, 1, true))), "tables that are drawn while loading");
        assert!(!runs_once((0..20).map(|frame| (frame, 1, false))), "uploads");
    }
}
