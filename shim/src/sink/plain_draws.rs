//! Counts draws in a frame that is not timed, with as little work as can be at each call.

use crate::wire::{Builtin, ProgramKey, ScopeKey};

/// Draws in one scope that are not yet in a tally. A switch of program is only noted: adding to the tally at each one
/// would cost a game on the no-op driver 1% more.
pub struct PlainDraws {
    /// Whether a draw needs nothing but to be counted.
    is_on: bool,
    /// Counts down to the draw that gets a closer look. It is 0 while off, so that a draw makes one test for both.
    left: i64,
    scope: ScopeKey,
    /// The index in `runs` of the program in use.
    last: u8,
    /// Each program in turn, and `left` before its first draw.
    runs: [(ProgramKey, u32); 256],
}

impl PlainDraws {
    pub fn new() -> Self {
        Self { is_on: false, left: 0, scope: ScopeKey::ROOT, last: 0, runs: [(Builtin::Unattributed.key(), 0); _] }
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    /// [`Self::try_add`] will take `stride` draws. Earlier draws must have been drained.
    pub fn begin(&mut self, program: ProgramKey, scope: ScopeKey, stride: u32) {
        (self.is_on, self.left, self.scope, self.last, self.runs[0]) =
            (true, stride.into(), scope, 0, (program, stride));
    }

    /// Earlier draws must have been drained.
    #[inline(always)]
    pub fn end(&mut self) {
        (self.is_on, self.left, self.last, self.runs[0].1) = (false, 0, 0, 0);
    }

    #[inline(always)]
    pub fn add(&mut self) {
        self.left -= 1;
    }

    /// After a failure, [`Self::take_back`] must come next. Undoing it here would add an instruction to every draw.
    #[inline(always)]
    pub fn try_add(&mut self) -> bool {
        self.add();
        self.left >= 0
    }

    pub fn take_back(&mut self) {
        self.left += 1;
    }

    /// Gives the draws from here on to `program`. `None`, with nothing changed, if there is no room to note that.
    #[inline(always)]
    pub fn try_switch(&mut self, program: ProgramKey) -> Option<()> {
        self.last = self.last.checked_add(1)?;
        self.runs[usize::from(self.last)] = (program, self.left as u32);
        Some(())
    }

    /// Hands over the draws of each run, if there are any draws. Returns their scope and their sum.
    #[inline(always)]
    pub fn drain(&mut self, mut take: impl FnMut(ProgramKey, u32)) -> Option<(ScopeKey, u32)> {
        let ((mut program, mut start), left) = (self.runs[0], self.left as u32);
        let draws = Some(start.wrapping_sub(left)).filter(|&draws| draws > 0)?;
        for &(next, end) in &self.runs[1..usize::from(self.last) + 1] {
            take(program, start.wrapping_sub(end));
            (program, start) = (next, end);
        }
        take(program, start.wrapping_sub(left));
        (self.last, self.runs[0]) = (0, (program, left));
        Some((self.scope, draws))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_draw_goes_to_the_program_in_use(steps in prop::collection::vec((0..5u32, 0..3u32, 0..400), 0..900)) {
            let (mut plain, mut truth, mut counted, mut sum) = (PlainDraws::new(), [0; 5], [0; 5], 0);
            plain.begin(ProgramKey(0), ScopeKey::ROOT, 100);
            let mut drain = |plain: &mut PlainDraws| {
                sum += plain.drain(|program, draws| counted[program.0 as usize] += draws).map_or(0, |(_, all)| all);
            };
            for (program, draws, luck) in steps {
                if plain.try_switch(ProgramKey(program)).is_none() {
                    drain(&mut plain);
                    plain.begin(ProgramKey(program), ScopeKey::ROOT, 100);
                }
                if luck == 0 {
                    drain(&mut plain);
                }
                (0..draws).for_each(|_| plain.add());
                truth[program as usize] += draws;
            }
            drain(&mut plain);
            prop_assert_eq!((counted, sum), (truth, truth.iter().sum()));
        }
    }
}
