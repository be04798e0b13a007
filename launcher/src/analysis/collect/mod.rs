//! Records in, profile out. Every record is checked: it comes from memory that the game can overwrite.
#![forbid(unsafe_code)]

mod binaries;
mod definitions;
mod open_frame;
mod process;
mod provisional;
mod shaders;
mod window;

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use fips_shim::wire::parcel::Parcel;
use fips_shim::wire::settings::RING_EXTENSION;
use fips_shim::wire::{self, FrameEnd, Nanos, Record, ring};

use crate::analysis::{Frame, Gap, MIN_STALL, Profile, ProgramIndex, Router};
pub use binaries::Binaries;
use open_frame::OpenFrame;
use process::Process;
pub use shaders::ShaderStore;
pub use window::Window;

/// An ended frame waits this long for work that other contexts did for it.
const LINGER: Nanos = Nanos::from_millis(100);
/// A frame whose results are missing waits for this long, and for this many more frames.
const PATIENCE: (Nanos, usize) = (Nanos::from_millis(3_000), 16);
/// The same, where the game is only kept running for them.
const LAST_PATIENCE: Nanos = Nanos::from_millis(1_000);
/// The launcher hears of a frame within this long, unless it is the game's clock that is behind.
const MAX_DELAY: Nanos = Nanos::from_millis(500);
const MAX_WAITING_FRAMES: usize = 4_096;

pub struct Collector {
    /// Where rings appear.
    folders: Vec<PathBuf>,
    sources: Vec<Source>,
    run: Shared,
    /// Frames that have ended but may still get records, by process and key, in the order of their numbers.
    waiting: VecDeque<(usize, wire::FrameKey, Nanos)>,
    router: Router,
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
    pictures: Vec<(ProgramIndex, Parcel)>,
    /// Work of ended processes that never presented, in case no process does.
    unpresented: OpenFrame,
    /// When the last frame ended, and when the launcher learnt of that.
    last_frame: Option<(Nanos, Nanos)>,
}

/// Is shown each frame in the window once it is finished, in order.
pub type Watcher<'a> = &'a mut dyn FnMut(&Frame, &Profile);

impl Collector {
    pub fn new(folders: Vec<PathBuf>, shaders: ShaderStore, window: Window) -> Self {
        let run = Shared {
            profile: Profile::default(),
            shaders,
            window,
            pictures: Vec::new(),
            unpresented: OpenFrame::default(),
            last_frame: None,
        };
        Self {
            folders,
            sources: Vec::new(),
            run,
            waiting: VecDeque::new(),
            router: Router::default(),
            processes_seen: 0,
        }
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
        self.route(watcher, self.run.last_frame.is_some_and(|(_, heard)| Nanos::now() - heard >= MIN_STALL));
        self.retire_ended_processes();
        bytes
    }

    /// Takes in all that is left, however incomplete.
    pub fn finish(&mut self, watcher: Watcher) {
        self.poll(watcher);
        for index in 0..self.sources.len() {
            self.sources[index].ring = None;
            self.sources[index].process.trust_provisional_frames(&mut self.run, true);
            self.queue_ended_frames(index, watcher);
        }
        self.finish_frames(watcher, true);
        self.retire_ended_processes();
        let unpresented = std::mem::take(&mut self.run.unpresented);
        if self.run.window.frames_seen() == 0 && unpresented.work.calls > 0 {
            if self.run.window.admit(&wire::Frame { ended_by: FrameEnd::Auto, ..wire::Frame::default() }).is_some() {
                self.router.push(Frame { is_first: true, ..unpresented.into_whole_run() });
            }
        } else {
            self.run.profile.add_calls(&unpresented.work);
            if unpresented.work.calls > 0 {
                self.run.profile.warn("a process drew but never presented, so its calls are counted but have no time per frame; profile it alone");
            }
        }
        self.route(watcher, true);
        self.run.shaders.finish(&mut self.run.profile);
    }

    /// Notes for how long no frame has come, and what the game is waiting for.
    pub fn watch_for_stall(&mut self) {
        let now = Nanos::now();
        let Some((end, heard)) = self.run.last_frame.filter(|&(_, heard)| now - heard >= Nanos(MIN_STALL.0 / 2)) else {
            return;
        };
        let (mut is_alive, mut in_flight) = (false, None);
        for Source { ring, process, .. } in &mut self.sources {
            let Some(ring) = ring else { continue };
            (is_alive, in_flight) = (true, process.note_in_flight(ring.in_flight(), &self.run.profile).or(in_flight));
        }
        if is_alive {
            let (window, length) = (&self.run.window, now - end.max(heard - MAX_DELAY));
            self.run.profile.stalls.open =
                Some(Gap { frame: window.frames_seen(), start: end - window.origin, length, in_flight });
        }
    }

    /// Writes the sources of the programs that have appeared since the last call.
    pub fn save_shaders(&mut self) {
        self.run.shaders.save(&mut self.run.profile);
    }

    /// As [`Self::save_shaders`], and names every one of them, however long that takes.
    pub fn name_all(&mut self) {
        self.run.shaders.save_and_name_all(&mut self.run.profile);
    }

    /// The pictures that have been announced since the last call.
    pub fn take_pictures(&mut self) -> Vec<(ProgramIndex, Parcel)> {
        std::mem::take(&mut self.run.pictures)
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
                self.source(serial).process.is_settled(key) || Nanos::now() - ended > LAST_PATIENCE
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
            self.sources[index].process.take(record, &mut self.run);
            self.queue_ended_frames(index, watcher);
        });
        if !is_alive {
            self.sources[index].process.trust_provisional_frames(&mut self.run, true);
            self.queue_ended_frames(index, watcher);
        }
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

    fn queue_ended_frames(&mut self, index: usize, watcher: Watcher) {
        for key in self.sources[index].process.take_ended() {
            self.waiting.push_back((self.sources[index].serial, key, Nanos::now()));
            if self.waiting.len() > MAX_WAITING_FRAMES {
                self.finish_first_frame(watcher);
            }
        }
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
        if let Some(frame) = self.sources[index].process.finish_frame(key) {
            self.router.push(frame);
            self.route(watcher, false);
        }
    }

    fn route(&mut self, watcher: Watcher, is_last_chance: bool) {
        while let Some(frame) = self.router.pop(is_last_chance) {
            self.run.profile.add_frame(&frame);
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
