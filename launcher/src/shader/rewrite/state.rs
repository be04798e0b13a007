//! What each variable's value comes from, at one point of a shader.

use std::collections::{BTreeSet, HashMap};

/// A site, by the position of its first token, or an input, by its variable's index after the last token.
pub type Source = usize;

/// A set of sources, kept in [`Sets`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Set(u32);

pub const EMPTY: Set = Set(0);

pub struct Sets {
    members: Vec<BTreeSet<Source>>,
    known: HashMap<BTreeSet<Source>, Set>,
    unions: HashMap<(Set, Set), Set>,
    /// Rises with the time and the memory that they have taken.
    pub work: usize,
}

impl Sets {
    pub fn new() -> Self {
        let known = [(BTreeSet::new(), EMPTY)].into();
        Self { members: vec![BTreeSet::new()], known, unions: HashMap::new(), work: 0 }
    }

    pub fn members(&self, set: Set) -> &BTreeSet<Source> {
        &self.members[set.0 as usize]
    }

    pub fn of(&mut self, sources: impl IntoIterator<Item = Source>) -> Set {
        let members: BTreeSet<Source> = sources.into_iter().collect();
        self.work += 4 * members.len();
        *self.known.entry(members).or_insert_with_key(|members| {
            self.members.push(members.clone());
            Set(self.members.len() as u32 - 1)
        })
    }

    pub fn union(&mut self, a: Set, b: Set) -> Set {
        self.work += 1;
        if a == b || a == EMPTY || b == EMPTY {
            return Set(a.0.max(b.0));
        }
        self.unions.get(&(a, b)).copied().unwrap_or_else(|| {
            let both = self.of(self.members(a) | self.members(b));
            self.unions.insert((a, b), both);
            both
        })
    }

    pub fn all(&mut self, sets: impl IntoIterator<Item = Set>) -> Set {
        sets.into_iter().fold(EMPTY, |all, set| self.union(all, set))
    }
}

/// One slot of a variable.
#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    pub sources: Set,
    /// When the first and the last of the writes that it may hold were made.
    pub oldest: u32,
    pub newest: u32,
}

impl Cell {
    pub const UNSET: Self = Self { sources: EMPTY, oldest: u32::MAX, newest: 0 };

    pub fn or(self, other: Self, sets: &mut Sets) -> Self {
        let sources = sets.union(self.sources, other.sources);
        Self { sources, oldest: self.oldest.min(other.oldest), newest: self.newest.max(other.newest) }
    }
}

/// GLSL has no recursion, so every variable of every function has slots of its own.
#[derive(Clone, Default)]
pub struct State {
    pub cells: Vec<Cell>,
    pub is_reached: bool,
}

impl State {
    /// Control may also have come from `other`.
    pub fn join(&mut self, other: &Self, sets: &mut Sets) {
        sets.work += other.cells.len();
        match (self.is_reached, other.is_reached) {
            (true, true) => {
                let changed = self.cells.iter_mut().zip(&other.cells).filter(|(cell, other)| *cell != *other);
                changed.for_each(|(cell, other)| *cell = cell.or(*other, sets));
            }
            (false, true) => self.clone_from(other),
            (_, false) => {}
        }
    }

    /// `deciders` decided whether the writes after `time` were made.
    pub fn gate(&mut self, time: u32, deciders: Set, sets: &mut Sets) {
        sets.work += self.cells.len();
        for cell in self.cells.iter_mut().filter(|cell| cell.newest > time) {
            cell.sources = sets.union(cell.sources, deciders);
        }
    }

    pub fn has_same_sources(&self, other: &Self) -> bool {
        self.cells.iter().zip(&other.cells).all(|(a, b)| a.sources == b.sources)
    }
}
