//! Injection through `DYLD_INSERT_LIBRARIES`.

mod bundle;
mod diagnosis;
mod macho;
mod signature;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use bundle::executable_of;

use super::unpack;
use crate::ui::error::{Error, Result};

const LIBRARY: &str = "libfips.dylib";
const VARIABLE: &str = if cfg!(metal_double) { "LD_PRELOAD" } else { "DYLD_INSERT_LIBRARIES" };
/// Tells the shim to take itself out of [`VARIABLE`].
const NO_CHILDREN_VARIABLE: &str = "FIPS_NO_CHILDREN";

pub struct Injector {
    pub folder: PathBuf,
    follows_children: bool,
}

impl Injector {
    pub fn prepare() -> Result<Self> {
        let folder = unpack::unpack(&[(LIBRARY, &unpack::shim()?)])?;
        let follows_children = !cfg!(target_arch = "aarch64") || system_programs_survive(&folder.join(LIBRARY));
        Ok(Self { folder, follows_children })
    }

    pub fn apply(&self, command: &mut Command) {
        let users = std::env::var_os(VARIABLE).filter(|value| !value.is_empty());
        let libraries = users.into_iter().chain([self.folder.join(LIBRARY).into()]);
        command.env(VARIABLE, libraries.collect::<Vec<OsString>>().join(":".as_ref()));
        if !self.follows_children {
            command.env(NO_CHILDREN_VARIABLE, "1");
        }
    }

    pub fn late_obstacle(&self) -> Option<Error> {
        let cause = "programs that the game starts run unmeasured, because System Integrity Protection is off and \
                     macOS's own would crash on the library that fips injects";
        (!self.follows_children)
            .then(|| Error::new(cause, "give fips the program that renders, not one that starts it"))
    }
}

/// Apple's own programs are arm64e, which the shim cannot be. They ignore it only while the system is protected.
fn system_programs_survive(library: &Path) -> bool {
    Command::new("/usr/bin/true").env(VARIABLE, library).stderr(Stdio::null()).status().is_ok_and(|end| end.success())
}

/// An error if the program would not even start with the shim in it.
pub fn obstacle(path: &Path) -> Result<Option<Error>> {
    diagnosis::obstacle(path, &unpack::shim()?)
}

/// macOS has no way to, so a game that outlives its wrapper is known only by its ring.
pub fn adopt_orphans() {}

pub fn descendants(rendering: &[u32]) -> Vec<u32> {
    rendering.to_vec()
}
