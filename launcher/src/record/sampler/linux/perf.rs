//! Has the kernel take one sample of a running thread, which goes on undisturbed.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};

use fips_shim::wire::Nanos;
use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{self as sys, perf_event_attr, perf_event_mmap_page};
use perf_event_open_sys::{ioctls, perf_event_open};

use crate::stacks::unwind::Snapshot;

const PAGE: usize = 4 << 10;
/// The ring holds one sample, and the kernel's limit on a record is 64 KiB.
const RING_BYTES: usize = 64 << 10;
const STACK_BYTES: u32 = 63 << 10;
/// The sample comes after this much of the thread's CPU time. A user may not sample the kernel, so there the timer goes on
/// firing until the thread is back, and a shorter one would slow it.
const DELAY_NANOS: u64 = 100_000;
/// The frame pointer, the stack pointer and the instruction pointer, in the kernel's numbers for x86.
const REGISTERS: u64 = 1 << 6 | 1 << 7 | 1 << 8;

pub struct Event {
    file: OwnedFd,
    ring: MmapRaw,
    read: u64,
    is_armed: bool,
}

impl Event {
    pub fn open(thread: u32) -> io::Result<Self> {
        let mut attributes = perf_event_attr {
            size: size_of::<perf_event_attr>() as u32,
            type_: sys::PERF_TYPE_SOFTWARE,
            config: sys::PERF_COUNT_SW_CPU_CLOCK.into(),
            sample_type: u64::from(sys::PERF_SAMPLE_TIME | sys::PERF_SAMPLE_REGS_USER | sys::PERF_SAMPLE_STACK_USER),
            clockid: libc::CLOCK_MONOTONIC,
            sample_regs_user: REGISTERS,
            sample_stack_user: STACK_BYTES,
            ..perf_event_attr::default()
        };
        attributes.sample_period = DELAY_NANOS;
        attributes.wakeup_events = 1;
        attributes.set_disabled(1);
        attributes.set_use_clockid(1);
        let mut open = |is_user_only: bool| {
            attributes.set_exclude_kernel(is_user_only.into());
            // SAFETY: the attributes are whole, and a result that is not negative is a new descriptor.
            unsafe {
                match perf_event_open(&mut attributes, thread as i32, -1, -1, sys::PERF_FLAG_FD_CLOEXEC.into()) {
                    ..0 => Err(io::Error::last_os_error()),
                    descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
                }
            }
        };
        let file = open(false).or_else(|_| open(true))?;
        let ring = MmapOptions::new().len(PAGE + RING_BYTES).map_raw(file.as_raw_fd())?;
        Ok(Self { file, ring, read: 0, is_armed: false })
    }

    /// Asks for a sample, unless one is still to come.
    pub fn arm(&mut self) {
        // SAFETY: the descriptor is that of an event.
        self.is_armed = self.is_armed || unsafe { ioctls::REFRESH(self.file.as_raw_fd(), 1) } == 0;
    }

    /// Waits for the sample, for up to a millisecond.
    pub fn wait(&self) {
        let mut file = libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: it is given one `pollfd`.
        unsafe { libc::poll(&mut file, 1, 1) };
    }

    /// Returns when the sample was taken, if it has been.
    pub fn take(&mut self, snapshot: &mut Snapshot) -> Option<Nanos> {
        let mut taken = None;
        let written = self.word(std::mem::offset_of!(perf_event_mmap_page, data_head)).load(Ordering::Acquire);
        while self.read < written {
            let [header, time, kind, fp, sp, pc, room] =
                std::array::from_fn(|at| self.number(self.read + 8 * at as u64));
            if header as u32 == sys::PERF_RECORD_SAMPLE {
                self.is_armed = false;
            }
            if header as u32 == sys::PERF_RECORD_SAMPLE && kind != 0 && room != 0 {
                let (start, length) = (self.read + 56, self.number(self.read + 56 + room).min(room));
                (snapshot.pc, snapshot.sp, snapshot.fp, taken) = (pc, sp, Some(fp), Some(Nanos(time)));
                let first = (length as usize).min(RING_BYTES - start as usize % RING_BYTES);
                snapshot.stack.clear();
                snapshot.stack.extend_from_slice(self.bytes(start, first));
                snapshot.stack.extend_from_slice(self.bytes(0, length as usize - first));
            }
            self.read += (header >> 48).max(8);
        }
        self.word(std::mem::offset_of!(perf_event_mmap_page, data_tail)).store(self.read, Ordering::Release);
        taken
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: both offsets are those of aligned words in the first page, which the kernel also treats as atomic.
        unsafe { AtomicU64::from_ptr(self.ring.as_mut_ptr().add(offset).cast()) }
    }

    /// Records are aligned, so no number wraps around.
    fn number(&self, position: u64) -> u64 {
        self.bytes(position, 8).try_into().map_or(0, u64::from_ne_bytes)
    }

    fn bytes(&self, position: u64, length: usize) -> &[u8] {
        let start = position as usize % RING_BYTES;
        // SAFETY: it ends inside the mapping. Only one sample is asked for at a time, so the kernel is not writing.
        unsafe { std::slice::from_raw_parts(self.ring.as_ptr().add(PAGE + start), length.min(RING_BYTES - start)) }
    }
}
