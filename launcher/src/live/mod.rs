//! What fips shows while the game runs: the `--live` view or a progress bar in the terminal, the overlay, and Tracy.

mod line;
mod overlay;
mod progress;
mod readings;
mod screen;
mod tally;
mod terminal;
mod tracy;
mod views;

use std::time::{Duration, Instant};

pub use progress::Progress;
use readings::Readings;
use screen::{Order, Screen};
use terminal::Panel;
pub use views::ViewOptions;

use crate::analysis::Frame;
use crate::record::inject::Event;
use crate::record::{Profile, Status};
use crate::ui::paint::Paint;
use crate::ui::text::notice;

const PLAIN_EVERY: Duration = Duration::from_secs(2);
const PLAIN_COLUMNS: usize = 99;
const MAX_ROWS: usize = 32;

pub struct Live {
    name: String,
    /// `None` with no terminal.
    panel: Option<Panel>,
    readings: Readings,
    order: Order,
    next_plain: Instant,
}

/// Whether the view would read keys from the terminal.
pub fn is_interactive() -> bool {
    terminal::size().is_some()
}

impl Live {
    pub fn new(name: String) -> Self {
        let panel = is_interactive().then(Panel::with_keyboard);
        Self {
            name,
            panel,
            readings: Readings::new(),
            order: Order::default(),
            next_plain: Instant::now() + PLAIN_EVERY / 2,
        }
    }

    pub fn add_frame(&mut self, frame: &Frame) {
        self.readings.tally.add(frame);
    }

    /// Draws when it is time to. Returns what the user's keys ask of the run.
    pub fn tick(&mut self, profile: &Profile, status: &Status) -> Vec<Event> {
        let keys = self.panel.as_mut().map(Panel::keys).unwrap_or_default();
        let events = keys.iter().filter_map(|&key| self.press(key)).collect();
        if !self.readings.refresh(profile) && keys.is_empty() {
            return events;
        }
        let (now, name, readings, order) = (Instant::now(), &self.name, &self.readings, self.order);
        let plain = Screen { name, readings, profile, status, order, columns: PLAIN_COLUMNS, paint: Paint::OFF };
        match (&mut self.panel, terminal::size()) {
            (Some(panel), Some(size)) => {
                let screen = Screen { columns: size.columns - 1, paint: Paint::on(&std::io::stderr()), ..plain };
                panel.draw(size, &screen.panel((size.rows * 3 / 4).min(MAX_ROWS)));
            }
            (None, _) if now >= self.next_plain && !readings.tally.history.is_empty() => {
                notice(plain.plain().join("\n") + "\n");
                self.next_plain = now + PLAIN_EVERY;
            }
            _ => {}
        }
        events
    }

    fn press(&mut self, key: u8) -> Option<Event> {
        match key {
            b's' => self.order = self.order.next(),
            b'r' => self.readings.tally.reset(),
            b'p' | b' ' => return Some(Event::TogglePause),
            b'q' => return Some(Event::Stop { signal: libc::SIGINT, game_got_it: false }),
            _ => {}
        }
        None
    }
}
