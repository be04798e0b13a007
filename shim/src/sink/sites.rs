//! Which call in the game's own code has led here.
//!
//! The first time, the stack is unwound: through the shim and the system's libraries, and as little as will do of the
//! game's own code, whose tables may be wrong. The places of its return addresses are kept. Finding the same addresses
//! there again, with the same stack pointer, takes a few loads and shows that it is the same call.

use std::ffi::{OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::loader::objects;
use crate::wire::limits::SITES;
use crate::wire::memory::{Event, HEAD_BYTES, Site};
use crate::wire::owner::{Owner, owner_of};

const MAX_DEPTH: usize = 24;
/// Of one stack pointer, and of all. One that is forgotten is only unwound again.
const MAX_CHAINS: [usize; 2] = [256, 8_192];
const STOP: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, walk: *mut c_void) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
}

#[derive(Default)]
pub struct Sites {
    /// By stack pointer. The last to be used comes first.
    chains: FxHashMap<usize, Vec<Chain>>,
    chain_count: usize,
    program: Option<PathBuf>,
    modules: FxHashMap<(PathBuf, u64), u32>,
    keys: FxHashMap<(u32, u32, Site), Site>,
}

struct Chain {
    /// Each return address with its place, innermost first.
    returns: Vec<(usize, usize)>,
    site: Site,
}

struct Caller {
    path: PathBuf,
    head: u64,
    offset: u32,
}

struct Walk {
    /// Frames below this are the walk's own.
    from: usize,
    program: PathBuf,
    returns: Vec<(usize, usize)>,
    depth: usize,
    /// The game's calls, innermost first, and that of the first library which is no driver.
    own: Vec<Caller>,
    library: Option<Caller>,
}

impl Sites {
    /// With `depth` of the game's calls. A new one is defined in `events`.
    #[inline(never)]
    pub fn current(&mut self, depth: usize, events: &mut Vec<u8>) -> Site {
        let local = 0u8;
        let here = std::ptr::from_ref(std::hint::black_box(&local)).addr();
        // SAFETY: each place lies in the frame of the function that the address before it has shown to be running.
        let is_there =
            |&(place, address): &(usize, usize)| unsafe { (place as *const usize).read_volatile() } == address;
        if let Some(chains) = self.chains.get_mut(&here)
            && let Some(found) = chains.iter().position(|chain| chain.returns.iter().all(is_there))
        {
            chains[..=found].rotate_right(1);
            return chains[0].site;
        }
        // A tail call would free `local`.
        std::hint::black_box(self.learn(here, depth, events))
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, here: usize, depth: usize, events: &mut Vec<u8>) -> Site {
        let program = self.program.get_or_insert_with(|| std::env::current_exe().unwrap_or_default()).clone();
        let mut walk = Walk { from: here, program, returns: Vec::new(), depth, own: Vec::new(), library: None };
        // SAFETY: `visit` is given the walk, which outlives the call.
        unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
        let calls = if walk.own.is_empty() { Vec::from_iter(walk.library) } else { walk.own };
        let site = calls.into_iter().rfold(Site::default(), |outer, call| self.define(call, outer, events));
        if self.chain_count >= MAX_CHAINS[1] {
            (self.chains, self.chain_count) = Default::default();
        }
        let chains = self.chains.entry(here).or_default();
        chains.truncate(MAX_CHAINS[0] - 1);
        chains.insert(0, Chain { returns: walk.returns, site });
        self.chain_count += 1;
        site
    }

    fn define(&mut self, Caller { path, head, offset }: Caller, outer: Site, events: &mut Vec<u8>) -> Site {
        let next = self.modules.len() as u32;
        let module = *self.modules.entry((path, head)).or_insert_with_key(|(path, _)| {
            Event::Module { path: path.as_os_str().as_bytes(), head }.append_to(events);
            next
        });
        if self.keys.len() < SITES && !self.keys.contains_key(&(module, offset, outer)) {
            Event::Site { module, offset, outer }.append_to(events);
            self.keys.insert((module, offset, outer), Site(self.keys.len() as u32 + 1));
        }
        self.keys.get(&(module, offset, outer)).copied().unwrap_or_default()
    }
}

extern "C" fn visit(frame: *mut c_void, walk: *mut c_void) -> c_int {
    // SAFETY: it is the walk that `learn` has passed.
    let walk = unsafe { &mut *walk.cast::<Walk>() };
    // SAFETY: the unwinder has passed the frame. It gives the stack pointer that its call will return with.
    let (address, place) = unsafe { (_Unwind_GetIP(frame), _Unwind_GetCFA(frame).wrapping_sub(size_of::<usize>())) };
    if place < walk.from {
        return 0;
    }
    // SAFETY: the unwinder has just read this frame. The address is elsewhere where a library has switched stacks.
    if unsafe { (place as *const usize).read_volatile() } != address || walk.returns.len() >= MAX_DEPTH {
        return STOP;
    }
    walk.returns.push((place, address));
    let Some((owner, caller)) = locate(address.wrapping_sub(1), &walk.program) else { return STOP };
    match owner {
        Owner::Game => walk.own.push(caller),
        _ if !walk.own.is_empty() => return STOP,
        Owner::System => _ = walk.library.get_or_insert(caller),
        Owner::Driver => {}
    }
    if walk.own.len() < walk.depth { 0 } else { STOP }
}

/// `None` in code that has no file.
fn locate(address: usize, program: &Path) -> Option<(Owner, Caller)> {
    let mut found = None;
    objects::for_each(|object| {
        let holds = |address| object.segments(libc::PT_LOAD).any(|(range, _)| range.contains(&address));
        let Some((first, flags)) = object.segments(libc::PT_LOAD).next().filter(|_| holds(address)) else { return };
        let path = Some(Path::new(OsStr::from_bytes(object.path.to_bytes()))).filter(|_| !object.path.is_empty());
        let path = path.and_then(|path| std::path::absolute(path).ok()).unwrap_or_else(|| program.to_owned());
        let is_shim = cfg!(preload) && holds(locate as *const () as usize);
        let owner = if is_shim { Owner::Driver } else { owner_of(&path, program) };
        // SAFETY: the segment can be read, and its first page is mapped whole.
        let head = || unsafe { std::slice::from_raw_parts((first.start & !0xfff) as *const u8, HEAD_BYTES) };
        let head = if flags & libc::PF_R != 0 { xxh3_64(head()) } else { 0 };
        found = u32::try_from(address - object.base).ok().map(|offset| (owner, Caller { path, head, offset }));
    });
    found
}
