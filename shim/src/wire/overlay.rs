//! The overlay's panel, which the launcher draws and the shim puts on the screen.

use serde::{Deserialize, Serialize};

use super::parcel::Parcel;

/// The longest side of a panel, in pixels. Every OpenGL ES 3 driver has textures this large.
pub const MAX_SIDE: u32 = 2_048;
/// Between the panel and the window's edges, as a part of the window's height.
const MARGIN: u32 = 100;

pub fn cannot_draw(reason: &str) -> String {
    format!("the overlay could not be drawn: {reason}; --live shows the same figures in the terminal")
}

/// Asks that the panel be shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overlay {
    /// `None` until the launcher has learnt the window's size.
    pub panel: Option<Panel>,
    /// A limiter or vsync holds the rate, so the time that the panel takes makes no frame longer.
    pub is_rate_held: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Panel {
    /// Its file holds nothing but opaque sRGB pixels, as RGBA bytes, from the bottom row up.
    pub parcel: Parcel,
    /// The width is even.
    pub size: [u32; 2],
    /// Whether it is at the right, and at the bottom.
    pub is_far: [bool; 2],
}

impl Panel {
    /// Its distance from the window's left and from its top. `None` if it does not fit.
    pub fn place(&self, window: [u32; 2]) -> Option<[u32; 2]> {
        let along = |axis: usize| {
            let spare = window[axis].checked_sub(self.size[axis])?;
            let margin = (window[1] / MARGIN).min(spare / 2);
            Some(if self.is_far[axis] { spare - margin } else { margin })
        };
        Some([along(0)?, along(1)?])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_panel_lies_inside_the_window_and_in_its_corner(size in [1..900u32, 1..900], window in [1..2_000u32, 1..2_000], is_far: [bool; 2]) {
            let place = Panel { parcel: Parcel(0), size, is_far }.place(window);
            prop_assert_eq!(place.is_some(), size[0] <= window[0] && size[1] <= window[1]);
            for (axis, before) in place.into_iter().flatten().enumerate() {
                let after = window[axis] - size[axis] - before;
                let (near, far) = if is_far[axis] { (after, before) } else { (before, after) };
                prop_assert!(near <= far && near <= 20);
            }
        }
    }
}
