//! One object of the game's.

use std::sync::Arc;

use fips_shim::wire::memory::{Class, Shape, Site};

use super::allocation::Allocation;
use super::groups::Form;
use super::texture::Texture;
use crate::capture::memory::Kind;

pub struct Resource {
    pub class: Class,
    pub content: Content,
    pub site: Site,
    pub label: Option<Arc<str>>,
    pub is_named: bool,
    pub holders: u32,
    /// By slot.
    pub holds: Vec<(u32, usize)>,
    /// Of one of Vulkan's: its allocation, its offset there, and its share of that.
    pub place: Option<(usize, u64, u64)>,
    /// The group that it is in, with the bytes that it has there.
    pub counted: Option<(u32, u64)>,
    pub uploaded: u64,
    /// Its index among those that have changed.
    pub change: Option<u32>,
}

pub enum Content {
    None,
    /// With whether it has had another size.
    Bytes(u64, bool),
    Texture(Box<Texture>),
    Image(Shape, u64),
    Allocation(Box<Allocation>),
}

impl Resource {
    pub fn new(class: Class) -> Self {
        let (site, label, holders, holds, place, counted, uploaded, change) = Default::default();
        let (content, is_named) = (Content::None, true);
        Self { class, content, site, label, is_named, holders, holds, place, counted, uploaded, change }
    }

    /// `None` for one that only holds others.
    pub fn kind(&self) -> Option<Kind> {
        Some(match self.class {
            Class::Texture => Kind::Texture,
            Class::Buffer | Class::BoundBuffer => Kind::Buffer,
            Class::Renderbuffer => Kind::Renderbuffer,
            Class::Image => Kind::Image,
            Class::Allocation => Kind::Allocation,
            Class::Device => Kind::Device,
            Class::Framebuffer | Class::VertexArray => return None,
        })
    }

    /// `None` while it has no storage.
    pub fn measure(&self) -> Option<(Form, u64)> {
        let share = self.place.map_or(0, |(.., share)| share);
        Some(match self.content {
            Content::None => return None,
            Content::Bytes(bytes, _) if self.class == Class::BoundBuffer => (Form::Bytes(None, bytes), share),
            Content::Bytes(bytes, varies) => {
                (Form::Bytes(None, if varies || self.class == Class::Device { 0 } else { bytes }), bytes)
            }
            Content::Texture(ref texture) => texture.measure().map(|(shape, bytes)| (Form::Shape(shape), bytes))?,
            Content::Image(shape, _) => (Form::Shape(shape), share),
            Content::Allocation(ref it) => {
                let format = if it.is_opaque {
                    "sparse"
                } else if it.is_local {
                    "device"
                } else {
                    "host"
                };
                (Form::Bytes(Some(format), it.bytes), it.unbound())
            }
        })
    }
}
