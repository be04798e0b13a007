//! What fips adds to one submit: its own command buffers, the memory that they copy to or from, and a fence.

use std::ptr::null;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk::{self, PipelineStageFlags as Stages};

use super::api::{Vk, created};
use super::execution::Execution;
use super::queries::joined;

const MIN_RESULTS: usize = 2_048;
/// Fills the memory until the GPU writes a result.
const UNWRITTEN: u64 = u64::MAX;

/// It serves one submit at a time, and is used again once its fence has passed.
pub struct SubmitSlot {
    pool: vk::CommandPool,
    buffers: Vec<vk::CommandBuffer>,
    used: usize,
    pub fence: vk::Fence,
    memory: Option<Mapped>,
}

pub struct Mapped {
    pub buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    /// Valid until [`Self::destroy`].
    pub results: &'static [AtomicU64],
}

impl Mapped {
    pub fn new(vk: &Vk, count: usize) -> Option<Self> {
        let usage = vk::BufferUsageFlags::TRANSFER_DST | vk::BufferUsageFlags::TRANSFER_SRC;
        let info = vk::BufferCreateInfo::default().size(8 * count as u64).usage(usage);
        // SAFETY: the device is alive during the game's submit, and each object is made before it is used.
        unsafe {
            let buffer = created(|buffer| (vk.call.create_buffer)(vk.device, &info, null(), buffer))?;
            let mut mapped = Self { buffer, memory: vk::DeviceMemory::null(), results: &[] };
            if mapped.allocate(vk, count).is_none() {
                mapped.destroy(vk);
                return None;
            }
            Some(mapped)
        }
    }

    fn allocate(&mut self, vk: &Vk, count: usize) -> Option<()> {
        use vk::MemoryPropertyFlags as Flags;
        let mut needs = vk::MemoryRequirements::default();
        // SAFETY: as in `new`. A mapping is aligned to at least 64 bytes.
        unsafe {
            (vk.call.buffer_needs)(vk.device, self.buffer, &mut needs);
            let with = |flags| vk.memory_type(&needs, flags);
            let shared = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
            let index = with(shared | Flags::HOST_CACHED).or_else(|| with(shared))?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            self.memory = created(|memory| (vk.call.allocate_memory)(vk.device, &info, null(), memory))?;
            (vk.call.bind_memory)(vk.device, self.buffer, self.memory, 0).result().ok()?;
            let flags = vk::MemoryMapFlags::empty();
            let start = created(|start| (vk.call.map_memory)(vk.device, self.memory, 0, vk::WHOLE_SIZE, flags, start))?;
            self.results = std::slice::from_raw_parts(start.cast(), count);
        }
        Some(())
    }

    pub fn destroy(self, vk: &Vk) {
        // SAFETY: no submit is using them.
        unsafe {
            (vk.call.destroy_buffer)(vk.device, self.buffer, null());
            (vk.call.free_memory)(vk.device, self.memory, null());
        }
    }
}

impl SubmitSlot {
    pub fn new(vk: &Vk, family: u32) -> Option<Self> {
        let (flags, fence) = (vk::CommandPoolCreateFlags::TRANSIENT, vk::FenceCreateInfo::default());
        let info = vk::CommandPoolCreateInfo::default().flags(flags).queue_family_index(family);
        // SAFETY: the device is alive during the game's submit.
        unsafe {
            let pool = created(|pool| (vk.call.create_command_pool)(vk.device, &info, null(), pool))?;
            let Some(fence) = created(|made| (vk.call.create_fence)(vk.device, &fence, null(), made)) else {
                (vk.call.destroy_command_pool)(vk.device, pool, null());
                return None;
            };
            Some(Self { pool, buffers: Vec::new(), used: 0, fence, memory: None })
        }
    }

    /// Its last submit is over.
    pub fn reset(&mut self, vk: &Vk) {
        // SAFETY: as said.
        unsafe {
            let _ = (vk.call.reset_fences)(vk.device, 1, &self.fence);
            let _ = (vk.call.reset_command_pool)(vk.device, self.pool, vk::CommandPoolResetFlags::empty());
        }
        self.used = 0;
    }

    pub fn destroy(self, vk: &Vk) {
        // SAFETY: the device is about to be destroyed, and runs nothing.
        unsafe {
            (vk.call.destroy_command_pool)(vk.device, self.pool, null());
            (vk.call.destroy_fence)(vk.device, self.fence, null());
        }
        self.memory.into_iter().for_each(|memory| memory.destroy(vk));
    }

    /// Makes room for this many numbers.
    pub fn reserve(&mut self, vk: &Vk, count: usize) -> Option<()> {
        self.fill(vk, count, std::iter::repeat_n(UNWRITTEN, count))
    }

