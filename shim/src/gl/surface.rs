//! Reads the image that draws go to, whatever its format. Its calls may fail, so they are for [`Gl::unseen`].

use super::api::{Gl, read};
use crate::wire::pictures::Values;

/// That of an 8K screen. A larger target is not read.
const MAX_PIXELS: u64 = 1 << 25;
const STRIP_PIXELS: u32 = 1 << 18;
const MAX_SIDE: usize = 16_384;
const TEXTURE_SAMPLES_EXT: u32 = 0x8D6C;
const PIXEL_STORE: [([u32; 2], i32); 5] = [
    ([glow::PACK_ALIGNMENT, glow::UNPACK_ALIGNMENT], 4),
    ([glow::PACK_ROW_LENGTH, glow::UNPACK_ROW_LENGTH], 0),
    ([glow::PACK_SKIP_ROWS, glow::UNPACK_SKIP_ROWS], 0),
    ([glow::PACK_SKIP_PIXELS, glow::UNPACK_SKIP_PIXELS], 0),
    ([glow::PACK_SWAP_BYTES, glow::UNPACK_SWAP_BYTES], 0),
];

/// One image of the framebuffer that is drawn to.
#[derive(Clone, Copy, PartialEq)]
pub struct Surface {
    /// Its kind of object, name, level, and layer or face. They are all 0 for a window.
    image: [u32; 4],
    /// The attachment, or the buffer of a window.
    point: u32,
    pub values: Values,
    pub size: [u32; 2],
    /// The format to resolve it to, if it must be.
    multisampled: Option<u32>,
}

/// The colour buffers that draws write, in order.
pub fn draw_buffers(gl: &Gl, framebuffer: u32) -> Vec<u32> {
    let buffers = if gl.support.several_targets {
        (0..gl.integer(glow::MAX_DRAW_BUFFERS).min(8)).map(|index| gl.integer(glow::DRAW_BUFFER0 + index)).collect()
    } else if gl.support.es {
        vec![if framebuffer == 0 { glow::BACK } else { glow::COLOR_ATTACHMENT0 }]
    } else {
        vec![gl.integer(glow::DRAW_BUFFER)]
    };
    let is_there = |&buffer: &u32| buffer != glow::NONE && (framebuffer == 0 || attached(gl, buffer).is_some());
    buffers.into_iter().filter(is_there).collect()
}

pub fn bound_framebuffer(gl: &Gl) -> u32 {
    if gl.support.framebuffers { gl.integer(glow::DRAW_FRAMEBUFFER_BINDING) } else { 0 }
}

/// The kind and the name of what is attached to the bound framebuffer.
pub fn attached(gl: &Gl, point: u32) -> Option<[u32; 2]> {
    let ask = |name| gl.attachment(glow::FRAMEBUFFER, point, name);
    let kind = Some(ask(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE)).filter(|&kind| kind != glow::NONE)?;
    Some([kind, ask(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME)])
}

/// Whether its samples are on the chip, so that reading it or binding another would resolve them early.
pub fn resolves_when_left(gl: &Gl, point: u32) -> bool {
    gl.has("EXT_multisampled_render_to_texture")
        && attached(gl, point).is_some_and(|[kind, _]| kind == glow::TEXTURE)
        && gl.attachment(glow::FRAMEBUFFER, point, TEXTURE_SAMPLES_EXT) > 0
}

impl Surface {
    /// That of the framebuffer that is drawn to, or else as much of it as the viewport reaches.
    pub fn target_size(gl: &Gl) -> [u32; 2] {
        let size = Self::of_next_draw(gl).map_or_else(|| viewport_reach(gl), |surface| surface.size);
        // A read that failed has only led to the viewport.
        gl.take_error();
        size
    }

