//! Hooks under `DYLD_INSERT_LIBRARIES`.
//!
//! dyld reads pairs of addresses from the `__interpose` section, and gives the first wherever another image would get
//! the second, by linking or by `dlsym`. The shim's own linked calls still reach the real function.

/// `$replacement` and `$original` are functions of type `$type`.
macro_rules! interpose {
    ($type:ty, $replacement:path, $original:path) => {
        #[cfg(preload)]
        #[used]
        #[unsafe(link_section = "__DATA,__interpose")]
        static INTERPOSE: [$type; 2] = [$replacement, $original];
    };
}
pub(crate) use interpose;

/// Defines the hook of one name. `$body` takes the game's arguments and then the real function. The name is linked
/// weakly: if macOS lacks it, dyld skips the pair and nothing can reach the hook.
macro_rules! define_hook {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty, $body:ident) => {
        #[cfg(preload)]
        unsafe extern "C-unwind" {
            fn $name($($argument: $type),*) -> $result;
        }

        #[cfg(preload)]
        unsafe extern "C-unwind" fn replacement($($argument: $type),*) -> $result {
            $body($($argument,)* $name)
        }

        $crate::loader::interpose!(unsafe extern "C-unwind" fn($($type),*) -> $result, replacement, $name);
    };
}
pub(crate) use define_hook;

pub mod real {
    use std::ffi::CStr;

    use crate::loader::Address;

    const OPENGL: &CStr = c"/System/Library/Frameworks/OpenGL.framework/Versions/A/OpenGL";

    /// A GL function, or null. dyld gives the hook of a hooked name, which passes on any call that the shim makes.
    pub fn find(name: &CStr) -> Address {
        // SAFETY: both are C strings. The shim links the library, so it is loaded and stays so.
        unsafe {
            let library = libc::dlopen(OPENGL.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let found = if library.is_null() { library } else { libc::dlsym(library, name.as_ptr()) };
            // The game's `dlerror` must tell only of the game's own calls.
            libc::dlerror();
            found
        }
    }
}

/// macOS hooks neither `_exit` nor `execve`.
pub fn on_abrupt_exit(_handler: &'static fn()) {}

#[cfg(preload)]
#[ctor::ctor(unsafe)]
fn start() {
    if std::env::var_os("FIPS_NO_CHILDREN").is_some() {
        leave_children_alone();
    }
}

/// The launcher has found that the system's own programs would crash on the shim.
#[cfg(preload)]
fn leave_children_alone() {
    const VARIABLE: &str = "DYLD_INSERT_LIBRARIES";
    let libraries = std::env::var_os(VARIABLE).unwrap_or_default();
    let others = std::env::split_paths(&libraries).filter(|library| !library.ends_with("libfips.dylib"));
    // SAFETY: an inserted library starts before the game's own code, so no other thread reads the environment yet.
    unsafe {
        match std::env::join_paths(others) {
            Ok(others) if !others.is_empty() => std::env::set_var(VARIABLE, others),
            _ => std::env::remove_var(VARIABLE),
        }
    }
}
