//! What a process takes hold of when it starts, so that it can still reach the launcher when it first renders.
//!
//! By then a game may have cleared its environment, changed its user or its root, or used up its descriptors. Mapped
//! memory survives all of that, and `fork` too.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::wire::control::{Control, Slot};
use crate::wire::ring;
use crate::wire::settings::{FOLDER_VARIABLE, SPARE_RING, ring_name};

/// The smaller ring is for a nearly full disk.
const RING_BYTES: [usize; 2] = [8 << 20, 256 << 10];

pub struct Link {
    pub control: Control,
    /// The folder of `control`.
    pub folder: PathBuf,
    folders: Vec<PathBuf>,
    /// Those of the later folders. A child in a container may see only one of them.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    other_controls: Vec<Control>,
    /// Its place among the hosts, by the name that it started with.
    host: OnceLock<&'static Slot>,
    spare: Option<ring::Spare>,
}

impl Link {
    /// `None` outside a run. A library's constructor may render before the shim's has run, so this too can be first.
    pub fn get() -> Option<&'static Self> {
        static LINK: OnceLock<Option<Link>> = OnceLock::new();
        LINK.get_or_init(Self::open).as_ref()
    }

    fn open() -> Option<Self> {
        let folders = std::env::var_os(FOLDER_VARIABLE).or_else(folders_at_exec)?;
        let folders: Vec<PathBuf> = std::env::split_paths(&folders).collect();
        let mut controls = folders.iter().filter_map(|folder| Some((Control::open(folder).ok()?, folder.clone())));
        let (control, folder) = controls.next()?;
        let other_controls = controls.map(|(control, _)| control).collect();
        let spare = ring::Spare::open(&folder.join(SPARE_RING)).ok();
        Some(Self { control, folder, folders, other_controls, host: OnceLock::new(), spare })
    }

    /// Without one, the launcher is told why.
    pub fn ring(&'static self) -> Option<ring::Writer> {
        self.control.renderers().add(std::process::id(), self.control.hosts().index_of(self.sign_in()));
        let mut failure: Option<io::Error> = None;
        let create = |(bytes, folder): (usize, &Path)| {
            let created = ring::Writer::create(&folder.join(ring_name(std::process::id())), bytes);
            // A container that hides one folder is not what keeps a ring from the other.
            created.map_err(|error| failure = failure.take().filter(is_informative).or(Some(error))).ok()
        };
        let mut places = self.folders.iter().flat_map(|folder| RING_BYTES.map(|bytes| (bytes, folder.as_path())));
        let ring = places.find_map(create).or_else(|| self.spare.as_ref()?.claim());
        if let Some(error) = failure.filter(|_| ring.is_none()) {
            self.control.set_ring_error(&error);
        }
        ring
    }

    fn sign_in(&'static self) -> &'static Slot {
        self.host.get_or_init(|| self.control.hosts().sign_in(program_name().as_bytes()))
    }
}

/// Under Wine, the first argument is a Windows path. Chromium starts its helpers as `/proc/self/exe`.
pub fn program_name() -> String {
    let command = std::env::args_os().next().filter(|command| !command.as_bytes().starts_with(b"/proc/self/exe"));
    let command = command.or_else(|| Some(std::env::current_exe().ok()?.into())).unwrap_or_default();
    let command = command.to_string_lossy();
    command.rsplit(['/', '\\']).next().filter(|name| !name.is_empty()).unwrap_or("a process").to_owned()
}

fn is_informative(error: &io::Error) -> bool {
    error.kind() != io::ErrorKind::NotFound
}

/// The constructors of the game's libraries run before the shim's, and one may have cleared the environment.
fn folders_at_exec() -> Option<OsString> {
    let variables = std::fs::read("/proc/self/environ").ok()?;
    let value = |variable: &[u8]| {
        let value = variable.strip_prefix(FOLDER_VARIABLE.as_bytes())?.strip_prefix(b"=")?;
        Some(std::ffi::OsStr::from_bytes(value).to_owned())
    };
    variables.split(|&byte| byte == 0).find_map(value)
}

#[cfg(all(preload, target_os = "linux"))]
#[ctor::ctor(unsafe)]
fn start() {
    use crate::wire::control::Library;

    // Both are called only once there is a link, so neither takes a lock.
    fn note(file: &[u8]) {
        if let Some((link, library)) = Link::get().zip(Library::named(file)) {
            link.sign_in().note(library);
        }
    }
    fn note_end(pid: u32, signal: Option<i32>) {
        let controls = Link::get().into_iter().flat_map(|link| link.other_controls.iter().chain([&link.control]));
        controls.for_each(|control| control.renderers().note_end(pid, signal));
    }
    // SAFETY: this is the thread's own `errno`, which `main` expects to find untouched.
    let errno = unsafe { libc::__errno_location().read() };
    super::contain(|| {
        if let Some(link) = Link::get() {
            link.sign_in();
            crate::loader::children::watch_ends(&(note_end as fn(u32, Option<i32>)));
            crate::loader::dlopen::watch_libraries(&(note as fn(&[u8])));
        }
    });
    // SAFETY: as above.
    unsafe { libc::__errno_location().write(errno) };
}

#[cfg(all(preload, target_os = "macos"))]
#[ctor::ctor(unsafe)]
fn start() {
    super::contain(|| Link::get().map(Link::sign_in));
}
