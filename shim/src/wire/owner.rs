//! Whose code a file is: the game's, the graphics driver's or the system's.

use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Owner {
    Game,
    Driver,
    System,
}

/// How their names begin. The shim and other layers count as the driver, as the game reaches them by the same calls.
const DRIVERS: &[&str] = &[
    "libGL.",
    "libGLX",
    "libGLES",
    "libGLdispatch",
    "libEGL",
    "libOpenGL",
    "libglapi",
    "libgallium",
    "libdrm",
    "libgbm",
    "libLLVM",
    "libvulkan",
    "libVkLayer",
    "libvk_swiftshader",
    "libnvidia-",
    "amdvlk",
    "libfips",
];
/// A game may bring its own copy of these.
const RUNTIMES: &[&str] =
    &["ld-linux", "libc.", "libm.", "libpthread", "libgcc_s", "libstdc++", "libc++", "libSDL", "libglfw"];

/// `program` is the process's executable.
pub fn owner_of(path: &Path, program: &Path) -> Owner {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let begins = |names: &[&str]| names.iter().any(|start| name.starts_with(start));
    // Where a program is only a stub, as LÖVE's is, its library has its name.
    let is_programs = name.strip_prefix("lib").is_some_and(|rest| {
        rest.split(['-', '.']).next().is_some_and(|stem| program.file_name().is_some_and(|own| own == stem))
    });
    if begins(DRIVERS) || name.ends_with("_dri.so") {
        Owner::Driver
    } else if begins(RUNTIMES) || !path.is_absolute() || path != program && !is_programs && is_shared(path, program) {
        Owner::System
    } else {
        Owner::Game
    }
}

/// Whether it lies in a folder of libraries that all programs share. A game's own have a folder below those.
fn is_shared(path: &Path, program: &Path) -> bool {
    let folder = path.parent().unwrap_or(path);
    let package =
        |path: &Path| path.strip_prefix("/nix/store").ok().and_then(|rest| Some(rest.iter().next()?.to_owned()));
    let is_system = ["lib", "lib32", "lib64"].iter().any(|name| {
        folder == Path::new("/").join(name)
            || ["usr", "usr/local"].iter().any(|root| folder.ends_with(Path::new(root).join(name)))
    });
    is_system
        || folder.as_os_str().as_encoded_bytes().ends_with(b"-linux-gnu")
        || package(path).is_some_and(|own| Some(own) != package(program))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_game_owns_its_program_and_its_private_libraries() {
        for (path, owner) in [
            ("/usr/bin/love", Owner::Game),
            ("/usr/lib/x86_64-linux-gnu/liblove-11.4.so", Owner::Game),
            ("/usr/lib/love/plugin.so", Owner::Game),
            ("/games/one/lib/libengine.so", Owner::Game),
            ("/games/one/lib/libstdc++.so.6", Owner::System),
            ("/usr/lib/x86_64-linux-gnu/libz.so.1", Owner::System),
            ("/run/host/usr/lib64/libGLEW.so.2", Owner::System),
            ("/nix/store/abc-zlib/lib/libz.so.1", Owner::System),
            ("[vdso]", Owner::System),
            ("/usr/lib/dri/radeonsi_dri.so", Owner::Driver),
            ("/usr/lib/libnvidia-glcore.so.550", Owner::Driver),
        ] {
            assert_eq!(owner_of(Path::new(path), Path::new("/usr/bin/love")), owner, "{path}");
        }
    }
}
