//! The hook table. A row gives the names that share a signature, that signature, and the [hook](super::hook).

/// Gives each name a module with its hooks, and lists them all in `ENTRIES`.
macro_rules! hooks {
    ($($($name:ident)+ ($($argument:ident: $type:ty),*) $(-> $result:ty)? => $hook:expr;)*) => {
        $crate::gl::table::hooks!(@rows $([$($name)+] (($($argument: $type),*) ($($result)?) $hook))*);
    };
    (@rows $([$($name:ident)+] $row:tt)*) => {
        $($($crate::gl::table::hooks!(@name $name $row);)+)*

        #[cfg(target_os = "linux")]
        pub static ENTRIES: &[&$crate::loader::Entry] = &[$($(&$name::ENTRY,)+)*];
        #[cfg(test)]
        pub static SIGNATURES: &[$crate::gl::table::Signature] = &[$($($name::SIGNATURE,)+)*];
    };
    (@name $name:ident ($arguments:tt () $hook:expr)) => {
        $crate::gl::table::hooks!(@name $name ($arguments (()) $hook));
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
            pub const SIGNATURE: $crate::gl::table::Signature = (stringify!($name), &[$(stringify!($type)),*], stringify!($result));
        }
    };
}
pub(super) use hooks;

mod draws;
mod operations;
mod programs;
mod state;

/// What rows are written in. Types are named only as far as they differ in a call.
pub(super) mod prelude {
    pub(in crate::gl) use super::hooks;
    pub use crate::gl::arguments::{Array, Text};
    pub use crate::gl::context::{Work, map_may_wait};
    pub use crate::gl::hook::*;
    pub use crate::gl::lists::Lists;
    pub use crate::gl::programs::is_assembly_target;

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
pub fn find_hook(name: &std::ffi::CStr) -> Option<&'static crate::loader::Entry> {
    let tables = [
        super::window::ENTRIES,
        draws::ENTRIES,
        operations::ENTRIES,
        programs::ENTRIES,
        state::ENTRIES,
        super::counters::ENTRIES,
    ];
    let name = name.to_bytes();
    tables.into_iter().flatten().copied().find(|entry| entry.name.as_bytes() == name)
}

/// A name, and the types of its arguments and result.
#[cfg(test)]
pub type Signature = (&'static str, &'static [&'static str], &'static str);

#[cfg(all(test, target_os = "linux"))]
mod tests;
