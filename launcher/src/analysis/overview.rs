//! Frame times over the whole run, in slices that grow so that their number stays bounded.

use fips_shim::wire::Nanos;

use super::frame::{Class, Frame};

const MAX_SLICES: usize = 8_192;

#[derive(Default)]
pub struct Overview {
    /// A slice holds 2 to this power of frames.
    doublings: u32,
    slices: Vec<Slice>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Slice {
    pub first_frame: u64,
    pub frames: u64,
    pub start: Nanos,
    pub end: Nanos,
    pub has_loading: bool,
    /// Of the frames of play whose length is the game's own.
    pub lengths: Sum,
    /// Of all that count in the rate.
    pub played: Sum,
    pub busy: Sum,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    total: Nanos,
    pub count: u64,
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

    pub fn mean_ms(self) -> Option<f64> {
        (self.count > 0).then(|| self.total.as_millis() / self.count as f64)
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
            played: self.played.join(next.played),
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
            has_loading: frame.standing.class == Class::Loading,
            lengths: Sum::of(frame.shown_length()),
            played: Sum::of(frame.play_length()),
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

    pub fn into_slices(self) -> Vec<Slice> {
        self.slices
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::analysis::frame::Standing;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, ..crate::seeded() })]

        #[test]
        fn slices_stay_few_and_hide_no_slow_frame(frames in 1..50_000u64, slow: u64) {
            let (mut overview, slow) = (Overview::default(), slow % frames);
            for number in 0..frames {
                let standing = Standing { length: Nanos(if number == slow { 900 } else { 10 }), ..Standing::default() };
                overview.add(&Frame { number, duration: Some(standing.length), standing, ..Frame::default() });
            }
            let slices = overview.into_slices();
            prop_assert!(slices.len() <= MAX_SLICES);
            prop_assert_eq!(slices.iter().map(|slice| slice.frames).sum::<u64>(), frames);
            for slice in slices {
                let holds_it = (slice.first_frame..slice.first_frame + slice.frames).contains(&slow);
                prop_assert_eq!(slice.lengths.max(), Some(Nanos(if holds_it { 900 } else { 10 })));
            }
        }
    }
}
