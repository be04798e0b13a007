//! Framebuffers of fips's own that stand in for the game's, with the same size, formats, samples, depth and stencil.
//!
//! The extra draws change a copy's depth and stencil as the game's draws change the original's, so those are copied once
//! for each run of one program's draws. Colours are not copied, as they do not decide which pixels are shaded.

use std::collections::HashMap;

use super::{Copied, Refused, layers};
use crate::gl::api::{Gl, read};
use crate::gl::surface::{Surface, attached, bound_framebuffer, depth_format, format_at, resolves_when_left};
use crate::wire::ProgramKey;

const MAX_COPIES: usize = 64;
const MAX_SIZES: usize = 4_096;
const PIXEL_LOCAL_STORAGE: u32 = 0x8F64;
const VIEWS: u32 = 0x9630;

pub const NO_COPY: &str = "fips cannot copy its target";

#[derive(Default)]
pub struct TargetCopies {
    copies: HashMap<Layout, TargetCopy>,
    /// By images and viewport, as finding a size waits for the GPU.
    sizes: HashMap<(Vec<u32>, [i32; 4]), [u32; 2]>,
    run: Option<Run>,
}

/// Draws of one program to one target, with no other work on it between them.
#[derive(Clone, Copy)]
struct Run {
    program: ProgramKey,
    framebuffer: u32,
    size: [u32; 2],
    /// The buffers that are yet to be copied, once a draw tests against them.
    uncopied: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Layout {
    size: [u32; 2],
    samples: u32,
    /// The format of each draw buffer.
    colours: Vec<Option<u32>>,
    /// The format, and the mask of the buffers that it serves.
    depth: Option<(u32, u32)>,
}

struct TargetCopy {
    framebuffer: u32,
    images: Vec<u32>,
}

/// Some tilers keep samples or variables on the chip, and lose them when another framebuffer is bound.
fn check_may_leave(gl: &Gl) -> Refused {
    let has_local_storage = gl.has("EXT_shader_pixel_local_storage") && gl.is_enabled(PIXEL_LOCAL_STORAGE) != 0;
    let points = [glow::COLOR_ATTACHMENT0, glow::DEPTH_ATTACHMENT];
    if has_local_storage || bound_framebuffer(gl) != 0 && points.into_iter().any(|point| resolves_when_left(gl, point))
    {
        return Err("its target would change if fips drew to another meanwhile");
    }
    Ok(())
}

impl TargetCopies {
    pub fn end_run(&mut self) {
        self.run = None;
    }

    /// That of the copy that was last drawn to, while its run lasts.
    pub fn size(&self) -> Option<[u32; 2]> {
        self.run.map(|run| run.size)
    }

    pub fn note_call(&mut self, program: ProgramKey) {
        self.run.take_if(|run| run.program != program);
    }

    pub fn delete(&mut self, gl: &Gl) {
        std::mem::take(self).copies.into_values().for_each(|copy| copy.delete(gl));
    }

    /// Runs `calls` with a copy in the place of the framebuffer that is drawn to, or not at all.
    pub(super) fn bound(
        &mut self,
        gl: &Gl,
        program: ProgramKey,
        bytes_copied: &Copied,
        calls: &mut dyn FnMut() -> Refused,
    ) -> Refused {
        if !gl.support.several_targets {
            return Err("copying its target needs OpenGL 3 or OpenGL ES 3");
        }
        check_may_leave(gl)?;
        let original = bound_framebuffer(gl);
        if self.run.is_none() && layers::is_layered(gl, original) {
            return layers::bound(gl, original, bytes_copied, calls);
        }
        let run = self.run.take().map_or_else(|| self.begin_run(gl, program, original), Ok);
        let result = run.and_then(|mut run| {
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, run.framebuffer);
            if run.uncopied != 0 && [glow::DEPTH_TEST, glow::STENCIL_TEST].iter().any(|&test| gl.is_enabled(test) != 0)
            {
                copy_buffers(gl, original, run.size, std::mem::take(&mut run.uncopied));
            }
            if gl.take_error() != 0 || bound_framebuffer(gl) != run.framebuffer {
                return Err(NO_COPY);
            }
            self.run = Some(run);
            calls()
        });
        gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, original);
        result
    }

    /// It may leave another framebuffer bound.
    fn begin_run(&mut self, gl: &Gl, program: ProgramKey, original: u32) -> Result<Run, &'static str> {
        let layout = self.layout(gl, original)?;
        let (size, uncopied) = (layout.size, layout.depth.map_or(0, |depth| depth.1));
        if !self.copies.contains_key(&layout) {
            if self.copies.len() == MAX_COPIES {
                self.delete(gl);
            }
            self.copies.insert(layout.clone(), TargetCopy::new(gl, &layout).ok_or(NO_COPY)?);
        }
        Ok(Run { program, framebuffer: self.copies[&layout].framebuffer, size, uncopied })
    }

    fn layout(&mut self, gl: &Gl, original: u32) -> Result<Layout, &'static str> {
        let is_window = original == 0;
        let ask = |point, name| gl.attachment(glow::FRAMEBUFFER, point, name);
        let is_there =
            |&point: &u32| point != glow::NONE && ask(point, glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != glow::NONE;
        let buffers = (0..gl.integer(glow::MAX_DRAW_BUFFERS)).map(|index| gl.integer(glow::DRAW_BUFFER0 + index));
        let buffers = Vec::from_iter(
            buffers.map(|point| Some(point).filter(|point| if is_window { *point != 0 } else { is_there(point) })),
        );
        let points =
            if is_window { [glow::DEPTH, glow::STENCIL] } else { [glow::DEPTH_ATTACHMENT, glow::STENCIL_ATTACHMENT] };
        let [depth, stencil] = points.map(|point| Some(point).filter(is_there));

        let mut images = Vec::new();
        for &point in buffers.iter().chain([&depth, &stencil]).flatten().filter(|_| !is_window) {
            let [kind, name] = attached(gl, point).unwrap_or_default();
            let of_texture = |name| if kind == glow::TEXTURE { ask(point, name) } else { 0 };
            if gl.has("OVR_multiview") && of_texture(VIEWS) > 0 {
                return Err("it draws several views at once");
            }
            images.extend([kind, name, of_texture(glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL)]);
        }
        if self.sizes.len() == MAX_SIZES {
            self.sizes.clear();
        }
        let size = self.sizes.entry((images, gl.integers(glow::VIEWPORT))).or_insert_with(|| Surface::target_size(gl));

        // All of a window's buffers have one format.
        let of_window = if gl.support.es { &[glow::BACK][..] } else { &[glow::BACK_LEFT, glow::FRONT_LEFT] };
        let image = |point| if is_window { of_window.iter().copied().find(is_there) } else { Some(point) };
        let format = |point| image(point).map_or(glow::RGBA8, |point| format_at(gl, point));
        let mut colours = Vec::from_iter(buffers.into_iter().map(|point| point.map(format)));
        let mask = depth.map_or(0, |_| glow::DEPTH_BUFFER_BIT) | stencil.map_or(0, |_| glow::STENCIL_BUFFER_BIT);
        // A framebuffer needs one image.
        if mask == 0 && colours.iter().all(Option::is_none) {
            colours = vec![Some(glow::R8)];
        }
        let depth = depth.or(stencil).map(|point| (depth_format(gl, point, stencil.unwrap_or(point)), mask));
        // OpenGL ES cannot blit to an image that has samples.
        let samples = if gl.support.es && mask != 0 { 0 } else { gl.integer(glow::SAMPLES) };
        Ok(Layout { size: *size, samples, colours, depth })
    }
}

