//! Injection through `LD_PRELOAD`, and as a Vulkan layer.

mod diagnosis;
mod elf;
mod family;
mod glibc;
mod layer;

use std::ffi::OsString;
use std::fs::{File, FileTimes};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

pub use diagnosis::{unreached_game, without_loader};
pub use family::{adopt_orphans, descendants};
pub use layer::excluding_settings;

use super::unpack;
use crate::ui::error::{Error, Result};

/// Empty if this build has none.
static SHIM_32: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim32.bin"));
const LIBRARY: &str = "libfips.so";
const LIBRARY_64: &str = "x86_64/libfips.so";
const LIBRARY_32: &str = "i686/libfips.so";
/// What glibc may put for `$PLATFORM`, and the folder that has its library.
const PLATFORMS: [(&str, &str); 5] =
    [("x86_64", "x86_64"), ("haswell", "x86_64"), ("xeon_phi", "x86_64"), ("i686", "i686"), ("i586", "i686")];
/// Lists the folders that Steam's container shares with the host.
const STEAM_SHARES: &str = "PRESSURE_VESSEL_FILESYSTEMS_RW";
const NO_SHIM_32_HINT: &str =
    "use a released fips, or build it with `rustup target add i686-unknown-linux-gnu` and gcc-multilib installed";

pub struct Injector {
    pub folder: PathBuf,
    library: PathBuf,
}

impl Injector {
    pub fn prepare() -> Result<Self> {
        let shim = glibc::for_oldest(&unpack::shim()?);
        if !cfg!(target_arch = "x86_64") {
            let (name, manifest) = layer::manifest(LIBRARY, usize::BITS);
            let folder = unpack::unpack(&[(LIBRARY, &shim), (&name, &manifest)])?;
            return Ok(Self { library: folder.join(LIBRARY), folder });
        }
        // Each loader fills in its own `$PLATFORM`, so a 32-bit process never complains of a 64-bit library.
        let shim_32 = if SHIM_32.is_empty() { elf::empty_library_32() } else { glibc::for_oldest(SHIM_32) };
        let layers = [Some((LIBRARY_64, 64)), (!SHIM_32.is_empty()).then_some((LIBRARY_32, 32))];
        let manifests: Vec<_> = layers.into_iter().flatten().map(|(path, bits)| layer::manifest(path, bits)).collect();
        let mut files = vec![(LIBRARY_64, &shim[..]), (LIBRARY_32, &shim_32)];
        files.extend(manifests.iter().map(|(name, manifest)| (name.as_str(), &manifest[..])));
        let folder = unpack::unpack(&files)?;
        // A wrapper may pass the path through `eval`. The first takes away the backslash, and a second the variable.
        let escaped = |name: &str| format!("\\{name}");
        for (alias, platform) in PLATFORMS {
            let _ = symlink(platform, folder.join(escaped(alias)));
            let _ = symlink(platform, folder.join(alias));
        }
        let _ = symlink(LIBRARY_64, folder.join(LIBRARY));
        let never_read = FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH);
        let _ = File::open(folder.join(LIBRARY_32)).and_then(|library| library.set_times(never_read));
        Ok(Self { library: folder.join(escaped("$PLATFORM")).join(LIBRARY), folder })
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
        command.envs(layer::variables(&self.folder));
        if set("SteamAppId").or(set("SteamGameId")).is_some() {
            let folders = [set(STEAM_SHARES), Some(self.cache().into())];
            command.env(STEAM_SHARES, folders.into_iter().flatten().collect::<Vec<OsString>>().join(":".as_ref()));
        }
    }

    /// All that a container must share: the shim, and beside it a folder for rings.
    fn cache(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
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
    let Some(facts) = elf::inspect(path) else { return Ok(None) };
    let lacks_shim = facts.is_32_bit && !facts.is_static && cfg!(target_arch = "x86_64") && SHIM_32.is_empty();
    Ok(diagnosis::privilege(path, &path.to_string_lossy()).or_else(|| lacks_shim.then(no_shim_32)))
}
