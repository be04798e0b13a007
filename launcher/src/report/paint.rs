//! Colour in the terminal, where it is wanted.

use std::io::IsTerminal;

#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    Plain,
    Bold,
    Faint,
    Inverse,
    Yellow,
    Blue,
    Magenta,
    Cyan,
}

#[derive(Clone, Copy)]
pub struct Paint {
    is_on: bool,
}

pub fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb")
}

impl Paint {
    pub const OFF: Self = Self { is_on: false };

    pub fn on(stream: &impl IsTerminal) -> Self {
        Self { is_on: is_capable(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) }
    }

    pub fn with(self, ink: Ink, text: &str) -> String {
        let code = match ink {
            _ if !self.is_on || text.is_empty() => return text.to_owned(),
            Ink::Plain => return text.to_owned(),
            Ink::Bold => 1,
            Ink::Faint => 2,
            Ink::Inverse => 7,
            Ink::Yellow => 33,
            Ink::Blue => 34,
            Ink::Magenta => 35,
            Ink::Cyan => 36,
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}

/// Exactly `width` columns, filled to `fraction`.
pub fn bar(fraction: f64, width: usize) -> String {
    let eighths = (fraction.clamp(0.0, 1.0) * (8 * width) as f64).round() as usize;
    let end = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:width$}", "█".repeat(eighths / 8) + end)
}
