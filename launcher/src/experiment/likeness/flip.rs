//! FLIP, for images that are ready to be shown: how visible each pixel's difference is to someone who flips between the two.
//!
//! From Andersson and others, "FLIP: A Difference Evaluator for Alternating Images" (2020). Colours are blurred as the eye
//! blurs them and then compared, and a difference in edges or points makes that error larger.

use std::f32::consts::PI;

/// The paper's viewer, who sits 0.7 m from a 4K screen that is 0.7 m wide.
const PIXELS_PER_DEGREE: f32 = 67.02;
/// The eye's blur of lightness, red against green, and blue against yellow, as the height and spread of each Gaussian.
const BLURS: [&[(f32, f32)]; 3] = [&[(1.0, 0.0047)], &[(1.0, 0.0053)], &[(34.1, 0.04), (13.5, 0.025)]];
/// The width of an edge, in degrees.
const FEATURE_WIDTH: f32 = 0.082;
const COLOUR_POWER: f32 = 0.7;
/// This part of the largest distance between colours gets this part of the scale.
const KNEE: (f32, f32) = (0.4, 0.95);

type Colour = [f32; 3];

/// From linear sRGB to XYZ, with white at 1 in each, and back.
const TO_XYZ: [Colour; 3] = [[0.43391, 0.37622, 0.18987], [0.21264, 0.71517, 0.07219], [0.01775, 0.10945, 0.87280]];
const TO_RGB: [Colour; 3] = [[3.08040, -1.53738, -0.54302], [-0.92122, 1.87597, 0.04525], [0.05287, -0.20398, 1.15111]];

/// Each pixel's error, from 0 to 1. The images are in sRGB, row by row.
pub fn flip(width: usize, images: [&[[u8; 3]]; 2]) -> Vec<f32> {
    let [one, other] = images.map(|image| seen(width, image));
    let most = distance(hunt([0.0, 1.0, 0.0]), hunt([0.0, 0.0, 1.0]));
    let error = |(one, other): (&Seen, &Seen)| {
        let colour = match distance(one.colour, other.colour) / most {
            part if part < KNEE.0 => part * KNEE.1 / KNEE.0,
            part => KNEE.1 + (part - KNEE.0) / (1.0 - KNEE.0) * (1.0 - KNEE.1),
        };
        let feature = (one.edge - other.edge).abs().max((one.point - other.point).abs());
        colour.powf(1.0 - (feature / 2f32.sqrt()).sqrt()).min(1.0)
    };
    one.iter().zip(&other).map(error).collect()
}

struct Seen {
    colour: Colour,
    edge: f32,
    point: f32,
}

fn seen(width: usize, image: &[[u8; 3]]) -> Vec<Seen> {
    let light: [f32; 256] = std::array::from_fn(|value| match value as f32 / 255.0 {
        value if value <= 0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    });
    let xyz = Vec::from_iter(image.iter().map(|pixel| times(TO_XYZ, pixel.map(|value| light[usize::from(value)]))));
    let opponents: [fn(&Colour) -> f32; 3] = [|[_, y, _]| *y, |[x, y, _]| x - y, |[_, y, z]| y - z];
    let planes = opponents.map(|opponent| Vec::from_iter(xyz.iter().map(opponent)));
    let [y, red, yellow] = [0, 1, 2].map(|channel| blurred(width, &planes[channel], BLURS[channel]));

    let spread = 0.5 * FEATURE_WIDTH * PIXELS_PER_DEGREE;
    let smooth = balanced(gaussian(spread, |_| 1.0));
    let across = rows(width, &planes[0], &smooth);
    let strength = |shape: &dyn Fn(f32) -> f32| {
        let kernel = balanced(gaussian(spread, shape));
        let along = columns(width, &rows(width, &planes[0], &kernel), &smooth);
        Vec::from_iter(along.into_iter().zip(columns(width, &across, &kernel)).map(|(x, y)| x.hypot(y)))
    };
    let (edges, points) = (strength(&|x| x), strength(&|x| x * x / (spread * spread) - 1.0));
    let seen = |at: usize| {
        let rgb = times(TO_RGB, [y[at] + red[at], y[at], y[at] - yellow[at]]);
        Seen { colour: hunt(rgb.map(|value| value.clamp(0.0, 1.0))), edge: edges[at], point: points[at] }
    };
    (0..image.len()).map(seen).collect()
}

fn blurred(width: usize, plane: &[f32], gaussians: &[(f32, f32)]) -> Vec<f32> {
    let kernel = |&(height, spread): &(f32, f32)| {
        let kernel = gaussian((spread / 2.0).sqrt() / PI * PIXELS_PER_DEGREE, |_| 1.0);
        (height * (PI / spread).sqrt() * kernel.iter().sum::<f32>().powi(2), balanced(kernel))
    };
    let kernels = Vec::from_iter(gaussians.iter().map(kernel));
    let (whole, mut sum) = (kernels.iter().map(|kernel| kernel.0).sum::<f32>(), vec![0.0; plane.len()]);
    for (weight, kernel) in kernels {
        add_scaled(&mut sum, &columns(width, &rows(width, plane, &kernel), &kernel), weight / whole);
    }
    sum
}

