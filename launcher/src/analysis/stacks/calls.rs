//! Stacks of addresses become paths through one tree of functions, whose roots are threads.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::code::Code;
use crate::capture::stacks::{Owner, Sample, Stack, State};

/// What the thread that ends frames is called, whatever name it has.
const FRAME_THREAD: &str = "frame";
const UNKNOWN: &str = "[unknown]";
/// These are compiled into a game, but are no more its own than the C library is.
const LIBRARY_NAMES: [&str; 8] =
    ["std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "__gnu_cxx::", "_start"];
const LIBRARY_FILES: [&str; 3] = ["/usr/include/", "/usr/lib/gcc/", "/rustc/"];
/// Past this, a new path is cut short.
const MAX_PATHS: usize = 1 << 20;
/// Of one stack, with its inlined functions.
const MAX_SITES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PathId(pub u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Function<'a> {
    pub name: Cow<'a, str>,
    pub module: &'a str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// With whether it ends frames.
    Thread(bool),
    Code(Owner),
    /// The last step of a path on which the thread did not run.
    Wait(State),
}

#[derive(Clone, Copy)]
pub struct Path {
    pub parent: Option<PathId>,
    pub function: FunctionId,
    pub thread: FunctionId,
    /// The innermost function of the game's own, if there is one.
    pub own: Option<FunctionId>,
    /// The same, of those that were not inlined into another.
    caller: Option<FunctionId>,
    /// Whether that has called the driver.
    pub is_in_driver: bool,
    pub state: State,
}

impl Path {
    /// The function whose row gets its time. A call to the driver is often wrapped, and it is the caller that can batch.
    pub fn charged(&self) -> Option<FunctionId> {
        if self.is_in_driver { self.caller } else { self.own }
    }
}

/// A line of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site<'a> {
    pub function: FunctionId,
    pub file: &'a str,
    pub line: u32,
    /// Into another function of the game's.
    pub is_inlined: bool,
}

pub struct Calls<'a> {
    code: &'a Code,
    functions: Vec<Function<'a>>,
    function_ids: HashMap<Function<'a>, FunctionId>,
    paths: Vec<Path>,
    path_ids: HashMap<(Option<PathId>, FunctionId, bool), PathId>,
    /// By address, outermost first.
    sites: HashMap<u32, Rc<[Site<'a>]>>,
    texts: HashMap<PathId, Arc<str>>,
}

impl<'a> Calls<'a> {
    pub fn new(code: &'a Code) -> Self {
        let (functions, function_ids, paths, path_ids, sites, texts) = Default::default();
        Self { code, functions, function_ids, paths, path_ids, sites, texts }
    }

