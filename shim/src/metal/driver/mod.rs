//! The part of the Metal back end that calls Metal.
//!
//! Each file hooks one kind of object and keeps what it knows in a [`Table`] by the object's address. The game's
//! objects are never wrapped, and its descriptors are never changed.

#[macro_use]
mod swizzle;

mod buffer;
mod calls;
mod constants;
mod descriptor;
mod device;
mod drawable;
mod encoder;
mod entry;
mod library;
mod outlet;
mod pipeline;
mod pool;
mod queue;

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use objc2::rc::autoreleasepool;
use objc2::runtime::AnyObject;
use objc2_foundation::NSString;

use super::frames::Frames;
use super::schedule::Schedule;
use crate::record::{Nanos, Record};
use crate::recorder::{PerProcess, Recorder, contain, lock};
use outlet::RingOutlet;

/// An object as the game passed it, which may be nil whatever the headers say.
type Id = *mut AnyObject;

/// Hooks the ways to a device that are not functions.
#[cfg(target_os = "macos")]
pub fn start() {
    own(drawable::hook_layers);
}

/// Runs the shim's own work. The game's threads may have no autorelease pool.
fn own<T>(work: impl FnOnce() -> T) -> Option<T> {
    contain(|| autoreleasepool(|_| work()))
}

/// # Safety
/// `object` must be nil or a live object of type `T`, and stay alive for `'a`.
unsafe fn typed<'a, T>(object: Id) -> Option<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { object.cast::<T>().as_ref() }
}

fn address<T>(object: &T) -> Id {
    std::ptr::from_ref(object).cast_mut().cast()
}

fn text(string: &NSString) -> String {
    // A string with half a surrogate pair has no UTF-8 form.
    let Some(start) = std::ptr::NonNull::new(string.UTF8String().cast_mut()) else { return String::new() };
    // SAFETY: Foundation ends the bytes with a zero, and keeps them until the autorelease pool drains.
    unsafe { CStr::from_ptr(start.as_ptr()) }.to_string_lossy().into_owned()
}

/// What the shim knows of live objects. Addresses are reused, so each user also hooks `dealloc`.
///
/// Values are dropped, and Metal is called, only outside the lock: either can end in a `dealloc` hook.
struct Table<T>(Mutex<BTreeMap<usize, T>>);

impl<T> Table<T> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn insert(&self, object: Id, value: T) -> Option<T> {
        lock(&self.0).insert(object.addr(), value)
    }

    fn remove(&self, object: Id) -> Option<T> {
        lock(&self.0).remove(&object.addr())
    }

    fn get(&self, object: Id) -> Option<T>
    where
        T: Clone,
    {
        lock(&self.0).get(&object.addr()).cloned()
    }
}

/// The frames of this process, which all devices and queues share.
struct Timeline {
    recorder: &'static Recorder,
    frames: Mutex<Frames<RingOutlet>>,
    /// A copy of [`Frames::wants_samples`], for encoders to read without the lock.
    sampling: AtomicBool,
}

static TIMELINE: PerProcess<Timeline> = PerProcess::new();

impl Timeline {
    fn get() -> Option<&'static Self> {
        let recorder = Recorder::get()?;
        Some(TIMELINE.get_or_init(|| {
            let now = Nanos::now();
            let frames = Frames::new(RingOutlet::new(recorder), Schedule::new(recorder.settings.every, now.0), now);
            Self::finish_at_exit();
            Self { recorder, sampling: AtomicBool::new(frames.wants_samples()), frames: Mutex::new(frames) }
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

    fn change<T>(&self, change: impl FnOnce(&mut Frames<RingOutlet>) -> T) -> T {
        let mut frames = lock(&self.frames);
        let result = change(&mut frames);
        self.sampling.store(frames.wants_samples(), Relaxed);
        result
    }

    fn is_sampling(&self) -> bool {
        self.sampling.load(Relaxed)
    }
}

/// Makes a call in which the game waits for the shader compiler, and charges the wait to the current frame.
fn compiling<T>(call: impl FnOnce() -> T) -> (T, Nanos) {
    let start = Nanos::now();
    let result = call();
    let duration = Nanos::now() - start;
    contain(|| {
        let timeline = Timeline::get()?;
        Some(timeline.change(|frames| timeline.recorder.send(&Record::Compile { frame: frames.current(), duration })))
    });
    (result, duration)
}
