//! Hooks a library that was opened with `RTLD_DEEPBIND`.
//!
//! Such a library finds symbols in itself and its dependencies first, so it never meets the shim's exports. The loader
//! binds it as usual. Then each of its imports of a hooked name is pointed at a lane that forwards to the very function
//! that the loader chose, or would choose. Every other symbol, and any that it defines itself, is left alone.

use std::ffi::{CStr, CString, c_char};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::objects::{self, Object, file_of};
use super::{HookTable, real};
use crate::loader::Address;

const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
/// The tags of a table's address and its size.
const CALL_RELOCATIONS: (usize, usize) = (23, 2);
const DATA_RELOCATIONS: (usize, usize) = if cfg!(target_pointer_width = "64") { (7, 8) } else { (17, 18) };
const RELOCATION_WORDS: usize = if cfg!(target_pointer_width = "64") { 3 } else { 2 };
const SYMBOL_SHIFT: u32 = if cfg!(target_pointer_width = "64") { 32 } else { 8 };

#[cfg(target_pointer_width = "64")]
type Symbol = libc::Elf64_Sym;
#[cfg(target_pointer_width = "32")]
type Symbol = libc::Elf32_Sym;

/// A `dlopen` that is about to happen.
pub struct Opening {
    file: Vec<u8>,
    /// The bases of the libraries that were loaded already. The flag does not change how those are bound.
    known: Vec<usize>,
}

/// A function of the loader's that the shim exports: its name, where the export leads, and the export.
pub type LoaderHook = (&'static CStr, Address, Address);

impl Opening {
    pub fn new(name: &CStr) -> Self {
        let mut known = Vec::new();
        objects::for_each(|object| known.push(object.base));
        Self { file: file_of(name).to_vec(), known }
    }

    /// Does nothing if the call failed, or loaded nothing new.
    pub fn hook<T: HookTable>(self, loader_hooks: &[LoaderHook]) {
        let mut root: Option<CString> = None;
        objects::for_each(|object| {
            if root.is_none() && !self.known.contains(&object.base) && object.file() == self.file {
                root = Some(object.path.to_owned());
            }
        });
        let Some(handle) = root.as_deref().and_then(real::loaded) else { return };
        for import in self.imports() {
            // SAFETY: the handle keeps the library and its dependencies loaded.
            let name = unsafe { CStr::from_ptr(import.name) };
            let (entry, loader_hook) = (T::find(name), loader_hooks.iter().find(|hook| hook.0 == name));
            if entry.is_none() && loader_hook.is_none() {
                continue;
            }
            // If its own scope lacks the name, the loader goes on to the shim's export.
            let real = real::look_up(handle, name);
            if real.is_null() || !import.is_call && import.slot().load(Relaxed) != real as usize {
                continue;
            }
            if let Some(entry) = entry {
                real::keep_loaded(real);
                import.redirect(entry.wrap(real));
            } else if let Some(&(_, _, export)) = loader_hook.filter(|hook| hook.1 == real) {
                import.redirect(export);
            }
        }
        // SAFETY: this undoes only the opening just above.
        unsafe { libc::dlclose(handle) };
        real::clear_error();
    }

    /// Those of the library, and of the dependencies that came with it. The list has each after one that needs it.
    fn imports(&self) -> Vec<Import> {
        let (mut wanted, mut imports) = (vec![self.file.clone()], Vec::new());
        objects::for_each(|object| {
            if !self.known.contains(&object.base)
                && let Some(index) = wanted.iter().position(|file| file == object.file())
                && let Some(dynamic) = Dynamic::of(object)
            {
                wanted.swap_remove(index);
                wanted.extend(dynamic.values(DT_NEEDED).map(|name| file_of(dynamic.string(name)).to_vec()));
                imports.extend(dynamic.imports(CALL_RELOCATIONS).chain(dynamic.imports(DATA_RELOCATIONS)));
            }
        });
        imports
    }
}

/// A word in which the loader puts the address of another library's symbol.
struct Import {
    name: *const c_char,
    address: usize,
    /// A call's slot may not have been filled in yet.
    is_call: bool,
    /// Its page, if the loader has made that read-only.
    sealed: Option<Range<usize>>,
}

impl Import {
    fn slot(&self) -> &AtomicUsize {
        // SAFETY: it is an aligned word in a loaded segment.
        unsafe { AtomicUsize::from_ptr(self.address as *mut usize) }
    }

    fn redirect(&self, to: Address) {
        let protect = |access| {
            // SAFETY: the page stays readable, and ends as the loader left it.
            let change = |page: &Range<usize>| unsafe { libc::mprotect(page.start as _, page.len(), access) == 0 };
            self.sealed.as_ref().is_none_or(change)
        };
        if protect(libc::PROT_READ | libc::PROT_WRITE) {
            self.slot().store(to as usize, Relaxed);
            protect(libc::PROT_READ);
        }
    }
}

/// A loaded library's dynamic section, which the loader has checked.
struct Dynamic<'a> {
    object: Object<'a>,
    entries: &'a [[usize; 2]],
}