    /// Puts `count` words at the start of its memory.
    pub fn fill(&mut self, vk: &Vk, count: usize, words: impl Iterator<Item = u64>) -> Option<()> {
        if let Some(small) = self.memory.take_if(|memory| memory.results.len() < count) {
            small.destroy(vk);
        }
        if self.memory.is_none() {
            self.memory = Mapped::new(vk, count.max(MIN_RESULTS).next_power_of_two());
        }
        self.memory.as_ref()?.results.iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
        Some(())
    }

    pub fn buffer(&self) -> Option<vk::Buffer> {
        Some(self.memory.as_ref()?.buffer)
    }

    /// `None` unless all have been written.
    pub fn results(&self, first: usize, count: usize) -> Option<Vec<u64>> {
        let results = self.memory.as_ref()?.results.get(first..first + count)?;
        results.iter().map(|result| Some(result.load(Relaxed)).filter(|&value| value != UNWRITTEN)).collect()
    }

    /// Whether they can be read before the fence has passed. A GPU may write the halves of a number apart.
    pub fn has_written(&self, first: usize, count: usize) -> bool {
        let is_whole = |value: u64| ![value as u32, (value >> 32) as u32].contains(&u32::MAX);
        self.results(first, count).is_some_and(|results| results.into_iter().all(is_whole))
    }

    pub fn record(&mut self, vk: &Vk, commands: impl FnOnce(vk::CommandBuffer)) -> Option<vk::CommandBuffer> {
        // SAFETY: the pool is this slot's alone, and the buffer is new or has been reset with it.
        unsafe {
            if self.used == self.buffers.len() {
                self.buffers.push(vk.new_command_buffer(self.pool, vk::CommandBufferLevel::PRIMARY)?);
            }
            let buffer = self.buffers[self.used];
            self.used += 1;
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            (vk.call.begin_command_buffer)(buffer, &info).result().ok()?;
            commands(buffer);
            (vk.call.end_command_buffer)(buffer).result().ok().map(|()| buffer)
        }
    }

    /// The command buffer that goes before them. It also sets `event`.
    pub fn before<'a>(
        &mut self,
        vk: &Vk,
        executions: impl Iterator<Item = &'a Execution>,
        event: Option<vk::Event>,
    ) -> Option<vk::CommandBuffer> {
        let slots = executions.flat_map(|each| &each.recordings).flat_map(|recording| recording.slots());
        // SAFETY: the recordings hold their slots.
        self.record(vk, |buffer| unsafe {
            event.into_iter().for_each(|event| (vk.call.set_event)(buffer, event, Stages::TOP_OF_PIPE));
            for range in joined(slots.flat_map(|slots| &slots.chunks).copied().collect()) {
                (vk.call.reset_queries)(buffer, range.pool, range.first, range.count);
            }
        })
    }

    /// One that only writes a timestamp, into a slot that [`Self::before`] resets.
    pub fn timestamp(&mut self, vk: &Vk, (pool, query): (vk::QueryPool, u32)) -> Option<vk::CommandBuffer> {
        // SAFETY: as said.
        self.record(vk, |buffer| unsafe { (vk.call.write_timestamp)(buffer, Stages::BOTTOM_OF_PIPE, pool, query) })
    }

    /// The one that goes after them. Each comes with the index of its first result.
    pub fn after<'a>(
        &mut self,
        vk: &Vk,
        executions: impl Iterator<Item = (&'a Execution, usize)>,
    ) -> Option<vk::CommandBuffer> {
        let target = self.buffer()?;
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: as above, and `reserve` has made room.
        self.record(vk, |buffer| unsafe {
            let barrier = |from, to, memory: &[vk::MemoryBarrier]| {
                let (flags, count) = (vk::DependencyFlags::empty(), memory.len() as u32);
                (vk.call.barrier)(buffer, from, to, flags, count, memory.as_ptr(), 0, null(), 0, null());
            };
            // NVIDIA's copy does not wait for the queries by itself.
            barrier(Stages::ALL_COMMANDS, Stages::TRANSFER, &[]);
            for (execution, mut index) in executions {
                for slots in execution.recordings.iter().flat_map(|recording| recording.slots()) {
                    let width = slots.kind().width();
                    for range in &slots.written {
                        let (offset, stride) = (8 * index as u64, 8 * width as u64);
                        (vk.call.copy_results)(
                            buffer,
                            range.pool,
                            range.first,
                            range.count,
                            target,
                            offset,
                            stride,
                            flags,
                        );
                        index += range.count as usize * width;
                    }
                }
            }
            let written = vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::TRANSFER_WRITE);
            barrier(Stages::TRANSFER, Stages::HOST, &[written.dst_access_mask(vk::AccessFlags::HOST_READ)]);
        })
    }
}
