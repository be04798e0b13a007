//! Turns a target's values into colours: the program's own pixels in colour and outlined, and the rest dim and grey.

use fips_shim::wire::pictures::{MAX_SIDE, Picture, Values};

const OUTLINE: [f32; 3] = [1.0, 0.15, 0.8];
/// So that a program that draws black is still seen.
const TINT: f32 = 0.08;
/// The brightness of black, and of white, in the rest.
const BACKDROP: (f32, f32) = (0.08, 0.4);

/// It comes from the game's process.
pub fn is_sound(picture: &Picture) -> bool {
    let (width, pixels, side) = (picture.width as usize, picture.pixels.len(), 1..=MAX_SIDE as usize);
    side.contains(&width)
        && pixels.is_multiple_of(width)
        && side.contains(&(pixels / width))
        && (0.0..=1.0).contains(&picture.changed_share)
}

/// Row by row from the top.
pub fn paint(picture: &Picture) -> Vec<[u8; 3]> {
    let (width, show) = (picture.width as usize, tone_map(picture));
    let height = picture.pixels.len() / width;
    let is_other = |x: usize, y: usize| x < width && y < height && !picture.pixels[y * width + x].0;
    let pixel = |(x, y): (usize, usize)| {
        let (is_changed, value) = picture.pixels[y * width + x];
        let colour = show(value);
        let sides = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
        let others = sides.into_iter().filter(|&(x, y)| is_other(x, y)).count();
        let tint = if others > 0 { 0.7 } else { TINT };
        let grey = BACKDROP.0 + (BACKDROP.1 - BACKDROP.0) * (0.3 * colour[0] + 0.6 * colour[1] + 0.1 * colour[2]);
        let channel = |at: usize| if is_changed { colour[at] + tint * (OUTLINE[at] - colour[at]) } else { grey };
        [0, 1, 2].map(|at| (255.0 * channel(at)).round() as u8)
    };
    (0..height).rev().flat_map(|y| (0..width).map(move |x| (x, y))).map(pixel).collect()
}

/// Gives colours from 0 to 1. Only bytes have a range that is known beforehand.
fn tone_map(picture: &Picture) -> impl Fn([f32; 3]) -> [f32; 3] {
    let values = picture.values;
    // Depth that was cleared and never drawn would squeeze all the rest together.
    let is_telling = |value: &f32| value.is_finite() && (values != Values::Depth || *value > 0.0 && *value < 1.0);
    let mut sorted: Vec<f32> = picture.pixels.iter().flat_map(|pixel| pixel.1).filter(is_telling).collect();
    let mut percentile = |percent: usize| match sorted.len() {
        0 => 0.0,
        length => *sorted.select_nth_unstable_by((length - 1) * percent / 100, f32::total_cmp).1,
    };
    let (low, high) = (percentile(1), percentile(99));
    let stretch =
        move |value: f32, low: f32| if high > low { (value - low) / (high - low) } else { f32::from(value >= high) };
    move |colour| {
        colour.map(|value| {
            let shown = match values {
                Values::Bytes => value,
                // Light is linear, and may be far brighter than white.
                Values::Floats => stretch(value, low.min(0.0)).max(0.0).powf(1.0 / 2.2),
                Values::Signed | Values::Unsigned => stretch(value, low.min(0.0)),
                Values::Depth => 1.0 - 0.8 * stretch(value, low).clamp(0.0, 1.25),
            };
            if shown.is_nan() { 0.0 } else { shown.clamp(0.0, 1.0) }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_the_values_only_changed_pixels_have_colour(
            pixels in prop::collection::vec((any::<bool>(), prop::array::uniform3(prop::num::f32::ANY)), 12),
            values in prop::sample::select(&[Values::Bytes, Values::Floats, Values::Signed, Values::Depth][..]),
        ) {
            let picture = Picture { values, changed_share: 0.5, is_whole: true, width: 4, pixels };
            let from_top = picture.pixels.chunks(4).rev().flatten();
            for ([red, green, blue], pixel) in paint(&picture).into_iter().zip(from_top) {
                prop_assert!(pixel.0 || red == green && green == blue && red <= 102);
                prop_assert!(!pixel.0 || red >= 20);
            }
        }
    }
}
