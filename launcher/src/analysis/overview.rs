//! Frame times over the whole run, in slices that grow so that their number stays bounded.

use fips_shim::wire::Nanos;

use super::{Class, Frame};

const MAX_SLICES: usize = 8_192;

#[derive(Default)]
pub struct Overview {
    /// A slice holds 2 to this power of frames.
    doublings: u32,
    slices: Vec<Slice>,
}

#[derive(Clone, Copy, Default)]
pub struct Slice {
    pub first_frame: u64,
    pub frames: u64,
    pub start: Nanos,
    pub end: Nanos,
    pub has_loading: bool,
    /// Of the frames of play whose length is the game's own.
    pub lengths: Sum,
    pub busy: Sum,
}

#[derive(Clone, Copy, Default)]
pub struct Sum {
    total: Nanos,
    count: u64,
    max: Nanos,
}

impl Sum {
    pub(super) fn of(value: Option<Nanos>) -> Self {
        value.map_or(Self::default(), |value| Self { total: value, count: 1, max: value })
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self { total: self.total + other.total, count: self.count + other.count, max: self.max.max(other.max) }
    }

    pub fn mean(self) -> Option<Nanos> {
        self.total.0.checked_div(self.count).map(Nanos)
    }

    pub fn max(self) -> Option<Nanos> {
        (self.count > 0).then_some(self.max)
    }
}

impl Slice {
    fn join(self, next: Self) -> Self {
        let (lengths, busy) = (self.lengths.join(next.lengths), self.busy.join(next.busy));
        Self {
            frames: self.frames + next.frames,
            end: self.end.max(next.end),
            has_loading: self.has_loading || next.has_loading,
            lengths,
            busy,
            ..self
        }
    }
}

impl Overview {
    pub(super) fn add(&mut self, frame: &Frame) {
        let Some(duration) = frame.duration else { return };

        let slice = Slice {
            first_frame: frame.number,
            frames: 1,
            start: frame.start,
            end: frame.start + duration,
            has_loading: frame.class == Class::Loading,
            // Among untimed frames a timed one would look like a hitch.
            lengths: Sum::of(frame.length().filter(|_| frame.class == Class::Usual)),
            busy: Sum::of(frame.timing.as_ref().map(|timing| timing.busy)),
        };
        match self.slices.last_mut() {
            Some(last) if last.frames < 1 << self.doublings => *last = last.join(slice),
            _ => {
                if self.slices.len() == MAX_SLICES {
                    self.doublings += 1;
                    self.slices = self.slices.chunks(2).map(|pair| pair[0].join(pair[1])).collect();
                }
                self.slices.push(slice);
            }
        }
    }

    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, ..crate::seeded() })]

        #[test]
        fn slices_stay_few_and_hide_no_slow_frame(frames in 1..50_000u64, slow: u64) {
            let (mut overview, slow) = (Overview::default(), slow % frames);
            for number in 0..frames {
                let duration = Some(Nanos(if number == slow { 900 } else { 10 }));
                overview.add(&Frame { number, duration, ..Frame::default() });
            }
            let slices = overview.slices();
            prop_assert!(slices.len() <= MAX_SLICES);
            prop_assert_eq!(slices.iter().map(|slice| slice.frames).sum::<u64>(), frames);
            for slice in slices {
                let holds_it = (slice.first_frame..slice.first_frame + slice.frames).contains(&slow);
                prop_assert_eq!(slice.lengths.max(), Some(Nanos(if holds_it { 900 } else { 10 })));
            }
        }
    }
}
