//! The levels of an OpenGL texture or renderbuffer.

use fips_shim::wire::memory::Shape;
use glow::*;

use super::gl_formats;

const GENERATE_MIPMAP: u32 = 0x8191;
const TEXTURE_SPARSE: u32 = 0x91A6;
/// No driver takes a longer side, or more levels.
const MAX_SIDE: u32 = 1 << 17;
const MAX_LEVELS: u32 = 18;

#[derive(Default)]
pub struct Texture {
    pub target: u32,
    /// By level, and then by face.
    images: Vec<Image>,
    base_level: u32,
    max_level: Option<u32>,
    makes_mipmap: bool,
    /// It takes memory only by pages, which are not followed.
    is_sparse: bool,
    is_immutable: bool,
}

#[derive(Clone, Copy)]
struct Image {
    level: u32,
    face: u32,
    shape: Shape,
    kind: u32,
    bytes: u64,
}

impl Texture {
    /// The size of the level that is `steps` below one of this size. Layers do not shrink.
    fn halved(&self, size: [u32; 3], steps: u32) -> [u32; 3] {
        let sides = match self.target {
            TEXTURE_1D_ARRAY => 1,
            TEXTURE_3D => 3,
            _ => 2,
        };
        std::array::from_fn(|side| if side < sides { (size[side] >> steps).max(1) } else { size[side] })
    }

    /// Returns whether its size is known. Only a call that GL refuses can have too large a one.
    fn set(&mut self, mut image: Image) -> bool {
        let Shape { format, size, samples } = image.shape;
        if size.iter().any(|&side| side > MAX_SIDE) || image.level >= MAX_LEVELS || samples > 64 {
            return true;
        }
        let bytes =
            Some(image.bytes).filter(|&bytes| bytes > 0).or_else(|| gl_formats::bytes(format, image.kind, size));
        image.bytes = bytes.unwrap_or(0).saturating_mul(samples.max(1).into());
        match self.images.binary_search_by_key(&(image.level, image.face), |known| (known.level, known.face)) {
            Ok(at) if size.contains(&0) => _ = self.images.remove(at),
            Ok(at) => self.images[at] = image,
            Err(at) if !size.contains(&0) => self.images.insert(at, image),
            Err(_) => {}
        }
        bytes.is_some()
    }

    /// Returns whether its size is known.
    pub fn set_level(&mut self, target: u32, level: u32, shape: Shape, kind: u32, bytes: u64) -> bool {
        if self.is_immutable {
            return true;
        }
        let face = Some(target.wrapping_sub(TEXTURE_CUBE_MAP_POSITIVE_X)).filter(|&face| face < 6);
        self.target = if face.is_some() { TEXTURE_CUBE_MAP } else { target };
        let is_known = self.set(Image { level, face: face.unwrap_or(0), shape, kind, bytes });
        if self.makes_mipmap && level == self.base_level {
            self.make_mipmap();
        }
        is_known
    }

    /// Returns whether its size is known.
    pub fn set_storage(&mut self, target: u32, levels: u32, shape: Shape) -> bool {
        if self.is_immutable || levels == 0 {
            return true;
        }
        self.target = if target == 0 { self.target } else { target };
        self.images.clear();
        let (faces, mut is_known) = (if self.target == TEXTURE_CUBE_MAP { 6 } else { 1 }, true);
        for level in (0..levels.min(MAX_LEVELS)).filter(|_| !shape.size.contains(&0)) {
            let shape = Shape { size: self.halved(shape.size, level), ..shape };
            (0..faces).for_each(|face| is_known &= self.set(Image { level, face, shape, kind: 0, bytes: 0 }));
        }
        // A renderbuffer has no target, and it and a multisample texture may be given storage again.
        self.is_immutable = self.target != 0 && shape.samples == 0 && !self.images.is_empty();
        is_known
    }

    pub fn set_parameter(&mut self, name: u32, value: u32) {
        match name {
            TEXTURE_BASE_LEVEL => self.base_level = value,
            TEXTURE_MAX_LEVEL => self.max_level = Some(value),
            GENERATE_MIPMAP => self.makes_mipmap = value != 0,
            TEXTURE_SPARSE => self.is_sparse = value != 0,
            _ => {}
        }
    }

    pub fn make_mipmap(&mut self) {
        let has_levels = !self.is_immutable && ![TEXTURE_RECTANGLE, TEXTURE_2D_MULTISAMPLE].contains(&self.target);
        let bases =
            Vec::from_iter(self.images.iter().copied().filter(|image| has_levels && image.level == self.base_level));
        for base in bases {
            let size = |texture: &Self, level: u32| texture.halved(base.shape.size, level - base.level);
            for level in base.level + 1..=self.max_level.unwrap_or(MAX_LEVELS).min(MAX_LEVELS) {
                if size(self, level) != size(self, level - 1) {
                    self.set(Image { level, shape: Shape { size: size(self, level), ..base.shape }, bytes: 0, ..base });
                }
            }
        }
    }

    pub fn release(&mut self) {
        self.images.clear();
    }

    /// That of its largest level, with a cube's faces as layers, and its bytes. `None` while it has no storage.
    pub fn measure(&self) -> Option<(Shape, u64)> {
        let mut shape = self.images.first()?.shape;
        shape.size[2] *= if self.target == TEXTURE_CUBE_MAP { 6 } else { 1 };
        let bytes = crate::capture::memory::total(self.images.iter().map(|image| image.bytes));
        Some((shape, if self.is_sparse { 0 } else { bytes }))
    }
}
