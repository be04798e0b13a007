//! Records in, profile out. Every record is checked: it comes from memory that the game can overwrite.
#![forbid(unsafe_code)]

mod definitions;
mod open_frame;
mod process;
mod shaders;
mod window;

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use fips_shim::wire::settings::RING_EXTENSION;
use fips_shim::wire::{Nanos, Record, ring};

use crate::profile::{Frame, Profile};
use open_frame::OpenFrame;
use process::Process;
pub use shaders::ShaderStore;
pub use window::Window;

/// An ended frame waits this long for work that other contexts did for it.
const LINGER: Nanos = Nanos::from_millis(100);
/// A frame whose results are missing waits for this long, and for this many more frames.
const PATIENCE: (Nanos, usize) = (Nanos::from_millis(1_000), 16);
const MAX_WAITING_FRAMES: usize = 4_096;

pub struct Collector {
    /// Where rings appear.
    folders: Vec<PathBuf>,
    sources: Vec<Source>,
    run: Shared,
    /// Frames that have ended but may still get records, by process and key, in the order of their numbers.
    waiting: VecDeque<(usize, fips_shim::wire::FrameKey, Nanos)>,
    processes_seen: usize,
}

struct Source {
    /// Tells processes apart, which ids do not across `exec`.
    serial: usize,
    /// `None` once the process has ended.
    ring: Option<ring::Reader>,
    dropped: u64,
    process: Process,
}

/// What the records of all processes add to.
struct Shared {
    profile: Profile,
    shaders: ShaderStore,
    window: Window,
    /// Work of ended processes that never presented, in case no process does.
    unpresented: OpenFrame,
}

/// Is shown each frame in the window once it is finished, in order.
pub type Watcher<'a> = &'a mut dyn FnMut(&Frame, &Profile);

impl Collector {
    pub fn new(folders: Vec<PathBuf>, shaders: ShaderStore, window: Window) -> Self {
        let run = Shared { profile: Profile::default(), shaders, window, unpresented: OpenFrame::default() };
        Self { folders, sources: Vec::new(), run, waiting: VecDeque::new(), processes_seen: 0 }
    }

    pub fn profile(&mut self) -> &mut Profile {
        &mut self.run.profile
    }

    pub fn window(&mut self) -> &mut Window {
        &mut self.run.window
    }

    /// Reads what has been written since the last call. Returns the number of bytes.
    pub fn poll(&mut self, watcher: Watcher) -> usize {
        self.open_new_rings();
        let bytes = (0..self.sources.len()).map(|index| self.drain(index, watcher)).sum();
        self.finish_frames(watcher, false);
        self.retire_ended_processes();
        bytes
    }

    /// Takes in all that is left, however incomplete.
    pub fn finish(&mut self, watcher: Watcher) {
        self.poll(watcher);
        self.finish_frames(watcher, true);
        self.sources.iter_mut().for_each(|source| source.ring = None);
        self.retire_ended_processes();
        let unpresented = std::mem::take(&mut self.run.unpresented);
        if self.run.window.presents() == 0 && unpresented.work.calls > 0 {
            let mut frame = unpresented.into_whole_run();
            if self.run.window.admit(Nanos::ZERO, Nanos::ZERO).is_some() {
                frame.is_first = true;
                self.run.profile.add_frame(&mut frame);
                watcher(&frame, &self.run.profile);
            }
        } else {
            self.run.profile.add_work(&unpresented.work);
            if unpresented.work.calls > 0 {
                self.run.profile.warn("a process drew but never presented, so its calls are counted but have no time per frame; profile it alone");
            }
        }
    }

    /// Writes the sources of the programs that have appeared since the last call.
    pub fn save_shaders(&mut self) {
        self.run.shaders.save(&mut self.run.profile);
    }

    /// The processes that have rendered and still run. Inside a container, an id means nothing to the launcher.
    pub fn live_pids(&self) -> Vec<u32> {
        self.sources.iter().filter(|source| source.ring.is_some()).map(|source| source.process.pid).collect()
    }

    pub fn has_seen_a_process(&self) -> bool {
        self.processes_seen > 0
    }

