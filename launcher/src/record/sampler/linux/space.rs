//! A process's memory: which code lies where, and so what a snapshot of one of its stacks means.
//!
//! A library can be unloaded, and another take its place. So after each walk, the first bytes of every module in it are
//! read again, and a stack through one that has changed is thrown away.

use std::cell::RefCell;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use fips_shim::wire::Nanos;
use fips_shim::wire::owner::owner_of;

use super::table::Table;
use crate::capture::stacks::{Address, Owner, Stack};
use crate::stacks::Binary;
use crate::stacks::unwind::{self, Code, Rule, Snapshot, Tables};

/// A stack that is deeper loses its outermost frames.
const STACK_BYTES: usize = 128 << 10;
/// These hold an ELF file's layout, and mostly its build id.
const HEAD_BYTES: usize = 1_024;
/// Reading the map takes at most one part in this many of the time, which may be saved up for this long.
const REREAD_SHARE: u64 = 500;
const REREAD_SAVINGS: Nanos = Nanos::from_millis(30_000);
/// Code in no file.
const GENERATED: &str = "[jit]";
const VDSO: &str = "[vdso]";

/// A module, in any process.
pub struct Loaded {
    id: u32,
    owner: Owner,
    elf: Option<(Arc<Binary>, RefCell<Tables>)>,
}

impl Loaded {
    pub fn new(id: u32, owner: Owner, binary: Option<Arc<Binary>>) -> Self {
        let elf = binary.map(|binary| (binary.clone(), RefCell::new(Tables::of(&binary))));
        Self { id, owner, elf }
    }
}

/// Memory that can be run.
struct Region {
    addresses: Range<u64>,
    offset: u64,
    path: PathBuf,
    /// Where the start of its file is mapped, and what lay there when the map was read.
    head: Option<(u64, Vec<u8>)>,
    module: Option<Rc<Loaded>>,
}

pub struct Space {
    pub pid: u32,
    pub is_64: bool,
    /// How many of its stacks have been in the game's own code, and not in the driver.
    pub own_stacks: u64,
    /// Whether the last one was in the driver.
    pub was_in_driver: bool,
    program: PathBuf,
    /// In order.
    regions: Vec<Region>,
    next_reread: Nanos,
}

impl Space {
    pub fn new(pid: u32) -> Self {
        let file = format!("/proc/{pid}/exe");
        let is_64 = Binary::open(Path::new(&file)).is_none_or(|binary| binary.is_64);
        let program = without_remark(&std::fs::read_link(file).unwrap_or_default().to_string_lossy());
        let (own_stacks, was_in_driver, regions, next_reread) = Default::default();
        let mut space = Self { pid, is_64, own_stacks, was_in_driver, program, regions, next_reread };
        space.read_map();
        space
    }

    /// Fills `bytes` with at most `length` of them, as far as the memory goes.
    pub fn read_into(&self, address: u64, length: usize, bytes: &mut Vec<u8>) {
        bytes.clear();
        bytes.reserve(length);
        let here = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let there = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: the kernel writes at most `length` bytes, for which there is room, and says how many.
        unsafe { bytes.set_len(libc::process_vm_readv(self.pid as i32, &here, 1, &there, 1, 0).max(0) as usize) };
    }

    pub fn read(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.read_into(address, length, &mut bytes);
        bytes
    }

    pub fn copy_stack(&self, snapshot: &mut Snapshot) {
        self.read_into(snapshot.sp, STACK_BYTES, &mut snapshot.stack);
    }

    pub fn is_in_libc(&self, address: u64) -> bool {
        self.region_of(address).is_some_and(|index| is_libc(&self.regions[index].path))
    }

    /// An empty stack if it cannot be trusted.
    pub fn unwind(&mut self, snapshot: &Snapshot, table: &mut Table) -> Stack {
        let mut walk = self.walk(snapshot, table);
        if walk.has_changed || walk.has_left_code {
            let now = Nanos::now();
            let may_reread = walk.has_changed || now >= self.next_reread;
            if may_reread {
                let before = Nanos::thread_time();
                self.read_map();
                self.next_reread = self.next_reread.max(now - REREAD_SAVINGS)
                    + Nanos((Nanos::thread_time() - before).0 * REREAD_SHARE);
            }
            if may_reread && !walk.has_changed {
                walk = self.walk(snapshot, table);
            }
        }
        self.own_stacks += u64::from(walk.owner == Some(Owner::Game));
        self.was_in_driver = walk.owner == Some(Owner::Driver);
        table.stack(&walk.addresses).filter(|_| !walk.has_changed).unwrap_or_default()
    }

    fn walk(&mut self, snapshot: &Snapshot, table: &mut Table) -> Walk {
        let word = if self.is_64 { 8 } else { 4 };
        let mut walker = Walker { space: self, table, walk: Walk::default(), regions: Vec::new() };
        let depth = unwind::walk(snapshot, word, &mut walker).len();
        let Walker { mut walk, regions, .. } = walker;
        walk.addresses.truncate(depth);
        let mut heads = regions.iter().filter_map(|&index| self.regions[index].head.as_ref());
        walk.has_changed = heads.any(|(address, head)| self.read(*address, HEAD_BYTES) != *head);
        walk
    }

