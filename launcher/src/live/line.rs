//! One coloured line that never outgrows the terminal.

use unicode_width::UnicodeWidthStr;

use crate::ui::paint::Paint;
use crate::ui::text::fit;

pub struct Line {
    text: String,
    room: usize,
    paint: Paint,
}

impl Line {
    pub fn new(columns: usize, paint: Paint) -> Self {
        Self { text: String::new(), room: columns, paint }
    }

    /// `text` may be the game's.
    pub fn add(&mut self, style: anstyle::Style, text: &str) -> &mut Self {
        if self.room > 0 {
            let text = fit(text, self.room);
            self.room = self.room.saturating_sub(text.width());
            self.text += &self.paint.with(style, &text);
        }
        self
    }

    /// Cuts or pads `text` to `width` columns.
    pub fn cell(&mut self, style: anstyle::Style, text: &str, width: usize) -> &mut Self {
        let text = fit(text, width);
        self.add(style, &format!("{text}{}", " ".repeat(width.saturating_sub(text.width()))))
    }

    pub fn room(&self) -> usize {
        self.room
    }

    pub fn finish(&self) -> String {
        self.text.trim_end().to_owned()
    }
}