    /// The first colour image that the next draw writes, or else its depth.
    pub fn of_next_draw(gl: &Gl) -> Option<Self> {
        let framebuffer = bound_framebuffer(gl);
        if framebuffer != 0 && gl.framebuffer_status(glow::FRAMEBUFFER) != glow::FRAMEBUFFER_COMPLETE {
            return None;
        }
        let writes_colour = gl.integers(glow::COLOR_WRITEMASK) != [0; 4];
        let colour = draw_buffers(gl, framebuffer).first().copied().filter(|_| writes_colour);
        let reads_depth = gl.is_enabled(glow::DEPTH_TEST) != 0 && (!gl.support.es || gl.has("NV_read_depth"));
        let mut surface = match (framebuffer, colour) {
            (_, None) if !reads_depth => None,
            (0, _) => Self::of_window(gl, colour),
            _ => Self::of_attachment(gl, colour.unwrap_or(glow::DEPTH_ATTACHMENT)),
        }?;
        let size = if surface.multisampled.is_some() { surface.stated_size(gl) } else { surface.readable_size(gl) };
        surface.size = size.unwrap_or_else(|| viewport_reach(gl));
        (1..=MAX_PIXELS).contains(&surface.size.map(u64::from).iter().product()).then_some(surface)
    }

    fn of_window(gl: &Gl, colour: Option<u32>) -> Option<Self> {
        let has_depth = || match gl.support.legacy || gl.support.es {
            true => gl.integer(glow::DEPTH_BITS) != 0,
            false => gl.attachment(glow::FRAMEBUFFER, glow::DEPTH, glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != 0,
        };
        let (point, values) = match colour {
            Some(glow::FRONT_AND_BACK) => (glow::BACK, Values::Bytes),
            Some(buffer) => (buffer, Values::Bytes),
            None => has_depth().then_some((glow::DEPTH, Values::Depth))?,
        };
        Some(Self { image: [0; 4], point, values, size: [0; 2], multisampled: None })
    }

    fn of_attachment(gl: &Gl, point: u32) -> Option<Self> {
        let [kind, name] = attached(gl, point).filter(|_| !resolves_when_left(gl, point))?;
        let ask = |name| gl.attachment(glow::FRAMEBUFFER, point, name);
        let (is_modern, mut image) = (gl.support.several_targets, [kind, name, 0, 0]);
        if kind == glow::TEXTURE {
            let layer = if is_modern { ask(glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER) } else { 0 };
            image[2] = ask(glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL);
            image[3] = layer ^ ask(glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE);
        }
        let values = values_at(gl, point);
        let has_samples = is_modern && gl.integer(glow::SAMPLE_BUFFERS) > 0;
        Some(Self { image, point, values, size: [0; 2], multisampled: has_samples.then(|| format_at(gl, point)) })
    }

    /// The colour images of the bound framebuffer, which is no window, and has that size.
    pub fn colour_images(gl: &Gl, size: [u32; 2]) -> Vec<Self> {
        let images = draw_buffers(gl, bound_framebuffer(gl)).into_iter().filter_map(|it| Self::of_attachment(gl, it));
        let is_readable = (1..=MAX_PIXELS).contains(&size.map(u64::from).iter().product());
        images.filter(|_| is_readable).map(|image| Self { size, ..image }).collect()
    }

    pub fn is_depth(&self) -> bool {
        self.values == Values::Depth
    }

    fn stated_size(&self, gl: &Gl) -> Option<[u32; 2]> {
        let [kind, name, ..] = self.image;
        // SAFETY: each question has one value.
        let size = unsafe {
            if kind == glow::RENDERBUFFER {
                let bound = gl.integer(glow::RENDERBUFFER_BINDING);
                gl.bind_renderbuffer(kind, name);
                let size = [glow::RENDERBUFFER_WIDTH, glow::RENDERBUFFER_HEIGHT]
                    .map(|side| read(|value| gl.get_bound_renderbuffer(kind, side, value)) as u32);
                gl.bind_renderbuffer(kind, bound);
                size
            } else if gl.support.direct_access {
                [glow::TEXTURE_WIDTH, glow::TEXTURE_HEIGHT].map(|side| gl.texture_level(name, 0, side))
            } else {
                let (target, bound) = (glow::TEXTURE_2D_MULTISAMPLE, gl.integer(glow::TEXTURE_BINDING_2D_MULTISAMPLE));
                gl.bind_texture(target, name);
                let size = [glow::TEXTURE_WIDTH, glow::TEXTURE_HEIGHT]
                    .map(|side| read(|value| gl.get_bound_level(target, 0, side, value)) as u32);
                gl.bind_texture(target, bound);
                size
            }
        };
        Some(size).filter(|size| !size.contains(&0))
    }

    /// GL cannot say how large a window is, but drivers leave alone the memory of pixels that lie outside it.
    fn readable_size(&self, gl: &Gl) -> Option<[u32; 2]> {
        let (format, kind, words) = self.transfer();
        let length = |[width, height]: [usize; 2]| {
            let [zeros, ones] = [0, u32::MAX].map(|fill| {
                let mut line = vec![fill; MAX_SIDE * words];
                // SAFETY: the line has room for that many pixels, and `reading` has packed them tight.
                unsafe { gl.read_pixels(0, 0, width as i32, height as i32, format, kind, line.as_mut_ptr()) };
                line
            });
            let length = zeros.iter().zip(&ones).take_while(|(a, b)| a == b).count() / words;
            (1..MAX_SIDE).contains(&length).then_some(length as u32)
        };
        reading(gl, self.point, || Some([length([MAX_SIDE, 1])?, length([1, MAX_SIDE])?]))
    }

    /// The format and type to read it in, and the words in a pixel.
    fn transfer(&self) -> (u32, u32, usize) {
        match self.values {
            Values::Bytes => (glow::RGBA, glow::UNSIGNED_BYTE, 1),
            Values::Floats => (glow::RGBA, glow::FLOAT, 4),
            Values::Signed => (glow::RGBA_INTEGER, glow::INT, 4),
            Values::Unsigned => (glow::RGBA_INTEGER, glow::UNSIGNED_INT, 4),
            Values::Depth => (glow::DEPTH_COMPONENT, glow::UNSIGNED_INT, 1),
        }
    }

    /// Shows `visit` each pixel's words, row by row from the bottom. Its framebuffer must still be the bound one.
    pub fn read(&self, gl: &Gl, visit: &mut dyn FnMut(&[u32])) -> Option<()> {
        if let Some(format) = self.multisampled {
            let copy = Scratch::new(gl, self, format)?;
            let ([width, height], is_depth) = (self.size.map(|side| side as i32), self.is_depth());
            let mask = if is_depth { glow::DEPTH_BUFFER_BIT } else { glow::COLOR_BUFFER_BIT };
            let blit = || gl.blit(0, 0, width, height, 0, 0, width, height, mask, glow::NEAREST);
            reading(gl, self.point, || copy.bound(gl, || gl.without_scissor(blit)));
            return copy.read_and_delete(gl, visit);
        }
        let ((format, kind, words), [width, height]) = (self.transfer(), self.size);
        let rows = (STRIP_PIXELS / width).max(1);
        reading(gl, self.point, || {
            for y in (0..height).step_by(rows as usize) {
                let rows = rows.min(height - y);
                let mut strip = vec![0; (width * rows) as usize * words];
                // SAFETY: as in `readable_size`.
                unsafe { gl.read_pixels(0, y as i32, width as i32, rows as i32, format, kind, strip.as_mut_ptr()) };
                strip.chunks_exact(words).for_each(&mut *visit);
            }
        });
        Some(())
    }

    /// A pixel's red, green and blue, and if there is room its alpha. Those of fixed-point images go from 0 to 1.
    pub fn colour<const N: usize>(&self, pixel: &[u32]) -> [f32; N] {
        std::array::from_fn(|channel| match self.values {
            Values::Bytes => f32::from(pixel[0].to_ne_bytes()[channel]) / 255.0,
            Values::Floats => f32::from_bits(pixel[channel]),
            Values::Signed => pixel[channel] as i32 as f32,
            Values::Unsigned => pixel[channel] as f32,
            Values::Depth => pixel[0] as f32 / u32::MAX as f32,
        })
    }
}

fn values_at(gl: &Gl, point: u32) -> Values {
    let component = || gl.attachment(glow::FRAMEBUFFER, point, glow::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
    match gl.support.several_targets.then(component) {
        _ if point == glow::DEPTH_ATTACHMENT => Values::Depth,
        Some(glow::FLOAT) => Values::Floats,
        Some(glow::INT) => Values::Signed,
        Some(glow::UNSIGNED_INT) => Values::Unsigned,
        _ => Values::Bytes,
    }
}

/// One format for the depth at the first point and the stencil at the second. Depth is blitted only to the same format.
pub fn depth_format(gl: &Gl, depth: u32, stencil: u32) -> u32 {
    use glow::*;
    let ask = |point, name| gl.attachment(FRAMEBUFFER, point, name);
    match [ask(depth, FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE), ask(stencil, FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE)] {
        [0, _] => STENCIL_INDEX8,
        [16, _] => DEPTH_COMPONENT16,
        [24, 0] => DEPTH_COMPONENT24,
        [24, _] => DEPTH24_STENCIL8,
        [_, 0] if ask(depth, FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) != FLOAT => DEPTH_COMPONENT32,
        [_, 0] => DEPTH_COMPONENT32F,
        _ => DEPTH32F_STENCIL8,
    }
}

/// OpenGL ES gives no way to ask for an attachment's format, so it is told from its bits.
pub fn format_at(gl: &Gl, point: u32) -> u32 {
    use glow::*;
    let (ask, values) = (|name| gl.attachment(FRAMEBUFFER, point, name), values_at(gl, point));
    if values == Values::Depth {
        return depth_format(gl, point, point);
    }
    let bits: [u32; 4] = std::array::from_fn(|channel| ask(FRAMEBUFFER_ATTACHMENT_RED_SIZE + channel as u32));
    let channels = bits.iter().filter(|&&bits| bits > 0).count().max(1) - 1;
    match (values, bits[0]) {
        (Values::Floats, 11) => R11F_G11F_B10F,
        (Values::Floats, 16) => [R16F, RG16F, RGB16F, RGBA16F][channels],
        (Values::Floats, _) => [R32F, RG32F, RGB32F, RGBA32F][channels],
        (Values::Signed, _) => RGBA32I,
        (Values::Unsigned, _) => RGBA32UI,
        (_, 16) => [R16, RG16, RGBA16, RGBA16][channels],
        (_, 4) => RGBA4,
        (_, 5) => [RGB565, RGB5_A1][usize::from(bits[3] > 0)],
        (_, 10) => RGB10_A2,
        _ if ask(FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == SRGB => SRGB8_ALPHA8,
        _ => [R8, RG8, RGB8, RGBA8][channels],
    }
}

/// The size of the window, which is the bound framebuffer.
pub fn window_size(gl: &Gl, buffer: u32) -> [u32; 2] {
    Surface::of_window(gl, Some(buffer))
        .and_then(|window| window.readable_size(gl))
        .unwrap_or_else(|| viewport_reach(gl))
}

fn viewport_reach(gl: &Gl) -> [u32; 2] {
    let [x, y, width, height] = gl.integers(glow::VIEWPORT);
    [x.saturating_add(width), y.saturating_add(height)].map(|side| side.max(0) as u32)
}

fn reading<T>(gl: &Gl, point: u32, calls: impl FnOnce() -> T) -> T {
    reading_from(gl, point, || tightly(gl, Transfer::Pack, calls))
}

/// Runs `calls` with reads coming from the framebuffer that is drawn to.
pub fn reading_from<T>(gl: &Gl, point: u32, calls: impl FnOnce() -> T) -> T {
    let support = gl.support;
    let read_framebuffer = support.several_targets.then(|| gl.integer(glow::READ_FRAMEBUFFER_BINDING));
    read_framebuffer.inspect(|_| gl.bind_framebuffer(glow::READ_FRAMEBUFFER, bound_framebuffer(gl)));
    let chooses_buffer =
        (support.several_targets || !support.es) && ![glow::DEPTH, glow::DEPTH_ATTACHMENT].contains(&point);
    let read_buffer = chooses_buffer.then(|| gl.integer(glow::READ_BUFFER)).filter(|&buffer| buffer != point);
    read_buffer.inspect(|_| gl.read_buffer(point));

    let result = calls();

    read_buffer.inspect(|&buffer| gl.read_buffer(buffer));
    read_framebuffer.inspect(|&framebuffer| gl.bind_framebuffer(glow::READ_FRAMEBUFFER, framebuffer));
    result
}

#[derive(Clone, Copy)]
pub enum Transfer {
    Pack,
    Unpack,
}

/// Runs `calls` with pixels going to memory, or coming from it, tightly packed.
pub fn tightly<T>(gl: &Gl, transfer: Transfer, calls: impl FnOnce() -> T) -> T {
    let (target, binding, extension) = match transfer {
        Transfer::Pack => (glow::PIXEL_PACK_BUFFER, glow::PIXEL_PACK_BUFFER_BINDING, "NV_pack_subimage"),
        Transfer::Unpack => (glow::PIXEL_UNPACK_BUFFER, glow::PIXEL_UNPACK_BUFFER_BINDING, "EXT_unpack_subimage"),
    };
    let buffer = (gl.support.pack_buffers || gl.has("NV_pixel_buffer_object")).then(|| gl.integer(binding));
    buffer.inspect(|_| gl.bind_buffer(target, 0));
    let known = match gl.support.es {
        false => 5,
        // ES 2 has rows too with an extension, and they must never be left to reach past a buffer's end.
        true if gl.support.several_targets || gl.has(extension) => 4,
        true => 1,
    };
    let state = || PIXEL_STORE[..known].iter().map(|&(names, tight)| (names[transfer as usize], tight));
    let saved: Vec<u32> = state().map(|(name, _)| gl.integer(name)).collect();
    state().for_each(|(name, tight)| gl.pixel_store(name, tight));

    let result = calls();

    state().zip(saved).for_each(|((name, _), value)| gl.pixel_store(name, value as i32));
    buffer.inspect(|&buffer| gl.bind_buffer(target, buffer));
    result
}

/// A framebuffer of fips's own, with one image.
pub struct Scratch {
    framebuffer: u32,
    pub surface: Surface,
}

impl Scratch {
    /// Its size and its kind of values are those of `like`.
    pub fn new(gl: &Gl, like: &Surface, format: u32) -> Option<Self> {
        let ([width, height], is_depth) = (like.size.map(|side| side as i32), like.is_depth());
        let point = if is_depth { glow::DEPTH_ATTACHMENT } else { glow::COLOR_ATTACHMENT0 };
        // SAFETY: there is room for one name.
        let (framebuffer, image) =
            unsafe { (read(|name| gl.gen_framebuffers(1, name)), read(|name| gl.gen_renderbuffers(1, name))) };
        let surface = Surface { image: [glow::RENDERBUFFER, image, 0, 0], point, multisampled: None, ..*like };
        let (scratch, bound) = (Self { framebuffer, surface }, gl.integer(glow::RENDERBUFFER_BINDING));
        gl.bind_renderbuffer(glow::RENDERBUFFER, image);
        gl.renderbuffer_storage(glow::RENDERBUFFER, format, width, height);
        gl.bind_renderbuffer(glow::RENDERBUFFER, bound);
        let status = scratch.bound(gl, || {
            gl.attach_renderbuffer(glow::FRAMEBUFFER, point, glow::RENDERBUFFER, image);
            if is_depth {
                // SAFETY: it is given one buffer.
                unsafe { gl.draw_buffers(1, &glow::NONE) };
            }
            gl.framebuffer_status(glow::FRAMEBUFFER)
        });
        if status != glow::FRAMEBUFFER_COMPLETE {
            scratch.delete(gl);
            return None;
        }
        Some(scratch)
    }

    /// Runs `calls` with draws going to it.
    pub fn bound<T>(&self, gl: &Gl, calls: impl FnOnce() -> T) -> T {
        let target = if gl.support.several_targets { glow::DRAW_FRAMEBUFFER } else { glow::FRAMEBUFFER };
        let bound = bound_framebuffer(gl);
        gl.bind_framebuffer(target, self.framebuffer);
        let result = calls();
        gl.bind_framebuffer(target, bound);
        result
    }

    pub fn read_and_delete(self, gl: &Gl, visit: &mut dyn FnMut(&[u32])) -> Option<()> {
        let read = self.bound(gl, || self.surface.read(gl, visit));
        self.delete(gl);
        read
    }

    pub fn delete(self, gl: &Gl) {
        // SAFETY: each call is given one name.
        unsafe {
            gl.delete_framebuffers(1, &self.framebuffer);
            gl.delete_renderbuffers(1, &self.surface.image[1]);
        }
    }
}
