//! The launcher's side of the folders in which rings appear.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fips_shim::wire::Method;
use fips_shim::wire::control::{Control, Host};
use fips_shim::wire::requests::Requests;
use fips_shim::wire::settings::Settings;

use super::child::Child;
use super::private::{self, folder_in, in_shared};
use super::spare::Spares;
use crate::ui::error::{Error, Result};

const PREFIX: &str = "run-";

/// There are two folders, and a process uses the first that it can. One is in memory. The other lies beside the shim,
/// for a container that has its own `/dev/shm` and `/tmp`.
pub struct Session {
    folders: Vec<Folder>,
    spares: Spares,
    pub(super) driver_variables: Vec<(&'static str, &'static str)>,
}

/// What the driver must be told, for these settings to work.
fn variables_for(settings: &Settings) -> Vec<(&'static str, &'static str)> {
    // Mesa would otherwise print a notice about the second of them into the game's output.
    let quiet = std::env::var_os("MESA_DEBUG").is_none().then_some(("MESA_DEBUG", "silent"));
    Method::ONE_THREAD.iter().copied().chain(quiet).filter(|_| settings.clock == Some(Method::Cpu)).collect()
}

struct Folder {
    folder: tempfile::TempDir,
    control: Arc<Control>,
    /// Locked while the run lasts. A folder that is not was left by a fips that was killed.
    _handle: File,
}

impl Session {
    pub fn create(settings: &Settings, shim_folder: &Path) -> Result<Self> {
        let parents = [Some("/dev/shm".into()), folder_in("XDG_RUNTIME_DIR"), Some(std::env::temp_dir())];
        let in_memory =
            parents.into_iter().flatten().filter(|parent| parent.is_absolute() && parent.is_dir()).map(in_shared);
        let create = |parent: &Path| Folder::create(parent, settings);
        match (
            private::first_usable(in_memory, create),
            private::first_usable(shim_folder.parent().map(Into::into), create),
        ) {
            (Err(cause), Err(_)) => Err(Error::new(
                format!("there is nowhere to collect samples ({cause})"),
                "set TMPDIR to a writable folder",
            )),
            (first, second) => {
                let folders: Vec<Folder> = first.into_iter().chain(second).collect();
                let spares = Spares::new(folders[0].folder.path());
                Ok(Self { spares, folders, driver_variables: variables_for(settings) })
            }
        }
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.folders.iter().map(|folder| folder.folder.path().to_owned()).collect()
    }

    pub(super) fn variable(&self) -> OsString {
        self.folders().into_iter().map(OsString::from).collect::<Vec<_>>().join(":".as_ref())
    }

    pub fn post(&self, requests: &Requests) {
        self.folders.iter().for_each(|folder| folder.control.mailbox().post(requests));
    }

    /// The tallest window that has been presented to since the last call, and the folders of the processes that present.
    pub fn take_window(&self) -> Option<([u32; 2], Vec<PathBuf>)> {
        let presenting = |folder: &Folder| Some((folder.control.take_window()?, folder.folder.path().to_owned()));
        let (sizes, folders): (Vec<_>, _) = self.folders.iter().filter_map(presenting).unzip();
        Some((sizes.into_iter().max_by_key(|size| size[1])?, folders))
    }

    /// Has `wake` called whenever a process starts to record, or has much to be read. Returns whether that works.
    /// The threads that listen last as long as the launcher.
    #[cfg(target_os = "linux")]
    pub fn listen(&self, wake: impl Fn() + Clone + Send + 'static) -> bool {
        self.folders.iter().all(|folder| {
            let (control, wake) = (folder.control.clone(), wake.clone());
            let listen = move || {
                let mut heard = 0;
                while let Ok(rings) = control.bell().wait(heard) {
                    heard = rings;
                    wake();
                }
            };
            std::thread::Builder::new().spawn(listen).is_ok()
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn listen(&self, _: impl Fn()) -> bool {
        false
    }

    /// To be called before rings are read.
    pub fn tend_spares(&mut self, child: &Child) {
        self.spares.tend(child);
    }

    /// The programs that the shim was loaded into.
    pub fn hosts(&self) -> Vec<Host> {
        self.folders.iter().flat_map(|folder| folder.control.hosts().list()).collect()
    }

    pub fn controls(&self) -> Vec<Arc<Control>> {
        self.folders.iter().map(|folder| folder.control.clone()).collect()
    }

    /// How many of the processes that rendered have died of a fault, by their name and the signal's.
    pub fn crashes(&self) -> BTreeMap<(String, &'static str), usize> {
        let mut crashes = BTreeMap::new();
        for Folder { control, .. } in &self.folders {
            for (host, signal) in control.renderers().faults() {
                let name = control.hosts().name_at(host).unwrap_or_else(|| "a process".to_owned());
                *crashes.entry((name, signal)).or_default() += 1;
            }
        }
        crashes
    }

    /// Why a process could make its ring in neither folder.
    pub fn ring_error(&self) -> Option<io::Error> {
        self.folders.iter().find_map(|folder| folder.control.ring_error())
    }
}

impl Folder {
    fn create(parent: &Path, settings: &Settings) -> io::Result<Self> {
        // Held until the new folder is locked, so that another fips does not take it for a stale one.
        let guard = File::open(parent)?;
        let _ = guard.lock();
        remove_stale(parent);
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let handle = File::open(folder.path())?;
        let _ = handle.lock();
        Ok(Self { control: Control::create(folder.path(), settings)?.into(), folder, _handle: handle })
    }
}

fn remove_stale(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_session = entry.file_name().as_bytes().starts_with(PREFIX.as_bytes());
        if is_session && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
