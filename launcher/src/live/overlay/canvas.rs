//! Rectangles and text, on an opaque picture.

use std::collections::HashMap;

use ab_glyph::{Font, FontRef, PxScale};
use tiny_skia::{Color, Paint, Pixmap, Rect, Transform};
use unicode_width::UnicodeWidthChar;

pub type Colour = [u8; 3];

pub const BACKGROUND: Colour = [16, 18, 24];
pub const WELL: Colour = [34, 38, 48];
pub const EDGE: Colour = [110, 118, 135];
pub const FAINT: Colour = [170, 178, 192];
pub const BRIGHT: Colour = [245, 247, 250];
pub const ALARM: Colour = [255, 82, 82];
pub const NOTICE: Colour = [255, 214, 90];
pub const PALETTE: [Colour; 8] = [
    [86, 180, 233],
    [240, 165, 40],
    [60, 200, 150],
    [220, 130, 190],
    [230, 220, 90],
    [150, 140, 255],
    [240, 120, 80],
    [160, 200, 200],
];
/// The font's characters are this many ems wide.
const ADVANCE: f32 = 0.602;

/// A size of text, by the width of a character in pixels. Whole pixels keep small text sharp.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Size(pub u32);

#[derive(Default)]
struct Glyph {
    /// From the pen on the baseline, each pixel's place and how much of it is covered.
    pixels: Vec<(i32, i32, f32)>,
}

pub struct Canvas {
    pixmap: Pixmap,
    font: FontRef<'static>,
    glyphs: HashMap<(ab_glyph::GlyphId, Size), Glyph>,
}

impl Canvas {
    pub fn new() -> Self {
        let font = FontRef::try_from_slice(epaint_default_fonts::HACK_REGULAR).expect("the font is built in");
        Self { pixmap: Pixmap::new(1, 1).expect("a pixel fits"), font, glyphs: HashMap::new() }
    }

    pub fn begin(&mut self, size: [u32; 2]) {
        if size != self.size() {
            self.pixmap = Pixmap::new(size[0], size[1]).expect("a panel has a size");
            self.glyphs.clear();
        }
        self.pixmap.fill(colour_of(BACKGROUND, 1.0));
    }

    pub fn size(&self) -> [u32; 2] {
        [self.pixmap.width(), self.pixmap.height()]
    }

    /// Takes the left, top, right and bottom. It is drawn on whole pixels, and at least one wide and high.
    pub fn rectangle(&mut self, edges: [f32; 4], colour: Colour, opacity: f32) {
        let [left, top, right, bottom] = edges.map(f32::round);
        let mut paint = Paint { anti_alias: false, ..Paint::default() };
        paint.set_color(colour_of(colour, opacity));
        if let Some(rectangle) = Rect::from_ltrb(left, top.min(bottom - 1.0), right.max(left + 1.0), bottom) {
            self.pixmap.fill_rect(rectangle, &paint, Transform::identity(), None);
        }
    }

    /// `pen` is the left end of the baseline.
    pub fn text(&mut self, text: &str, pen: [f32; 2], size: Size, colour: Colour, opacity: f32) {
        let ([mut x, y], [width, height]) = (pen.map(|at| at.round() as i32), self.size().map(|side| side as i32));
        for character in text.chars() {
            let id = self.font.glyph_id(character);
            let glyph = self.glyphs.entry((id, size)).or_insert_with(|| rasterize(&self.font, id, size));
            let placed = glyph.pixels.iter().map(|&(right, down, cover)| (x + right, y + down, cover * opacity));
            for (x, y, cover) in placed.filter(|(x, y, _)| (0..width).contains(x) && (0..height).contains(y)) {
                let pixel = &mut self.pixmap.data_mut()[4 * (y * width + x) as usize..][..3];
                for (under, over) in pixel.iter_mut().zip(colour) {
                    *under = (f32::from(*under) + cover * (f32::from(over) - f32::from(*under))) as u8;
                }
            }
            x += (size.0 as usize * character.width().unwrap_or(0)) as i32;
        }
    }

    /// In the form that the shim takes.
    pub fn bottom_up(&self) -> Vec<u8> {
        Vec::from_iter(self.pixmap.data().rchunks(4 * self.pixmap.width() as usize)).concat()
    }
}

fn colour_of([red, green, blue]: Colour, opacity: f32) -> Color {
    Color::from_rgba8(red, green, blue, (255.0 * opacity) as u8)
}

fn rasterize(font: &FontRef, id: ab_glyph::GlyphId, size: Size) -> Glyph {
    let scale = size.0 as f32 / ADVANCE * font.height_unscaled() / font.units_per_em().unwrap_or(1.0);
    let Some(outline) = font.outline_glyph(id.with_scale(PxScale::from(scale))) else { return Glyph::default() };
    let (corner, mut pixels) = (outline.px_bounds().min, Vec::new());
    outline.draw(|x, y, cover| {
        // Light text on a dark ground looks too thin if its edges are blended as they are.
        let cover = cover.min(1.0).powf(0.75);
        pixels.extend((cover > 0.02).then_some((corner.x as i32 + x as i32, corner.y as i32 + y as i32, cover)));
    });
    Glyph { pixels }
}
