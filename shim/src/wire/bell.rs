//! Lets a process wake the launcher, which can then sleep for long while there is little to read.
//!
//! It is a futex in shared memory, so ringing needs no descriptor and no process id, and never blocks.

use std::sync::atomic::{AtomicU32, Ordering};

#[repr(transparent)]
pub struct Bell(AtomicU32);

impl Bell {
    /// Only on Linux does it wake anyone.
    pub fn ring(&self) {
        self.0.fetch_add(1, Ordering::Release);
        #[cfg(target_os = "linux")]
        // SAFETY: the word is valid, and waking only reads its address.
        unsafe {
            libc::syscall(libc::SYS_futex, &self.0, libc::FUTEX_WAKE, 1)
        };
    }

    /// Sleeps unless it has been rung since `heard` was returned, or since it was made, for 0. May return early.
    #[cfg(target_os = "linux")]
    pub fn wait(&self, heard: u32) -> std::io::Result<u32> {
        let forever = std::ptr::null::<libc::timespec>();
        // SAFETY: the word is valid, and waiting only reads it.
        let failed = unsafe { libc::syscall(libc::SYS_futex, &self.0, libc::FUTEX_WAIT, heard, forever) } < 0;
        match std::io::Error::last_os_error() {
            error if failed && !matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EINTR)) => Err(error),
            _ => Ok(self.0.load(Ordering::Acquire)),
        }
    }
}
