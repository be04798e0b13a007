//! Puts the overlay's panel on the window before a present, and takes it off again before the game can meet it.
//!
//! A swap may leave the buffer as it was, and a game may read it or draw on over it. So what the panel hides is kept.
//! It is put back only when the game next touches the window: any sooner would take a buffer from the window system
//! before the game has had its chance to resize.

mod copier;
mod image;
mod quad;
mod window;

use super::api::Gl;
use super::surface::{bound_framebuffer, reading_from};
use crate::core::panel::Picture;
use crate::sink::Sink;
use crate::wire::Nanos;
use crate::wire::overlay::Panel;
use copier::{Copier, Rectangle};
use image::Image;
use window::{Window, Windows};

/// A game may have an obstacle at a few presents, as while it loads.
const PATIENCE: u32 = 30;

pub struct Overlay {
    sink: &'static Sink,
    /// Its drawing shares the game's cores, and so must be kept apart from the game's to be left out of the figures.
    is_software: bool,
    is_rate_held: bool,
    has_failed: bool,
    obstructed_presents: u32,
    picture: Picture,
    windows: Windows,
    copier: Option<Copier>,
    /// With the panel that it holds.
    shown: (Image, Option<Panel>),
    hidden: Image,
    covering: Option<Covering>,
}

#[derive(Clone, Copy)]
struct Covering {
    window: Window,
    place: Rectangle,
    is_on_back: bool,
    is_on_front: bool,
}

/// What a call of the game's does with the window.
#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    Writes,
    MayRead,
}

impl Overlay {
    pub fn new(sink: &'static Sink, is_software: bool) -> Self {
        let (picture, windows, shown, hidden) = Default::default();
        let (is_rate_held, has_failed, obstructed_presents, copier, covering) = Default::default();
        Self {
            sink,
            is_software,
            is_rate_held,
            has_failed,
            obstructed_presents,
            picture,
            windows,
            copier,
            shown,
            hidden,
            covering,
        }
    }

    /// Comes before a present. `obstacle` is why fips may not draw now. Returns the time that it added to the frame.
    pub fn cover(&mut self, gl: &Gl, surface: usize, obstacle: Option<&str>) -> Nanos {
        let uncovering = self.uncover(gl, Touch::Writes, obstacle);
        self.covering = None;
        let Some(request) = self.sink.requests().overlay.filter(|_| !self.has_failed) else {
            self.windows = Windows::default();
            return uncovering;
        };
        self.is_rate_held = request.is_rate_held;
        if let Some(obstacle) = obstacle.or_else(|| Copier::obstacle(gl)) {
            self.obstructed_presents += 1;
            if self.obstructed_presents == PATIENCE {
                self.sink.cannot_draw_overlay(obstacle);
            }
            return uncovering;
        }
        self.obstructed_presents = 0;
        let known = self.windows.known(gl, surface);
        let is_slow = known.is_none() || self.copier.is_none();
        let covering = self.draw(gl, is_slow, |overlay, copier| {
            let window = known.unwrap_or_else(|| overlay.windows.look(gl, surface));
            let Some((panel, [left, top])) = overlay.picture.update(overlay.sink, request.panel, window.size) else {
                return;
            };
            let place = Rectangle { origin: [left, window.size[1] - top - panel.size[1]], size: panel.size };
            let (shown, holds) = &mut overlay.shown;
            if !shown.bind(gl) || holds.is_none_or(|held| held != panel) || known.is_none() {
                shown.fill(gl, window.panel_format, panel.size, Some(overlay.picture.pixels()));
                *holds = Some(panel);
            }
            reading_from(gl, window.buffer, || copier.save(gl, &mut overlay.hidden, window.format, place));
            copier.draw(gl, &overlay.shown.0, window.buffer, place);
            // A software renderer's front buffer is never filled from the screen.
            let is_on_front = !gl.support.es && !overlay.is_software;
            overlay.covering = Some(Covering { window, place, is_on_back: true, is_on_front });
        });
        uncovering + covering
    }

    /// Comes before a call that may meet the panel. Returns the time that it added to the frame.
    pub fn uncover(&mut self, gl: &Gl, touch: Touch, obstacle: Option<&str>) -> Nanos {
        let Some(covering) = &mut self.covering else { return Nanos::ZERO };
        let reads_window = || !gl.support.several_targets || gl.integer(glow::READ_FRAMEBUFFER_BINDING) == 0;
        let reads_front = || !gl.support.es && [glow::FRONT, glow::FRONT_LEFT].contains(&gl.integer(glow::READ_BUFFER));
        let (is_on, buffer) = match touch {
            Touch::MayRead if !reads_window() => return Nanos::ZERO,
            Touch::MayRead if reads_front() => (&mut covering.is_on_front, glow::FRONT),
            _ => (&mut covering.is_on_back, covering.window.buffer),
        };
        if !std::mem::take(is_on) || obstacle.or_else(|| Copier::obstacle(gl)).is_some() {
            return Nanos::ZERO;
        }
        let place = covering.place;
        self.draw(gl, false, |overlay, copier| copier.draw(gl, &overlay.hidden, buffer, place))
    }

    pub fn is_covering(&self, touch: Touch) -> bool {
        self.covering.is_some_and(|covering| covering.is_on_back || touch == Touch::MayRead && covering.is_on_front)
    }

    /// The game is about to clear the window's colour. If that reaches every pixel, nothing need be put back.
    pub fn note_clear(&mut self, gl: &Gl) {
        let is_off = |capability| gl.is_enabled(capability) == 0;
        if let Some(covering) = self.covering.as_mut().filter(|covering| covering.is_on_back)
            && bound_framebuffer(gl) == 0
            && is_off(glow::SCISSOR_TEST)
            && (!gl.support.discard || is_off(glow::RASTERIZER_DISCARD))
            && gl.integers(glow::COLOR_WRITEMASK) == [1; 4]
        {
            covering.is_on_back = false;
        }
    }

    /// The next buffer that the context draws to may be another window's.
    pub fn forget_covering(&mut self) {
        self.covering = None;
    }

    /// Makes fips's calls, with the window bound. A GPU only queues them, unless they are slow ones.
    fn draw(&mut self, gl: &Gl, is_slow: bool, calls: impl FnOnce(&mut Self, &Copier)) -> Nanos {
        let is_timed = is_slow || self.is_software;
        let settle = || if is_timed { (gl.finish(), Nanos::now()).1 } else { Nanos::ZERO };
        let start = settle();
        let ((), has_failed) = gl.unseen(|| {
            let copier = self.copier.take().unwrap_or_else(|| Copier::new(gl));
            copier.with_state(gl, || calls(self, &copier));
            self.copier = Some(copier);
        });
        if has_failed && !gl.is_lost() {
            self.sink.cannot_draw_overlay("the driver refused to copy pixels to or from the game's window");
        }
        if has_failed {
            (self.has_failed, self.covering) = (true, None);
        }
        let took = settle() - start;
        if self.is_rate_held && !is_slow { Nanos::ZERO } else { took }
    }
}
