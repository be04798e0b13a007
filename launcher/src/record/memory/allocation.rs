//! One of Vulkan's allocations, shared out among what is bound to it. Bytes that alias go to the first that has them.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Allocation {
    pub bytes: u64,
    pub is_local: bool,
    pub is_mapped: bool,
    /// Whether it holds things that have no range here.
    pub is_opaque: bool,
    /// The end of each range, by its start and its object.
    ranges: BTreeMap<(u64, usize), u64>,
    bound: u64,
    /// Until then each object has all of its range, and binding needs no pass over the others.
    has_aliases: bool,
}

impl Allocation {
    pub fn new(bytes: u64, is_local: bool) -> Self {
        Self { bytes, is_local, ..Self::default() }
    }

    /// Returns the object's share, until [`Self::share_out`] says otherwise.
    pub fn bind(&mut self, object: usize, start: u64, bytes: u64) -> u64 {
        let (key, end) = ((start, object), start.saturating_add(bytes).min(self.bytes).max(start));
        self.has_aliases |= self.ranges.range(..key).next_back().is_some_and(|(_, &other)| other > start)
            || self.ranges.range(key..).next().is_some_and(|(other, _)| other.0 < end);
        self.ranges.insert(key, end);
        self.bound = self.bound.saturating_add(end - start);
        end - start
    }

    pub fn unbind(&mut self, object: usize, start: u64) {
        self.bound = self.bound.saturating_sub(self.ranges.remove(&(start, object)).map_or(0, |end| end - start));
    }

    /// The shares that may have changed.
    pub fn share_out(&mut self) -> Vec<(usize, u64)> {
        if !std::mem::take(&mut self.has_aliases) {
            return Vec::new();
        }
        let mut covered = 0;
        let share = |(&(start, object), &end): (&(u64, usize), &u64)| {
            self.has_aliases |= start < covered;
            let share = end.saturating_sub(start.max(covered));
            covered = covered.max(end);
            (object, share)
        };
        let shares = Vec::from_iter(self.ranges.iter().map(share));
        self.bound = shares.iter().map(|(_, share)| share).sum();
        shares
    }

    pub fn unbound(&self) -> u64 {
        self.bytes.saturating_sub(self.bound)
    }

    pub fn objects(&self) -> impl Iterator<Item = usize> {
        self.ranges.keys().map(|&(_, object)| object)
    }
}
