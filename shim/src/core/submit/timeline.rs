//! The frames of this process, which all devices and queues share.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::frames::Frames;
use super::outlet::RingOutlet;
use crate::core::plan::Scheduler;
use crate::sink::{PerProcess, Sink, at_exit, lock};
use crate::wire::{Nanos, Record};

#[cfg(any(target_os = "macos", metal_double))]
const SHARED_TIME: &str = "some Metal pipelines or debug groups share an encoder or command buffer that could only be \
    timed whole; its time is split by call count and marked estimate-by-calls. To measure a pipeline exactly, give it \
    an encoder of its own";
#[cfg(not(any(target_os = "macos", metal_double)))]
const SHARED_TIME: &str = "some Vulkan render passes could only be timed whole, because the GPU draws in tiles, their \
    secondary command buffers are for simultaneous use, or a command buffer that seemed one-time is reused; that time is split by call count and marked estimate-by-calls. \
    To measure a pipeline exactly, give it a pass of its own, or leave out that flag";

pub struct Timeline {
    pub sink: &'static Sink,
    frames: Mutex<Frames<RingOutlet>>,
    /// Copies of [`Frames::wants_samples`] and [`Frames::wants_counts`], for threads that record to read without the lock.
    sampling: AtomicBool,
    counting: AtomicBool,
}

static TIMELINE: PerProcess<Timeline> = PerProcess::new();

impl Timeline {
    pub fn get() -> Option<&'static Self> {
        let sink = Sink::get()?;
        Some(TIMELINE.get_or_init(|| {
            let now = Nanos::now();
            let scheduler = Scheduler::new(sink.settings.every, now.0);
            let frames = Frames::new(RingOutlet::new(sink, SHARED_TIME), scheduler, sink.settings.frame_end, now);
            at_exit(|| _ = Self::get().map(|timeline| timeline.change(Frames::finish)));
            Self { sink, sampling: frames.wants_samples().into(), counting: false.into(), frames: Mutex::new(frames) }
        }))
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Frames<RingOutlet>) -> T) -> T {
        let mut frames = lock(&self.frames);
        let result = change(&mut frames);
        self.sampling.store(frames.wants_samples(), Relaxed);
        self.counting.store(frames.wants_counts(), Relaxed);
        result
    }

    pub fn is_sampling(&self) -> bool {
        self.sampling.load(Relaxed)
    }

    #[cfg(not(any(target_os = "macos", metal_double)))]
    pub fn is_counting(&self) -> bool {
        self.counting.load(Relaxed)
    }

    /// A thread that neither records nor submits has waited this long for a present to reach the display.
    #[cfg(not(any(target_os = "macos", metal_double)))]
    pub fn waited_for_refresh(&self, duration: Nanos) {
        self.change(|frames| self.sink.send(&Record::RefreshWait { frame: frames.current(), duration }));
    }

    /// The game has waited this long for the shader compiler.
    pub fn compiled(&self, duration: Nanos) {
        self.change(|frames| self.sink.send(&Record::Compile { frame: frames.current(), duration }));
    }
}

/// Makes a call in which the game waits for the shader compiler, and charges the wait to the current frame.
#[cfg(any(target_os = "macos", metal_double))]
pub fn compiling<T>(call: impl FnOnce() -> T) -> (T, Nanos) {
    let start = Nanos::now();
    let result = call();
    let duration = Nanos::now() - start;
    crate::sink::contain(|| Timeline::get().map(|timeline| timeline.compiled(duration)));
    (result, duration)
}
