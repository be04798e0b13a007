//! The commands that make, bind, map and free memory, images and buffers. Copies are in `work`.

use ash::vk::{self, Handle};

use super::kept::image_for;
use super::objects::if_made;
use crate::loader::Address;
use crate::sink::lock;
use crate::vulkan::api::{cast, extension, slice};
use crate::vulkan::device::Device;
use crate::vulkan::memory::{Memory, to_image};
use crate::wire::memory::Class;

/// Comes first, since another thread may be given the handle straight afterwards.
fn destroy(device: &Device, class: Class, name: u64, real: impl Fn()) {
    device.measure(|meter| meter.gpu.memory.destroy(class, name));
    real();
}

unsafe fn bind_sparse(memory: &Memory, info: &vk::BindSparseInfo) {
    // SAFETY: the game has passed it.
    let mut allocations = unsafe {
        let buffers = slice(info.p_buffer_binds, info.buffer_bind_count).iter().map(|it| (it.p_binds, it.bind_count));
        let opaque = slice(info.p_image_opaque_binds, info.image_opaque_bind_count).iter();
        let plain = buffers.chain(opaque.map(|it| (it.p_binds, it.bind_count))).flat_map(|it| slice(it.0, it.1));
        let tiles =
            slice(info.p_image_binds, info.image_bind_count).iter().flat_map(|it| slice(it.p_binds, it.bind_count));
        Vec::from_iter(plain.map(|bind| bind.memory).chain(tiles.map(|bind| bind.memory)))
    };
    allocations.dedup();
    allocations.into_iter().for_each(|allocation| memory.holds_parts(allocation));
}

table! { super::queues::END, hook;
    vkAllocateMemory(handle: vk::Device, info: *const vk::MemoryAllocateInfo, allocator: Address, made: *mut vk::DeviceMemory)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| meter.gpu.memory.allocated(&meter.gpu.vk, &*info, *made)) }
    vkFreeMemory(handle: vk::Device, memory: u64, allocator: Address)
    => { |device, real| destroy(device, Class::Allocation, memory, real) }
    vkMapMemory(handle: vk::Device, memory: u64, offset: u64, size: u64, flags: u32, found: Address)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| meter.gpu.memory.mapped(memory)) }
    vkMapMemory2 | vkMapMemory2KHR(handle: vk::Device, info: *const vk::MemoryMapInfoKHR, found: Address)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| meter.gpu.memory.mapped((*info).memory.as_raw())) }

    vkCreateBuffer(handle: vk::Device, info: *const vk::BufferCreateInfo, allocator: Address, made: *mut vk::Buffer)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| meter.gpu.memory.made_buffer(&meter.gpu.vk, *made)) }
    vkDestroyBuffer(handle: vk::Device, buffer: u64, allocator: Address)
    => { |device, real| destroy(device, Class::BoundBuffer, buffer, real) }
    vkBindBufferMemory(handle: vk::Device, buffer: u64, memory: u64, offset: u64) -> vk::Result
    => { |device, real| if_made(device, real(), |meter| meter.gpu.memory.bound(Class::BoundBuffer, buffer, memory, offset)) }
    vkBindBufferMemory2 | vkBindBufferMemory2KHR(handle: vk::Device, count: u32, infos: *const vk::BindBufferMemoryInfo)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| for info in slice(infos, count) {
        meter.gpu.memory.bound(Class::BoundBuffer, info.buffer.as_raw(), info.memory.as_raw(), info.memory_offset);
    })}

    vkCreateImage(handle: vk::Device, info: *const vk::ImageCreateInfo, allocator: Address, made: *mut vk::Image)
    -> vk::Result => { |device, _real, next| {
        let info = image_for(device, &*info);
        if_made(device, next(handle, &info, allocator, made), |meter| {
            meter.gpu.memory.made_image(&meter.gpu.vk, &info, *made);
            meter.kept.iter().for_each(|kept| lock(&kept.targets).add_image(*made, &info));
        })
    }}
    vkDestroyImage(handle: vk::Device, image: vk::Image, allocator: Address) => { |device, real| {
        device.keep(|kept| lock(&kept.targets).images.remove(&image));
        destroy(device, Class::Image, image.as_raw(), real)
    }}
    vkBindImageMemory(handle: vk::Device, image: u64, memory: u64, offset: u64) -> vk::Result
    => { |device, real| if_made(device, real(), |meter| meter.gpu.memory.bound(Class::Image, image, memory, offset)) }
    vkBindImageMemory2 | vkBindImageMemory2KHR(handle: vk::Device, count: u32, infos: *const vk::BindImageMemoryInfo)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| for info in slice(infos, count) {
        match extension::<vk::BindImagePlaneMemoryInfo>(info.p_next) {
            Some(_) => meter.gpu.memory.holds_parts(info.memory),
            None => meter.gpu.memory.bound(Class::Image, info.image.as_raw(), info.memory.as_raw(), info.memory_offset),
        }
    })}
    vkQueueBindSparse(queue: vk::Queue, count: u32, infos: *const vk::BindSparseInfo, fence: u64) -> vk::Result
    => { |device, real| if_made(device, real(), |meter| slice(infos, count).iter().for_each(|info| bind_sparse(&meter.gpu.memory, info))) }

    vkCopyMemoryToImage | vkCopyMemoryToImageEXT(handle: vk::Device, info: *const vk::CopyMemoryToImageInfoEXT)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| for part in slice((*info).p_regions, (*info).region_count) {
        meter.gpu.memory.upload(to_image(None, (*info).dst_image.as_raw(), part.image_extent, part.image_subresource));
    })}
}
