//! Times when frames stopped coming.

use fips_shim::wire::Nanos;

use super::rows::Stall;
use super::{Frame, ProgramIndex, Programs};

pub const MIN_STALL: Nanos = Nanos::from_millis(1_000);
/// A game that is just slow has not stalled.
const TIMES_USUAL: u64 = 10;
const MAX_STALLS: usize = 20;

#[derive(Clone, Copy)]
pub struct Gap {
    /// The frame that was awaited.
    pub frame: u64,
    pub start: Nanos,
    pub length: Nanos,
    pub in_flight: Option<ProgramIndex>,
}

#[derive(Default)]
pub struct Stalls {
    /// The longest, in order.
    ended: Vec<Gap>,
    /// The wait for a frame that has not come.
    pub open: Option<Gap>,
    usual: Nanos,
}

impl Stalls {
    fn is_stall(&self, length: Nanos) -> bool {
        length >= MIN_STALL && length.0 / TIMES_USUAL >= self.usual.0
    }

    pub(super) fn add(&mut self, frame: &Frame) {
        let Some((length, usual)) = frame.length().zip(frame.usual) else { return };
        self.usual = usual;
        if self.is_stall(length) {
            let slowest = frame.times().and_then(|times| times.programs.iter().max_by_key(|(_, timed)| timed.time));
            let measured = slowest.filter(|(_, timed)| timed.time.0 >= length.0 / 2).map(|(&index, _)| index);
            self.ended.push(Gap {
                frame: frame.number,
                start: frame.start,
                length,
                in_flight: measured.or(frame.in_flight),
            });
            let shortest = (0..self.ended.len()).min_by_key(|&index| self.ended[index].length);
            if let Some(index) = shortest.filter(|_| self.ended.len() > MAX_STALLS) {
                self.ended.remove(index);
            }
        }
    }

    pub(super) fn rows(&self, programs: &Programs) -> Vec<Stall> {
        let row = |gap: &Gap, ended| Stall {
            frame: gap.frame,
            start_ms: gap.start.as_millis(),
            ms: gap.length.as_millis(),
            ended,
            program: gap.in_flight.map(|index| programs.id(index).to_owned()),
            label: gap.in_flight.map(|index| programs.label(index).0),
        };
        let open = self.open.iter().filter(|gap| self.is_stall(gap.length));
        self.ended.iter().map(|gap| row(gap, true)).chain(open.map(|gap| row(gap, false))).collect()
    }
}
