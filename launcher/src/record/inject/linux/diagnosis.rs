//! Why the shim is not in a program.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fips_shim::wire::control::{CONTROL_FILE, GAMESCOPE, Library};
use fips_shim::wire::settings::FOLDER_VARIABLE;

use super::{Injector, LIBRARY, elf, family};
use crate::record::inject::private::user_id;
use crate::record::inject::process::Process;
use crate::ui::error::Error;

/// A program that does not use glibc's loader is no obstacle in itself: a stub, such as an AppImage's, passes the shim on.
pub fn without_loader(path: &Path) -> Option<Error> {
    let (what, hint) = match elf::inspect(path)? {
        elf::Facts { is_static: true, .. } => ("is statically linked", "build it with dynamic linking"),
        elf::Facts { is_musl: true, .. } => ("is linked with musl", "build it with glibc"),
        _ => return None,
    };
    Some(Error::new(format!("{} {what}, so nothing can be injected into it", path.display()), hint))
}

/// The loader ignores `LD_PRELOAD` for a program that gains rights when it starts.
pub(super) fn privilege(path: &Path, name: &str) -> Option<Error> {
    let file = path.metadata().ok()?;
    let changes_identity = file.mode() & libc::S_ISUID != 0 && file.uid() != user_id()
        || file.mode() & libc::S_ISGID != 0 && file.gid() != rustix::process::getegid().as_raw();
    let (what, hint) = if changes_identity {
        ("is setuid or setgid", "profile a copy of it, which loses that bit")
    } else if user_id() != 0 && has_capabilities(path) {
        let is_compositor = Path::new(name).ends_with(GAMESCOPE);
        let inside =
            "run fips inside it: gamescope OPTIONS -- fips GAME, or in Steam, gamescope OPTIONS -- fips %command%";
        ("has file capabilities", if is_compositor { inside } else { "profile a copy of it, which loses them" })
    } else {
        return None;
    };
    Some(Error::new(format!("{name} {what}, so the loader injects nothing into it"), hint))
}

fn has_capabilities(path: &Path) -> bool {
    // SAFETY: both are C strings, and with no buffer the call only gives the attribute's size.
    CString::new(path.as_os_str().as_bytes()).is_ok_and(|path| unsafe {
        libc::getxattr(path.as_ptr(), c"security.capability".as_ptr(), std::ptr::null_mut(), 0) > 0
    })
}

/// Looks among the running processes for one that has a graphics library, and that fips has not reached.
/// `folders` are the session's.
pub fn unreached_game(injector: &Injector, folders: &[PathBuf]) -> Option<Error> {
    family::descendants(&[]).into_iter().find_map(|pid| why_unreached(Process(pid), injector, folders))
}

fn why_unreached(process: Process, injector: &Injector, folders: &[PathBuf]) -> Option<Error> {
    // Preloads come first, so by the time that there is such a library, the shim has had its chance.
    let libraries = process.libraries();
    libraries.iter().find_map(|name| Library::named(name.as_bytes()))?;
    let (name, cache) = (process.name()?, injector.cache().display());
    let inside = |path: &Path| process.path("root").join(path.strip_prefix("/").unwrap_or(path));
    let can_write = |folder: &Path| {
        // SAFETY: the path is a C string.
        CString::new(inside(folder).as_os_str().as_bytes())
            .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::W_OK) == 0 })
    };
    let has_shim = libraries.iter().any(|library| library == LIBRARY);
    let has_control = libraries.iter().any(|library| library == CONTROL_FILE);
    let error = if has_shim && has_control {
        return None;
    } else if let Some(error) = privilege(&process.path("exe"), &name) {
        error
    } else if !has_shim && !process.variable("LD_PRELOAD").is_some_and(|list| list.contains(LIBRARY)) {
        Error::new(
            format!("{name} was started without fips's library in LD_PRELOAD"),
            "have its wrapper add to that variable, not replace or clear it, or run fips inside the wrapper",
        )
    } else if process.status("Uid:")? != user_id().to_string() {
        Error::new(format!("{name} was started as another user, who cannot read {cache}"), "run fips as that user")
    } else if !inside(&injector.folder).exists() || !folders.iter().any(|folder| can_write(folder)) {
        Error::new(
            format!("{name} runs in a container that hides {cache}, or makes it read-only"),
            "bind that folder into it, set XDG_CACHE_HOME to a folder that it can write to, or run fips inside",
        )
    } else if has_shim && process.variable(FOLDER_VARIABLE).is_none() {
        Error::new(
            format!("{name} was started without the variable {FOLDER_VARIABLE}"),
            "have its wrapper pass that on, or run fips inside the wrapper",
        )
    } else {
        return None;
    };
    // Most of these also seem true of a process that has just ended.
    process.read("environ").filter(|_| process.path("exe").exists()).map(|_| error)
}
