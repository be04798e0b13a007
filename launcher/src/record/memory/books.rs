//! The objects that are alive in one process. One lives while it has its name, or another holds it.
//!
//! An object is put into its group when the frame ends or when it goes, by which time it has its levels and its label.

use fips_shim::wire::limits::{LABEL_BYTES, clip};
use fips_shim::wire::memory::{Amount, Class, Event, Object, Shape, Site, Space, Upload};
use rustc_hash::FxHashMap;
use slab::Slab;

use super::allocation::Allocation;
use super::groups::{Form, Groups, Key};
use super::resource::{Content, Resource};
use super::texture::Texture;
use super::{gl_formats, vulkan_formats};
use crate::capture::memory::{Changes, Group};

/// With the framebuffers and vertex arrays. Each takes some 200 bytes, and a texture twice that.
pub const MAX_ALIVE: usize = 1 << 21;
/// No driver gives an object more, and the sum of as many as may be alive fits in 64 bits.
const MAX_BYTES: u64 = 1 << 40;
const MAX_SLOTS: usize = 64;

#[derive(Default)]
pub struct Books {
    /// One that has been met, and has no size.
    pub unknown_format: Option<u32>,
    all: Slab<Resource>,
    names: FxHashMap<Space, FxHashMap<(Class, u64), usize>>,
    changed: Vec<usize>,
    groups: Groups,
    is_estimate: bool,
    is_total_only: bool,
    driver: Option<[u64; 2]>,
}

impl Books {
    pub fn alive(&self) -> usize {
        self.all.len()
    }

    pub fn add(&mut self, event: Event) {
        match event {
            _ if !fits_its_object(&event) => {}
            Event::Sized { object, site, bytes, is_filled } if bytes <= MAX_BYTES => {
                self.is_estimate |= object.class == Class::Buffer;
                self.is_total_only |= object.class == Class::Device;
                let resource = self.give(object, site);
                resource.uploaded = resource.uploaded.saturating_add(if is_filled { bytes } else { 0 });
                let varies =
                    matches!(resource.content, Content::Bytes(old, varies) if varies || old != bytes && old > 0);
                resource.content = Content::Bytes(bytes, varies && resource.counted.is_some());
            }
            Event::Level { object, site, target, level, shape, kind, bytes } => {
                self.size_texture(object, site, shape, |it| it.set_level(target, level, shape, kind, bytes));
            }
            Event::Storage { object, site, target, levels, shape } => {
                self.size_texture(object, site, shape, |it| it.set_storage(target, levels, shape));
            }
            Event::Target(object, target) => self.texture(object).target = target,
            Event::Parameter { object, name, value } => self.texture(object).set_parameter(name, value),
            Event::Mipmap(object) => self.texture(object).make_mipmap(),
            Event::Borrowed(object) => self.texture(object).release(),
            Event::Image { object, site, shape, bytes } => {
                self.give(object, site).content = Content::Image(shape, bytes)
            }
            Event::Allocation { object, site, bytes, is_local } if bytes <= MAX_BYTES => {
                self.delete(object);
                self.give(object, site).content = Content::Allocation(Allocation::new(bytes, is_local).into());
            }
            Event::Bound { object, allocation, offset } => _ = self.bind(object, allocation, offset),
            Event::Opaque(object) => {
                _ = self.find(object).and_then(|id| self.allocation(id)).map(|it| it.is_opaque = true)
            }
            Event::Mapped(object) => {
                _ = self.find(object).and_then(|id| self.allocation(id)).map(|it| it.is_mapped = true)
            }
            Event::Attached { holder, slot, object } => self.attach(holder, slot, object),
            Event::Detached { holder, object } => {
                if let Some((holder, id)) = self.find(holder).zip(self.find(object)) {
                    self.let_go(holder, |&mut (_, held)| held == id);
                }
            }
            Event::Upload(upload) => _ = self.upload(upload),
            Event::Label(object, text) => {
                let id = self.id(object);
                self.touch(id).label = Some(clip(text, LABEL_BYTES).into()).filter(|_| !text.is_empty());
            }
            Event::Deleted(object) => self.delete(object),
            Event::Ended(space) => {
                let mut ids = Vec::from_iter(self.names.remove(&space).unwrap_or_default().into_values());
                ids.sort_unstable();
                ids.into_iter().for_each(|id| self.unname(id));
            }
            Event::Driver { used, budget } if budget > 0 => self.driver = Some([used, budget]),
            _ => {}
        }
    }

