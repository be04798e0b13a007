//! A progress bar on the terminal's last line.

use super::line::Line;
use super::terminal::{self, Panel};
use crate::ui::paint::{BOLD, CYAN, FAINT, PLAIN, Paint};

/// Shows nothing unless stderr is a terminal, and goes when it is dropped.
#[derive(Default)]
pub struct Progress(Panel);

impl Progress {
    /// `fraction` runs from 0 to 1.
    pub fn show(&mut self, fraction: f64, text: &str) {
        let Some(size) = terminal::size() else { return };
        let mut line = Line::new(size.columns, Paint::on(&std::io::stderr()));
        line.add(BOLD, "fips ");
        add_bar(&mut line, fraction, size.columns / 4);
        line.add(PLAIN, text);
        self.0.draw(size, &[line.finish()]);
    }
}

pub(super) fn add_bar(line: &mut Line, fraction: f64, width: usize) {
    let fraction = fraction.clamp(0.0, 1.0);
    let done = (fraction * width as f64) as usize;
    line.add(CYAN, &"━".repeat(done)).add(FAINT, &"─".repeat(width - done));
    line.add(PLAIN, &format!(" {:3.0}%  ", (100.0 * fraction).floor()));
}
