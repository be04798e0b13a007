//! This process's side of the wire: its ring, its keys, and the tallies and batches that fill the ring.

mod batch;
mod catalog;
mod exit;
mod fault;
mod frame_thread;
mod link;
mod memory;
mod per_process;
mod plain_draws;
mod resume;
#[cfg_attr(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "x86"))), path = "no_sites.rs")]
mod sites;
mod tally;
#[cfg(test)]
pub mod testing;

use std::collections::{HashSet, VecDeque};
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use batch::Batch;
pub use catalog::{Definition, clip_label};
pub use exit::at_exit;
pub use fault::contain;
#[cfg(all(target_os = "linux", not(metal_double)))]
pub use fault::contain_always;
pub use per_process::PerProcess;
pub use plain_draws::PlainDraws;
pub use tally::Tally;

use crate::wire::control::Control;
use crate::wire::requests::{Inbox, Requests};
use crate::wire::settings::Settings;
use crate::wire::{ContextKey, FrameKey, InFlight, Record, limits, ring};

const BUFFER_BYTES: usize = 16 << 10;
/// Timings are the first thing to go when the launcher falls behind, so that counts stay exact for longer.
const KEEP_FREE_OF_TIMINGS: f64 = 0.25;
const KEEP_FREE_OF_COUNTS: f64 = 0.05;
/// The launcher is woken each time that this part of the ring has been written.
const WAKE_EVERY: f64 = 1.0 / 32.0;

/// This process's connection to the launcher.
pub struct Sink {
    pub settings: Settings,
    control: &'static Control,
    /// Where parcels go.
    pub folder: PathBuf,
    output: Mutex<Output>,
    beacon: ring::Beacon,
    frame_thread: Mutex<frame_thread::FrameThread>,
    inbox: Mutex<Inbox>,
    catalog: Mutex<catalog::Catalog>,
    journal: Mutex<memory::Journal>,
    warnings: Mutex<HashSet<String>>,
    frames: AtomicU64,
    contexts: AtomicU32,
}

struct Output {
    ring: ring::Writer,
    buffer: Vec<u8>,
    /// In laps of the ring. The first record wakes the launcher too, so that it learns of the process.
    wake_at: f64,
    /// Definitions that found the ring full, oldest first. Later records mean nothing without them.
    owed: VecDeque<Vec<u8>>,
}

/// Whether the launcher has a use for timed frames.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    /// Some times are not yet known well enough.
    MoreTimings,
    Timings,
    /// Nobody is emptying the ring.
    CountsOnly,
    Paused,
}

impl Demand {
    pub fn wants_timings(self) -> bool {
        matches!(self, Self::MoreTimings | Self::Timings)
    }
}

static SINK: PerProcess<Option<Sink>> = PerProcess::new();

impl Sink {
    /// Connects on first use, so call it only once the process is known to render. `None` means "do not measure".
    pub fn get() -> Option<&'static Self> {
        if fault::has_happened() {
            return None;
        }
        SINK.get_or_init(Self::connect).as_ref()
    }

    fn connect() -> Option<Self> {
        let link = link::Link::get()?;
        let (settings, ring) = (link.control.settings()?, link.ring()?);
        fault::silence_panics(settings.verbose);
        let sink = Self::new(settings, &link.control, &link.folder, ring);
        sink.send(&Record::Process(limits::clip(&link::program_name(), limits::LABEL_BYTES)));
        Some(sink)
    }

    fn new(settings: Settings, control: &'static Control, folder: &Path, ring: ring::Writer) -> Self {
        Self {
            settings,
            control,
            folder: folder.to_owned(),
            beacon: ring.beacon(),
            frame_thread: Mutex::default(),
            inbox: Mutex::default(),
            output: Mutex::new(Output {
                ring,
                buffer: Vec::with_capacity(BUFFER_BYTES),
                wake_at: 0.0,
                owed: VecDeque::new(),
            }),
            catalog: Mutex::default(),
            journal: Mutex::default(),
            warnings: Mutex::default(),
            frames: AtomicU64::new(0),
            contexts: AtomicU32::new(0),
        }
    }

    /// Returns whether the record fitted. The launcher is told how many did not.
    pub fn send(&self, record: &Record<'_>) -> bool {
        if let Record::Frame(frame) = record {
            lock(&self.journal).end_frame(self);
            let ran = lock(&self.frame_thread).end_frame(frame, &self.beacon);
            ran.map(|time| self.send(&Record::Ran { frame: frame.key, time }));
        }
        let keep_free = match record {
            Record::Spans { .. } | Record::Stages { .. } | Record::Counters { .. } | Record::Busy { .. } => {
                KEEP_FREE_OF_TIMINGS
            }
            Record::Calls { .. }
            | Record::Frame(_)
            | Record::Ran { .. }
            | Record::Shader { .. }
            | Record::Compile { .. } => KEEP_FREE_OF_COUNTS,
            _ => 0.0,
        };
        let output = &mut *lock(&self.output);
        record.encode(&mut output.buffer);
        while output.owed.front().is_some_and(|owed| output.ring.has_room(owed.len()) && output.ring.push(owed, 0.0)) {
            output.owed.pop_front();
        }
        let is_definition = matches!(record, Record::Program(_) | Record::Scope { .. } | Record::CallName { .. });
        if is_definition && !(output.owed.is_empty() && output.ring.has_room(output.buffer.len())) {
            output.owed.push_back(output.buffer.clone());
            return true;
        }
        let has_fitted = output.ring.push(&output.buffer, keep_free);
        if output.ring.laps() > output.wake_at {
            output.wake_at = output.ring.laps() + WAKE_EVERY;
            self.control.bell().ring();
        }
        has_fitted
    }

    pub fn demand(&self) -> Demand {
        let &Requests { paused, is_precise, .. } = lock(&self.inbox).check(self.control.mailbox());
        if paused {
            Demand::Paused
        } else if lock(&self.output).ring.free_share() > 2.0 * KEEP_FREE_OF_TIMINGS {
            if is_precise { Demand::Timings } else { Demand::MoreTimings }
        } else {
            Demand::CountsOnly
        }
    }

    pub fn requests(&self) -> Requests {
        lock(&self.inbox).check(self.control.mailbox()).clone()
    }

    pub fn note_window(&self, size: [u32; 2]) {
        self.control.note_window(size);
    }

    #[inline]
    pub fn set_in_flight(&self, in_flight: InFlight) {
        self.beacon.set(in_flight);
    }

    pub fn next_frame(&self) -> FrameKey {
        FrameKey(self.frames.fetch_add(1, Relaxed))
    }

    pub fn next_context(&self) -> ContextKey {
        ContextKey(self.contexts.fetch_add(1, Relaxed) + 1)
    }

    /// Has the launcher show `text`, once.
    pub fn warn(&self, text: &str) {
        let mut sent = lock(&self.warnings);
        if sent.len() < limits::WARNINGS && !sent.contains(text) && self.send(&Record::Warning(text)) {
            sent.insert(text.to_owned());
        }
    }

    pub fn cannot_draw_overlay(&self, reason: &str) {
        self.warn(&crate::wire::overlay::cannot_draw(reason));
        self.send(&Record::OverlayFault);
    }

    /// Prints a line if the user asked for `-v`.
    pub fn log(&self, text: impl Display) {
        if self.settings.verbose {
            let line = format!("fips[{}]: {}\n", std::process::id(), text.to_string().replace(char::is_control, " "));
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    }
}

/// A panic turns measuring off, so nothing relies on what a poisoned lock guards.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
