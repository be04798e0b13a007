//! Whether the panel is shown, where, and how large.

use clap::ValueEnum;

#[derive(clap::Args, Clone, Copy)]
pub struct OverlayOptions {
    /// Show the figures in the game's window; Ctrl+Alt+O or SIGUSR2 to fips hides them, and Ctrl+Alt+P pauses timing
    #[arg(long)]
    pub overlay: bool,
    /// Where the overlay goes
    #[arg(long, value_enum, value_name = "CORNER", default_value_t = Corner::TopLeft, requires = "overlay", ignore_case = true)]
    pub overlay_corner: Corner,
    /// The overlay's size, from 0.5 to 4 times the one that suits the window
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = factor, requires = "overlay")]
    pub overlay_size: f32,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Corner {
    TopLeft,
    TopRight,
    BottomLeft,
    BottomRight,
}

impl Corner {
    /// Whether it is at the right, and at the bottom.
    pub fn is_far(self) -> [bool; 2] {
        [matches!(self, Self::TopRight | Self::BottomRight), matches!(self, Self::BottomLeft | Self::BottomRight)]
    }
}

fn factor(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|factor| (0.5..=4.0).contains(factor)).ok_or("give a number from 0.5 to 4, such as 1.5")
}