    pub fn end_frame(&mut self, define: &mut dyn FnMut(Group) -> u32) -> Changes {
        while let Some(&id) = self.changed.last() {
            self.settle(id);
        }
        let Self { is_estimate, is_total_only, .. } = *self;
        Changes { is_estimate, is_total_only, driver: self.driver.take(), ..self.groups.take_changes(define) }
    }

    fn find(&self, object: Object) -> Option<usize> {
        self.names.get(&object.space)?.get(&(object.class, object.name)).copied()
    }

    /// OpenGL can label or attach an object before it has storage.
    fn id(&mut self, Object { space, class, name }: Object) -> usize {
        *self
            .names
            .entry(space)
            .or_default()
            .entry((class, name))
            .or_insert_with(|| self.all.insert(Resource::new(class)))
    }

    fn touch(&mut self, id: usize) -> &mut Resource {
        let resource = &mut self.all[id];
        if resource.change.is_none() {
            resource.change = Some(self.changed.len() as u32);
            self.changed.push(id);
        }
        resource
    }

    /// The call that first gives an object storage is the one that made it.
    fn give(&mut self, object: Object, site: Site) -> &mut Resource {
        let id = self.id(object);
        let resource = self.touch(id);
        resource.site = if resource.site == Site::default() { site } else { resource.site };
        resource
    }

    fn texture(&mut self, object: Object) -> &mut Texture {
        let content = &mut self.give(object, Site::default()).content;
        if !matches!(content, Content::Texture(_)) {
            *content = Content::Texture(Box::default());
        }
        let Content::Texture(texture) = content else { unreachable!("it has just been made one") };
        texture
    }

    fn size_texture(&mut self, object: Object, site: Site, shape: Shape, set: impl FnOnce(&mut Texture) -> bool) {
        if object.name != 0 {
            self.give(object, site);
            self.unknown_format = if set(self.texture(object)) { self.unknown_format } else { Some(shape.format) };
            self.is_estimate = true;
        }
    }

    /// It is taken to be about to change.
    fn allocation(&mut self, id: usize) -> Option<&mut Allocation> {
        self.all.contains(id).then_some(())?;
        if let Content::Allocation(allocation) = &mut self.touch(id).content { Some(allocation) } else { None }
    }

    fn bind(&mut self, object: Object, allocation: u64, offset: u64) -> Option<()> {
        let (id, within) =
            self.find(object).zip(self.find(Object { class: Class::Allocation, name: allocation, ..object }))?;
        let (Content::Bytes(bytes, _) | Content::Image(_, bytes), None) = (&self.all[id].content, self.all[id].place)
        else {
            return None;
        };
        let bytes = *bytes;
        let share = self.allocation(within)?.bind(id, offset, bytes);
        self.touch(id).place = Some((within, offset, share));
        Some(())
    }

    fn attach(&mut self, holder: Object, slot: u32, object: Object) {
        let (holder, id) = (self.id(holder), (object.name != 0).then(|| self.id(object)));
        let id = id.filter(|&id| id != holder && self.all[holder].holds.len() < MAX_SLOTS);
        self.let_go(holder, |&mut (old, _)| old == slot);
        if let Some(id) = id {
            self.all[id].holders += 1;
            self.all[holder].holds.push((slot, id));
        }
    }

    fn let_go(&mut self, holder: usize, which: impl FnMut(&mut (u32, usize)) -> bool) {
        let held = Vec::from_iter(self.all[holder].holds.extract_if(.., which).map(|(_, id)| id));
        self.release(held);
    }

    /// Each loses a holder. A view may be of a view, to any depth.
    fn release(&mut self, mut ids: Vec<usize>) {
        while let Some(id) = ids.pop() {
            let resource = &mut self.all[id];
            resource.holders -= 1;
            if resource.holders == 0 && !resource.is_named {
                ids.extend(self.remove(id));
            }
        }
    }

