//! Empties the rings of the game's processes. It does nothing slow, since a full ring drops records.

use std::fs;
use std::path::{Path, PathBuf};

use fips_shim::wire::settings::RING_EXTENSION;
use fips_shim::wire::{Nanos, Record, ring};

use super::memory::{self, Memory};
use super::spool::Spool;
use crate::analysis::MIN_IDLE;
use crate::capture::{Entry, Source};

pub struct Rings {
    /// Where they appear.
    folders: Vec<PathBuf>,
    open: Vec<Ring>,
    opened: u32,
    spool: Spool,
    memory: memory::Shared,
}

struct Ring {
    source: Source,
    pid: u32,
    reader: ring::Reader,
    dropped: u64,
    memory: Memory,
    /// When fips last heard of a frame's end.
    last_frame: Option<Nanos>,
}

impl Rings {
    pub fn new(folders: Vec<PathBuf>, spool: Spool) -> Self {
        Self { folders, open: Vec::new(), opened: 0, spool, memory: memory::Shared::default() }
    }

    /// Hands on what has been written since the last call. Returns the number of bytes.
    pub fn poll(&mut self, take: &mut dyn FnMut(Entry)) -> usize {
        // Listed first, so that a process that has called `exec` is seen to end before it begins again.
        let paths = self.new_paths();
        let mut bytes = 0;
        let mut drain = |ring: &mut Ring, take: &mut dyn FnMut(Entry)| {
            ring.drain((&mut self.spool, &mut self.memory), &mut bytes, take)
        };
        self.open.retain_mut(|ring| drain(ring, take));
        for path in paths {
            match ring::Reader::open(&path) {
                Ok(reader) => {
                    let (source, pid) = (Source(self.opened), pid_in_name(&path));
                    self.opened += 1;
                    take(Entry::Opened { source, pid });
                    let mut ring =
                        Ring { source, pid, reader, dropped: 0, memory: Memory::new(source, pid), last_frame: None };
                    self.open.extend(drain(&mut ring, take).then_some(ring));
                }
                Err(error) => {
                    take(Entry::Warning(&format!("a process is not measured: cannot open its ring: {error}")))
                }
            }
            // Once both sides hold it, the name is only something to leave behind.
            let _ = fs::remove_file(&path);
        }
        take(Entry::Tick(Nanos::now()));
        bytes
    }

    /// Hands on the names of the functions that made resources.
    pub fn finish(&mut self, take: &mut dyn FnMut(Entry)) {
        self.memory.finish(take);
    }

    /// Says what each process is waiting for, if its next frame may turn out to be a stall.
    pub fn report_overdue(&self, take: &mut dyn FnMut(Entry)) {
        let is_overdue = |ring: &&Ring| ring.last_frame.is_some_and(|heard| (Nanos::now() - heard).0 >= MIN_IDLE.0 / 2);
        self.open.iter().filter(is_overdue).for_each(|ring| take(Entry::Overdue(ring.source, ring.reader.in_flight())));
    }

    /// The processes that have rendered and still run. Inside a container, an id means nothing to the launcher.
    pub fn live_pids(&self) -> Vec<u32> {
        self.open.iter().map(|ring| ring.pid).collect()
    }

    /// Those processes, with their rings.
    #[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]
    pub fn live(&self) -> impl Iterator<Item = (Source, u32, &ring::Reader)> {
        self.open.iter().map(|ring| (ring.source, ring.pid, &ring.reader))
    }

    pub fn has_seen_a_process(&self) -> bool {
        self.opened > 0
    }

    fn new_paths(&self) -> Vec<PathBuf> {
        let entries = self.folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == RING_EXTENSION));
        // Names start with the time, so processes that ran one after another stay in order.
        paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        paths
    }
}

impl Ring {
    /// Returns whether its process still runs.
    fn drain(
        &mut self,
        (spool, shared): (&mut Spool, &mut memory::Shared),
        bytes: &mut usize,
        take: &mut dyn FnMut(Entry),
    ) -> bool {
        // Asked first, so that nothing can be written between the last read and letting go.
        let (is_alive, mut is_sound, mut has_frame) = (self.reader.writer_is_alive(), true, false);
        let drained = self.reader.drain(|message| {
            *bytes += message.len();
            let Some(record) = Record::decode(message) else { return is_sound = false };
            has_frame |= matches!(record, Record::Frame(_));
            self.memory.see(&record, shared, take);
            spool.pass(record, &mut |record| take(Entry::Record(self.source, record)));
        });
        self.last_frame = has_frame.then(Nanos::now).or(self.last_frame);
        let dropped = self.reader.dropped();
        // The count is all that shows a stray write which has been repaired since.
        if drained.is_err() || !is_sound || dropped.saturating_sub(self.dropped) > u32::MAX.into() {
            self.dropped = self.dropped.max(dropped);
            self.memory.give_up();
            take(Entry::Dropped(1));
            take(Entry::Warning(
                "the game overwrote the memory that fips records into, so some frames are missing; look for a stray write",
            ));
        } else if dropped > self.dropped {
            take(Entry::Dropped(dropped - std::mem::replace(&mut self.dropped, dropped)));
            take(Entry::Warning("records were dropped because fips fell behind the game, so counts may be short"));
        }
        if !is_alive {
            take(Entry::Closed(self.source));
        }
        is_alive
    }
}

fn pid_in_name(ring: &Path) -> u32 {
    ring.file_stem().and_then(|stem| stem.to_str()?.rsplit('-').next()?.parse().ok()).unwrap_or(0)
}
