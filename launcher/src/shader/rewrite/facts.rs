//! What following a shader from `main` finds out.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::state::Source;
use super::types::Type;
pub use crate::shader::variants::Need;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effects {
    /// By `imageStore`.
    pub stores_images: bool,
    /// To a buffer's variables, or by an atomic on anything but shared memory.
    pub stores_buffers: bool,
    pub discards: bool,
    pub writes_depth: bool,
}

pub enum Shape {
    /// Its index in the tree.
    Function(usize),
    Loop(Range<usize>),
    /// The type of what it reads.
    Texture(Type),
}

/// A function, a loop or a texture read that is reached.
pub struct Region {
    pub shape: Shape,
    /// A rough count of operations, over all of its runs.
    pub cost: f64,
    pub inside: BTreeSet<Source>,
    /// The variables' slots whose earlier values it uses.
    pub reads: BTreeSet<(usize, usize)>,
    pub writes: BTreeSet<(usize, usize)>,
    /// For a loop: whether it holds a `return`, and whether it can end in another way.
    pub returns: bool,
    pub ends: bool,
}

#[derive(Default)]
pub struct Facts {
    pub main: Source,
    pub regions: BTreeMap<Source, Region>,
    /// The sources that something outside the shader sees.
    pub live: BTreeSet<Source>,
    pub needs: BTreeMap<Source, Need>,
    /// What each output comes from, by its variable.
    pub outputs: BTreeMap<usize, BTreeSet<Source>>,
    pub effects: Effects,
}
