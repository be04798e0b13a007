//! The calls that give a texture or a renderbuffer its storage or its contents.

use super::bindings::{TEXTURE_TARGETS, texture_index};
use super::{Memory, Which};
use crate::loader::Address;
use crate::wire::memory::{Amount, Class, Event, Object, Shape, Upload};

const GENERATE_MIPMAP: u32 = 0x8191;
const TEXTURE_SPARSE: u32 = 0x91A6;

/// What a call brings.
#[derive(Clone, Copy)]
pub enum Data {
    None,
    /// With their format and type.
    Pixels(Address, u32, u32),
    Compressed(Address, i32),
}

/// Whether a texture's parameter has a say in how much it holds.
#[inline(always)]
pub fn changes_storage(parameter: u32) -> bool {
    matches!(parameter, glow::TEXTURE_BASE_LEVEL | glow::TEXTURE_MAX_LEVEL | GENERATE_MIPMAP | TEXTURE_SPARSE)
}

/// `None` where GL refuses them.
fn shape(format: u32, size: [i32; 3], samples: i32) -> Option<Shape> {
    let is_valid = size.iter().all(|&side| side >= 0) && samples >= 0;
    is_valid.then(|| Shape { format, size: size.map(|side| side as u32), samples: samples as u32 })
}

impl Memory {
    /// With its target, or 0. Its name is 0 if only the driver knows it, and that may not be asked.
    fn texture(&self, which: Which, may_ask: bool) -> Option<(Object, u32)> {
        let (name, target) = match which {
            Which::Named(name) => return Some((self.object(Class::Texture, name), 0)).filter(|_| name != 0),
            Which::NamedAs(name, target) => (Some(name), target),
            Which::InUnit(unit, target) => (self.bindings.texture(Some(unit), texture_index(target)?), target),
            Which::Bound(target) => {
                let index = texture_index(target)?;
                let ask = || may_ask.then(|| self.gl.integer(TEXTURE_TARGETS[index].1));
                (self.bindings.texture(None, index).or_else(ask), target)
            }
        };
        let index = texture_index(target).filter(|_| name.is_some() || !may_ask)?;
        // Each context has a texture of its own for each target, which has no name.
        let unnamed = Object { space: self.own, class: Class::Texture, name: 1 + index as u64 };
        Some((if name == Some(0) { unnamed } else { self.object(Class::Texture, name.unwrap_or(0)) }, target))
    }

    /// For a call that a display list would record.
    fn listed_texture(&self, which: Which, may_ask: bool) -> Option<(Object, u32)> {
        (self.bindings.list_executes != Some(false)).then(|| self.texture(which, may_ask))?
    }

    pub fn create_textures(&mut self, target: u32, names: &[u32]) {
        names.iter().for_each(|&name| self.sink.note(&Event::Target(self.object(Class::Texture, name), target)));
    }

    pub fn size_level(&mut self, which: Which, level: i32, format: u32, size: [i32; 3], data: Data) {
        let (Some((object, target)), Some(shape), Ok(level)) =
            (self.listed_texture(which, true), shape(format, size, 0), level.try_into())
        else {
            return;
        };
        let (kind, bytes) = match data {
            Data::Pixels(_, _, kind) if self.gl.support.es => (kind, 0),
            Data::Compressed(_, bytes) => (0, bytes.max(0) as u64),
            _ => (0, 0),
        };
        self.sink.note_with_site(1, |site| Event::Level { object, site, target, level, shape, kind, bytes });
        self.upload(object, size, data);
    }

    pub fn size_texture(&mut self, which: Which, levels: i32, format: u32, size: [i32; 3], samples: i32) {
        if let Some(((object, target), shape)) = self.texture(which, true).zip(shape(format, size, samples)) {
            let levels = levels.max(0) as u32;
            self.sink.note_with_site(1, |site| Event::Storage { object, site, target, levels, shape });
        }
    }

    /// `None` is the bound one.
    pub fn size_renderbuffer(&mut self, name: Option<u32>, format: u32, [width, height]: [i32; 2], samples: i32) {
        let object = self.object(Class::Renderbuffer, name.unwrap_or(self.bindings.renderbuffer));
        if let Some(shape) = shape(format, [width, height, 1], samples) {
            self.sink.note_with_site(1, |site| Event::Storage { object, site, target: 0, levels: 1, shape });
        }
    }

    pub fn write_texture(&mut self, which: Which, size: [i32; 3], data: Data) {
        self.listed_texture(which, false).inspect(|&(object, _)| self.upload(object, size, data));
    }

    /// What comes from a buffer was counted on its way into that.
    fn upload(&self, to: Object, size: [i32; 3], data: Data) {
        let count = size.iter().fold(1, |count: u64, &side| count.saturating_mul(side.max(0) as u64));
        let (start, amount) = match data {
            Data::None => return,
            Data::Pixels(start, format, kind) => (start, Amount::Pixels { count, format, kind }),
            Data::Compressed(start, bytes) => (start, Amount::Bytes(bytes.max(0) as u64)),
        };
        if !start.is_null() && self.bindings.buffer(glow::PIXEL_UNPACK_BUFFER) == Some(0) {
            self.sink.note(&Event::Upload(Upload { to, from: None, amount }));
        }
    }

    pub fn set_parameter(&mut self, which: Which, name: u32, value: u32) {
        self.listed_texture(which, true)
            .inspect(|&(object, _)| self.sink.note(&Event::Parameter { object, name, value }));
    }

    pub fn make_mipmap(&mut self, which: Which) {
        self.texture(which, true).inspect(|&(object, _)| self.sink.note(&Event::Mipmap(object)));
    }

    /// A view or a buffer texture has no storage of its own, and keeps another's alive.
    pub fn look_into(&mut self, which: Which, class: Class, name: u32) {
        let object = self.object(class, name);
        self.texture(which, true).inspect(|&(holder, _)| self.sink.note(&Event::Attached { holder, slot: 0, object }));
    }

    /// What is bound to `target` takes an EGL image for its storage.
    pub fn borrow(&mut self, target: u32) {
        let object = match target {
            glow::RENDERBUFFER => Some(self.object(Class::Renderbuffer, self.bindings.renderbuffer)),
            _ => self.texture(Which::Bound(target), true).map(|(object, _)| object),
        };
        object.inspect(|&object| self.sink.note(&Event::Borrowed(object)));
    }
}
