//! What the parts know of a device that is measured, and share.

use std::ptr::null;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use ash::vk::{self, PipelineStageFlags as Stages};

use super::api::Vk;
use super::clock::Clock;
use super::drivers::Driver;
use super::memory::Memory;
use super::queries::{Pools, QueryKind};
use crate::core::submit::timeline::Timeline;
use crate::sink::lock;
use crate::wire::{ContextKey, Nanos};

pub struct Gpu {
    pub vk: Vk,
    pub timeline: &'static Timeline,
    pub context: ContextKey,
    pub driver: Driver,
    pub memory: Memory,
    pub families: Vec<Family>,
    pub has_statistics: bool,
    /// Statistics would stall the GPU inside its timestamps, and so get frames of their own.
    pub counts_apart: bool,
    pub clock: Mutex<Clock>,
    pub read_clock: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
    /// What a driver that needs draining waits for. It is set from the start, as a wait would otherwise spin for
    /// ever. The first submit sets it again, since a wait in a pass is only valid for an event that a queue has set.
    pub event: Option<vk::Event>,
    pub is_event_set: AtomicBool,
    pub pools: [Arc<Pools>; 3],
}

#[derive(Clone, Copy, Default)]
pub struct Family {
    /// 0 where its queues cannot be timed.
    pub timestamp_bits: u32,
    /// Whether it can copy to any part of an image.
    pub copies_pixels: bool,
    /// How many the game has asked for.
    pub queues: u32,
}

impl Family {
    pub fn of(properties: &vk::QueueFamilyProperties, queues: u32) -> Self {
        let runs_shaders = properties.queue_flags.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
        Self {
            // A queue that only transfers can neither reset queries nor copy them.
            timestamp_bits: if runs_shaders { properties.timestamp_valid_bits.min(64) } else { 0 },
            copies_pixels: runs_shaders,
            queues,
        }
    }
}

impl Gpu {
    pub fn new_pools() -> [Arc<Pools>; 3] {
        QueryKind::ALL.map(Pools::new)
    }

    pub fn family(&self, index: u32) -> Family {
        self.families.get(index as usize).copied().unwrap_or_default()
    }

    /// Writes a timestamp that ends one span, and may begin another.
    ///
    /// # Safety
    /// The command buffer is recording, and the slot is reset before each time that it runs. The first submit sets the event.
    #[inline]
    pub unsafe fn write_edge(&self, buffer: vk::CommandBuffer, (pool, query): (vk::QueryPool, u32)) {
        // SAFETY: as the caller promises.
        unsafe {
            (self.vk.call.write_timestamp)(buffer, Stages::BOTTOM_OF_PIPE, pool, query);
            if let Some(event) = &self.event {
                let (from, to) = (Stages::TOP_OF_PIPE, Stages::TOP_OF_PIPE);
                (self.vk.call.wait_events)(buffer, 1, event, from, to, 0, null(), 0, null(), 0, null());
            }
        }
    }

    pub fn calibrate(&self) {
        lock(&self.clock).keep_calibrated(|| {
            let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
            let (mut ticks, mut deviation) = (0, 0);
            // SAFETY: the device is alive during the game's call, and has the extension.
            unsafe { self.read_clock?(self.vk.device, 1, &info, &mut ticks, &mut deviation) }.result().ok()?;
            Some(ticks)
        });
    }

    pub fn place(&self, ticks: &[u64], family: u32, submitted: Nanos) -> Option<Vec<Nanos>> {
        lock(&self.clock).place(ticks, self.family(family).timestamp_bits, (submitted, Nanos::now()))
    }

    /// The device is about to be destroyed, and runs nothing.
    pub fn destroy(&self) {
        self.pools.iter().for_each(|pools| pools.destroy(&self.vk));
        // SAFETY: as said.
        self.event.into_iter().for_each(|event| unsafe { (self.vk.call.destroy_event)(self.vk.device, event, null()) });
    }
}
