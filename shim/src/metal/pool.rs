//! Counter sample buffers, lent out a few samples at a time.

use std::collections::VecDeque;
use std::sync::Mutex;

use objc2::rc::Retained;
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSRange;
use objc2_metal::*;

use super::sets::Set;
use crate::core::submit::encoders::samples::NO_VALUE;
use crate::sink::lock;

pub type SampleBuffer = ProtocolObject<dyn MTLCounterSampleBuffer>;

/// The most that Metal allows in one sample buffer.
const BUFFER_BYTES: usize = 32 << 10;
/// A process may have about 32 sample buffers, and the game may want some. All three sets together take at most 8.
const TIMESTAMP_BUFFERS: usize = 4;
const COUNTER_BUFFERS: usize = 2;
/// What a render pass needs.
const SAMPLES_PER_CHUNK: usize = 4;

pub struct Pool {
    device: Retained<ProtocolObject<dyn MTLDevice>>,
    source: Retained<ProtocolObject<dyn MTLCounterSet>>,
    pub set: Set,
    /// Which values of a sample this GPU fills in.
    has: Vec<bool>,
    stock: Mutex<Stock>,
}

// SAFETY: a counter set is only a description, and never changes.
unsafe impl Send for Pool {}
// SAFETY: as above.
unsafe impl Sync for Pool {}

struct Stock {
    free: VecDeque<Chunk>,
    buffers_left: usize,
}

struct Chunk {
    /// Kept for good, since the GPU may write to it for as long as a command buffer lives.
    buffer: &'static SampleBuffer,
    first: usize,
    /// The timestamps that it last held. A sample buffer cannot be cleared, and a skipped pass writes nothing.
    last: [u64; SAMPLES_PER_CHUNK],
}

// SAFETY: Metal's sample buffers may be used from any thread.
unsafe impl Send for Chunk {}

impl Pool {
    pub fn new(
        device: Retained<ProtocolObject<dyn MTLDevice>>,
        source: Retained<ProtocolObject<dyn MTLCounterSet>>,
        set: Set,
        has: Vec<bool>,
    ) -> Self {
        let buffers_left = if set == Set::Timestamp { TIMESTAMP_BUFFERS } else { COUNTER_BUFFERS };
        Self { device, source, set, has, stock: Mutex::new(Stock { free: VecDeque::new(), buffers_left }) }
    }

    pub fn lease(&'static self) -> Lease {
        Lease { pool: self, chunks: Vec::new(), taken: 0, is_full: false }
    }

    fn take(&self) -> Option<Chunk> {
        let mut stock = lock(&self.stock);
        if stock.free.is_empty() && stock.buffers_left > 0 {
            let count = BUFFER_BYTES / (self.set.layout().width * size_of::<u64>());
            let Some(buffer) = self.new_buffer(count) else {
                // The game holds the rest. Taking one that it frees could make its next request fail.
                stock.buffers_left = 0;
                return None;
            };
            stock.buffers_left -= 1;
            let chunk = |index| Chunk { buffer, first: index * SAMPLES_PER_CHUNK, last: [0; SAMPLES_PER_CHUNK] };
            stock.free.extend((0..count / SAMPLES_PER_CHUNK).map(chunk));
        }
        stock.free.pop_front()
    }

    fn new_buffer(&self, count: usize) -> Option<&'static SampleBuffer> {
        let descriptor = MTLCounterSampleBufferDescriptor::new();
        descriptor.setCounterSet(Some(&self.source));
        descriptor.setStorageMode(MTLStorageMode::Shared);
        // SAFETY: the count is within Metal's limit.
        unsafe { descriptor.setSampleCount(count) };
        let buffer = self.device.newCounterSampleBufferWithDescriptor_error(&descriptor).ok()?;
        // SAFETY: the reference that this gives up is never released.
        Some(unsafe { &*Retained::into_raw(buffer) })
    }
}

/// One encoder's samples of one set. They return to the pool when its command buffer completes or is dropped.
pub struct Lease {
    pub pool: &'static Pool,
    chunks: Vec<Chunk>,
    taken: usize,
    is_full: bool,
}

impl Lease {
    /// Room for `count` samples in a row, at most four. After one refusal there is none, so the series has no holes.
    pub fn take(&mut self, count: usize) -> Option<(&'static SampleBuffer, usize)> {
        let offset = self.taken % SAMPLES_PER_CHUNK;
        assert!(offset + count <= SAMPLES_PER_CHUNK);
        if offset == 0 && !self.is_full {
            let chunk = self.pool.take();
            self.is_full = chunk.is_none();
            self.chunks.extend(chunk);
        }
        let chunk = self.chunks.last().filter(|_| !self.is_full)?;
        self.taken += count;
        Some((chunk.buffer, chunk.first + offset))
    }

    /// Reads the samples on the CPU, which is reliable where a resolve on the GPU is not.
    pub fn resolve(mut self) -> Vec<u64> {
        let width = self.pool.set.layout().width;
        let mut values = vec![NO_VALUE; self.taken * width];
        for (chunk, values) in self.chunks.iter_mut().zip(values.chunks_mut(SAMPLES_PER_CHUNK * width)) {
            // SAFETY: the range lies in this chunk, and the command buffer that wrote it has completed.
            let data = unsafe { chunk.buffer.resolveCounterRange(NSRange::new(chunk.first, values.len() / width)) };
            // SAFETY: nothing changes the data while it is read.
            let bytes = data.as_ref().map_or(&[][..], |data| unsafe { data.as_bytes_unchecked() });
            for (index, (value, bytes)) in values.iter_mut().zip(bytes.as_chunks().0).enumerate() {
                let read = u64::from_ne_bytes(*bytes);
                let is_stale =
                    self.pool.set == Set::Timestamp && std::mem::replace(&mut chunk.last[index], read) == read;
                if self.pool.has[index % width] && !is_stale {
                    *value = read;
                }
            }
        }
        values
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.pool.stock).free.extend(self.chunks.drain(..));
    }
}
