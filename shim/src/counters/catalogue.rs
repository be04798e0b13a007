//! A driver's counters. Names are asked for only as they are needed, since a driver can have 16,000.

use std::cell::OnceCell;

use super::glob::{glob, number};

/// The driver's numbers for a group and for a counter in it.
pub type CounterId = (u32, u32);

#[derive(Clone, Debug)]
pub struct Group {
    pub id: u32,
    pub name: String,
    /// How many of its counters can be read at once.
    pub max_active: usize,
    pub sharing: Sharing,
    pub counter_ids: Vec<u32>,
}

/// Which other groups can be read at the same time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    Any,
    /// Any but those that are rivals too.
    Rival,
    Alone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Counter {
    pub id: CounterId,
    pub name: String,
    pub value_type: ValueType,
    /// Where its value lies in a result, on an interface that has a fixed layout.
    pub offset: usize,
    pub unit: String,
    /// It is averaged over time, and never summed.
    pub is_ratio: bool,
    pub range: Option<[f64; 2]>,
}

impl Counter {
    pub const PERCENT: &str = "percent";

    pub fn is_percentage(&self) -> bool {
        self.unit == Self::PERCENT
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueType {
    Bool32,
    U32,
    U64,
    F32,
    F64,
}

impl ValueType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool32 => "bool",
            Self::U32 => "uint32",
            Self::U64 => "uint64",
            Self::F32 => "float",
            Self::F64 => "double",
        }
    }

    /// The value at the start of `bytes`, which need not be aligned, and what follows it.
    pub fn read(self, bytes: &[u8]) -> Option<(f64, &[u8])> {
        fn take<const N: usize>(bytes: &[u8], value: fn([u8; N]) -> f64) -> Option<(f64, &[u8])> {
            bytes.split_first_chunk().map(|(first, rest)| (value(*first), rest))
        }
        match self {
            Self::Bool32 => take(bytes, |word| (u32::from_ne_bytes(word) != 0).into()),
            Self::U32 => take(bytes, |word| u32::from_ne_bytes(word).into()),
            Self::U64 => take(bytes, |word| u64::from_ne_bytes(word) as f64),
            Self::F32 => take(bytes, |word| f32::from_ne_bytes(word).into()),
            Self::F64 => take(bytes, f64::from_ne_bytes),
        }
    }
}

pub trait Source {
    fn groups(&self) -> Vec<Group>;
    /// `None` for a counter of a type that fips does not know.
    fn counter(&self, group: &Group, id: u32) -> Option<Counter>;
}

pub struct Catalogue<'a> {
    source: &'a dyn Source,
    groups: Vec<(Group, OnceCell<Vec<Counter>>)>,
}

impl<'a> Catalogue<'a> {
    pub fn new(source: &'a dyn Source) -> Self {
        Self { source, groups: source.groups().into_iter().map(|group| (group, OnceCell::new())).collect() }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().map(|(group, _)| group)
    }

    pub fn group(&self, id: u32) -> Option<&Group> {
        self.groups().find(|group| group.id == id)
    }

    pub fn counters(&self, group: &Group) -> &[Counter] {
        let read = || group.counter_ids.iter().filter_map(|&id| self.source.counter(group, id)).collect();
        self.groups.iter().find(|known| known.0.id == group.id).map_or(&[], |known| known.1.get_or_init(read))
    }

    pub fn all(&self) -> impl Iterator<Item = (&Group, &Counter)> {
        self.groups().flat_map(|group| self.counters(group).iter().map(move |counter| (group, counter)))
    }

    /// The group's first counter that matches `NAME` or `#NUMBER`.
    pub(super) fn find(&self, group: &Group, name: &str) -> Option<Counter> {
        match number(name) {
            Some(id) => group.counter_ids.contains(&id).then(|| self.source.counter(group, id))?,
            None => self.counters(group).iter().find(|counter| glob(name, &counter.name)).cloned(),
        }
    }
}
