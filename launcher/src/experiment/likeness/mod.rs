//! Judges how alike a variant's pictures are to the program's own, over many frames.
//!
//! Every frame counts for the largest difference. FLIP is taken of the few frames that differ most, and the worst stands
//! for all, so an edit cannot win by skipping work that shows only now and then.

mod flip;

use fips_shim::wire::experiments::Difference;
use fips_shim::wire::observations::PicturePair;

const MAX_PICTURES: usize = 3;
/// What stands where the program drew nothing.
const BLANK: [u8; 3] = [24; 3];
/// Of the errors of the pixels drawn, the part that [`Flip::high`] lies above.
const MOST_PIXELS: f64 = 0.99;

#[derive(Clone, Copy, Debug)]
pub struct Likeness {
    pub frames: u64,
    /// Over all of them.
    pub difference: Difference,
    pub flip: Option<Flip>,
}

/// Over the pixels that the program draws, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flip {
    pub mean: f64,
    pub high: f64,
}

#[derive(Default)]
pub struct Judge {
    frames: u64,
    difference: Difference,
    /// Each differs more than those before it.
    pictures: Vec<Pictures>,
}

/// As they would be shown.
pub struct Pictures {
    pub width: usize,
    pub is_screen: bool,
    /// Before and after. Where alpha differs more than the colours do, these show alpha.
    pub sides: [Vec<[u8; 3]>; 2],
    is_drawn: Vec<bool>,
}

/// The pictures that differ most visibly, with each pixel's error.
pub struct Worst<'a> {
    pub pictures: &'a Pictures,
    pub errors: Vec<f32>,
}

impl Judge {
    pub fn add_frame(&mut self, difference: Difference) {
        self.frames += u64::from(difference.pixels > 0);
        self.difference.add(difference);
    }

    pub fn add_pictures(&mut self, pair: &PicturePair) {
        self.pictures.extend(Pictures::of(pair));
        self.pictures.drain(..self.pictures.len().saturating_sub(MAX_PICTURES));
    }

    pub fn has_pixels(&self) -> bool {
        self.frames > 0
    }

    /// `None` if no pixel was compared.
    pub fn verdict(&self) -> Option<(Likeness, Option<Worst<'_>>)> {
        let judged = self.pictures.iter().map(Pictures::judge).max_by(|a, b| a.0.mean.total_cmp(&b.0.mean));
        let (flip, worst) = judged.unzip();
        self.has_pixels().then_some((Likeness { frames: self.frames, difference: self.difference, flip }, worst))
    }
}

impl Pictures {
    /// The pair comes from the game's process, and may be of any shape.
    fn of(pair: &PicturePair) -> Option<Self> {
        let (width, drawn) = (pair.width as usize, || pair.pixels.iter().flatten());
        (drawn().next().is_some() && pair.pixels.len().is_multiple_of(width)).then_some(())?;
        let gap = |channel: usize| drawn().map(|[a, b]| (a[channel] - b[channel]).abs().min(1.0)).sum::<f32>();
        let shows_alpha = (0..3).all(|channel| gap(3) > gap(channel));
        let show = |[red, green, blue, alpha]: [f32; 4]| {
            let shown = match () {
                () if shows_alpha => [alpha; 3],
                () if pair.is_linear => [red, green, blue].map(tone_map),
                () => [red, green, blue],
            };
            shown.map(|value| (255.0 * value).round() as u8)
        };
        let side = |side: usize| pair.pixels.iter().map(|pixel| pixel.map_or(BLANK, |pair| show(pair[side]))).collect();
        let is_drawn = pair.pixels.iter().map(Option::is_some).collect();
        Some(Self { width, is_screen: pair.is_screen, sides: [0, 1].map(side), is_drawn })
    }

    fn judge(&self) -> (Flip, Worst<'_>) {
        let [before, after] = &self.sides;
        let errors = if before == after { vec![0.0; before.len()] } else { flip::flip(self.width, [before, after]) };
        let mut drawn = Vec::from_iter(errors.iter().zip(&self.is_drawn).filter(|it| *it.1).map(|it| f64::from(*it.0)));
        let (mean, at) = (drawn.iter().sum::<f64>() / drawn.len() as f64, MOST_PIXELS * (drawn.len() - 1) as f64);
        let high = *drawn.select_nth_unstable_by(at as usize, f64::total_cmp).1;
        (Flip { mean, high }, Worst { pictures: self, errors })
    }
}

/// The game's own is not known. This one leaves dark values as they are, and keeps bright ones apart.
fn tone_map(light: f32) -> f32 {
    let light = light.clamp(0.0, 1e6);
    (light / (1.0 + light)).powf(1.0 / 2.2)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn flip_of(pairs: &[[[f32; 4]; 2]]) -> Flip {
        let mut judge = Judge::default();
        for &pair in pairs {
            judge.add_frame(Difference { pixels: 64, ..Difference::default() });
            judge.add_pictures(&PicturePair {
                width: 8,
                is_linear: false,
                is_screen: true,
                pixels: vec![Some(pair); 64],
            });
        }
        judge.verdict().unwrap().0.flip.unwrap()
    }

    #[test]
    fn the_worst_frame_stands_for_all_and_alpha_is_seen_too() {
        let (same, darker, fainter) =
            ([[0.5; 4]; 2], [[0.5; 4], [0.2, 0.2, 0.2, 0.5]], [[0.5; 4], [0.5, 0.5, 0.5, 0.2]]);
        assert_eq!(flip_of(&[same]).mean, 0.0);
        assert!(flip_of(&[darker]).mean > 0.5);
        assert_eq!([flip_of(&[same, darker, same]), flip_of(&[fainter])], [flip_of(&[darker]); 2]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_pixels_get_an_error_from_0_to_1_or_none(
            width in 0..5u32, is_linear: bool,
            pixels in prop::collection::vec(prop::option::of([[prop::num::f32::ANY; 4]; 2]), 0..7),
        ) {
            let pictures = Pictures::of(&PicturePair { width, is_linear, is_screen: false, pixels });
            prop_assert!(pictures.is_none_or(|pictures| (0.0..=1.0).contains(&pictures.judge().0.mean)));
        }
    }
}