    fn delete(&mut self, Object { space, class, name }: Object) {
        if let Some(id) = self.names.get_mut(&space).and_then(|names| names.remove(&(class, name))) {
            self.unname(id);
        }
    }

    fn unname(&mut self, id: usize) {
        if self.all[id].holders > 0 {
            self.touch(id).is_named = false;
        } else {
            let held = self.remove(id);
            self.release(held);
        }
    }

    /// Returns those that it held.
    fn remove(&mut self, id: usize) -> Vec<usize> {
        self.settle(id);
        let resource = self.all.remove(id);
        self.groups.change(resource.counted, None);
        if let Some((within, offset, _)) = resource.place {
            self.allocation(within).into_iter().for_each(|allocation| allocation.unbind(id, offset));
        }
        if let Content::Allocation(allocation) = &resource.content {
            allocation.objects().for_each(|object| self.touch(object).place = None);
        }
        resource.holds.into_iter().map(|(_, id)| id).collect()
    }

    fn upload(&mut self, Upload { to, from, amount }: Upload) -> Option<()> {
        if let Some(name) = from {
            let (within, ..) = self.all[self.find(Object { class: Class::BoundBuffer, name, ..to })?].place?;
            matches!(&self.all[within].content, Content::Allocation(it) if it.is_mapped).then_some(())?;
        }
        let own = self.id(to);
        // What is written through a view goes to its storage.
        let id = self.all[own].holds.first().map_or(own, |&(_, id)| id);
        let resource = self.touch(id);
        let bytes = match (amount, &resource.content) {
            (Amount::Bytes(bytes), _) | (Amount::Whole, &Content::Bytes(bytes, _)) => bytes,
            (Amount::Pixels { count, format, kind }, _) => count.saturating_mul(gl_formats::pixel_bytes(format, kind)?),
            (Amount::Region(size), Content::Image(shape, _)) => vulkan_formats::bytes(shape.format, size)?,
            _ => return None,
        };
        resource.uploaded = resource.uploaded.saturating_add(Some(bytes).filter(|&bytes| bytes <= MAX_BYTES)?);
        Some(())
    }

    /// Brings its group up to date, if it has changed.
    fn settle(&mut self, id: usize) {
        let Some(index) = self.all[id].change.take() else { return };
        self.changed.swap_remove(index as usize);
        if let Some(&moved) = self.changed.get(index as usize) {
            self.all[moved].change = Some(index);
        }
        if let Content::Allocation(allocation) = &mut self.all[id].content {
            for (object, share) in allocation.share_out() {
                if let Some((within, offset, _)) = self.all[object].place.filter(|place| place.2 != share) {
                    self.touch(object).place = Some((within, offset, share));
                }
            }
        }
        let resource = &mut self.all[id];
        let (measured, uploaded) = (resource.measure(), std::mem::take(&mut resource.uploaded));
        let Some(kind) = resource.kind().filter(|_| measured.is_some() || uploaded > 0) else {
            return self.groups.change(resource.counted.take(), None);
        };
        let (form, label) = (measured.map_or(Form::Bytes(None, 0), |(form, _)| form), resource.label.clone());
        let group = self.groups.find(Key { kind, site: resource.site, is_held: !resource.is_named, label, form });
        let new = measured.map(|(_, bytes)| (group, bytes.min(MAX_BYTES)));
        self.groups.change(std::mem::replace(&mut resource.counted, new), new);
        if uploaded > 0 {
            self.groups.upload(group, uploaded);
        }
    }
}

/// Only a game that has overwritten its ring can send an event that does not. What is bound relies on an allocation
/// staying one.
fn fits_its_object(event: &Event) -> bool {
    match *event {
        Event::Allocation { object, .. } => object.class == Class::Allocation,
        Event::Sized { object, .. }
        | Event::Level { object, .. }
        | Event::Storage { object, .. }
        | Event::Image { object, .. }
        | Event::Parameter { object, .. }
        | Event::Target(object, _)
        | Event::Mipmap(object)
        | Event::Borrowed(object) => object.class != Class::Allocation,
        _ => true,
    }
}
