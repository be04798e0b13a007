//! What a context has bound. Binding is frequent, so each change is a store.

use glow::*;

use crate::wire::memory::Class;

/// Each target, with the name under which the driver gives its texture.
pub const TEXTURE_TARGETS: [(u32, u32); 12] = [
    (TEXTURE_2D, TEXTURE_BINDING_2D),
    (TEXTURE_CUBE_MAP, TEXTURE_BINDING_CUBE_MAP),
    (TEXTURE_2D_ARRAY, TEXTURE_BINDING_2D_ARRAY),
    (TEXTURE_3D, TEXTURE_BINDING_3D),
    (TEXTURE_RECTANGLE, TEXTURE_BINDING_RECTANGLE),
    (TEXTURE_BUFFER, TEXTURE_BINDING_BUFFER),
    (TEXTURE_2D_MULTISAMPLE, TEXTURE_BINDING_2D_MULTISAMPLE),
    (TEXTURE_2D_MULTISAMPLE_ARRAY, TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY),
    (TEXTURE_CUBE_MAP_ARRAY, TEXTURE_BINDING_CUBE_MAP_ARRAY),
    (TEXTURE_1D, TEXTURE_BINDING_1D),
    (TEXTURE_1D_ARRAY, TEXTURE_BINDING_1D_ARRAY),
    // An external texture.
    (0x8D65, 0x8D67),
];
/// That of elements belongs to the vertex array.
const BUFFER_TARGETS: [u32; 14] = [
    ARRAY_BUFFER,
    UNIFORM_BUFFER,
    SHADER_STORAGE_BUFFER,
    PIXEL_UNPACK_BUFFER,
    PIXEL_PACK_BUFFER,
    COPY_READ_BUFFER,
    COPY_WRITE_BUFFER,
    DRAW_INDIRECT_BUFFER,
    DISPATCH_INDIRECT_BUFFER,
    TEXTURE_BUFFER,
    TRANSFORM_FEEDBACK_BUFFER,
    ATOMIC_COUNTER_BUFFER,
    QUERY_BUFFER,
    PARAMETER_BUFFER,
];
/// More than any driver has.
const MAX_UNITS: usize = 256;
/// What every driver's stacks of attributes hold.
const MAX_PUSHED: usize = 16;
const TEXTURE_BIT: u32 = 0x4_0000;
const PIXEL_STORE_BIT: u32 = 1;
const VERTEX_ARRAY_BIT: u32 = 2;
const UNKNOWN: u32 = u32::MAX;

type Unit = [u32; TEXTURE_TARGETS.len()];
type Buffers = [u32; BUFFER_TARGETS.len()];

pub struct Bindings {
    /// While a display list is being compiled: whether its calls also happen now.
    pub list_executes: Option<bool>,
    pub renderbuffer: u32,
    /// For drawing, and for reading.
    pub framebuffers: [u32; 2],
    buffers: Buffers,
    active: usize,
    /// How many units the game has used.
    used: usize,
    units: Vec<Unit>,
    /// Once a list binds textures, any call of a list may have done so.
    has_listed_textures: bool,
    pushed: Vec<Option<(usize, Vec<Unit>)>>,
    client_pushed: Vec<(u32, Buffers, [u32; 2])>,
}

impl Default for Bindings {
    fn default() -> Self {
        let (list_executes, renderbuffer, framebuffers, buffers, pushed, client_pushed) = Default::default();
        let (active, used, units, has_listed_textures) = (0, 1, vec![Unit::default(); MAX_UNITS], false);
        Self {
            list_executes,
            renderbuffer,
            framebuffers,
            buffers,
            active,
            used,
            units,
            has_listed_textures,
            pushed,
            client_pushed,
        }
    }
}

#[inline(always)]
fn buffer_index(target: u32) -> Option<usize> {
    BUFFER_TARGETS.iter().position(|&known| known == target)
}

/// `None` for a proxy.
#[inline(always)]
pub fn texture_index(target: u32) -> Option<usize> {
    let index = |target| TEXTURE_TARGETS.iter().position(|known| known.0 == target);
    match target {
        TEXTURE_2D => index(TEXTURE_2D),
        TEXTURE_CUBE_MAP_POSITIVE_X..=TEXTURE_CUBE_MAP_NEGATIVE_Z => index(TEXTURE_CUBE_MAP),
        _ => index(target),
    }
}

