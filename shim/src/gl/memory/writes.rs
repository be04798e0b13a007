//! Adds up a frame's writes to each buffer, since a game may make one for every draw.

/// A power of two. Names are mostly handed out in order, so few share a place.
const PLACES: usize = 64;

/// Each place has a buffer's name and its bytes.
pub struct Writes {
    places: [(u32, u64); PLACES],
    /// A bit for each place that is in use.
    used: u64,
}

impl Default for Writes {
    fn default() -> Self {
        Self { places: [(0, 0); PLACES], used: 0 }
    }
}

impl Writes {
    /// Returns whether there was a place for them.
    #[inline(always)]
    pub fn add(&mut self, name: u32, bytes: u64) -> bool {
        let index = name as usize % PLACES;
        let place = &mut self.places[index];
        let has_place = place.0 == name || self.used >> index & 1 == 0;
        if has_place {
            *place = (name, place.1.saturating_add(bytes));
            self.used |= 1 << index;
        }
        has_place
    }

    /// Empties the place that this buffer would have.
    pub fn take_place(&mut self, name: u32) -> Option<(u32, u64)> {
        let index = name as usize % PLACES;
        (self.used >> index & 1 == 1).then(|| {
            self.used &= !(1 << index);
            std::mem::take(&mut self.places[index])
        })
    }

    pub fn take_any(&mut self) -> Option<(u32, u64)> {
        self.take_place(self.used.trailing_zeros())
    }
}
