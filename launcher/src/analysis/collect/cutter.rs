//! Cuts the work of a process that does not present into frames.
//!
//! Until a process presents, the shim ends a provisional frame at each flush, finish or readback that may turn out to be
//! the call that repeats. A game makes such calls while it loads, too. So these pieces are joined afterwards: up to the
//! next present if there is one, and otherwise up to each call of the strongest kind that repeats.

use fips_shim::wire::{FrameEnd, Nanos};

use super::open_frame::OpenFrame;

/// Strongest first. A flush may come many times in a frame, and a readback seldom does.
const CALLS: [FrameEnd; 3] = [FrameEnd::Readback, FrameEnd::Finish, FrameEnd::Flush];
/// A call that has come less often does not repeat.
const MIN_FRAMES: u64 = 8;
/// While the game runs, one that has gone on for this long, or for this many pieces, is taken not to present.
const MAX_WAIT: Nanos = Nanos::from_millis(5_000);
const MAX_PIECES: usize = 2_048;

/// Which provisional ends are real.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Rule {
    #[default]
    None,
    Call(FrameEnd),
    /// Not known yet, as the game is still running.
    Undecided,
}

#[derive(Default)]
pub struct Cutter {
    rule: Rule,
    /// One, unless the rule is undecided.
    #[expect(clippy::vec_box, reason = "they come and go in their boxes")]
    pieces: Vec<Box<OpenFrame>>,
    /// By [`CALLS`].
    counts: [u64; 3],
    has_presented: bool,
}

impl Cutter {
    pub fn new(rule: Rule) -> Self {
        Self { rule, ..Self::default() }
    }

    /// The rule that fits all that it has been given.
    pub fn best_rule(&self) -> Rule {
        let repeating = CALLS.into_iter().zip(self.counts).find(|&(_, count)| count >= MIN_FRAMES);
        repeating.filter(|_| !self.has_presented).map_or(Rule::None, |(call, _)| Rule::Call(call))
    }

    /// Takes a frame that has ended, and hands on those that are whole.
    pub fn add(&mut self, piece: Box<OpenFrame>, whole: &mut dyn FnMut(Box<OpenFrame>)) {
        let Some(end) = piece.end else { return };
        match CALLS.iter().position(|&call| call == end.ended_by).filter(|_| end.is_provisional) {
            Some(kind) => self.counts[kind] += 1,
            None => self.has_presented = true,
        }
        if self.rule != Rule::Undecided {
            return self.join(piece, whole);
        }
        self.pieces.push(piece);
        let has_lasted = self.pieces[0].end.is_some_and(|first| end.end - first.end >= MAX_WAIT);
        if self.has_presented || has_lasted && self.best_rule() != Rule::None || self.pieces.len() >= MAX_PIECES {
            self.decide(whole);
        }
    }

    /// Returns the work after the last frame.
    pub fn finish(&mut self, whole: &mut dyn FnMut(Box<OpenFrame>)) -> Option<Box<OpenFrame>> {
        if self.rule == Rule::Undecided {
            self.decide(whole);
        }
        self.pieces.pop()
    }

    fn decide(&mut self, whole: &mut dyn FnMut(Box<OpenFrame>)) {
        self.rule = self.best_rule();
        std::mem::take(&mut self.pieces).into_iter().for_each(|piece| self.join(piece, whole));
    }

    fn join(&mut self, mut piece: Box<OpenFrame>, whole: &mut dyn FnMut(Box<OpenFrame>)) {
        if let Some(mut earlier) = self.pieces.pop() {
            earlier.merge(*piece);
            piece = earlier;
        }
        // A stronger call that is too rare to repeat still stands where the one that repeats would have.
        let strength = |call| CALLS.iter().rev().position(|&known| known == call);
        match (piece.end, self.rule) {
            (Some(end), _) if !end.is_provisional => whole(piece),
            (Some(end), Rule::Call(call)) if strength(end.ended_by) >= strength(call) && piece.work.calls > 0 => {
                whole(piece)
            }
            _ => self.pieces.push(piece),
        }
    }
}
