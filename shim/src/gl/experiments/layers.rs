//! Stands in for a framebuffer whose images have layers, for one call. No blit reaches past the first layer, so its
//! textures are copied whole.

use glow::*;

use super::target::NO_COPY;
use super::texture::Level;
use super::{Copied, Refused};
use crate::gl::api::{Gl, read};
use crate::gl::surface::{attached, bound_framebuffer};

/// Each point of the bound framebuffer that has a texture, and that texture.
fn textures(gl: &Gl) -> impl Iterator<Item = (u32, u32)> {
    let colours = COLOR_ATTACHMENT0..COLOR_ATTACHMENT0 + gl.integer(MAX_COLOR_ATTACHMENTS);
    let texture = |point| attached(gl, point).filter(|image| image[0] == TEXTURE).map(|image| (point, image[1]));
    [DEPTH_ATTACHMENT, STENCIL_ATTACHMENT].into_iter().chain(colours).filter_map(texture)
}

/// If one of a framebuffer's images has layers, all have.
pub fn is_layered(gl: &Gl, framebuffer: u32) -> bool {
    let has_layers = |(point, _)| gl.attachment(FRAMEBUFFER, point, FRAMEBUFFER_ATTACHMENT_LAYERED) != 0;
    framebuffer != 0 && gl.support.geometry && textures(gl).next().is_some_and(has_layers)
}

/// Runs `calls` with the copy bound, or not at all.
pub(super) fn bound(gl: &Gl, original: u32, bytes_copied: &Copied, calls: &mut dyn FnMut() -> Refused) -> Refused {
    // SAFETY: there is room for one name.
    let (framebuffer, mut copies) = (read(|name| unsafe { gl.gen_framebuffers(1, name) }), Vec::new());
    let result = bind_copy(gl, framebuffer, &mut copies, bytes_copied).and_then(|()| calls());
    gl.bind_framebuffer(DRAW_FRAMEBUFFER, original);
    // SAFETY: each call is given one name.
    unsafe {
        gl.delete_framebuffers(1, &framebuffer);
        copies.iter().for_each(|(_, copy)| gl.delete_textures(1, copy));
    }
    result
}

/// `copies` gets each texture and its copy.
fn bind_copy(gl: &Gl, framebuffer: u32, copies: &mut Vec<(u32, u32)>, bytes_copied: &Copied) -> Refused {
    let check = |is_right: bool| if is_right && gl.take_error() == 0 { Ok(()) } else { Err(NO_COPY) };
    let buffers = Vec::from_iter((0..gl.integer(MAX_DRAW_BUFFERS)).map(|index| gl.integer(DRAW_BUFFER0 + index)));
    let mut images = Vec::new();
    for (point, texture) in textures(gl) {
        // Depth and stencil are mostly one texture, and must then be one copy.
        if point != STENCIL_ATTACHMENT || copies.last().is_none_or(|last| last.0 != texture) {
            check(gl.is_texture(texture) != 0)?;
            let level = gl.attachment(FRAMEBUFFER, point, FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL);
            let level = Level::of(gl, texture, level as i32).ok_or(NO_COPY)?;
            bytes_copied.add(level.most_bytes())?;
            let copy = level.new_alike(gl);
            copies.push((texture, copy));
            if [DEPTH_ATTACHMENT, STENCIL_ATTACHMENT].contains(&point) {
                level.copy_to(gl, copy).ok_or(NO_COPY)?;
            }
        }
        images.extend(copies.last().map(|last| (point, last.1)));
    }
    gl.bind_framebuffer(DRAW_FRAMEBUFFER, framebuffer);
    check(framebuffer != 0 && bound_framebuffer(gl) == framebuffer)?;
    images.into_iter().for_each(|(point, copy)| gl.attach_layers(DRAW_FRAMEBUFFER, point, copy, 0));
    // SAFETY: it is given a list and that list's length.
    unsafe { gl.draw_buffers(buffers.len() as i32, buffers.as_ptr()) };
    check(gl.framebuffer_status(DRAW_FRAMEBUFFER) == FRAMEBUFFER_COMPLETE)
}
