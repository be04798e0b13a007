//! The frames of this process, which all devices and queues share.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::core::plan::FramePlan;
use crate::core::submit::frames::Frames;
use crate::core::submit::outlet::RingOutlet;
use crate::sink::{PerProcess, Sink, contain, lock};
use crate::wire::{Nanos, Record};

const SHARED_TIME: &str = "some Metal pipelines or debug groups share an encoder or command buffer that could only be \
    timed whole; its time is split by call count and marked estimate-by-calls. To measure a pipeline exactly, give it \
    an encoder of its own";

pub struct Timeline {
    pub sink: &'static Sink,
    frames: Mutex<Frames<RingOutlet>>,
    /// A copy of [`Frames::wants_samples`], for encoders to read without the lock.
    sampling: AtomicBool,
}

static TIMELINE: PerProcess<Timeline> = PerProcess::new();

impl Timeline {
    pub fn get() -> Option<&'static Self> {
        let sink = Sink::get()?;
        Some(TIMELINE.get_or_init(|| {
            let now = Nanos::now();
            let plan = FramePlan::new(sink.settings.every, now.0);
            let frames = Frames::new(RingOutlet::new(sink, SHARED_TIME), plan, sink.settings.frame_end, now);
            Self::finish_at_exit();
            Self { sink, sampling: AtomicBool::new(frames.wants_samples()), frames: Mutex::new(frames) }
        }))
    }

    fn finish_at_exit() {
        static OWNER: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        extern "C" fn finish() {
            // A forked child inherits the handler, but has no frames.
            if OWNER.load(Relaxed) == std::process::id() {
                contain(|| Timeline::get().map(|timeline| timeline.change(Frames::finish)));
            }
        }
        OWNER.store(std::process::id(), Relaxed);
        // SAFETY: the shim is never unloaded, so the function outlives the process's handlers.
        unsafe { libc::atexit(finish) };
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Frames<RingOutlet>) -> T) -> T {
        let mut frames = lock(&self.frames);
        let result = change(&mut frames);
        self.sampling.store(frames.wants_samples(), Relaxed);
        result
    }

    pub fn is_sampling(&self) -> bool {
        self.sampling.load(Relaxed)
    }
}

/// Makes a call in which the game waits for the shader compiler, and charges the wait to the current frame.
pub fn compiling<T>(call: impl FnOnce() -> T) -> (T, Nanos) {
    let start = Nanos::now();
    let result = call();
    let duration = Nanos::now() - start;
    contain(|| {
        let timeline = Timeline::get()?;
        Some(timeline.change(|frames| timeline.sink.send(&Record::Compile { frame: frames.current(), duration })))
    });
    (result, duration)
}
