//! Finds how the images that a variant drew differ from those of the program itself.
//!
//! Every frame gives a [`Difference`]. One that differs more than any before it also sends its pixels, for the launcher to
//! judge and to show. So a long trial sends few pictures, and the worst is among them.

use std::collections::HashMap;

use crate::sink::Sink;
use crate::wire::experiments::{Difference, TrialKey};
use crate::wire::observations::{Observation, PicturePair};
use crate::wire::parcel::Parcel;
use crate::wire::{FrameKey, Nanos, Record};

/// What both images are cleared to. No colour is changed by every kind of blending, but a middling one is by most.
pub const BACKGROUND: [f32; 4] = [0.4, 0.6, 0.2, 0.8];
const STEP: f32 = 1.0 / 255.0;
/// A larger image is cut to this, and not scaled, as what can be seen depends on the size of a pixel.
const PICTURE_SIZE: [usize; 2] = [800, 600];

/// One colour attachment, as the program drew it and as the variant did.
pub struct Images<'a> {
    pub width: usize,
    pub is_linear: bool,
    pub is_screen: bool,
    /// [`BACKGROUND`], as this format gives it back.
    pub background: [f32; 4],
    /// Row by row from the top.
    pub sides: [&'a [[f32; 4]]; 2],
}

#[derive(Default)]
pub struct Comparer {
    frame: HashMap<TrialKey, (Difference, Option<(f64, PicturePair)>)>,
    /// The sum of the differences in each trial's worst image so far.
    records: HashMap<TrialKey, f64>,
}

impl Comparer {
    pub fn add(&mut self, trial: TrialKey, images: Images) {
        let (mut own, mut worst) = (Difference::default(), images.sides[0].len() / 2 + images.width / 2);
        for (at, [original, variant]) in (0..images.sides[0].len()).filter_map(|at| Some((at, images.drawn(at)?))) {
            let distance = f64::from(distance(original, variant));
            own.pixels += 1;
            own.changed += u64::from(distance > 1.5 * f64::from(STEP));
            own.sum += distance;
            if distance > own.max {
                (own.max, worst) = (distance, at);
            }
        }
        let (all, picture) = self.frame.entry(trial).or_default();
        all.add(own);
        let record = picture.as_ref().map(|picture| picture.0).or(self.records.get(&trial).copied());
        if own.pixels > 0 && record.is_none_or(|record| own.sum > record) {
            *picture = Some((own.sum, images.around(worst)));
        }
    }

    /// For a frame in which a call was left out, as its images would hold only some of the program's pixels.
    pub fn forget(&mut self, trial: TrialKey) {
        self.frame.remove(&trial);
    }

    pub fn end_frame(&mut self, sink: &Sink, frame: FrameKey) {
        for (trial, (difference, picture)) in self.frame.drain() {
            if let Some((sum, picture)) = picture {
                self.records.insert(trial, sum);
                send(sink, trial, &Observation::Pictures(picture));
            }
            sink.send(&Record::Difference { frame, trial, difference });
        }
    }
}

pub fn send(sink: &Sink, trial: TrialKey, observation: &Observation) {
    let parcel = Parcel(Nanos::now().0);
    match parcel.write(&sink.folder, observation) {
        Ok(()) => _ = sink.send(&Record::Observation { trial, parcel }),
        Err(error) => sink.warn(&format!("some experiments lack results: the game cannot write them ({error})")),
    }
}

impl Images<'_> {
    fn drawn(&self, at: usize) -> Option<[[f32; 4]; 2]> {
        let pair = [*self.sides[0].get(at)?, *self.sides[1].get(at)?];
        pair.iter().any(|&pixel| distance(pixel, self.background) > STEP / 2.0).then_some(pair)
    }

    fn around(&self, at: usize) -> PicturePair {
        let span = |centre: usize, length: usize, most: usize| {
            let start = centre.saturating_sub(most / 2).min(length.saturating_sub(most));
            start..length.min(start + most)
        };
        let columns = span(at % self.width, self.width, PICTURE_SIZE[0]);
        let rows = span(at / self.width, self.sides[0].len() / self.width, PICTURE_SIZE[1]);
        let pixels = rows.flat_map(|y| columns.clone().map(move |x| self.drawn(y * self.width + x))).collect();
        PicturePair { width: columns.len() as u32, is_linear: self.is_linear, is_screen: self.is_screen, pixels }
    }
}

/// Above white, it is in parts of the brighter value.
fn distance(a: [f32; 4], b: [f32; 4]) -> f32 {
    let of = |(a, b): (f32, f32)| {
        if a.to_bits() == b.to_bits() { 0.0 } else { ((a - b).abs() / a.max(b).max(1.0)).min(1.0) }
    };
    a.into_iter().zip(b).map(of).fold(0.0, f32::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_in_alpha_alone_counts_and_is_in_the_picture_of_a_large_image() {
        let (width, at) = (2_000, 2_000 * 900 + 1_990);
        let mut original = vec![BACKGROUND; width * 1_000];
        original[at - 1..=at].fill([1.0; 4]);
        let mut variant = original.clone();
        variant[at][3] = 0.5;
        let mut comparer = Comparer::default();
        let sides = [&*original, &*variant];
        comparer.add(TrialKey(1), Images { width, is_linear: false, is_screen: true, background: BACKGROUND, sides });
        let (difference, picture) = comparer.frame.remove(&TrialKey(1)).unwrap();
        assert_eq!(difference, Difference { pixels: 2, changed: 1, sum: 0.5, max: 0.5 });
        let pixels = picture.unwrap().1.pixels;
        assert_eq!((pixels.len(), pixels.iter().flatten().count()), (800 * 600, 2));
    }
}
