//! The programs that the shim was loaded into, and the graphics libraries that they had open. It is what the launcher
//! has to go by when nothing was measured.

use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use xxhash_rust::xxh3::xxh3_64;

/// The compositor that a game may run inside. It uses Vulkan, and is not measured.
pub const GAMESCOPE: &str = "gamescope";
const SLOTS: usize = 64;
const NAME_BYTES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    OpenGl,
    Vulkan,
    OsMesa,
}

impl Library {
    const ALL: [Self; 3] = [Self::OpenGl, Self::Vulkan, Self::OsMesa];

    /// By its file's name, without the folder.
    pub fn named(file: &[u8]) -> Option<Self> {
        match file.strip_prefix(b"lib")?.split(|&byte| byte == b'.').next()? {
            b"GL" | b"GLX" | b"EGL" | b"OpenGL" | b"GLESv2" | b"GLESv1_CM" => Some(Self::OpenGl),
            b"vulkan" => Some(Self::Vulkan),
            b"OSMesa" | b"OSMesa16" | b"OSMesa32" => Some(Self::OsMesa),
            _ => None,
        }
    }

    fn bit(self) -> u32 {
        1 << self as u32
    }
}

#[derive(Debug, PartialEq)]
pub struct Host {
    pub name: String,
    pub libraries: Vec<Library>,
}

/// Processes of one name share a slot, so that a script's many commands do not fill them. The last is for all the rest.
#[repr(C)]
pub struct HostTable([Slot; SLOTS]);

#[repr(C)]
pub struct Slot {
    /// A hash of the name, or 0 while the slot is free.
    key: AtomicU32,
    libraries: AtomicU32,
    name: [AtomicU8; NAME_BYTES],
}

impl HostTable {
    pub fn sign_in(&self, name: &[u8]) -> &Slot {
        let key = xxh3_64(name) as u32 | 1;
        let takes = |slot: &&Slot| slot.key.compare_exchange(0, key, Relaxed, Relaxed).err().is_none_or(|it| it == key);
        let (slot, name) = match self.0[..SLOTS - 1].iter().find(takes) {
            Some(slot) => (slot, name),
            None => (&self.0[SLOTS - 1], &b"a process"[..]),
        };
        slot.name.iter().zip(name).for_each(|(place, &byte)| place.store(byte, Relaxed));
        slot
    }

    pub fn index_of(&self, slot: &Slot) -> usize {
        self.0.iter().position(|each| std::ptr::eq(each, slot)).unwrap_or(SLOTS - 1)
    }

    pub fn name_at(&self, index: usize) -> Option<String> {
        self.0.get(index)?.name()
    }

    /// In the order in which they first ran.
    pub fn list(&self) -> Vec<Host> {
        let host = |slot: &Slot| {
            let libraries =
                Library::ALL.into_iter().filter(|it| slot.libraries.load(Relaxed) & it.bit() != 0).collect();
            Some(Host { name: slot.name()?, libraries })
        };
        self.0.iter().filter_map(host).collect()
    }
}

impl Slot {
    fn name(&self) -> Option<String> {
        let name: Vec<u8> = self.name.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0).collect();
        (!name.is_empty()).then(|| String::from_utf8_lossy(&name).into())
    }

    pub fn note(&self, library: Library) {
        self.libraries.fetch_or(library.bit(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_noted_however_many_programs_have_run() {
        // SAFETY: it holds only atomics, for which all zeroes is valid.
        let hosts: HostTable = unsafe { std::mem::zeroed() };
        for command in 0..3 * SLOTS {
            hosts.sign_in(b"sh");
            hosts.sign_in(command.to_string().as_bytes());
        }
        hosts.sign_in(b"game").note(Library::named(b"libvulkan.so.1").unwrap());
        let list = hosts.list();
        assert_eq!((list.len(), &*list[0].name, &*list[1].name, &*list[2].name), (SLOTS, "sh", "0", "1"));
        assert_eq!(list[SLOTS - 1], Host { name: "a process".into(), libraries: vec![Library::Vulkan] });
    }
}