    pub fn function(&self, id: FunctionId) -> &Function<'a> {
        &self.functions[id.0 as usize]
    }

    pub fn path(&self, id: PathId) -> &Path {
        &self.paths[id.0 as usize]
    }

    pub fn is_own(&self, id: FunctionId) -> bool {
        self.function(id).kind == Kind::Code(Owner::Game)
    }

    pub fn is_of_frame_thread(&self, path: PathId) -> bool {
        self.function(self.path(path).thread).kind == Kind::Thread(true)
    }

    /// Whether the frame's thread runs the game's own code on it.
    pub fn is_own_work(&self, id: PathId) -> bool {
        let path = self.path(id);
        self.is_of_frame_thread(id) && path.own.is_some() && !path.is_in_driver && path.state == State::Running
    }

    /// The path itself, and then those that lead to it.
    pub fn ancestry(&self, id: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(id), |&id| self.path(id).parent)
    }

    /// Each once, however often it recurs.
    pub fn own_functions(&self, id: PathId) -> Vec<FunctionId> {
        let mut all = Vec::from_iter(self.ancestry(id).map(|id| self.path(id).function).filter(|&it| self.is_own(it)));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The functions, from the outermost, parted by `;`. Hitches that are alike share it.
    pub fn text(&mut self, id: PathId) -> Arc<str> {
        if !self.texts.contains_key(&id) {
            let functions = self.ancestry(id).map(|id| self.function(self.path(id).function));
            let code = functions.filter(|function| matches!(function.kind, Kind::Code(_)));
            let mut names = Vec::from_iter(code.map(|function| function.name.replace(';', ",")));
            names.reverse();
            self.texts.insert(id, names.join(";").into());
        }
        self.texts[&id].clone()
    }

    /// Outermost first.
    pub fn sites(&mut self, stack: Stack) -> Vec<Site<'a>> {
        let (mut sites, addresses) = (Vec::new(), Vec::from_iter(self.code.walk(stack)));
        addresses.into_iter().rev().for_each(|address| sites.extend_from_slice(&self.sites_at(address)));
        // A library's frames with no names say no more than one of them.
        sites.dedup_by(|a, b| a == b && !self.is_own(a.function));
        sites.drain(..sites.len().saturating_sub(MAX_SITES));
        sites
    }

    /// `sites` are those of its stack.
    pub fn path_of(&mut self, sample: &Sample, sites: &[Site]) -> PathId {
        let thread = if sample.thread == 0 { FRAME_THREAD } else { self.code.thread(sample.thread) };
        let root = self.mark(thread, Kind::Thread(sample.thread == 0));
        let unknown = sites.is_empty().then(|| self.mark(UNKNOWN, Kind::Code(Owner::System)));
        let wait = match sample.state {
            State::Running => None,
            State::Lock => Some("[lock]"),
            State::Io => Some("[io]"),
            State::Sleep => Some("[sleep]"),
            State::Stopped | State::Queued => Some("[stopped]"),
        };
        let wait = wait.map(|name| self.mark(name, Kind::Wait(sample.state)));
        let (root, functions) =
            (self.step(None, root, false), sites.iter().map(|site| (site.function, site.is_inlined)));
        let is_full = |calls: &Self, step| calls.paths.len() >= MAX_PATHS && !calls.path_ids.contains_key(&step);
        let mut path = root;
        for (function, is_inlined) in functions.chain(unknown.map(|unknown| (unknown, false))) {
            if is_full(self, (Some(path), function, is_inlined)) {
                break;
            }
            path = self.step(Some(path), function, is_inlined);
        }
        wait.map_or(path, |wait| self.step(Some(path), wait, false))
    }

    /// Every path and function, as a [`Flame`](super::Flame) has them.
    #[expect(clippy::type_complexity, reason = "they are two fields of that")]
    pub fn into_tree(self) -> (Vec<(Option<u32>, u32)>, Vec<(String, Option<Owner>)>) {
        let owner = |kind| if let Kind::Code(owner) = kind { Some(owner) } else { None };
        let functions = self.functions.into_iter().map(|function| (function.name.into_owned(), owner(function.kind)));
        (self.paths.iter().map(|path| (path.parent.map(|id| id.0), path.function.0)).collect(), functions.collect())
    }

    fn mark(&mut self, name: &'a str, kind: Kind) -> FunctionId {
        self.id_of(Function { name: name.into(), module: "", kind })
    }

    fn id_of(&mut self, function: Function<'a>) -> FunctionId {
        *self.function_ids.entry(function).or_insert_with_key(|function| {
            self.functions.push(function.clone());
            FunctionId(self.functions.len() as u32 - 1)
        })
    }

    fn step(&mut self, parent: Option<PathId>, function: FunctionId, is_inlined: bool) -> PathId {
        *self.path_ids.entry((parent, function, is_inlined)).or_insert_with(|| {
            let root = Path {
                parent,
                function,
                thread: function,
                own: None,
                caller: None,
                is_in_driver: false,
                state: State::Running,
            };
            let path = parent.map_or(root, |id| Path { parent, function, ..self.paths[id.0 as usize] });
            self.paths.push(match self.functions[function.0 as usize].kind {
                Kind::Code(Owner::Game) => {
                    let caller = path.caller.filter(|_| is_inlined).or(Some(function));
                    Path { own: Some(function), caller, is_in_driver: false, ..path }
                }
                Kind::Code(Owner::Driver) => Path { is_in_driver: true, ..path },
                Kind::Wait(state) => Path { state, ..path },
                _ => path,
            });
            PathId(self.paths.len() as u32 - 1)
        })
    }

    fn sites_at(&mut self, id: u32) -> Rc<[Site<'a>]> {
        if let Some(sites) = self.sites.get(&id) {
            return sites.clone();
        }
        let code = self.code;
        let Some((address, module)) = code.address(id) else { return Rc::new([]) };
        let mut has_own = false;
        let mut site = |name: Cow<'a, str>, file: &'a str, line| {
            let is_library = LIBRARY_NAMES.iter().any(|start| name.starts_with(start))
                || LIBRARY_FILES.iter().any(|start| file.starts_with(start));
            let owner = if is_library && module.owner == Owner::Game { Owner::System } else { module.owner };
            let is_inlined = owner == Owner::Game && std::mem::replace(&mut has_own, true);
            Site {
                is_inlined,
                function: self.id_of(Function { name, module: &module.name, kind: Kind::Code(owner) }),
                file,
                line,
            }
        };
        let mut sites = Vec::from_iter(code.names(id).map(|(name, file, line)| site(name.into(), file, line)));
        if sites.is_empty() {
            let name = match module.owner {
                Owner::Game if address.function != 0 => format!("{}+{:#x}", module.name, address.function),
                _ => format!("[{}]", module.name.trim_matches(['[', ']'])),
            };
            sites.push(site(name.into(), "", 0));
        }
        self.sites.entry(id).or_insert(sites.into()).clone()
    }
}
