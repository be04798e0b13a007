//! Says what the game does to a device's memory. Sizes are the driver's own.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk::{self, Handle};

use super::api::{Vk, extension};
use crate::sink::Sink;
use crate::wire::Nanos;
use crate::wire::limits::{LABEL_BYTES, MEMORY_POLL, clip};
use crate::wire::memory::{Amount, Class, Event, Object, Shape, Space, Upload};

/// Most games make their resources through an allocator that is linked into them, whose caller says more.
const DEPTH: usize = 2;

/// For a device that has `VK_EXT_memory_budget`, which need not be turned on.
pub type Budgets = (vk::PhysicalDevice, vk::PFN_vkGetPhysicalDeviceMemoryProperties2);

/// What a command writes, and the buffer that it reads, if any.
pub type Transfer = (Class, u64, Option<u64>, Amount);

pub struct Memory {
    sink: &'static Sink,
    space: Space,
    budgets: Option<Budgets>,
    next_poll: AtomicU64,
}

pub fn to_buffer(from: Option<u64>, to: u64, bytes: u64) -> Transfer {
    (Class::BoundBuffer, to, from, Amount::Bytes(bytes))
}

pub fn to_image(from: Option<u64>, to: u64, size: vk::Extent3D, layers: vk::ImageSubresourceLayers) -> Transfer {
    let layers = Some(layers.layer_count).filter(|&count| count != vk::REMAINING_ARRAY_LAYERS).unwrap_or(1);
    (Class::Image, to, from, Amount::Region([size.width, size.height, size.depth.saturating_mul(layers)]))
}

impl Memory {
    pub fn new(sink: &'static Sink, budgets: Option<Budgets>) -> Self {
        Self { sink, space: sink.next_space(), budgets, next_poll: AtomicU64::new(0) }
    }

    fn object(&self, class: Class, name: u64) -> Object {
        Object { space: self.space, class, name }
    }

    /// Memory that is allocated lazily may never exist.
    pub fn allocated(&self, vk: &Vk, info: &vk::MemoryAllocateInfo, handle: vk::DeviceMemory) {
        use vk::MemoryPropertyFlags as Flags;
        let Some(kind) = vk.memory.memory_types.get(info.memory_type_index as usize) else { return };
        let (object, bytes) = (self.object(Class::Allocation, handle.as_raw()), info.allocation_size);
        let is_local = kind.property_flags.contains(Flags::DEVICE_LOCAL);
        if !kind.property_flags.contains(Flags::LAZILY_ALLOCATED) {
            self.sink.note_with_site(DEPTH, |site| Event::Allocation { object, site, bytes, is_local });
        }
    }

    /// # Safety
    /// The game has just made it.
    pub unsafe fn made_buffer(&self, vk: &Vk, handle: vk::Buffer) {
        let (object, mut needs) = (self.object(Class::BoundBuffer, handle.as_raw()), vk::MemoryRequirements::default());
        // SAFETY: as the caller promises.
        unsafe { (vk.call.buffer_needs)(vk.device, handle, &mut needs) };
        self.sink.note_with_site(DEPTH, |site| Event::Sized { object, site, bytes: needs.size, is_filled: false });
    }

    /// # Safety
    /// The game has just made it, from `info`.
    pub unsafe fn made_image(&self, vk: &Vk, info: &vk::ImageCreateInfo, handle: vk::Image) {
        let (object, mut needs) = (self.object(Class::Image, handle.as_raw()), vk::MemoryRequirements::default());
        // SAFETY: as the caller promises. An image whose planes lie apart, or that is a swapchain's, has no one size.
        unsafe {
            let of_swapchain = extension::<vk::ImageSwapchainCreateInfoKHR>(info.p_next);
            if !info.flags.contains(vk::ImageCreateFlags::DISJOINT) && of_swapchain.is_none() {
                (vk.call.image_needs)(vk.device, handle, &mut needs);
            }
        }
        let size = [info.extent.width, info.extent.height, info.extent.depth.max(info.array_layers)];
        let shape = Shape { format: info.format.as_raw() as u32, size, samples: info.samples.as_raw() };
        self.sink.note_with_site(DEPTH, |site| Event::Image { object, site, shape, bytes: needs.size });
    }

    pub fn bound(&self, class: Class, name: u64, allocation: u64, offset: u64) {
        self.sink.note(&Event::Bound { object: self.object(class, name), allocation, offset });
    }

    pub fn holds_parts(&self, allocation: vk::DeviceMemory) {
        self.sink.note(&Event::Opaque(self.object(Class::Allocation, allocation.as_raw())));
    }

    pub fn mapped(&self, allocation: u64) {
        self.sink.note(&Event::Mapped(self.object(Class::Allocation, allocation)));
    }

    pub fn upload(&self, (class, to, from, amount): Transfer) {
        self.sink.note(&Event::Upload(Upload { to: self.object(class, to), from, amount }));
    }

    pub fn label(&self, kind: vk::ObjectType, name: u64, text: &str) {
        let class = match kind {
            vk::ObjectType::IMAGE => Class::Image,
            vk::ObjectType::BUFFER => Class::BoundBuffer,
            vk::ObjectType::DEVICE_MEMORY => Class::Allocation,
            _ => return,
        };
        self.sink.note(&Event::Label(self.object(class, name), clip(text, LABEL_BYTES)));
    }

    pub fn destroy(&self, class: Class, name: u64) {
        self.sink.note(&Event::Deleted(self.object(class, name)));
    }

    pub fn end(&self) {
        self.sink.note(&Event::Ended(self.space));
    }

    /// Of the largest heap that is the GPU's own.
    pub fn ask_driver(&self) {
        let Some((physical, get)) = self.budgets.filter(|_| Nanos::now().0 >= self.next_poll.load(Relaxed)) else {
            return;
        };
        self.next_poll.store((Nanos::now() + MEMORY_POLL).0, Relaxed);
        let mut heaps = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut heaps);
        // SAFETY: the instance outlives the game's call, and the device has the extension.
        unsafe { get(physical, &mut properties) };
        let properties = properties.memory_properties;
        let all = properties.memory_heaps.iter().take(properties.memory_heap_count as usize).enumerate();
        let local = all.filter(|(_, heap)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        if let Some((index, _)) = local.max_by_key(|(_, heap)| heap.size) {
            self.sink.note(&Event::Driver { used: heaps.heap_usage[index], budget: heaps.heap_budget[index] });
        }
    }
}
