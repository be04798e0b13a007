//! The thread that ends frames: which it is, and for how long it ran in each.

use crate::wire::ring::{Beacon, LastFrame};
use crate::wire::{Frame, Nanos};

#[derive(Default)]
pub struct FrameThread {
    /// As `pthread_self` gives it, which needs no system call.
    handle: usize,
    id: u32,
    /// The end of its last frame, and its CPU time by then.
    end: Nanos,
    used: Nanos,
}

impl FrameThread {
    /// Tells the launcher's sampler. Returns this thread's CPU time in `frame`, unless another thread ended the one before.
    pub fn end_frame(&mut self, frame: &Frame, beacon: &Beacon) -> Option<Nanos> {
        // SAFETY: it only reads the thread's own pointer.
        let (handle, used) = (unsafe { libc::pthread_self() } as usize, Nanos::thread_time());
        // A new thread may get the handle of one that has ended, but its clock starts again.
        let is_same = handle == self.handle && used >= self.used && frame.start == self.end;
        let id = if is_same { self.id } else { own_id() };
        let before = std::mem::replace(self, Self { handle, id, end: frame.end, used });
        let (end, length) = (frame.end, frame.end - frame.start);
        beacon.set_last_frame(LastFrame { thread: id, end, length, resume: super::resume::address() });
        is_same.then(|| used - before.used)
    }
}

fn own_id() -> u32 {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no arguments, and cannot fail.
    return unsafe { libc::syscall(libc::SYS_gettid) } as u32;
    #[cfg(not(target_os = "linux"))]
    0
}
