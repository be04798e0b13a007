//! How large the panel is in a window, and how much it holds.

use fips_shim::wire::overlay::MAX_SIDE;

use super::canvas::Size;

/// The narrowest character that can be read, in pixels.
const MIN_CHARACTER: u32 = 5;
const COLUMNS: std::ops::RangeInclusive<usize> = 30..=52;
/// The pace, and what sets it.
pub const HEADING_LINES: f32 = 2.6;

#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub text: Size,
    pub columns: usize,
    pub graph_lines: f32,
    pub programs: usize,
    pub scopes: usize,
}

impl Layout {
    /// `None` if the window is too small for any panel.
    pub fn of(window: [u32; 2], factor: f32) -> Option<Self> {
        let height = window[1] as f32;
        let wanted = (factor * (4.0 + height / 240.0).max(height / 135.0)).round() as u32;
        let fits = |layout: &Self| {
            let size = layout.size(layout.programs, layout.scopes);
            size[0] <= window[0].min(MAX_SIDE) && size[1] <= window[1].min(MAX_SIDE)
        };
        (MIN_CHARACTER..=wanted.max(MIN_CHARACTER)).rev().map(|width| Self::with_text(Size(width), window)).find(fits)
    }

    fn with_text(text: Size, window: [u32; 2]) -> Self {
        let columns = (window[0] as usize * 2 / 5 / text.0 as usize).clamp(*COLUMNS.start(), *COLUMNS.end());
        let (graph_lines, programs, scopes) = match window[1] / text.0 {
            ..36 => (1.5, 2, 0),
            36..64 => (1.5, 3, 2),
            64..96 => (2.5, 5, 3),
            _ => (3.0, 6, 6),
        };
        Self { text, columns, graph_lines, programs, scopes }
    }

    pub fn character(&self) -> f32 {
        self.text.0 as f32
    }

    pub fn line(&self) -> f32 {
        (2.25 * self.character()).round()
    }

    /// Around the panel's contents, and between its parts.
    pub fn gap(&self) -> f32 {
        (0.8 * self.character()).round()
    }

    /// With this many rows of each kind.
    pub fn size(&self, programs: usize, scopes: usize) -> [u32; 2] {
        let part = |lines: usize| if lines > 0 { lines as f32 * self.line() + self.gap() } else { 0.0 };
        let height = (HEADING_LINES + self.graph_lines) * self.line() + part(programs) + part(scopes);
        let width = self.columns as f32 * self.character();
        [width, height].map(|side| ((side + 2.0 * self.gap()) as u32).next_multiple_of(2))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn part_covered(window: [u32; 2], factor: f32) -> Option<f64> {
        let size = Layout::of(window, factor).map(|layout| layout.size(layout.programs, layout.scopes))?;
        assert!(size[0] <= window[0] && size[1] <= window[1]);
        Some(f64::from(size[0] * size[1]) / f64::from(window[0] * window[1]))
    }

    #[test]
    fn it_is_small_in_every_usual_window() {
        for (window, most) in [([320, 200], 0.3), ([640, 480], 0.18), ([1_280, 720], 0.13), ([3_840, 2_160], 0.08)] {
            assert!((0.05..most).contains(&part_covered(window, 1.0).unwrap()), "{window:?}");
        }
        assert_eq!(part_covered([64, 64], 1.0), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn at_any_size_there_is_a_panel_that_fits(width in 320..8_000u32, height in 200..5_000u32, factor in 0.5..4f32) {
            prop_assert!(part_covered([width, height], factor).is_some());
        }
    }
}
