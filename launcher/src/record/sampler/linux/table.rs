//! Gives ids to modules, addresses, calls and threads, and keeps the new ones until they go to the capture.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use fips_shim::wire::Nanos;

use super::space::Loaded;
use crate::capture::Source;
use crate::capture::stacks::{
    Address, Definitions, MAX_ADDRESSES, MAX_CALLS, MAX_MODULES, MAX_THREADS, Module, Owner, Sample, Stack, Way,
};
use crate::stacks::Binary;

#[derive(Default)]
pub struct News {
    pub definitions: Definitions,
    /// The files of new modules.
    pub binaries: Vec<(u32, Owner, Arc<Binary>)>,
    pub samples: BTreeMap<Source, Vec<Sample>>,
    /// For how long a frame's thread was stopped.
    pub held: Nanos,
}

#[derive(Default)]
pub struct Table {
    /// By name and first bytes, which tell two builds apart.
    modules: HashMap<(String, Vec<u8>), Rc<Loaded>>,
    threads: HashMap<String, u32>,
    addresses: HashMap<Address, u32>,
    calls: HashMap<Stack, u32>,
    way: Option<Way>,
    new: News,
}

/// Ids count from 1. `None` once they have run out.
fn id_of<T: Copy + Eq + Hash>(item: T, ids: &mut HashMap<T, u32>, most: u32, new: &mut (u32, Vec<T>)) -> Option<u32> {
    let next = ids.len() as u32 + 1;
    ids.get(&item).copied().or_else(|| {
        (next < most).then_some(())?;
        new.0 = next - new.1.len() as u32;
        new.1.push(item);
        Some(*ids.entry(item).or_insert(next))
    })
}

fn append<T>(to: &mut (u32, Vec<T>), more: &mut (u32, Vec<T>)) {
    if to.1.is_empty() && !more.1.is_empty() {
        to.0 = more.0;
    }
    to.1.append(&mut more.1);
}

impl Table {
    /// `open` is called only for a new one.
    pub fn module(
        &mut self,
        (name, head): (&str, &[u8]),
        owner: Owner,
        open: impl FnOnce() -> Option<Binary>,
    ) -> Option<Rc<Loaded>> {
        let (key, id) = ((name.to_owned(), head.to_vec()), self.modules.len() as u32 + 1);
        if let Some(known) = self.modules.get(&key) {
            return Some(known.clone());
        }
        let binary = (id < MAX_MODULES).then(open)?.map(Arc::new);
        let build_id = binary.as_ref().map(|binary| binary.build_id.clone()).unwrap_or_default();
        self.new.definitions.modules.push((id, Module { name: name.to_owned(), build_id, owner }));
        self.new.binaries.extend(binary.clone().map(|binary| (id, owner, binary)));
        Some(self.modules.entry(key).or_insert(Rc::new(Loaded::new(id, owner, binary))).clone())
    }

    pub fn note_hold(&mut self, time: Nanos) {
        self.new.held += time;
    }

    pub fn thread(&mut self, name: &str) -> Option<u32> {
        let id = self.threads.len() as u32 + 1;
        self.threads.get(name).copied().or_else(|| {
            (id < MAX_THREADS).then(|| self.new.definitions.threads.push((id, name.to_owned())))?;
            Some(*self.threads.entry(name.to_owned()).or_insert(id))
        })
    }

    /// `addresses` begin with the innermost.
    pub fn stack(&mut self, addresses: &[Address]) -> Option<Stack> {
        let (new, mut stack) = (&mut self.new.definitions, Stack::default());
        for &address in addresses.iter().rev() {
            let caller = if stack.address == 0 { 0 } else { id_of(stack, &mut self.calls, MAX_CALLS, &mut new.calls)? };
            stack = Stack { caller, address: id_of(address, &mut self.addresses, MAX_ADDRESSES, &mut new.addresses)? };
        }
        Some(stack)
    }

    /// A refusal counts only while nothing has worked.
    pub fn note_way(&mut self, way: Way) {
        if self.way != Some(way) && (way != Way::Refused || self.way.is_none()) {
            (self.way, self.new.definitions.way) = (Some(way), Some(way));
        }
    }

    pub fn hand_over(&mut self, source: Source, samples: Vec<Sample>, news: &mut News) {
        news.held += std::mem::take(&mut self.new.held);
        let (all, new) = (&mut news.definitions, &mut self.new.definitions);
        all.way = new.way.take().or(all.way);
        all.modules.append(&mut new.modules);
        all.threads.append(&mut new.threads);
        append(&mut all.addresses, &mut new.addresses);
        append(&mut all.calls, &mut new.calls);
        news.binaries.append(&mut self.new.binaries);
        if !samples.is_empty() {
            news.samples.entry(source).or_default().extend(samples);
        }
    }
}
