//! The calls in the game's code that make resources, and their names.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fips_shim::wire::limits::SITES;
use fips_shim::wire::memory::HEAD_BYTES;
use xxhash_rust::xxh3::xxh3_64;

use crate::capture::memory::MAX_SITES;
use crate::capture::stacks::Name;
use crate::stacks::{Binary, DebugFiles, Symbols};

/// Code from these is built into a game, and only wraps the call. So does Vulkan Memory Allocator.
const BINDINGS: [&str; 4] = ["/usr/include/", "/include/vulkan/", "/rustc/", "/.cargo/"];
const ALLOCATOR: [&str; 2] = ["vma", "Vma"];
/// Each keeps a file open.
const MAX_MODULES: usize = 256;

/// Those of all processes. Ids count from 1.
#[derive(Default)]
pub struct Sites {
    modules: Vec<Module>,
    count: u32,
}

struct Module {
    path: PathBuf,
    head: u64,
    /// `None` if the file that is there is not the one that the game has loaded.
    binary: Option<Binary>,
    /// The id of each offset, with the id of the call that has led to it or 0.
    sites: HashMap<(u32, u32), u32>,
}

/// What one process's keys stand for.
pub struct OwnSites {
    pid: u32,
    modules: Vec<Option<usize>>,
    ids: Vec<u32>,
}

impl OwnSites {
    pub fn new(pid: u32) -> Self {
        Self { pid, modules: Vec::new(), ids: vec![0] }
    }

    pub fn add_module(&mut self, path: &[u8], head: u64, all: &mut Sites) {
        let path = Path::new(OsStr::from_bytes(path));
        let known = all.modules.iter().position(|module| module.path == path && module.head == head);
        let index = known.or_else(|| {
            (all.modules.len() < MAX_MODULES).then_some(())?;
            // That of a process in a container is under its own root.
            let paths = [path.to_owned(), format!("/proc/{}/root{}", self.pid, path.display()).into()];
            let binary =
                paths.iter().filter_map(|path| Binary::open(path)).find(|it| xxh3_64(&it.read(0, HEAD_BYTES)) == head);
            all.modules.push(Module { path: path.to_owned(), head, binary, sites: HashMap::new() });
            Some(all.modules.len() - 1)
        });
        self.modules.extend((self.modules.len() < SITES).then_some(index));
    }

    pub fn add(&mut self, module: u32, offset: u32, outer: u32, all: &mut Sites) {
        let outer = self.id(outer);
        let module = self.modules.get(module as usize).copied().flatten().filter(|_| all.count + 1 < MAX_SITES);
        let id = module.map_or(0, |index| {
            *all.modules[index].sites.entry((offset, outer)).or_insert_with(|| {
                all.count += 1;
                all.count
            })
        });
        self.ids.extend((self.ids.len() <= SITES).then_some(id));
    }

    pub fn id(&self, key: u32) -> u32 {
        self.ids.get(key as usize).copied().unwrap_or(0)
    }
}

fn is_own(name: &Name) -> bool {
    !BINDINGS.iter().any(|folder| name.file.contains(folder))
        && !ALLOCATOR.iter().any(|it| name.function.starts_with(it))
}

impl Sites {
    /// A call that only wraps another takes the name of its own caller.
    pub fn names(self) -> Vec<(u32, Name)> {
        let calls = self.modules.iter().flat_map(|module| &module.sites);
        let outers: HashMap<u32, u32> = calls.map(|(&(_, outer), &id)| (id, outer)).collect();
        let names = BTreeMap::from_iter(self.modules.into_iter().flat_map(Module::names));
        let best = |(&id, name): (&u32, &Name)| {
            let outer = names.get(&outers[&id]).filter(|outer| !is_own(name) && is_own(outer));
            (id, outer.unwrap_or(name).clone())
        };
        names.iter().map(best).collect()
    }
}

impl Module {
    /// A call with no symbol is named by its place in its file.
    fn names(self) -> Vec<(u32, Name)> {
        let addresses = Vec::from_iter(self.sites.into_iter().map(|((offset, _), id)| (id, offset)));
        let mut found = HashMap::new();
        if let Some(binary) = self.binary {
            let binary = DebugFiles::default().of(&binary).unwrap_or(binary);
            let shared = DebugFiles::default().shared_by(&binary);
            found.extend(Symbols::of(&binary).with_lines(&binary, shared.as_ref(), &addresses));
        }
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        let name = |(id, offset): (u32, u32)| {
            let names: Vec<Name> = found.remove(&id).unwrap_or_default();
            let own = names.iter().rfind(|name| is_own(name));
            (
                id,
                own.or(names.first())
                    .cloned()
                    .unwrap_or_else(|| Name { function: format!("{file}+{offset:#x}"), ..Name::default() }),
            )
        };
        addresses.into_iter().map(name).collect()
    }
}
