//! Keeps the books of the game's GPU memory. The shim's events go in, and each frame's changes go to the capture.
//!
//! `books` knows which objects are alive, and what keeps them so. `texture` and the two tables of formats give sizes, and
//! `allocation` shares out Vulkan's. `groups` adds up objects that are alike, and `sites` names the calls that made them.

mod allocation;
mod books;
mod gl_formats;
mod groups;
mod resource;
mod sites;
#[cfg(test)]
mod tests;
mod texture;
mod vulkan_formats;

use fips_shim::wire::Record;
use fips_shim::wire::memory::Event;

use crate::capture::memory::{Changes, Definitions, Group};
use crate::capture::{Entry, Source};
use books::Books;
use sites::{OwnSites, Sites};

/// Keeps an entry far below the limit on a chunk.
const PER_ENTRY: usize = 1_024;
const TOO_MANY: &str = "the game has more than 2,097,152 GPU resources at once, so there are no memory figures; \
    profile a shorter run with --frames";

/// What the processes of a run have in common.
#[derive(Default)]
pub struct Shared {
    sites: Sites,
    groups: u32,
}

impl Shared {
    /// Reads debug information, which takes a while in a large game.
    pub fn finish(&mut self, take: &mut dyn FnMut(Entry)) {
        for sites in std::mem::take(&mut self.sites).names().chunks(PER_ENTRY) {
            take(Entry::Resources(Definitions { sites: sites.to_vec(), groups: Vec::new() }));
        }
    }
}

/// One ring's.
pub struct Memory {
    source: Source,
    sites: OwnSites,
    /// `None` once an event is lost, since every later figure might be wrong.
    books: Option<Books>,
    is_behind: bool,
    /// Whether the last entry had a total, if there has been one.
    was_known: Option<bool>,
}

impl Memory {
    pub fn new(source: Source, pid: u32) -> Self {
        Self { source, sites: OwnSites::new(pid), books: Some(Books::default()), is_behind: false, was_known: None }
    }

    /// Is shown each record before the capture is.
    pub fn see(&mut self, record: &Record, shared: &mut Shared, take: &mut dyn FnMut(Entry)) {
        match *record {
            Record::Memory(events) if self.add(events, shared, take).is_none() => self.give_up(),
            Record::MemoryBehind(is_behind) => self.is_behind = is_behind,
            Record::Frame(_) => self.end_frame(shared, take),
            _ => {}
        }
    }

    pub fn give_up(&mut self) {
        self.books = None;
    }

    fn add(&mut self, mut events: &[u8], shared: &mut Shared, take: &mut dyn FnMut(Entry)) -> Option<()> {
        let books = self.books.as_mut()?;
        while !events.is_empty() {
            match Event::take(&mut events)? {
                Event::Module { path, head } => self.sites.add_module(path, head, &mut shared.sites),
                Event::Site { module, offset, outer } => self.sites.add(module, offset, outer.0, &mut shared.sites),
                event => books.add(event),
            }
        }
        if books.alive() > books::MAX_ALIVE {
            take(Entry::Warning(TOO_MANY));
            return None;
        }
        Some(())
    }

    fn end_frame(&mut self, shared: &mut Shared, take: &mut dyn FnMut(Entry)) {
        let mut changes = Changes::default();
        if let Some(books) = self.books.as_mut().filter(|_| !self.is_behind) {
            let mut groups = Vec::new();
            changes = books.end_frame(&mut |group| {
                groups.push((shared.groups, Group { site: self.sites.id(group.site), ..group }));
                shared.groups = shared.groups.saturating_add(1);
                shared.groups - 1
            });
            for groups in groups.chunks(PER_ENTRY) {
                take(Entry::Resources(Definitions { groups: groups.to_vec(), sites: Vec::new() }));
            }
            if let Some(format) = books.unknown_format.take() {
                take(Entry::Warning(&format!(
                    "fips does not know the size of OpenGL's format {format:#x}, so memory figures leave it out; try a newer fips"
                )));
            }
        }
        let is_news = !changes.levels.is_empty() || changes.driver.is_some() && self.was_known.is_some();
        if is_news || self.was_known.unwrap_or(true) != changes.total.is_some() {
            changes.is_first = self.was_known.replace(changes.total.is_some()).is_none();
            take(Entry::Memory(self.source, changes));
        }
    }
}
