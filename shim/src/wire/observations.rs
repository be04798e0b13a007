//! What a trial sees besides times: the values that a program is given, and the pixels that it draws. They are the game's
//! own data, so they go in parcels, and never into the capture.

use serde::{Deserialize, Serialize};

/// Of one frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Observation {
    Values(Values),
    Pictures(PicturePair),
}

/// A scalar or a vector among a program's uniforms, push constants or uniform blocks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    /// As OpenGL knows it.
    pub name: String,
    /// For an API that knows no names.
    pub home: Option<Home>,
    pub is_float: bool,
    /// From 1 to 4, each of 32 bits.
    pub words: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Home {
    /// The set and binding of its buffer. Push constants have none.
    pub buffer: Option<(u32, u32)>,
    pub offset: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Values {
    pub calls: u64,
    /// For each word of each [`Watched`].
    pub tallies: Vec<[Tally; 4]>,
    /// The most of any sampler that it used, or 0 if that is not known.
    pub anisotropy: u8,
}

/// The values that one word has had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// None, if the program does not use the word.
    pub calls: u64,
    pub zeros: u64,
    /// As an integer or as a float.
    pub ones: u64,
    /// Its bits, if they were the same in every call.
    pub only: Option<u32>,
}

impl Tally {
    /// `None` for a value that could not be read.
    pub fn add(&mut self, bits: Option<u32>) {
        let is_among = |values: [u32; 2]| u64::from(bits.is_some_and(|bits| values.contains(&bits)));
        let (zeros, ones) = (is_among([0, (-0f32).to_bits()]), is_among([1, 1f32.to_bits()]));
        self.merge(Self { calls: 1, zeros, ones, only: bits });
    }

    pub fn merge(&mut self, other: Self) {
        if other.calls > 0 {
            self.only = other.only.filter(|_| self.calls == 0 || self.only == other.only);
        }
        self.calls = self.calls.saturating_add(other.calls);
        self.zeros = self.zeros.saturating_add(other.zeros);
        self.ones = self.ones.saturating_add(other.ones);
    }
}

/// The part of one image around its largest difference, as a program drew it and as its variant did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PicturePair {
    pub width: u32,
    /// Whether it holds light, which may be brighter than white. Otherwise it is ready to be shown.
    pub is_linear: bool,
    pub is_screen: bool,
    /// Row by row from the top. `None` where neither drew.
    pub pixels: Vec<Option<[[f32; 4]; 2]>>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_word_has_one_value_only_if_every_call_of_every_frame_had_it(
            frames in prop::collection::vec(prop::collection::vec(prop::option::weighted(0.9, 0..2u32), 0..3), 1..4),
        ) {
            let mut all = Tally::default();
            for frame in &frames {
                let mut tally = Tally::default();
                frame.iter().for_each(|&bits| tally.add(bits));
                all.merge(tally);
            }
            let calls = frames.concat();
            let only = calls.first().copied().flatten().filter(|&first| calls.iter().all(|&bits| bits == Some(first)));
            let count = |value| calls.iter().filter(|&&bits| bits == Some(value)).count() as u64;
            prop_assert_eq!(all, Tally { calls: calls.len() as u64, zeros: count(0), ones: count(1), only });
        }
    }
}
