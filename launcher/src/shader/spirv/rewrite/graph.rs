//! What each scalar that a shader works out comes from. Nodes are numbered in the order in which the code makes them, so all
//! that one run of a loop or a call makes is a range.

use std::collections::HashMap;
use std::ops::Range;

use super::code::Id;

pub type Node = usize;
/// Stands for a constant, and for a variable that is not set.
pub const NONE: Node = 0;

/// Where the code keeps a node.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Nowhere,
    /// A slot of a result.
    Value(Id, usize),
    /// A slot of a variable, by its index among all such slots.
    Cell(usize),
}

pub struct Graph {
    pub homes: Vec<Home>,
    /// Each a node, and one that it comes from.
    edges: Vec<(Node, Node)>,
    /// Nodes that turned out to be another.
    aliases: HashMap<Node, Node>,
    /// For each node, the index of its first edge, once they are sorted.
    starts: Vec<usize>,
}

/// The nodes that some roots come from, each with the first and the last of those that use it.
pub struct Slice(Vec<Option<(Node, Node)>>);

impl Default for Graph {
    fn default() -> Self {
        Self { homes: vec![Home::Nowhere], edges: Vec::new(), aliases: HashMap::new(), starts: Vec::new() }
    }
}

impl Graph {
    pub fn next(&self) -> Node {
        self.homes.len()
    }

    pub fn size(&self) -> usize {
        self.homes.len() + self.edges.len()
    }

    pub fn add(&mut self, home: Home, sources: impl IntoIterator<Item = Node>) -> Node {
        self.homes.push(home);
        self.link(self.next() - 1, sources);
        self.next() - 1
    }

    pub fn link(&mut self, node: Node, sources: impl IntoIterator<Item = Node>) {
        self.edges.extend(sources.into_iter().filter(|&source| source != NONE).map(|source| (node, source)));
    }

    pub fn alias(&mut self, node: Node, other: Node) {
        self.aliases.insert(node, other);
    }

    pub fn resolve(&self, mut node: Node) -> Node {
        while let Some(&other) = self.aliases.get(&node) {
            node = other;
        }
        node
    }

    /// After this it can be asked, and no longer added to.
    pub fn finish(&mut self) {
        let mut edges = Vec::from_iter(self.edges.iter().map(|&(node, source)| (node, self.resolve(source))));
        edges.retain(|edge| edge.1 != NONE);
        edges.sort_unstable();
        self.starts = (0..=self.next()).map(|node| edges.partition_point(|edge| edge.0 < node)).collect();
        self.edges = edges;
    }

    pub fn sources(&self, node: Node) -> impl Iterator<Item = Node> {
        self.edges[self.starts[node]..self.starts[node + 1]].iter().map(|edge| edge.1)
    }

    /// With `are_seen`, the roots count as used from outside any range. Otherwise a range may take its own roots with it.
    pub fn slice(&self, roots: impl IntoIterator<Item = Node>, are_seen: bool) -> Slice {
        let mut users = vec![None; self.next()];
        let mut open = Vec::from_iter(roots.into_iter().map(|root| self.resolve(root)).filter(|&root| root != NONE));
        open.iter().for_each(|&root| users[root] = Some((root, if are_seen { Node::MAX } else { root })));
        while let Some(node) = open.pop() {
            for source in self.sources(node) {
                let (first, last) = users[source].unwrap_or((node, node));
                if users[source].replace((first.min(node), last.max(node))).is_none() {
                    open.push(source);
                }
            }
        }
        Slice(users)
    }
}

impl Slice {
    pub fn has(&self, node: Node) -> bool {
        self.0[node].is_some()
    }

    /// The nodes of a range that are used outside it.
    pub fn leaving(&self, nodes: &Range<Node>) -> impl Iterator<Item = Node> {
        nodes.clone().filter(|&node| self.0[node].is_some_and(|(first, last)| first < nodes.start || last >= nodes.end))
    }
}
