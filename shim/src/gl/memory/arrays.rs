//! The buffers that vertex arrays hold. A game may change them for each draw, so the launcher is told only what has
//! changed by the time that it matters.

use rustc_hash::FxHashMap;

/// The slot after those of vertices.
pub const ELEMENTS: u32 = 16;
const SLOTS: usize = ELEMENTS as usize + 1;

#[derive(Default)]
pub struct Arrays {
    pub bound: u32,
    all: FxHashMap<u32, Array>,
    changed: Vec<u32>,
    /// How many calls have deleted buffers.
    deletions: u64,
}

#[derive(Default)]
struct Array {
    buffers: [u32; SLOTS],
    /// The deletions by the time that each was set. After another, its name may be a new buffer's.
    deletions: [u64; SLOTS],
    /// By slot: whether it has changed, and whether the launcher knows of a buffer in it.
    changed: u32,
    sent: u32,
}

impl Arrays {
    /// `None` is the bound array.
    pub fn set(&mut self, name: Option<u32>, slot: u32, buffer: u32) {
        let (name, slot) = (name.unwrap_or(self.bound), slot.min(ELEMENTS) as usize);
        let Some(array) = self.all.get_mut(&name) else { return self.add(name, slot, buffer) };
        let new = (buffer, if buffer == 0 { 0 } else { self.deletions });
        if (array.buffers[slot], array.deletions[slot]) != new {
            (array.buffers[slot], array.deletions[slot]) = new;
            let was_unchanged = array.changed == 0;
            array.changed |= u32::from(name != 0) << slot;
            if was_unchanged && name != 0 {
                self.changed.push(name);
            }
        }
    }

    #[cold]
    fn add(&mut self, name: u32, slot: usize, buffer: u32) {
        self.all.insert(name, Array::default());
        self.set(Some(name), slot as u32, buffer);
    }

    /// The default array is nearly always bound where it is used, and so keeps nothing alive.
    #[inline(always)]
    pub fn set_vertices(&mut self, name: Option<u32>, index: u32, buffer: u32) {
        if name.unwrap_or(self.bound) != 0 && index < ELEMENTS {
            self.set(name, index, buffer);
        }
    }

    pub fn set_many(&mut self, name: Option<u32>, first: u32, count: i32, buffers: &[u32]) {
        let slots = (first..ELEMENTS).take(count.max(0) as usize);
        // With no list, they are emptied.
        let buffers = buffers.iter().copied().chain(std::iter::repeat(0));
        slots.zip(buffers).for_each(|(index, buffer)| self.set_vertices(name, index, buffer));
    }

    pub fn elements(&self) -> u32 {
        self.all.get(&self.bound).map_or(0, |array| array.buffers[ELEMENTS as usize])
    }

    pub fn state(&self) -> [u32; 2] {
        [self.bound, self.elements()]
    }

    pub fn restore(&mut self, [bound, elements]: [u32; 2]) {
        self.bound = bound;
        self.set(None, ELEMENTS, elements);
    }

    /// They leave the array that is bound.
    pub fn note_deleted_buffers(&mut self, names: &[u32]) {
        let held = self.all.get(&self.bound).map(|array| array.buffers).unwrap_or_default();
        for (slot, _) in (0..).zip(held).filter(|(_, buffer)| *buffer != 0 && names.contains(buffer)) {
            self.set(None, slot, 0);
        }
        self.deletions += 1;
    }

    pub fn delete(&mut self, name: u32) {
        self.all.remove(&name);
        self.bound = if self.bound == name { 0 } else { self.bound };
        if self.changed.len() > 2 * self.all.len() {
            self.changed = self.all.iter().filter(|(_, array)| array.changed != 0).map(|(&name, _)| name).collect();
        }
    }

    /// Gives each array, slot and buffer.
    pub fn take_changes(&mut self, mut take: impl FnMut(u32, u32, u32)) {
        if self.deletions == 0 {
            return;
        }
        for name in self.changed.drain(..) {
            let Some(array) = self.all.get_mut(&name) else { continue };
            while array.changed != 0 {
                let slot = array.changed.trailing_zeros();
                let buffer = array.buffers[slot as usize];
                if buffer != 0 || array.sent >> slot & 1 != 0 {
                    take(name, slot, buffer);
                }
                array.changed &= !(1 << slot);
                array.sent = array.sent & !(1 << slot) | u32::from(buffer != 0) << slot;
            }
        }
    }
}
