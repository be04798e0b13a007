//! Decides which calls end a frame.
//!
//! A frame is a round of presents. One surface is the main one, and its present ends the round. A surface that
//! presents twice in a round is faster, and takes over. A boundary that the game marks counts as a present to a
//! surface of its own. Until something presents, the call that repeats ends frames.

use crate::wire::FrameEnd;

/// A call that has come once gives way to a lesser one that has come this often since.
const PATIENCE: u32 = 16;
const MAX_SURFACES: usize = 64;
const BOUNDARY_SURFACE: usize = usize::MAX;

/// Whether a label says that a frame ends. VR runtimes and RenderDoc agree on it.
pub fn is_frame_marker(label: &[u8]) -> bool {
    label.starts_with(b"vr-marker,frame_end")
}

pub struct FrameEnds {
    asked: FrameEnd,
    main: Option<usize>,
    /// The others that have presented in this round, and all that ever have.
    in_round: Vec<usize>,
    known: Vec<usize>,
    rounds_alone: u32,
    has_presented: bool,
    /// The call that ends frames while nothing presents, and how many lesser ones have come since it last did.
    repeating: FrameEnd,
    passed_over: u32,
    counts: [u32; 3],
}

/// A flush may come many times in a frame, and a readback seldom does.
fn rank(call: FrameEnd) -> usize {
    match call {
        FrameEnd::Readback => 2,
        FrameEnd::Finish => 1,
        _ => 0,
    }
}

impl FrameEnds {
    pub fn new(asked: FrameEnd) -> Self {
        let (main, in_round, known, rounds_alone, has_presented, passed_over, counts) = Default::default();
        let repeating = FrameEnd::Flush;
        Self { asked, main, in_round, known, rounds_alone, has_presented, repeating, passed_over, counts }
    }

    /// The game has shown that it is going to present.
    pub fn expect_presents(&mut self) {
        if !std::mem::replace(&mut self.has_presented, true) {
            self.forget_main();
        }
    }

    /// Whether a frame that this call has ended stands only if the game never presents.
    pub fn is_provisional(&self, call: FrameEnd) -> bool {
        self.asked == FrameEnd::Auto && !matches!(call, FrameEnd::Present | FrameEnd::Boundary)
    }

    /// Whether the call ends a frame. `source` is the surface of a present, and the context of any other call, which
    /// must have drawn since its last one.
    pub fn ends_frame(&mut self, call: FrameEnd, source: usize) -> bool {
        match (self.asked, call) {
            (FrameEnd::Auto, FrameEnd::Present | FrameEnd::Boundary) => {
                self.expect_presents();
                self.ends_round(if call == FrameEnd::Present { source } else { BOUNDARY_SURFACE })
            }
            (_, FrameEnd::Boundary) => false,
            (FrameEnd::Auto, _) => !self.has_presented && self.repeats(call) && self.ends_round(source),
            (FrameEnd::Present, _) | (_, FrameEnd::Present) => self.asked == call,
            (FrameEnd::Submit, _) => self.ends_round(source),
            (asked, _) => asked == call && self.ends_round(source),
        }
    }

    /// The main surface is gone.
    pub fn forget_main(&mut self) {
        (self.main, self.rounds_alone) = (None, 0);
    }

    fn ends_round(&mut self, source: usize) -> bool {
        let is_new = !self.known.contains(&source);
        if is_new {
            self.known.truncate(MAX_SURFACES - 1);
            self.known.insert(0, source);
        }
        // A new window after a single one may have replaced it, as a game's does its splash screen.
        let takes_over = self.in_round.contains(&source) || is_new && self.rounds_alone > 1;
        if self.main.is_some_and(|main| main != source) && !takes_over && self.in_round.len() < MAX_SURFACES {
            self.in_round.push(source);
            return false;
        }
        let was_alone = self.in_round.is_empty() && self.main.is_none_or(|main| main == source);
        self.rounds_alone = if was_alone { self.rounds_alone.saturating_add(1) } else { 0 };
        self.main = Some(source);
        self.in_round.clear();
        true
    }

    fn repeats(&mut self, call: FrameEnd) -> bool {
        self.counts[rank(call)] = self.counts[rank(call)].saturating_add(1);
        self.passed_over = self.passed_over.saturating_add(1);
        let was_a_one_off = self.counts[rank(self.repeating)] < 2 && self.passed_over >= PATIENCE;
        let is_taken = rank(call) >= rank(self.repeating) || was_a_one_off;
        if is_taken {
            (self.repeating, self.passed_over) = (call, 0);
        }
        is_taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Digits are presents to that surface; `l`, `n`, `r` and `b` are a flush, a finish, a readback and a boundary.
    fn frames(asked: FrameEnd, calls: &str) -> usize {
        let mut ends = FrameEnds::new(asked);
        let ends_frame = |&call: &char| match call {
            'l' => ends.ends_frame(FrameEnd::Flush, 99),
            'n' => ends.ends_frame(FrameEnd::Finish, 99),
            'r' => ends.ends_frame(FrameEnd::Readback, 99),
            'b' => ends.ends_frame(FrameEnd::Boundary, 99),
            surface => ends.ends_frame(FrameEnd::Present, surface as usize),
        };
        calls.chars().filter(ends_frame).count()
    }

    #[test]
    fn a_round_of_windows_is_one_frame() {
        assert_eq!(frames(FrameEnd::Auto, &"123".repeat(100)), 100);
        assert_eq!(frames(FrameEnd::Present, &"123".repeat(100)), 300);
        assert_eq!(frames(FrameEnd::Auto, &"1111111112".repeat(10)), 90);
        assert_eq!(frames(FrameEnd::Auto, &"2111111111".repeat(10)), 90);
        assert_eq!(frames(FrameEnd::Auto, "1111122222"), 10);
        assert_eq!(frames(FrameEnd::Auto, &"bnn1".repeat(100)), 100);
    }

    #[test]
    fn without_presents_the_call_that_repeats_ends_frames() {
        assert_eq!(frames(FrameEnd::Auto, &"rlln".repeat(100)), 100);
        assert_eq!(frames(FrameEnd::Auto, &("r".to_owned() + &"n".repeat(100))), 102 - PATIENCE as usize);
        assert_eq!(frames(FrameEnd::Auto, &"1nr".repeat(100)), 100);
        assert_eq!(frames(FrameEnd::Flush, &"1lln".repeat(100)), 200);
        assert_eq!(frames(FrameEnd::Submit, &"1lnr".repeat(100)), 300);
    }
}