/// A Gaussian times `shape`, out to three standard deviations.
fn gaussian(spread: f32, shape: impl Fn(f32) -> f32) -> Vec<f32> {
    let reach = (3.0 * spread).ceil() as i32;
    (-reach..=reach).map(|x| x as f32).map(|x| shape(x) * (-x * x / (2.0 * spread * spread)).exp()).collect()
}

/// Its positive weights add up to 1, and its negative ones to -1.
fn balanced(kernel: Vec<f32>) -> Vec<f32> {
    let alike = |weight: f32| kernel.iter().filter(|other| **other * weight > 0.0).sum::<f32>().abs();
    kernel.iter().map(|&weight| if weight == 0.0 { 0.0 } else { weight / alike(weight) }).collect()
}

/// Filters along each row. The pixels at its ends go on beyond them.
fn rows(width: usize, plane: &[f32], kernel: &[f32]) -> Vec<f32> {
    let (reach, mut sum) = (kernel.len() / 2, vec![0.0; plane.len()]);
    for (sum, row) in sum.chunks_mut(width).zip(plane.chunks(width)) {
        let padded = [&vec![row[0]; reach], row, &vec![row[width - 1]; reach]].concat();
        kernel.iter().enumerate().for_each(|(tap, &weight)| add_scaled(sum, &padded[tap..], weight));
    }
    sum
}

fn columns(width: usize, plane: &[f32], kernel: &[f32]) -> Vec<f32> {
    let (last, mut sum) = (plane.len() / width - 1, vec![0.0; plane.len()]);
    for (y, sum) in sum.chunks_mut(width).enumerate() {
        for (tap, &weight) in kernel.iter().enumerate() {
            add_scaled(sum, &plane[width * (y + tap).saturating_sub(kernel.len() / 2).min(last)..], weight);
        }
    }
    sum
}

fn add_scaled(sum: &mut [f32], values: &[f32], weight: f32) {
    // An iterator would make a build without optimisation four times slower.
    let (mut at, length, values) = (0, sum.len(), &values[..sum.len()]);
    while at < length {
        sum[at] += weight * values[at];
        at += 1;
    }
}

fn times(matrix: [Colour; 3], [a, b, c]: Colour) -> Colour {
    matrix.map(|row| row[0] * a + row[1] * b + row[2] * c)
}

/// From linear sRGB to L*a*b*, with hues fading in the dark.
fn hunt(rgb: Colour) -> Colour {
    const TOE: f32 = 6.0 / 29.0;
    let root = |value: f32| if value > TOE.powi(3) { value.cbrt() } else { value / (3.0 * TOE * TOE) + 4.0 / 29.0 };
    let [x, y, z] = times(TO_XYZ, rgb).map(root);
    let lightness = 116.0 * y - 16.0;
    [lightness, 5.0 * lightness * (x - y), 2.0 * lightness * (y - z)]
}

fn distance(a: Colour, b: Colour) -> f32 {
    ((a[0] - b[0]).abs() + (a[1] - b[1]).hypot(a[2] - b[2])).powf(COLOUR_POWER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_and_the_largest_error_are_those_of_the_authors_own_program() {
        let image = |pixel: &dyn Fn(u8, u8) -> [u8; 3]| {
            Vec::from_iter((0..40).flat_map(|y| (0..48).map(move |x| (x, y))).map(|(x, y)| pixel(x, y)))
        };
        let base = |x: u8, y: u8| [5 * x, 6 * y, if (x / 8 + y / 8) % 2 == 1 { 200 } else { 40 }];
        // By `flip-evaluator` from PyPI.
        for (other, truth) in [
            (image(&base), [0.0, 0.0]),
            (image(&|x, y| base(x, y).map(|value| value + 1)), [0.03998, 0.05326]),
            (image(&|x, y| base(x + 2, y)), [0.24816, 0.72440]),
            (image(&|x, y| if (x, y) == (20, 20) { [255; 3] } else { base(x, y) }), [0.00338, 0.45688]),
            (image(&|x, y| [2, 1, 0].map(|channel| base(x, y)[channel])), [0.57444, 0.96503]),
        ] {
            let errors = flip(48, [&image(&base), &other]);
            let found = [errors.iter().sum::<f32>() / errors.len() as f32, errors.iter().copied().fold(0.0, f32::max)];
            assert!(
                (0..2).all(|at| (found[at] - truth[at]).abs() <= 0.001 + 0.005 * truth[at]),
                "{found:?}, {truth:?}"
            );
        }
    }
}