impl Bindings {
    #[inline(always)]
    pub fn buffer(&self, target: u32) -> Option<u32> {
        Some(self.buffers[buffer_index(target)?])
    }

    #[inline(always)]
    pub fn bind_buffer(&mut self, target: u32, name: u32) {
        if let Some(index) = buffer_index(target) {
            self.buffers[index] = name;
        }
    }

    #[inline(always)]
    pub fn bind_framebuffer(&mut self, target: u32, name: u32) {
        let [draw, read] = self.framebuffers;
        self.framebuffers = match target {
            DRAW_FRAMEBUFFER => [name, read],
            READ_FRAMEBUFFER => [draw, name],
            _ => [name; 2],
        };
    }

    /// `unit` is `None` for the active one. Gives `None` where only the driver knows.
    pub fn texture(&self, unit: Option<u32>, index: usize) -> Option<u32> {
        let unit = self.units.get(unit.map_or(self.active, |unit| unit.wrapping_sub(TEXTURE0) as usize))?;
        Some(unit[index]).filter(|&name| name != UNKNOWN && !self.has_listed_textures)
    }

    #[inline(always)]
    pub fn activate(&mut self, unit: u32) {
        self.has_listed_textures |= self.list_executes.is_some();
        if let unit @ ..MAX_UNITS = unit.wrapping_sub(TEXTURE0) as usize {
            (self.active, self.used) = (unit, self.used.max(unit + 1));
        }
    }

    #[inline(always)]
    pub fn bind_texture(&mut self, target: u32, name: u32) {
        self.has_listed_textures |= self.list_executes.is_some();
        if let Some((unit, index)) = self.units.get_mut(self.active).zip(texture_index(target)) {
            unit[index] = name;
        }
    }

    pub fn bind_in_unit(&mut self, unit: u32, target: u32, name: u32) {
        let active = self.active;
        self.activate(unit);
        self.bind_texture(target, name);
        self.active = active;
    }

    /// For calls that bind each texture to its own target, whichever that is.
    #[inline(always)]
    pub fn forget_units(&mut self, first: u32, count: i32) {
        let units = self.units.iter_mut().skip(first as usize).take(count.max(0) as usize);
        units.for_each(|unit| unit.fill(UNKNOWN));
    }

    pub fn unbind(&mut self, class: Class, name: u32) {
        let bound = match class {
            Class::Texture => self.units[..self.used].as_flattened_mut(),
            Class::Buffer => &mut self.buffers,
            Class::Renderbuffer => std::slice::from_mut(&mut self.renderbuffer),
            Class::Framebuffer => &mut self.framebuffers,
            _ => &mut [],
        };
        bound.iter_mut().for_each(|bound| *bound = if *bound == name { 0 } else { *bound });
    }

    /// A list is taken to pop what it pushes.
    pub fn push_attributes(&mut self, mask: u32) {
        if self.list_executes != Some(false) && self.pushed.len() < MAX_PUSHED {
            self.pushed.push((mask & TEXTURE_BIT != 0).then(|| (self.active, self.units[..self.used].to_vec())));
        }
    }

    pub fn pop_attributes(&mut self) {
        if let Some(Some((active, units))) = self.pushed.pop_if(|_| self.list_executes != Some(false)) {
            self.units[units.len()..self.used].fill(Unit::default());
            self.units[..units.len()].copy_from_slice(&units);
            self.active = active;
        }
    }

    /// `array` is the state of the vertex array, which the pop gives back if it restores that.
    pub fn push_client_attributes(&mut self, mask: u32, array: [u32; 2]) {
        if self.client_pushed.len() < MAX_PUSHED {
            self.client_pushed.push((mask, self.buffers, array));
        }
    }

    pub fn pop_client_attributes(&mut self) -> Option<[u32; 2]> {
        let (mask, buffers, array) = self.client_pushed.pop()?;
        let saved = [
            (VERTEX_ARRAY_BIT, ARRAY_BUFFER),
            (PIXEL_STORE_BIT, PIXEL_UNPACK_BUFFER),
            (PIXEL_STORE_BIT, PIXEL_PACK_BUFFER),
        ];
        for index in saved.into_iter().filter(|(bit, _)| mask & bit != 0).filter_map(|(_, target)| buffer_index(target))
        {
            self.buffers[index] = buffers[index];
        }
        (mask & VERTEX_ARRAY_BIT != 0).then_some(array)
    }
}
