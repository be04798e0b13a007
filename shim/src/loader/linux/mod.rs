//! Hooks under `LD_PRELOAD`.
//!
//! A game reaches a function by linking, by `dlsym` or by GetProcAddress. One name can stand for several functions in
//! one process: the driver's, an overlay's, a bundled ANGLE's. So each name has an export and a few *lanes*, and a
//! lane forwards to the very pointer that the game would have been given.

#[cfg(preload)]
pub mod children;
mod compat;
#[cfg(preload)]
mod deepbind;
#[cfg(preload)]
pub mod dlopen;
#[cfg(preload)]
pub mod dlsym;
#[cfg(preload)]
mod exports;
pub mod objects;
mod process;
pub mod real;

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[cfg(preload)]
pub(crate) use exports::export_loader_hooks;
pub use process::on_abrupt_exit;

use super::Address;

pub const LANES: usize = 4;

// The unwinder is linked in, so that the shim does not bring a libgcc_s that differs from the game's.
#[cfg_attr(preload, link(name = "gcc_eh", kind = "static", modifiers = "-bundle"))]
unsafe extern "C" {}

/// The real functions behind one name's hooks. 0 is "not yet known".
pub struct Slots {
    pub export: AtomicUsize,
    pub lanes: [AtomicUsize; LANES],
}

impl Slots {
    pub const fn new() -> Self {
        Self { export: AtomicUsize::new(0), lanes: [const { AtomicUsize::new(0) }; LANES] }
    }
}

pub struct Entry {
    pub name: &'static str,
    pub slots: &'static Slots,
    pub export: Address,
    pub lanes: [Address; LANES],
}

// SAFETY: the addresses are those of functions, and are only copied.
unsafe impl Sync for Entry {}

impl Entry {
    /// The hook that forwards to `real`. With every lane taken, the game gets the real function.
    pub fn wrap(&self, real: Address) -> Address {
        if real.is_null() || real == self.export || self.lanes.contains(&real) {
            return real;
        }
        let takes = |slot: &AtomicUsize| {
            slot.compare_exchange(0, real as usize, Relaxed, Relaxed)
                .unwrap_or_else(|held| held.wrapping_sub(real as usize))
                == 0
        };
        self.slots.lanes.iter().position(takes).map_or(real, |lane| self.lanes[lane])
    }

    #[cold]
    pub fn resolve_export(&self) -> usize {
        let real = std::ffi::CString::new(self.name).map_or(0, |name| real::find(&name) as usize);
        let real = if real == self.export as usize { 0 } else { real };
        self.slots.export.store(real, Relaxed);
        real
    }
}

/// The hooks that `dlsym` and GetProcAddress hand out.
pub trait HookTable {
    /// Must not allocate or lock: it runs inside `dlsym`, perhaps before any constructor.
    fn find(name: &CStr) -> Option<&'static Entry>;
}

/// Stands in for what a GetProcAddress returned.
///
/// # Safety
/// `name` is null or a C string.
pub unsafe fn wrap_proc_address<T: HookTable>(name: Address, real: Address) -> Address {
    // SAFETY: as the caller promises.
    let entry = (!name.is_null()).then(|| T::find(unsafe { CStr::from_ptr(name.cast()) })).flatten();
    entry.map_or(real, |entry| entry.wrap(real))
}

/// Defines `ENTRY` and the hooks of one name. `$body` takes the game's arguments and then the real function.
macro_rules! define_hook {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty, $body:ident) => {
        use std::sync::atomic::Ordering::Relaxed;
        use $crate::loader::{Address, Entry, Slots};

        type Real = unsafe extern "C-unwind" fn($($type),*) -> $result;
        static SLOTS: Slots = Slots::new();
        pub static ENTRY: Entry = Entry {
            name: stringify!($name),
            slots: &SLOTS,
            export: $name as Address,
            lanes: [lane::<0> as Address, lane::<1> as Address, lane::<2> as Address, lane::<3> as Address],
        };

        #[cfg_attr(preload, unsafe(no_mangle))]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the slot holds 0 or a function of this name, which has this signature.
            match unsafe { std::mem::transmute::<usize, Option<Real>>(SLOTS.export.load(Relaxed)) } {
                Some(real) => $body($($argument,)* real),
                None => first_call($($argument),*),
            }
        }

        #[cold]
        #[inline(never)]
        extern "C-unwind" fn first_call($($argument: $type),*) -> $result {
            // SAFETY: as above. With no GL loaded there is nothing to call, and 0 is what GL's own stubs return.
            unsafe { if ENTRY.resolve_export() == 0 { std::mem::zeroed() } else { $name($($argument),*) } }
        }

        unsafe extern "C-unwind" fn lane<const LANE: usize>($($argument: $type),*) -> $result {
            // SAFETY: a lane is handed out only once its slot holds a function of this name.
            $body($($argument,)* unsafe { std::mem::transmute::<usize, Real>(SLOTS.lanes[LANE].load(Relaxed)) })
        }
    };
}
pub(crate) use define_hook;
