//! What a program drew, as it goes to the launcher in a parcel.

use serde::{Deserialize, Serialize};

/// A larger target is sampled down to this many pixels on its longer side.
pub const MAX_SIDE: u32 = 640;

/// What a target's pixels hold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Values {
    Bytes,
    Floats,
    Signed,
    Unsigned,
    Depth,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    pub values: Values,
    /// Counted over every pixel of the target.
    pub changed_share: f64,
    /// Whether it holds all of the program's draws to that target in the frame.
    pub is_whole: bool,
    pub width: u32,
    /// Row by row from the bottom: whether the program changed the pixel, and its red, green and blue. Those are as the
    /// program left them if it did, and otherwise as the game left the target.
    pub pixels: Vec<(bool, [f32; 3])>,
}