    fn region_of(&self, address: u64) -> Option<usize> {
        let index = self.regions.partition_point(|region| region.addresses.end <= address);
        self.regions.get(index).filter(|region| region.addresses.contains(&address)).map(|_| index)
    }

    fn read_map(&mut self) {
        let map = std::fs::read(format!("/proc/{}/maps", self.pid)).unwrap_or_default();
        let (map, mut file) = (String::from_utf8_lossy(&map), None);
        let region = |line| {
            let mut fields = str::splitn(line, 6, ' ');
            let hex = |text| u64::from_str_radix(text, 16).ok();
            let (start, end) = fields.next()?.split_once('-')?;
            let (addresses, access, offset) = (hex(start)?..hex(end)?, fields.next()?, hex(fields.next()?)?);
            let name = fields.nth(2).unwrap_or_default().trim_start();
            let is_file =
                name.starts_with('/') && !name.starts_with("/memfd:") && !name.starts_with("/dev/") || name == VDSO;
            if is_file && offset == 0 {
                file = Some((name, addresses.start));
            }
            access.contains('x').then_some(())?;
            let head = file.filter(|file| file.0 == name).map(|(_, address)| (address, self.read(address, HEAD_BYTES)));
            let path = without_remark(if is_file { name } else { GENERATED });
            Some(Region { addresses, offset, path, head, module: None })
        };
        self.regions = map.lines().filter_map(region).collect();
    }

    fn module(&mut self, index: usize, table: &mut Table) -> Option<Rc<Loaded>> {
        let region = &self.regions[index];
        if region.module.is_none() {
            let head = region.head.as_ref().map_or(&[][..], |head| &head.1);
            let name = region.path.file_name()?.to_string_lossy();
            let module = table.module((&name, head), owner_of(&region.path, &self.program), || self.open(region, head));
            self.regions[index].module = module;
        }
        self.regions[index].module.clone()
    }

    /// The file, unless another build has taken its name. That of a process in a container is under its own root.
    fn open(&self, region: &Region, head: &[u8]) -> Option<Binary> {
        head.starts_with(b"\x7fELF").then_some(())?;
        if region.path == Path::new(VDSO) {
            let mut copy = std::fs::File::from(rustix::fs::memfd_create("vdso", rustix::fs::MemfdFlags::CLOEXEC).ok()?);
            let Range { start, end } = region.addresses;
            copy.write_all(&self.read(start, (end - start).min(1 << 20) as usize)).ok()?;
            return Binary::new(copy, &region.path);
        }
        let [inside, program] = [format!("root{}", region.path.display()), "exe".to_owned()];
        let paths = [inside, program].map(|name| PathBuf::from(format!("/proc/{}/{name}", self.pid)));
        let mut files = [&region.path].into_iter().chain(&paths).filter_map(|path| Binary::open(path));
        files.find(|binary| binary.read(0, HEAD_BYTES) == head)
    }
}

fn is_libc(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ["libc.so", "libc-2.", "libpthread"].iter().any(|start| name.starts_with(start))
}

fn without_remark(path: &str) -> PathBuf {
    path.strip_suffix(" (deleted)").unwrap_or(path).into()
}

#[derive(Default)]
struct Walk {
    addresses: Vec<Address>,
    /// Of the innermost code that is not the system's.
    owner: Option<Owner>,
    /// Whether it came to an address that the map does not know as code, and whether a module in it is gone.
    has_left_code: bool,
    has_changed: bool,
}

struct Walker<'a> {
    space: &'a mut Space,
    table: &'a mut Table,
    walk: Walk,
    regions: Vec<usize>,
}

impl Code for Walker<'_> {
    fn rule(&mut self, address: u64) -> Option<Rule> {
        let index = self.space.region_of(address);
        self.walk.has_left_code = index.is_none() && address != u64::MAX;
        let (index, module) = (index?, self.space.module(index?, self.table)?);
        if !self.regions.contains(&index) {
            self.regions.push(index);
        }
        let region = &self.space.regions[index];
        let in_file = (address - region.addresses.start).wrapping_add(region.offset);
        let found = module.elf.as_ref().and_then(|(binary, tables)| {
            let offset = binary.address_at(in_file)?;
            let (rule, function) = tables.borrow_mut().find(binary, offset, in_file);
            Some((rule, u32::try_from(function).ok()?, u32::try_from(offset).ok()?))
        });
        let (rule, function, offset) = found.unwrap_or((Rule::Unknown, 0, 0));
        // Only the game's lines are of use, and fewer addresses make a smaller capture.
        let offset = if module.owner == Owner::Game { offset } else { function };
        self.walk.owner = self.walk.owner.or(Some(module.owner).filter(|&owner| owner != Owner::System));
        self.walk.addresses.push(Address { module: module.id, function, offset });
        Some(rule)
    }

    fn follows_call(&mut self, address: u64) -> bool {
        let before = self.space.region_of(address).map(|_| self.space.read(address.wrapping_sub(7), 7));
        before.and_then(|bytes| bytes.try_into().ok()).is_some_and(|bytes| unwind::is_call(&bytes))
    }
}
