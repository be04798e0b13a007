//! Injection through `LD_PRELOAD`.

mod elf;
mod family;

use std::ffi::OsString;
use std::fs::{File, FileTimes};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

pub use family::{adopt_orphans, descendants};

use super::{private, unpack};
use crate::error::{Error, Result};

/// Empty if this build has none.
static SHIM_32: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim32.bin"));
const LIBRARY: &str = "libfips.so";
const LIBRARY_32: &str = "i686/libfips.so";
/// What glibc may put for `$PLATFORM`, beside the names that the libraries lie under.
const PLATFORM_ALIASES: [(&str, &str); 3] = [("haswell", "x86_64"), ("xeon_phi", "x86_64"), ("i586", "i686")];
const NO_SHIM_32_HINT: &str = "build fips with `rustup target add i686-unknown-linux-gnu` and gcc-multilib installed";

pub struct Injector {
    pub folder: PathBuf,
    library: PathBuf,
}

impl Injector {
    pub fn prepare() -> Result<Self> {
        let shim = unpack::shim()?;
        if !cfg!(target_arch = "x86_64") {
            let folder = unpack::unpack(&[(LIBRARY, &shim)])?;
            return Ok(Self { library: folder.join(LIBRARY), folder });
        }
        // Each loader fills in its own `$PLATFORM`, so a 32-bit process never complains of a 64-bit library.
        let empty = elf::empty_library_32();
        let folder = unpack::unpack(&[
            ("x86_64/libfips.so", &shim),
            (LIBRARY_32, if SHIM_32.is_empty() { &empty } else { SHIM_32 }),
        ])?;
        for (alias, platform) in PLATFORM_ALIASES {
            let _ = std::os::unix::fs::symlink(platform, folder.join(alias));
        }
        let never_read = FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH);
        let _ = File::open(folder.join(LIBRARY_32)).and_then(|library| library.set_times(never_read));
        Ok(Self { library: folder.join("$PLATFORM").join(LIBRARY), folder })
    }

    pub fn apply(&self, command: &mut Command) {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        // The shim goes first, because an overlay that hooks `dlsym` may not pass the call on. The real functions are
        // looked for behind it, which is what puts FIPS_LIBGL before the system's library.
        let libraries = [Some(self.library.clone().into()), set("LD_PRELOAD"), set("FIPS_LIBGL")];
        command.env("LD_PRELOAD", libraries.into_iter().flatten().collect::<Vec<OsString>>().join(":".as_ref()));
        // ASan otherwise refuses to start behind a preload. The shim replaces nothing that it needs.
        let options = [Some("verify_asan_link_order=0".into()), set("ASAN_OPTIONS")];
        command.env("ASAN_OPTIONS", options.into_iter().flatten().collect::<Vec<OsString>>().join(":".as_ref()));
    }

    /// What turned out during the run to be beyond measuring.
    pub fn late_obstacle(&self) -> Option<Error> {
        // The empty library runs no code, so its access time is the only trace of a 32-bit process.
        let was_loaded = self.folder.join(LIBRARY_32).metadata().is_ok_and(|library| library.atime() > 0);
        (SHIM_32.is_empty() && was_loaded).then(no_shim_32)
    }
}

fn no_shim_32() -> Error {
    Error::new("32-bit programs run unmeasured, because this fips has no 32-bit shim", NO_SHIM_32_HINT)
}

pub fn executable_of(path: PathBuf) -> Result<PathBuf> {
    Ok(path)
}

pub fn obstacle(path: &Path) -> Result<Option<Error>> {
    if let Some(library) =
        std::env::var_os("FIPS_LIBGL").map(PathBuf::from).filter(|path| path.components().count() > 1)
    {
        File::open(&library).map_err(|error| Error::io("open FIPS_LIBGL,", &library, &error))?;
    }
    let (shown, facts) = (path.display(), elf::inspect(path));
    Ok(match facts {
        None => None,
        Some(_) if changes_identity(path) => Some(Error::new(
            format!("{shown} is setuid or setgid, so the loader injects nothing into it"),
            "profile a copy of it, which loses that bit",
        )),
        Some(facts) if facts.is_static => Some(Error::new(
            format!("{shown} is statically linked, so nothing can be injected into it"),
            "build it with dynamic linking",
        )),
        Some(facts) if facts.is_32_bit && cfg!(target_arch = "x86_64") && SHIM_32.is_empty() => Some(no_shim_32()),
        Some(_) => None,
    })
}

fn changes_identity(path: &Path) -> bool {
    // SAFETY: this call has no preconditions and cannot fail.
    let group = unsafe { libc::getegid() };
    path.metadata().is_ok_and(|file| {
        file.mode() & libc::S_ISUID != 0 && file.uid() != private::user_id()
            || file.mode() & libc::S_ISGID != 0 && file.gid() != group
    })
}
