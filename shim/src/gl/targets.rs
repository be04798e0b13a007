//! Follows the framebuffer that is drawn to, after which work outside the game's debug groups is named.

use std::collections::{HashMap, HashSet};

use super::api::Gl;
use crate::core::scopes::PassTarget;
use crate::sink::Sink;
use crate::wire::ScopeKey;

const MAX_CACHED: usize = 4_096;

/// An attachment point, a texture or renderbuffer, and a level.
pub type Image = [u32; 3];

#[derive(Default)]
pub struct Targets {
    framebuffer: u32,
    /// What was last attached to each framebuffer, since games reuse one for many targets.
    attached: HashMap<u32, Image>,
    multiview: HashSet<u32>,
    /// With the frame in which the driver was asked.
    passes: HashMap<(u32, Image), (ScopeKey, u64)>,
    pass: Option<ScopeKey>,
    frame: u64,
}

impl Targets {
    pub fn begin_frame(&mut self) {
        self.frame += 1;
        self.pass = None;
    }

    pub fn bound(&self) -> u32 {
        self.framebuffer
    }

    pub fn bind(&mut self, framebuffer: u32) {
        (self.framebuffer, self.pass) = (framebuffer, None);
    }

    /// `None` is the bound framebuffer.
    pub fn attach(&mut self, framebuffer: Option<u32>, image: Image, is_multiview: bool) {
        if self.attached.len() >= MAX_CACHED {
            self.attached.clear();
        }
        let framebuffer = framebuffer.unwrap_or(self.framebuffer);
        self.attached.insert(framebuffer, image);
        self.pass = None;
        // All of a framebuffer's images have as many views. A name of 0 takes one away.
        if is_multiview {
            self.multiview.insert(framebuffer);
        } else if image[1] != 0 {
            self.multiview.remove(&framebuffer);
        }
    }

    pub fn delete(&mut self, framebuffers: &[u32]) {
        self.multiview.retain(|name| !framebuffers.contains(name));
    }

    pub fn is_multiview(&self) -> bool {
        self.multiview.contains(&self.framebuffer)
    }

    #[inline]
    pub fn pass(&mut self, gl: &Gl, sink: &Sink, is_timed: bool) -> ScopeKey {
        self.pass.unwrap_or_else(|| self.find_pass(gl, sink, is_timed))
    }

    fn find_pass(&mut self, gl: &Gl, sink: &Sink, is_timed: bool) -> ScopeKey {
        let target = (self.framebuffer, self.attached.get(&self.framebuffer).copied().unwrap_or_default());
        // An image can be resized with no hook to see it, so timed frames ask again.
        let is_fresh = |&&(_, asked): &&(ScopeKey, u64)| asked == self.frame || target.0 == 0 || !is_timed;
        let pass = self.passes.get(&target).filter(is_fresh).map(|known| known.0).unwrap_or_else(|| {
            let pass = if target.0 == 0 { PassTarget::Window } else { describe_framebuffer(gl) }.scope(sink);
            if self.passes.len() >= MAX_CACHED {
                self.passes.clear();
            }
            self.passes.insert(target, (pass, self.frame));
            pass
        });
        *self.pass.insert(pass)
    }
}

fn describe_framebuffer(gl: &Gl) -> PassTarget {
    if !gl.support.framebuffers {
        return PassTarget::Offscreen;
    }
    if gl.integer(glow::DRAW_FRAMEBUFFER_BINDING) == 0 {
        return PassTarget::Window;
    }
    let colours = if gl.support.several_targets { gl.integer(glow::MAX_COLOR_ATTACHMENTS).min(8) } else { 1 };
    // `FRAMEBUFFER` means the one drawn to, in every version.
    let ask = |point, name| gl.attachment(glow::FRAMEBUFFER, point, name);
    let is_attached = |&point: &u32| ask(point, glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != glow::NONE;
    let colours: Vec<u32> = (glow::COLOR_ATTACHMENT0..glow::COLOR_ATTACHMENT0 + colours).filter(is_attached).collect();
    let depth = Some(glow::DEPTH_ATTACHMENT).filter(is_attached);
    let size = colours.first().or(depth.as_ref()).filter(|_| gl.support.direct_access).and_then(|&point| {
        let name = ask(point, glow::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
        if ask(point, glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == glow::RENDERBUFFER {
            (gl.is_renderbuffer(name) != 0)
                .then(|| [glow::RENDERBUFFER_WIDTH, glow::RENDERBUFFER_HEIGHT].map(|side| gl.renderbuffer(name, side)))
        } else {
            let level = ask(point, glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL) as i32;
            (gl.is_texture(name) != 0 && level < 12)
                .then(|| [glow::TEXTURE_WIDTH, glow::TEXTURE_HEIGHT].map(|side| gl.texture_level(name, level, side)))
        }
    });
    // Older GL can give an image's size only by binding it.
    let size = size.unwrap_or_else(|| gl.viewport_size());
    PassTarget::Attachments { colours: colours.len(), has_depth: depth.is_some(), size: size.map(|side| side as usize) }
}
