//! Colour in the terminal, where it is wanted.

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = PLAIN.bold();
pub const FAINT: Style = PLAIN.dimmed();
pub const INVERSE: Style = PLAIN.invert();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
/// Plain blue cannot be read on a dark terminal.
pub const BLUE: Style = AnsiColor::BrightBlue.on_default();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy)]
pub struct Paint {
    is_on: bool,
}

impl Paint {
    pub const OFF: Self = Self { is_on: false };

    pub fn on(stream: &impl RawStream) -> Self {
        Self { is_on: AutoStream::choice(stream) != ColorChoice::Never }
    }

    pub fn with(self, style: Style, text: &str) -> String {
        if self.is_on && !text.is_empty() { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

/// Exactly `width` columns, filled to `fraction`.
pub fn bar(fraction: f64, width: usize) -> String {
    let eighths = (fraction.clamp(0.0, 1.0) * (8 * width) as f64).round() as usize;
    let end = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:width$}", "█".repeat(eighths / 8) + end)
}