/// To the framebuffer that is drawn to.
fn copy_buffers(gl: &Gl, from: u32, size: [u32; 2], mask: u32) {
    let ([width, height], bound) = (size.map(|side| side as i32), gl.integer(glow::READ_FRAMEBUFFER_BINDING));
    gl.bind_framebuffer(glow::READ_FRAMEBUFFER, from);
    gl.without_scissor(|| gl.blit(0, 0, width, height, 0, 0, width, height, mask, glow::NEAREST));
    gl.bind_framebuffer(glow::READ_FRAMEBUFFER, bound);
}

impl TargetCopy {
    /// Leaves it bound.
    fn new(gl: &Gl, layout: &Layout) -> Option<Self> {
        // SAFETY: there is room for one name.
        let framebuffer = read(|name| unsafe { gl.gen_framebuffers(1, name) });
        let mut copy = Self { framebuffer, images: Vec::new() };
        gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, framebuffer);
        // Or the images would be attached to the game's.
        if framebuffer != 0 && bound_framebuffer(gl) == framebuffer {
            copy.attach_images(gl, layout);
            if gl.framebuffer_status(glow::DRAW_FRAMEBUFFER) == glow::FRAMEBUFFER_COMPLETE {
                return Some(copy);
            }
        }
        copy.delete(gl);
        None
    }

    fn attach_images(&mut self, gl: &Gl, layout: &Layout) {
        let colours = (glow::COLOR_ATTACHMENT0..).zip(&layout.colours).map(|(point, format)| Some((point, (*format)?)));
        let depth = layout.depth.map(|(format, mask)| match mask {
            glow::DEPTH_BUFFER_BIT => (glow::DEPTH_ATTACHMENT, format),
            glow::STENCIL_BUFFER_BIT => (glow::STENCIL_ATTACHMENT, format),
            _ => (glow::DEPTH_STENCIL_ATTACHMENT, format),
        });
        let ([width, height], bound) = (layout.size.map(|side| side as i32), gl.integer(glow::RENDERBUFFER_BINDING));
        for (point, format) in colours.clone().flatten().chain(depth) {
            // SAFETY: there is room for one name.
            let image = read(|name| unsafe { gl.gen_renderbuffers(1, name) });
            self.images.push(image);
            gl.bind_renderbuffer(glow::RENDERBUFFER, image);
            gl.multisample_storage(glow::RENDERBUFFER, layout.samples as i32, format, width, height);
            gl.attach_renderbuffer(glow::DRAW_FRAMEBUFFER, point, glow::RENDERBUFFER, image);
        }
        gl.bind_renderbuffer(glow::RENDERBUFFER, bound);
        let buffers = Vec::from_iter(colours.map(|colour| colour.map_or(glow::NONE, |colour| colour.0)));
        // SAFETY: it is given a list and that list's length.
        unsafe { gl.draw_buffers(buffers.len() as i32, buffers.as_ptr()) };
    }

    fn delete(self, gl: &Gl) {
        // SAFETY: each call is given as many names as it is told.
        unsafe {
            gl.delete_framebuffers(1, &self.framebuffer);
            gl.delete_renderbuffers(self.images.len() as i32, self.images.as_ptr());
        }
    }
}