    /// Whether the last frame that `--frames` or `--duration` allows has all the results that it will get.
    pub fn has_reached_limit(&self) -> bool {
        self.run.window.is_closed(Nanos::now())
            && self.waiting.iter().all(|&(serial, key, ended)| {
                self.source(serial).process.is_settled(key) || Nanos::now() - ended > PATIENCE.0
            })
    }

    fn source(&self, serial: usize) -> &Source {
        &self.sources[self.index_of(serial)]
    }

    fn index_of(&self, serial: usize) -> usize {
        self.sources.partition_point(|source| source.serial < serial)
    }

    fn open_new_rings(&mut self) {
        let entries = self.folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == RING_EXTENSION));
        // Names start with the time, so frames of processes that ran one after another stay in order.
        paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        for path in paths {
            match ring::Reader::open(&path) {
                Ok(ring) => {
                    let process = Process::new(pid_in_name(&path));
                    self.sources.push(Source { serial: self.processes_seen, ring: Some(ring), dropped: 0, process });
                    self.processes_seen += 1;
                }
                Err(error) => {
                    self.run.profile.warn(format!("a process is not measured: cannot open its ring: {error}"))
                }
            }
            // Once both sides hold it, the name is only something to leave behind.
            let _ = fs::remove_file(&path);
        }
    }

    fn drain(&mut self, index: usize, watcher: Watcher) -> usize {
        let Some(mut ring) = self.sources[index].ring.take() else { return 0 };
        // Asked first, so that nothing can be written between the last read and letting go.
        let is_alive = ring.writer_is_alive();
        let (mut bytes, mut is_sound) = (0, true);
        let drained = ring.drain(|message| {
            bytes += message.len();
            let Some(record) = Record::decode(message) else { return is_sound = false };
            let source = &mut self.sources[index];
            if let Some(key) = source.process.take(record, &mut self.run) {
                self.waiting.push_back((source.serial, key, Nanos::now()));
                if self.waiting.len() > MAX_WAITING_FRAMES {
                    self.finish_first_frame(watcher);
                }
            }
        });
        let (source, profile) = (&mut self.sources[index], &mut self.run.profile);
        if drained.is_err() || !is_sound {
            profile.dropped_records = profile.dropped_records.saturating_add(1);
            profile.warn("the game overwrote the memory that fips records into, so some frames are missing; look for a stray write");
        } else if ring.dropped() > source.dropped {
            profile.dropped_records = profile.dropped_records.saturating_add(ring.dropped() - source.dropped);
            source.dropped = ring.dropped();
            profile.warn("records were dropped because fips fell behind the game, so counts may be short; try a larger --every, or no --per-draw");
        }
        source.ring = is_alive.then_some(ring);
        bytes
    }

    fn finish_frames(&mut self, watcher: Watcher, all: bool) {
        let now = Nanos::now();
        while let Some(&(serial, key, ended)) = self.waiting.front() {
            let source = self.source(serial);
            let is_due = if source.process.is_settled(key) {
                now - ended >= LINGER
            } else {
                now - ended >= PATIENCE.0 && self.waiting.len() > PATIENCE.1
            };
            if !(all || is_due || source.ring.is_none()) {
                break;
            }
            self.finish_first_frame(watcher);
        }
    }

    fn finish_first_frame(&mut self, watcher: Watcher) {
        let Some((serial, key, _)) = self.waiting.pop_front() else { return };
        let index = self.index_of(serial);
        if let Some(mut frame) = self.sources[index].process.finish_frame(key) {
            self.run.profile.add_frame(&mut frame);
            watcher(&frame, &self.run.profile);
        }
    }

    fn retire_ended_processes(&mut self) {
        let is_done =
            |source: &mut Source| source.ring.is_none() && self.waiting.iter().all(|frame| frame.0 != source.serial);
        for source in self.sources.extract_if(.., is_done) {
            source.process.retire(&mut self.run);
        }
    }
}

fn pid_in_name(ring: &Path) -> u32 {
    ring.file_stem().and_then(|stem| stem.to_str()?.rsplit('-').next()?.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests;
