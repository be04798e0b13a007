//! Which scope work is in: the game's innermost debug group or, outside all of them, a pass named for its target.

use std::collections::HashMap;

use super::api::Gl;
use super::arguments::{Array, Text};
use super::context::{Context, Work};
use crate::record::{Builtin, ScopeKey, limits};

const MAX_CACHED: usize = 4_096;

#[derive(Default)]
pub struct Scopes {
    /// Each with a hash of its name.
    groups: Vec<(ScopeKey, u64)>,
    /// Pushes past the limit on depth, whose pops must not close a group.
    too_deep: u32,
    /// How many of the groups were opened in earlier frames.
    carried: usize,
    framebuffer: u32,
    /// What was last attached to each framebuffer, since games reuse one for many targets.
    attached: HashMap<u32, [u32; 3]>,
    /// With the frame in which the driver was asked.
    passes: HashMap<(u32, [u32; 3]), (ScopeKey, u64)>,
    pass: Option<ScopeKey>,
    frame: u64,
}

impl Scopes {
    /// A group may stay open across frames. But if its name is then pushed again, its pop is missing, and it would
    /// otherwise nest deeper with every frame.
    pub fn begin_frame(&mut self) {
        self.carried = self.groups.len();
        self.frame += 1;
        self.pass = None;
    }
}

impl Context {
    pub fn push_scope(&mut self, name: Text) {
        self.interrupt();
        let (scopes, name) = (&mut self.scopes, name.label());
        // Digits are left out, so that "frame 2" replaces "frame 1".
        let hash = name
            .bytes()
            .filter(|byte| !byte.is_ascii_digit())
            .fold(0, |hash: u64, byte| hash.wrapping_mul(257).wrapping_add(byte.into()));
        scopes.carried = scopes.carried.min(scopes.groups.len());
        if let Some(depth) = scopes.groups[..scopes.carried].iter().position(|group| group.1 == hash) {
            scopes.groups.truncate(depth);
            (scopes.carried, scopes.too_deep) = (depth, 0);
        }
        if scopes.groups.len() < limits::SCOPE_DEPTH {
            let parent = scopes.groups.last().map_or(ScopeKey::ROOT, |group| group.0);
            scopes.groups.push((self.recorder.scope(parent, &name, false), hash));
        } else {
            scopes.too_deep = scopes.too_deep.saturating_add(1);
            self.recorder.warn("debug groups are nested more than 64 deep; deeper ones count as their parents");
        }
    }

    pub fn pop_scope(&mut self) {
        self.interrupt();
        match self.scopes.too_deep.checked_sub(1) {
            Some(too_deep) => self.scopes.too_deep = too_deep,
            None => drop(self.scopes.groups.pop()),
        }
    }

    /// A driver may flush when its target changes.
    fn change_target(&mut self) {
        self.interrupt();
        self.close_span();
        self.scopes.pass = None;
    }

    pub fn bind_framebuffer(&mut self, framebuffer: u32) {
        if framebuffer != self.scopes.framebuffer {
            self.change_target();
            self.scopes.framebuffer = framebuffer;
        }
    }

    /// `None` is the bound framebuffer.
    pub fn attach(&mut self, framebuffer: Option<u32>, image: [u32; 3]) {
        self.change_target();
        if self.scopes.attached.len() >= MAX_CACHED {
            self.scopes.attached.clear();
        }
        self.scopes.attached.insert(framebuffer.unwrap_or(self.scopes.framebuffer), image);
    }

    pub fn delete_framebuffers(&mut self, names: Array) {
        // SAFETY: they are framebuffer names.
        if unsafe { names.as_slice() }.contains(&self.scopes.framebuffer) {
            self.bind_framebuffer(0);
        }
    }

    pub(super) fn scope_of(&mut self, work: Work) -> ScopeKey {
        use Builtin::*;
        match (self.scopes.groups.last(), work) {
            (Some(group), _) => group.0,
            (
                None,
                Work::Draw(_)
                | Work::OpaqueDraw
                | Work::List(_)
                | Work::Operation(Clear | Blit | DrawPixels | CopyPixels | Bitmap),
            ) => self.scopes.pass.unwrap_or_else(|| self.find_pass()),
            (None, _) => ScopeKey::ROOT,
        }
    }

    fn find_pass(&mut self) -> ScopeKey {
        let scopes = &mut self.scopes;
        let target = (scopes.framebuffer, scopes.attached.get(&scopes.framebuffer).copied().unwrap_or_default());
        // An image can be resized with no hook to see it, so timed frames ask again.
        let is_fresh =
            |&&(_, asked): &&(ScopeKey, u64)| asked == scopes.frame || target.0 == 0 || !self.frames.is_timed();
        let pass = scopes.passes.get(&target).filter(is_fresh).map(|known| known.0).unwrap_or_else(|| {
            let name = Some(&self.gl).filter(|_| target.0 != 0).and_then(describe_framebuffer);
            let pass = self.recorder.scope(ScopeKey::ROOT, name.as_deref().unwrap_or("window"), true);
            if scopes.passes.len() >= MAX_CACHED {
                scopes.passes.clear();
            }
            scopes.passes.insert(target, (pass, scopes.frame));
            pass
        });
        *scopes.pass.insert(pass)
    }
}

/// Such as "depth 2048x2048" or "3 colours + depth 1920x1080". `None` for the window.
fn describe_framebuffer(gl: &Gl) -> Option<String> {
    if !gl.support.framebuffers {
        return Some("offscreen".to_owned());
    }
    (gl.integer(glow::DRAW_FRAMEBUFFER_BINDING) != 0).then_some(())?;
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
    let [width, height] = size.unwrap_or_else(|| {
        let mut viewport = [0; 4];
        // SAFETY: a viewport has four values.
        unsafe { gl.get_integer(glow::VIEWPORT, viewport.as_mut_ptr()) };
        [viewport[2] as u32, viewport[3] as u32]
    });
    let colour = match colours.len() {
        0 => None,
        1 => Some("colour".to_owned()),
        count => Some(format!("{count} colours")),
    };
    let parts: Vec<String> = colour.into_iter().chain(depth.map(|_| "depth".to_owned())).collect();
    Some(format!("{} {width}x{height}", if parts.is_empty() { "offscreen".to_owned() } else { parts.join(" + ") }))
}
