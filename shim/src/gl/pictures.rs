//! Finds the pixels that a program changes, by reading its target before and after each run of its draws.

use super::api::Gl;
use super::surface::Surface;
use crate::core::pictures::{Wishes, send_picture};
use crate::sink::Sink;
use crate::wire::pictures::{MAX_SIDE, Picture};
use crate::wire::{Nanos, ProgramKey};

const TARGETS_PER_PROGRAM: usize = 4;
const MAX_READING: Nanos = Nanos::from_millis(2_000);

#[derive(Default)]
pub struct Pictures {
    pub wishes: Wishes,
    canvases: Vec<Canvas>,
    /// The canvas of the draws under way, and its target as it was before them.
    run: Option<(usize, Snapshot)>,
    reading: Nanos,
}

/// One program's changes to one target.
struct Canvas {
    program: ProgramKey,
    surface: Surface,
    /// A bit for each pixel.
    changed: Vec<u64>,
    pixels: Vec<(bool, [f32; 3])>,
    /// Whether the game still draws to the target, so that the other pixels may yet change.
    is_open: bool,
}

struct Snapshot {
    /// A hash of each pixel.
    all: Vec<u32>,
    /// The pixels of the picture, each with its index in `all`.
    sampled: Vec<(u32, [f32; 3])>,
}

fn stride(surface: &Surface) -> u32 {
    surface.size[0].max(surface.size[1]).div_ceil(MAX_SIDE)
}

impl Pictures {
    /// Comes before each call of a picture frame. `program` is `None` unless the call draws.
    pub fn begin_call(&mut self, gl: &Gl, program: Option<ProgramKey>) {
        if self.run.as_ref().map(|run| self.canvases[run.0].program) == program {
            return;
        }
        let last = self.end_run(gl);
        let Some(program) =
            program.filter(|program| self.wishes.wanted.contains(program) && self.reading < MAX_READING)
        else {
            return;
        };
        let (Some(surface), false) = gl.unseen(|| Surface::of_next_draw(gl)) else { return };
        let own = || self.canvases.iter().enumerate().filter(|(_, canvas)| canvas.program == program);
        let index = own().find(|(_, canvas)| canvas.surface == surface).map_or(self.canvases.len(), |found| found.0);
        if index == self.canvases.len() && own().count() == TARGETS_PER_PROGRAM {
            return;
        }
        let last = last.filter(|last| last.0 == surface).map(|last| last.1);
        let Some(before) = last.or_else(|| self.read(gl, &surface)) else { return };
        if index == self.canvases.len() {
            let (changed, pixels) =
                (vec![0; before.all.len().div_ceil(64)], vec![Default::default(); before.sampled.len()]);
            self.canvases.push(Canvas { program, surface, changed, pixels, is_open: true });
        }
        self.canvases[index].is_open = true;
        self.run = Some((index, before));
    }

    fn read(&mut self, gl: &Gl, surface: &Surface) -> Option<Snapshot> {
        let (started, width, stride) = (Nanos::now(), surface.size[0], stride(surface));
        let mut snapshot =
            Snapshot { all: Vec::with_capacity((width * surface.size[1]) as usize), sampled: Vec::new() };
        let (mut x, mut y) = (0u32, 0u32);
        let (read, has_failed) = gl.unseen(|| {
            surface.read(gl, &mut |pixel| {
                if y.is_multiple_of(stride) && x.is_multiple_of(stride) {
                    snapshot.sampled.push((snapshot.all.len() as u32, surface.colour(pixel)));
                }
                snapshot
                    .all
                    .push(pixel.iter().fold(0, |hash, word| (hash ^ word).wrapping_mul(0x9E37_79B1).rotate_left(15)));
                (x, y) = if x + 1 == width { (0, y + 1) } else { (x + 1, y) };
            })
        });
        self.reading += Nanos::now() - started;
        read.filter(|()| !has_failed).map(|()| snapshot)
    }

    /// Returns the target as it now is.
    fn end_run(&mut self, gl: &Gl) -> Option<(Surface, Snapshot)> {
        let (index, before) = self.run.take()?;
        let surface = self.canvases[index].surface;
        let after = self.read(gl, &surface)?;
        let canvas = &mut self.canvases[index];
        for (at, _) in before.all.iter().zip(&after.all).enumerate().filter(|(_, (before, after))| before != after) {
            canvas.changed[at / 64] |= 1 << (at % 64);
        }
        for (pixel, &(at, colour)) in canvas.pixels.iter_mut().zip(&after.sampled) {
            let is_changed = before.all[at as usize] != after.all[at as usize];
            if is_changed || !pixel.0 {
                *pixel = (is_changed, colour);
            }
        }
        Some((surface, after))
    }

    /// Comes before the game turns to another target, or presents this one.
    pub fn leave_target(&mut self, gl: &Gl) {
        let mut last = self.end_run(gl);
        for index in 0..self.canvases.len() {
            let surface = self.canvases[index].surface;
            if !std::mem::take(&mut self.canvases[index].is_open) {
                continue;
            }
            last = last.filter(|last| last.0 == surface).or_else(|| Some((surface, self.read(gl, &surface)?)));
            let backdrop = last.iter().flat_map(|last| &last.1.sampled);
            let pixels = self.canvases[index].pixels.iter_mut().zip(backdrop);
            pixels.filter(|(pixel, _)| !pixel.0).for_each(|(pixel, sample)| pixel.1 = sample.1);
        }
    }

    /// Sends each program's picture of the target in which it changed most. Returns whether another frame is wanted.
    pub fn end_picture_frame(&mut self, sink: &Sink) -> bool {
        let is_whole = std::mem::take(&mut self.reading) < MAX_READING;
        // Another context has ended the frame in the middle of these draws.
        if let Some((index, _)) = self.run.take() {
            self.canvases.remove(index);
        }
        let count = |canvas: &Canvas| canvas.changed.iter().map(|bits| bits.count_ones()).sum::<u32>();
        // A pass that only lays down depth says less than the one that follows it.
        self.canvases.sort_by_cached_key(|canvas| {
            (canvas.program, count(canvas) > 0 && !canvas.surface.is_depth(), count(canvas))
        });
        self.canvases.reverse();
        self.canvases.dedup_by_key(|canvas| canvas.program);
        for canvas in self.canvases.drain(..) {
            let [width, height] = canvas.surface.size;
            let picture = Picture {
                values: canvas.surface.values,
                changed_share: f64::from(count(&canvas)) / f64::from(width * height),
                is_whole,
                width: width.div_ceil(stride(&canvas.surface)),
                pixels: canvas.pixels,
            };
            send_picture(sink, canvas.program, &picture);
        }
        self.wishes.end_picture_frame()
    }
}
