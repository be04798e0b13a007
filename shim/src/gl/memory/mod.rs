//! Says what the game does to its textures, buffers and renderbuffers.
//!
//! Most calls name a target, not an object. Asking what is bound there would wait for a threaded driver, so bindings are
//! shadowed. Nor is the driver asked whether a call has failed: the launcher leaves out those that plainly must.

mod arrays;
mod bindings;
mod textures;
mod writes;

use std::sync::{Arc, OnceLock};

use super::api::Gl;
use crate::sink::Sink;
use crate::wire::Nanos;
use crate::wire::limits::{LABEL_BYTES, MEMORY_POLL, clip};
use crate::wire::memory::{Amount, Class, Event, Object, Space, Upload};
use arrays::Arrays;
pub use arrays::ELEMENTS;
use bindings::Bindings;
pub use textures::{Data, changes_storage};
use writes::Writes;

const TOTAL_KIB: u32 = 0x9048;
const FREE_KIB: u32 = 0x9049;
const SPARSE_STORAGE: u32 = 0x400;
const BUFFER_OBJECT: u32 = 0x9151;

/// How a call says which object it means.
#[derive(Clone, Copy)]
pub enum Which {
    Bound(u32),
    Named(u32),
    /// A name, or a texture unit, and then a target.
    NamedAs(u32, u32),
    InUnit(u32, u32),
}

