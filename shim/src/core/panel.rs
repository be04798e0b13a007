//! The latest picture of the overlay's panel.

use std::fs::File;
use std::io::Read;

use crate::sink::Sink;
use crate::wire::overlay::{MAX_SIDE, Panel};

#[derive(Default)]
pub struct Picture {
    /// The last that was asked for, and the one that `pixels` holds.
    asked: Option<Panel>,
    panel: Option<Panel>,
    pixels: Vec<u8>,
}

impl Picture {
    /// Tells the launcher of the window, and reads its picture if that is new. Returns the panel and its place.
    pub fn update(&mut self, sink: &Sink, asked: Option<Panel>, window: [u32; 2]) -> Option<(Panel, [u32; 2])> {
        sink.note_window(window);
        // A file that is gone has been replaced, and the next frame will hear of that.
        if std::mem::replace(&mut self.asked, asked) != asked
            && let Some(panel) = asked.filter(|panel| panel.size.iter().all(|&side| side <= MAX_SIDE))
            && let Ok(mut file) = File::open(panel.parcel.path(&sink.folder))
        {
            self.pixels.resize(4 * panel.size[0] as usize * panel.size[1] as usize, 0);
            self.panel = file.read_exact(&mut self.pixels).ok().map(|()| panel);
        }
        let panel = self.panel.filter(|_| asked.is_some())?;
        Some((panel, panel.place(window)?))
    }

    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }
}
