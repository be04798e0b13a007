//! The modules, addresses and calls that a capture has defined. Any of them may be missing, or wrong.

use std::collections::HashMap;

use fips_shim::wire::limits::{LABEL_BYTES, clip};

use crate::capture::stacks::{
    Address, Definitions, MAX_ADDRESSES, MAX_CALLS, MAX_DEPTH, MAX_INLINED, MAX_MODULES, MAX_THREADS, Module, Name,
    PATH_BYTES, Stack, Way,
};

#[derive(Default)]
pub struct Code {
    pub way: Option<Way>,
    modules: HashMap<u32, Module>,
    threads: HashMap<u32, String>,
    addresses: Vec<Address>,
    calls: Vec<Stack>,
    /// By address: a function, a file and a line, for the function and each that was inlined. Texts are in `texts`.
    names: HashMap<u32, Box<[[u32; 3]]>>,
    texts: Vec<Box<str>>,
    text_ids: HashMap<Box<str>, u32>,
}

fn place<T: Copy + Default>(all: &mut Vec<T>, (first, new): (u32, Vec<T>), most: u32) {
    for (id, item) in (first..most).zip(new).filter(|(id, _)| *id > 0) {
        all.resize(all.len().max(id as usize + 1), T::default());
        all[id as usize] = item;
    }
}

impl Code {
    pub fn define(&mut self, new: Definitions) {
        self.way = new.way.or(self.way);
        for (id, module) in new.modules.into_iter().filter(|(id, _)| *id < MAX_MODULES) {
            let name = clip(&module.name, LABEL_BYTES).to_owned();
            self.modules.insert(id, Module { name, build_id: Vec::new(), ..module });
        }
        let threads = new.threads.iter().filter(|(id, _)| *id < MAX_THREADS);
        self.threads.extend(threads.map(|(id, name)| (*id, clip(name, LABEL_BYTES).to_owned())));
        place(&mut self.addresses, new.addresses, MAX_ADDRESSES);
        place(&mut self.calls, new.calls, MAX_CALLS);
        for (address, names) in new.names.into_iter().filter(|(id, _)| *id < MAX_ADDRESSES) {
            let ids = |Name { function, file, line }: &Name| {
                Some([self.text(clip(function, LABEL_BYTES))?, self.text(clip(file, PATH_BYTES))?, *line])
            };
            let names = names.iter().take(MAX_INLINED).map_while(ids).collect();
            self.names.insert(address, names);
        }
    }

    fn text(&mut self, text: &str) -> Option<u32> {
        self.text_ids.get(text).copied().or_else(|| {
            let id = Some(self.texts.len() as u32).filter(|&id| id < 2 * MAX_ADDRESSES)?;
            self.texts.push(text.into());
            Some(*self.text_ids.entry(text.into()).or_insert(id))
        })
    }

    /// The ids of a stack's addresses, innermost first.
    pub(super) fn walk(&self, stack: Stack) -> impl Iterator<Item = u32> {
        let calls = std::iter::successors(Some(stack), |call| self.calls.get(call.caller as usize).copied());
        calls.map(|call| call.address).take_while(|&address| address != 0).take(MAX_DEPTH)
    }

    pub(super) fn address(&self, id: u32) -> Option<(Address, &Module)> {
        let address = *self.addresses.get(id as usize)?;
        Some((address, self.modules.get(&address.module)?))
    }

    /// Each function with its file and line, outermost first.
    pub(super) fn names(&self, address: u32) -> impl Iterator<Item = (&str, &str, u32)> {
        let name =
            |&[function, file, line]: &[u32; 3]| (&*self.texts[function as usize], &*self.texts[file as usize], line);
        self.names.get(&address).into_iter().flatten().map(name)
    }

    pub(super) fn thread(&self, id: u32) -> &str {
        self.threads.get(&id).map_or("", String::as_str)
    }
}
