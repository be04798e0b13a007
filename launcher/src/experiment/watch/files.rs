//! The files under `--source`: what each was when the game started, which have been saved since, and which a program uses.
//!
//! They are polled. That works on every file system, in a container, and with editors that save by renaming.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::analysis::rows::ProgramRow;
use crate::experiment::tried::{Content, UserFile};
use crate::shader::{Index, file_name, imports};
use crate::ui::error::Result;

/// A file is taken for saved when two polls agree, so this is also how long an editor may pause while it writes.
const POLL_EVERY: Duration = Duration::from_millis(40);
/// Polling takes at most one part in this many of the time, however many files there are.
const POLL_SHARE: u32 = 50;

/// A file's inode, size, and time of change.
type Stamp = (u64, u64, i64, i64);

struct Watched {
    /// Inside its folder, as the report names it.
    name: String,
    path: PathBuf,
    original: Option<String>,
    imports: Vec<String>,
    /// At its last save, and at the last poll.
    saved: Option<Stamp>,
    polled: Option<Stamp>,
    has_been_saved: bool,
}

pub struct Files {
    all: Vec<Watched>,
    next_poll: Instant,
}

/// The place of a file in [`Files`].
#[derive(Clone, Copy, PartialEq)]
pub struct FileIndex(usize);

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|file| (file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
}

fn text_of(path: &Path) -> Option<String> {
    if let Content::Text(text) = UserFile::read(path).ok()?.content { Some(text) } else { None }
}

impl Watched {
    /// The report names a file that has copies by the end that their paths share.
    fn is_called(&self, name: &str) -> bool {
        Path::new(&self.name).ends_with(name)
    }
}

impl Files {
    pub fn under(folders: &[PathBuf]) -> Result<Self> {
        let watch = |name: &String, folder: &PathBuf| {
            let path = folder.join(name);
            let (saved, original) = (Some(stamp(&path)?), text_of(&path));
            let imports = original.as_deref().map(imports).unwrap_or_default();
            Some(Watched { name: name.clone(), path, original, imports, saved, polled: saved, has_been_saved: false })
        };
        let mut names = Index::of(folders)?.names();
        names.sort();
        names.dedup();
        let all = names.iter().flat_map(|name| folders.iter().filter_map(move |folder| watch(name, folder)));
        Ok(Self { all: all.collect(), next_poll: Instant::now() })
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn path(&self, file: FileIndex) -> &Path {
        &self.all[file.0].path
    }

    /// Those that have been saved since the last call.
    pub fn poll(&mut self) -> Vec<FileIndex> {
        let (started, mut saved) = (Instant::now(), Vec::new());
        if started < self.next_poll {
            return saved;
        }
        for (index, file) in self.all.iter_mut().enumerate() {
            let now = stamp(&file.path);
            if std::mem::replace(&mut file.polled, now) == now && now.is_some() && now != file.saved {
                (file.saved, file.has_been_saved) = (now, true);
                file.imports = text_of(&file.path).as_deref().map(imports).unwrap_or_default();
                saved.push(FileIndex(index));
            }
        }
        self.next_poll = started + POLL_EVERY.max(POLL_SHARE * started.elapsed());
        saved
    }

    /// That file, and all that it includes, however deeply.
    fn reach(&self, from: usize) -> HashSet<usize> {
        let (mut reached, mut open) = (HashSet::from([from]), vec![from]);
        while let Some(at) = open.pop() {
            let is_imported =
                |other: &usize| self.all[at].imports.iter().any(|name| name == file_name(&self.all[*other].name));
            open.extend((0..self.all.len()).filter(is_imported).filter(|&other| reached.insert(other)));
        }
        reached
    }

    /// The files that make a program as it would be if the game were started now, with the one that was `saved` last.
    /// Empty if the program does not use that one.
    pub fn edits(&self, program: &ProgramRow, saved: FileIndex) -> Result<Vec<UserFile>> {
        let is_own = |at: &usize| program.files().any(|name| self.all[*at].is_called(name));
        let own = Vec::from_iter((0..self.all.len()).filter(is_own));
        // Of two includes with one name, the program's own is known.
        let is_namesake = |at: usize| {
            let name = |at: usize| file_name(&self.all[at].name);
            !own.contains(&at) && own.iter().any(|&other| name(other) == name(at))
        };
        let mut edited = Vec::new();
        for &from in &own {
            for at in self.reach(from).into_iter().filter(|&at| self.all[at].has_been_saved && !is_namesake(at)) {
                // A compiler finds an include by itself.
                edited.push((at == saved.0, if program.api == "vulkan" && !own.contains(&at) { from } else { at }));
            }
        }
        if edited.iter().all(|&(is_saved, _)| !is_saved) {
            return Ok(Vec::new());
        }
        edited.sort_unstable_by(|a, b| b.cmp(a));
        let mut seen = HashSet::new();
        edited.retain(|&(_, at)| seen.insert(at));
        let read = |file: &Watched| Ok(UserFile { original: file.original.clone(), ..UserFile::read(&file.path)? });
        edited.iter().rev().map(|&(_, at)| read(&self.all[at])).collect()
    }
}
