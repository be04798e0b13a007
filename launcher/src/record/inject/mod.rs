//! Finds, checks and starts the program, with the shim in it.

mod child;
mod priority;
mod private;
mod process;
mod sentinel;
mod session;
mod signals;
mod spare;
mod unpack;

#[cfg(all(target_os = "linux", not(metal_double)))]
mod linux;
#[cfg(all(target_os = "linux", not(metal_double)))]
use linux as platform;
#[cfg(any(target_os = "macos", metal_double, test))]
#[cfg_attr(test, allow(dead_code, unused_imports))]
mod macos;
#[cfg(any(target_os = "macos", metal_double))]
use macos as platform;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fips_shim::wire::settings::FOLDER_VARIABLE;

pub use child::{Child, Leftover};
#[cfg(all(target_os = "linux", not(metal_double)))]
pub use linux::{excluding_settings, unreached_game, without_loader};
pub use platform::Injector;
pub use priority::{in_background, lower_priority};
pub use session::Session;
pub use signals::{Event, Signals};

use crate::ui::error::{CANNOT_RUN, Error, NOT_FOUND, Result};
use crate::ui::text::shell_word;

/// A program that exists and may be run.
pub struct Executable {
    pub path: PathBuf,
    /// As the user typed it.
    name: OsString,
    /// Why it will not be measured. It runs all the same, and what it starts may be.
    pub obstacle: Option<Error>,
}

impl Executable {
    pub fn find(name: &OsStr) -> Result<Self> {
        let path = if name.as_bytes().contains(&b'/') { PathBuf::from(name) } else { search_path(name)? };
        let path = platform::executable_of(path)?;
        let shown = path.display();
        let metadata = path.metadata().map_err(|error| match error.kind() {
            std::io::ErrorKind::PermissionDenied => Error::io("run", &path, &error).with_status(CANNOT_RUN),
            _ => Error::new(format!("{shown} was not found"), "check the path").with_status(NOT_FOUND),
        })?;
        if metadata.is_dir() {
            return Err(
                Error::new(format!("{shown} is a folder"), "give the program inside it").with_status(CANNOT_RUN)
            );
        }
        if !is_executable(&path) {
            let hint = format!("chmod +x {}", shell_word(&path.to_string_lossy()));
            return Err(Error::new(format!("{shown} is not executable"), hint).with_status(CANNOT_RUN));
        }
        Ok(Self { obstacle: platform::obstacle(&path)?, path, name: name.to_owned() })
    }

    pub fn command(&self, arguments: &[OsString], injector: &Injector, session: &Session) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(&self.name).args(arguments).env(FOLDER_VARIABLE, session.variable());
        command.envs(session.driver_variables.iter().copied());
        injector.apply(&mut command);
        command
    }
}

/// On macOS, every program has the system's loader.
#[cfg(any(target_os = "macos", metal_double))]
pub fn without_loader(_: &Path) -> Option<Error> {
    None
}

/// fips has no Vulkan layer there.
#[cfg(any(target_os = "macos", metal_double))]
pub fn excluding_settings() -> Option<PathBuf> {
    None
}

/// macOS does not let fips look into other processes.
#[cfg(any(target_os = "macos", metal_double))]
pub fn unreached_game(_: &Injector, _: &[PathBuf]) -> Option<Error> {
    None
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

fn search_path(name: &OsStr) -> Result<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let candidates = || std::env::split_paths(&folders).map(|folder| Path::new(".").join(folder).join(name));
    let found = candidates().find(|path| is_executable(path)).or_else(|| candidates().find(|path| path.is_file()));
    // A bundle is named as a folder, with no "./".
    let bundle =
        Some(Path::new(".").join(name)).filter(|path| path.extension() == Some("app".as_ref()) && path.is_dir());
    found.or(bundle).ok_or_else(|| {
        let hint = if Path::new(name).exists() {
            format!("to run the one in this folder, write {}", shell_word(&format!("./{}", name.display())))
        } else {
            "check the spelling, or give its path; `fips --help` lists fips's own commands".to_owned()
        };
        Error::new(format!("{} was not found on PATH", name.display()), hint).with_status(NOT_FOUND)
    })
}