impl<'a> Dynamic<'a> {
    fn of(object: Object<'a>) -> Option<Self> {
        let (range, _) = object.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the segment is loaded, and holds pairs of words.
        let entries = unsafe { std::slice::from_raw_parts(range.start as _, range.len() / size_of::<[usize; 2]>()) };
        Some(Self { object, entries }).filter(|it| it.address(DT_STRTAB).and(it.address(DT_SYMTAB)).is_some())
    }

    fn values(&self, tag: usize) -> impl Iterator<Item = usize> {
        self.entries.iter().take_while(|entry| entry[0] != 0).filter(move |entry| entry[0] == tag).map(|entry| entry[1])
    }

    /// The loader adds the base to these, unless the section is read-only.
    fn address(&self, tag: usize) -> Option<usize> {
        let is_loaded = |address: &usize| self.object.segments(libc::PT_LOAD).any(|(range, _)| range.contains(address));
        let value = self.values(tag).next()?;
        [value, value.wrapping_add(self.object.base)].into_iter().find(is_loaded)
    }

    fn string(&self, offset: usize) -> &'a CStr {
        // SAFETY: the library's own tables give offsets of C strings in its string table.
        self.address(DT_STRTAB).map_or(c"", |table| unsafe { CStr::from_ptr((table + offset) as _) })
    }

    fn imports(&self, table: (usize, usize)) -> impl Iterator<Item = Import> {
        let relocations: &[[usize; RELOCATION_WORDS]] = match self.address(table.0).zip(self.values(table.1).next()) {
            // SAFETY: the loader has read this same table.
            Some((start, bytes)) => unsafe {
                std::slice::from_raw_parts(start as _, bytes / size_of::<[usize; RELOCATION_WORDS]>())
            },
            None => &[],
        };
        // SAFETY: this call has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page_of = move |address: usize| address - address % page;
        relocations.iter().filter(|relocation| relocation[1] >> SYMBOL_SHIFT != 0).filter_map(move |relocation| {
            // SAFETY: a relocation names an entry of the symbol table.
            let symbol = unsafe { &*(self.address(DT_SYMTAB)? as *const Symbol).add(relocation[1] >> SYMBOL_SHIFT) };
            let address = self.object.base.wrapping_add(relocation[0]);
            let is_data = |(range, flags): (Range<usize>, u32)| range.contains(&address) && flags & libc::PF_W != 0;
            let seals = |(range, _): (Range<usize>, u32)| (page_of(range.start)..page_of(range.end)).contains(&address);
            let is_import = symbol.st_shndx == 0 && address.is_multiple_of(size_of::<usize>());
            (is_import && self.object.segments(libc::PT_LOAD).any(is_data)).then(|| Import {
                name: self.string(symbol.st_name as usize).as_ptr(),
                address,
                is_call: table == CALL_RELOCATIONS,
                sealed: (self.object.segments(libc::PT_GNU_RELRO).any(seals))
                    .then(|| page_of(address)..page_of(address) + page),
            })
        })
    }
}
