//! The hook table. A row gives the names that share a signature, that signature, and the [hook](actions).

/// Gives each name a module with its hooks, and lists them all in `ENTRIES`.
macro_rules! hooks {
    ($($($name:ident)+ ($($argument:ident: $type:ty),*) $(-> $result:ty)? => $hook:expr;)*) => {
        $crate::gl::hooks::hooks!(@rows $([$($name)+] (($($argument: $type),*) ($($result)?) $hook))*);
    };
    (@rows $([$($name:ident)+] $row:tt)*) => {
        $($($crate::gl::hooks::hooks!(@name $name $row);)+)*

        #[cfg(target_os = "linux")]
        pub static ENTRIES: &[&$crate::loader::Entry] = &[$($(&$name::ENTRY,)+)*];
        #[cfg(test)]
        pub static SIGNATURES: &[$crate::gl::hooks::Signature] = &[$($($name::SIGNATURE,)+)*];
    };
    (@name $name:ident ($arguments:tt () $hook:expr)) => {
        $crate::gl::hooks::hooks!(@name $name ($arguments (()) $hook));
    };
    (@name $name:ident (($($argument:ident: $type:ty),*) ($result:ty) $hook:expr)) => {
        #[allow(non_snake_case, clippy::too_many_arguments, clippy::unused_unit)]
        mod $name {
            use super::*;

            $crate::loader::define_hook!($name($($argument: $type),*) -> $result, hooked);

            /// Apart from the rest, so that the shortcut needs no stack frame and ends in a jump.
            #[inline(always)]
            fn hooked($($argument: $type,)* real: unsafe extern "C-unwind" fn($($type),*) -> $result) -> $result {
                if Hook::<$result>::takes_shortcut(&$hook) {
                    // SAFETY: this is the game's own call, with its own arguments.
                    unsafe { real($($argument),*) }
                } else {
                    in_full($($argument,)* real)
                }
            }

            #[inline(never)]
            extern "C-unwind" fn in_full($($argument: $type,)* real: unsafe extern "C-unwind" fn($($type),*) -> $result) -> $result {
                // SAFETY: this is the game's own call, with its own arguments.
                let call = move || unsafe { real($($argument),*) };
                $hook.run(Call { name: &stringify!($name), function: real as Ptr, real: call })
            }

            #[cfg(test)]
            pub const SIGNATURE: $crate::gl::hooks::Signature = (stringify!($name), &[$(stringify!($type)),*], stringify!($result));
        }
    };
}
use hooks;

mod actions;
mod bindings;
#[cfg(any(target_os = "macos", metal_double))]
#[cfg_attr(metal_double, allow(dead_code))]
mod cgl;
mod contexts;
mod draws;
mod memory;
mod monitors;
mod operations;
mod programs;
mod state;
mod storage;
#[cfg(target_os = "linux")]
mod window;

/// What rows are written in. Types are named only as far as they differ in a call.
mod prelude {
    pub use super::actions::*;
    pub use super::memory::{Follows, notes, shadows};
    pub use crate::gl::arguments::{Array, Text};
    pub use crate::gl::lists::CalledLists;
    pub use crate::gl::memory::Which::*;
    pub use crate::gl::programs::is_assembly_target;
    pub use crate::gl::work::Work;
    pub use crate::wire::memory::Class;

    pub type Enum = u32;
    pub type Uint = u32;
    pub type Int = i32;
    pub type Ptr = crate::loader::Address;
    #[cfg(target_os = "macos")]
    pub type Handle = usize;
    #[cfg(not(target_os = "macos"))]
    pub type Handle = u32;
}

#[cfg(target_os = "linux")]
pub struct AllHooks;

#[cfg(target_os = "linux")]
impl crate::loader::HookTable for AllHooks {
    fn find(name: &std::ffi::CStr) -> Option<&'static crate::loader::Entry> {
        let tables = [
            window::ENTRIES,
            draws::ENTRIES,
            operations::ENTRIES,
            programs::ENTRIES,
            state::ENTRIES,
            monitors::ENTRIES,
            bindings::ENTRIES,
            storage::ENTRIES,
        ];
        let name = name.to_bytes();
        tables.into_iter().flatten().copied().find(|entry| entry.name.as_bytes() == name)
    }
}

/// A name, and the types of its arguments and result.
#[cfg(test)]
pub type Signature = (&'static str, &'static [&'static str], &'static str);

#[cfg(all(test, target_os = "linux"))]
mod tests;
