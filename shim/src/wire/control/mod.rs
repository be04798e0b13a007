//! The small file that both sides map, and change while the game runs. The run's settings follow its words.

mod hosts;
mod renderers;

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub use hosts::{GAMESCOPE, Host, HostTable, Library, Slot};
use memmap2::MmapRaw;
pub use renderers::{Renderers, fault_name};

use super::bell::Bell;
use super::requests::Mailbox;
use super::settings::Settings;

pub const CONTROL_FILE: &str = "control";

#[repr(C)]
struct Words {
    mailbox: Mailbox,
    /// The `errno` of the last process that could not make its ring.
    ring_error: AtomicU32,
    /// The height above the width of the tallest window that has been presented to since the launcher looked.
    window: AtomicU32,
    bell: Bell,
    hosts: HostTable,
    renderers: Renderers,
}

pub struct Control(MmapRaw);

impl Control {
    pub fn create(folder: &Path, settings: &Settings) -> io::Result<Self> {
        let contents = postcard::to_extend(settings, vec![0; size_of::<Words>()]).map_err(io::Error::other)?;
        fs::write(folder.join(CONTROL_FILE), contents)?;
        Self::open(folder)
    }

    pub fn open(folder: &Path) -> io::Result<Self> {
        let map = MmapRaw::map_raw(&File::options().read(true).write(true).open(folder.join(CONTROL_FILE))?)?;
        if map.len() < size_of::<Words>() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(Self(map)) }
    }

    fn words(&self) -> &Words {
        // SAFETY: the mapping is page-aligned and long enough, and atomics are valid with any contents.
        unsafe { &*self.0.as_ptr().cast() }
    }

    pub fn settings(&self) -> Option<Settings> {
        // SAFETY: this is the rest of the mapping, which nobody writes to.
        let bytes = unsafe {
            std::slice::from_raw_parts(self.0.as_ptr().add(size_of::<Words>()), self.0.len() - size_of::<Words>())
        };
        postcard::from_bytes(bytes).ok()
    }

    pub fn hosts(&self) -> &HostTable {
        &self.words().hosts
    }

    pub fn renderers(&self) -> &Renderers {
        &self.words().renderers
    }

    pub fn bell(&self) -> &Bell {
        &self.words().bell
    }

    pub fn mailbox(&self) -> &Mailbox {
        &self.words().mailbox
    }

    pub fn note_window(&self, size: [u32; 2]) {
        let [width, height] = size.map(|side| side.min(u16::MAX.into()));
        self.words().window.fetch_max(height << 16 | width, Relaxed);
    }

    pub fn take_window(&self) -> Option<[u32; 2]> {
        Some(self.words().window.swap(0, Relaxed)).filter(|&word| word != 0).map(|word| [word & 0xffff, word >> 16])
    }

    pub fn ring_error(&self) -> Option<io::Error> {
        Some(self.words().ring_error.load(Relaxed) as i32).filter(|&code| code != 0).map(io::Error::from_raw_os_error)
    }

    pub fn set_ring_error(&self, error: &io::Error) {
        self.words().ring_error.store(error.raw_os_error().unwrap_or(libc::EIO) as u32, Relaxed);
    }
}