/// The objects of contexts that share. They go with the last of those.
#[derive(Default)]
pub struct SharedSpace(OnceLock<(&'static Sink, Space)>);

impl Drop for SharedSpace {
    fn drop(&mut self) {
        self.0.get().inspect(|(sink, space)| sink.note(&Event::Ended(*space)));
    }
}

pub struct Memory {
    pub bindings: Bindings,
    pub arrays: Arrays,
    /// `None` until the context ends a frame. One that never does would have no time at which to send them.
    writes: Option<Writes>,
    sink: &'static Sink,
    gl: Arc<Gl>,
    shared: Space,
    /// Framebuffers and vertex arrays are never shared.
    own: Space,
    /// `None` if the driver gives no total.
    next_poll: Option<Nanos>,
}

impl Memory {
    pub fn new(sink: &'static Sink, gl: Arc<Gl>, shared: &SharedSpace) -> Self {
        let (shared, own) = (shared.0.get_or_init(|| (sink, sink.next_space())).1, sink.next_space());
        let next_poll = gl.has("NVX_gpu_memory_info").then_some(Nanos::ZERO);
        Self {
            bindings: Bindings::default(),
            arrays: Arrays::default(),
            writes: None,
            sink,
            gl,
            shared,
            own,
            next_poll,
        }
    }

    fn object(&self, class: Class, name: u32) -> Object {
        let space = if matches!(class, Class::Framebuffer | Class::VertexArray) { self.own } else { self.shared };
        Object { space, class, name: name.into() }
    }

    #[inline(always)]
    fn buffer(&self, which: Which) -> Option<Object> {
        let name = match which {
            Which::Bound(glow::ELEMENT_ARRAY_BUFFER) => self.arrays.elements(),
            Which::Bound(target) => self.bindings.buffer(target)?,
            Which::Named(name) | Which::NamedAs(name, _) | Which::InUnit(name, _) => name,
        };
        (name != 0).then(|| self.object(Class::Buffer, name))
    }

    #[inline(always)]
    pub fn bind_buffer(&mut self, target: u32, name: u32) {
        match target {
            glow::ELEMENT_ARRAY_BUFFER => self.arrays.set(None, ELEMENTS, name),
            _ => self.bindings.bind_buffer(target, name),
        }
    }

    /// An attribute now reads from the buffer that is bound.
    #[inline(always)]
    pub fn point(&mut self, index: u32) {
        self.arrays.set_vertices(None, index, self.bindings.buffer(glow::ARRAY_BUFFER).unwrap_or(0));
    }

    /// `flags` are those of immutable storage.
    #[inline]
    pub fn size_buffer(&mut self, which: Which, bytes: isize, is_filled: bool, flags: u32) {
        if let Some((object, bytes)) = self.buffer(which).zip(u64::try_from(bytes).ok()) {
            let bytes = if flags & SPARSE_STORAGE == 0 { bytes } else { 0 };
            self.sink.note_with_site(1, |site| Event::Sized { object, site, bytes, is_filled });
        }
    }

    /// With `None`, all of it.
    #[inline]
    pub fn write_buffer(&mut self, which: Which, bytes: Option<isize>) {
        let Some(name) = self.buffer(which).map(|object| object.name as u32) else { return };
        match bytes.map(u64::try_from) {
            None => self.send_write(name, Amount::Whole),
            Some(Ok(bytes)) if !self.writes.as_mut().is_some_and(|writes| writes.add(name, bytes)) => {
                self.send_write(name, Amount::Bytes(bytes));
            }
            _ => {}
        }
    }

    fn send_write(&self, name: u32, amount: Amount) {
        self.sink.note(&Event::Upload(Upload { to: self.object(Class::Buffer, name), from: None, amount }));
    }

    pub fn end_frame(&mut self) {
        self.writes.get_or_insert_default();
        self.send_changes();
    }

    /// Sends all that has been kept back.
    pub fn send_changes(&mut self) {
        while let Some((name, bytes)) = self.writes.as_mut().and_then(Writes::take_any) {
            self.send_write(name, Amount::Bytes(bytes));
        }
        self.send_arrays();
    }

    pub fn attach(&mut self, framebuffer: Which, point: u32, class: Class, name: u32) {
        let framebuffer = match framebuffer {
            Which::Bound(target) => self.bindings.framebuffers[usize::from(target == glow::READ_FRAMEBUFFER)],
            Which::Named(name) | Which::NamedAs(name, _) | Which::InUnit(name, _) => name,
        };
        let (holder, object) = (self.object(Class::Framebuffer, framebuffer), self.object(class, name));
        let slots = match point {
            _ if framebuffer == 0 => &[][..],
            glow::DEPTH_STENCIL_ATTACHMENT => &[glow::DEPTH_ATTACHMENT, glow::STENCIL_ATTACHMENT],
            _ => &[point],
        };
        slots.iter().for_each(|&slot| self.sink.note(&Event::Attached { holder, slot, object }));
    }

    /// Comes before the call, after which another thread may be given the names. An object leaves the framebuffers and
    /// the vertex array that are bound, and lives on in any other.
    pub fn delete(&mut self, class: Class, names: &[u32]) {
        if class == Class::Buffer {
            self.arrays.note_deleted_buffers(names);
            self.send_arrays();
        }
        for &name in names.iter().filter(|&&name| name != 0) {
            let object = self.object(class, name);
            match class {
                Class::Buffer => {
                    if let Some((name, bytes)) = self.writes.as_mut().and_then(|writes| writes.take_place(name)) {
                        self.send_write(name, Amount::Bytes(bytes));
                    }
                }
                Class::VertexArray => self.arrays.delete(name),
                Class::Texture | Class::Renderbuffer => {
                    for framebuffer in self.bindings.framebuffers.into_iter().filter(|&name| name != 0) {
                        let holder = self.object(Class::Framebuffer, framebuffer);
                        self.sink.note(&Event::Detached { holder, object });
                    }
                }
                _ => {}
            }
            self.bindings.unbind(class, name);
            self.sink.note(&Event::Deleted(object));
        }
    }

    /// What vertex arrays hold matters only once a buffer has been deleted.
    fn send_arrays(&mut self) {
        let Self { sink, shared, own, .. } = *self;
        self.arrays.take_changes(|array, slot, buffer| {
            let holder = Object { space: own, class: Class::VertexArray, name: array.into() };
            let object = Object { space: shared, class: Class::Buffer, name: buffer.into() };
            sink.note(&Event::Attached { holder, slot, object });
        });
    }

    pub fn label(&mut self, kind: u32, name: u32, text: &str) {
        let class = match kind {
            glow::TEXTURE => Class::Texture,
            glow::BUFFER | BUFFER_OBJECT => Class::Buffer,
            glow::RENDERBUFFER => Class::Renderbuffer,
            _ => return,
        };
        self.sink.note(&Event::Label(self.object(class, name), clip(text, LABEL_BYTES)));
    }

    pub fn push_client_attributes(&mut self, mask: u32) {
        self.bindings.push_client_attributes(mask, self.arrays.state());
    }

    pub fn pop_client_attributes(&mut self) {
        self.bindings.pop_client_attributes().into_iter().for_each(|state| self.arrays.restore(state));
    }

    /// Only for a frame in which fips already waits for a threaded driver.
    pub fn ask_driver(&mut self) {
        if let Some(next) = self.next_poll.as_mut().filter(|next| Nanos::now() >= **next) {
            *next = Nanos::now() + MEMORY_POLL;
            let [budget, free] = [TOTAL_KIB, FREE_KIB].map(|name| u64::from(self.gl.integer(name)) << 10);
            self.sink.note(&Event::Driver { used: budget.saturating_sub(free), budget });
        }
    }

    /// Its context is gone.
    pub fn retire(&self) {
        self.sink.note(&Event::Ended(self.own));
    }
}
