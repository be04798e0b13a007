//! Copies the overlay's panel into a swapchain's image, between the game's last work on it and its present.

use std::collections::HashMap;
use std::ptr::null;

use ash::vk::{self, PipelineStageFlags as Stages};

use super::api::{Vk, cast, created, listed, slice};
use super::flight::SubmitSlot;
use super::gpu::Gpu;
use crate::core::panel::Picture;
use crate::wire::Nanos;
use crate::wire::overlay::Panel;

/// More than any swapchain has images in flight.
const MAX_COPIES: usize = 16;
const LAST_WAIT: Nanos = Nanos::from_millis(3_000);

/// Turns a pixel's red, green and blue into an image's word.
type Packing = fn([u32; 3]) -> u32;

pub struct Overlay {
    physical: vk::PhysicalDevice,
    surface_limits: vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR,
    images: vk::PFN_vkGetSwapchainImagesKHR,
    picture: Picture,
    swapchains: HashMap<vk::SwapchainKHR, Swapchain>,
}

struct Swapchain {
    size: [u32; 2],
    packing: Packing,
    /// A present waits for its image's semaphore, which is free again once the game has that image back.
    images: Vec<(vk::Image, vk::Semaphore)>,
    copies: Vec<PanelCopy>,
}

struct PanelCopy {
    family: u32,
    slot: SubmitSlot,
    holds: Option<Panel>,
    is_submitted: bool,
}

fn packing(info: &vk::SwapchainCreateInfoKHR) -> Option<Packing> {
    use vk::Format as F;
    fn ten_bits(channels: [u32; 3]) -> u32 {
        channels.iter().fold(3, |word, byte| word << 10 | byte << 2 | byte >> 6)
    }
    Some(match info.image_format {
        _ if info.image_color_space != vk::ColorSpaceKHR::SRGB_NONLINEAR => return None,
        F::B8G8R8A8_UNORM | F::B8G8R8A8_SRGB => |[red, green, blue]| 0xff << 24 | red << 16 | green << 8 | blue,
        F::R8G8B8A8_UNORM | F::R8G8B8A8_SRGB | F::A8B8G8R8_UNORM_PACK32 | F::A8B8G8R8_SRGB_PACK32 => {
            |[red, green, blue]| 0xff << 24 | blue << 16 | green << 8 | red
        }
        F::A2R10G10B10_UNORM_PACK32 => ten_bits,
        F::A2B10G10R10_UNORM_PACK32 => |[red, green, blue]| ten_bits([blue, green, red]),
        _ => return None,
    })
}

impl Overlay {
    /// `None` for a device that cannot present.
    pub fn new(
        physical: vk::PhysicalDevice,
        surface_limits: vk::PFN_vkVoidFunction,
        images: vk::PFN_vkVoidFunction,
    ) -> Option<Self> {
        // SAFETY: each was found by the name of its type.
        let (surface_limits, images) = unsafe { (cast(surface_limits?), cast(images?)) };
        Some(Self { physical, surface_limits, images, picture: Picture::default(), swapchains: HashMap::new() })
    }

    /// The swapchain to make in place of the game's, whose images can be copied to. `None` if the panel cannot go there.
    pub fn widen<'a>(
        &self,
        gpu: &Gpu,
        info: &vk::SwapchainCreateInfoKHR<'a>,
        is_group: bool,
    ) -> Option<vk::SwapchainCreateInfoKHR<'a>> {
        use vk::PresentModeKHR as Mode;
        // SAFETY: the surface is the game's, and alive during its call.
        let limits = created(|limits| unsafe { (self.surface_limits)(self.physical, info.surface, limits) });
        let usage = vk::ImageUsageFlags::TRANSFER_DST;
        let is_special = is_group
            || info.flags.contains(vk::SwapchainCreateFlagsKHR::PROTECTED)
            || [Mode::SHARED_DEMAND_REFRESH, Mode::SHARED_CONTINUOUS_REFRESH].contains(&info.present_mode);
        let obstacle = match limits? {
            _ if packing(info).is_none() => "the game's swapchain is HDR, or has neither 8 nor 10 bits a colour",
            _ if is_special => "the game's swapchain is protected, shared with the display or spread over several GPUs",
            limits if !limits.supported_usage_flags.contains(usage) => "the driver cannot copy to this window",
            _ => return Some(info.image_usage(info.image_usage | usage)),
        };
        gpu.timeline.sink.cannot_draw_overlay(obstacle);
        None
    }

    pub fn add(&mut self, vk: &Vk, handle: vk::SwapchainKHR, info: &vk::SwapchainCreateInfoKHR) -> Option<()> {
        // SAFETY: the swapchain has just been made.
        let images = listed(|count, list| _ = unsafe { (self.images)(vk.device, handle, count, list) });
        let images = images.into_iter().map(|image| (image, vk::Semaphore::null())).collect();
        let size = [info.image_extent.width, info.image_extent.height];
        self.swapchains.insert(handle, Swapchain { size, packing: packing(info)?, images, copies: Vec::new() });
        Some(())
    }

    /// Comes before the swapchain is destroyed, since fips's copy follows all that the game has waited for. Returns what
    /// to do afterwards, when no present is left to wait for a semaphore.
    pub fn remove<'a>(&mut self, vk: &'a Vk, handle: vk::SwapchainKHR) -> Option<impl FnOnce() + use<'a>> {
        let Swapchain { images, copies, .. } = self.swapchains.remove(&handle)?;
        for copy in copies {
            if copy.is_submitted {
                // SAFETY: the device is alive during the game's call.
                let _ = unsafe { (vk.call.wait_for_fences)(vk.device, 1, &copy.slot.fence, vk::TRUE, LAST_WAIT.0) };
            }
            copy.slot.destroy(vk);
        }
        // SAFETY: as above.
        Some(move || images.iter().for_each(|image| unsafe { (vk.call.destroy_semaphore)(vk.device, image.1, null()) }))
    }

    /// Submits the copy, which waits for what the present would have. Returns what the present must wait for instead.
    ///
    /// # Safety
    /// These are the arguments of the game's call.
    pub unsafe fn draw(
        &mut self,
        gpu: &Gpu,
        (queue, family): (vk::Queue, u32),
        present: &vk::PresentInfoKHR,
    ) -> Option<vk::Semaphore> {
        let (sink, vk) = (gpu.timeline.sink, &gpu.vk);
        // SAFETY: as the caller promises.
        let (handle, index, waits) = unsafe {
            let count = present.swapchain_count;
            let waits = slice(present.p_wait_semaphores, present.wait_semaphore_count);
            (slice(present.p_swapchains, count).first()?, *slice(present.p_image_indices, count).first()?, waits)
        };
        let swapchain = self.swapchains.get_mut(handle)?;
        let (panel, place) = self.picture.update(sink, sink.requests().overlay?.panel, swapchain.size)?;
        if !gpu.family(family).copies_pixels {
            sink.cannot_draw_overlay("the game presents from a queue that neither draws nor computes");
            return None;
        }
        let (image, copied) = swapchain.images.get_mut(index as usize)?;
        if *copied == vk::Semaphore::null() {
            // SAFETY: the device is alive during the game's call.
            *copied =
                created(|made| unsafe { (vk.call.create_semaphore)(vk.device, &Default::default(), null(), made) })?;
        }
        let copy = free_copy(vk, &mut swapchain.copies, family)?;
        if copy.holds.take() != Some(panel) {
            let pack = |pixel: &[u8]| u64::from((swapchain.packing)([pixel[0], pixel[1], pixel[2]].map(u32::from)));
            let rows = self.picture.pixels().rchunks_exact(4 * panel.size[0].max(1) as usize);
            let pairs = rows.flat_map(|row| row.chunks_exact(8)).map(|pair| pack(&pair[4..]) << 32 | pack(pair));
            copy.slot.fill(vk, self.picture.pixels().len().div_ceil(8), pairs)?;
        }
        copy.holds = Some(panel);
        let commands = [record_copy(vk, &mut copy.slot, *image, place, panel.size)?];
        let (stages, signals) = (vec![Stages::TRANSFER; waits.len()], [*copied]);
        let batch = vk::SubmitInfo::default().wait_semaphores(waits).wait_dst_stage_mask(&stages);
        let batch = batch.command_buffers(&commands).signal_semaphores(&signals);
        // SAFETY: the game's call keeps the queue to this thread.
        unsafe { (vk.call.submit)(queue, 1, &batch, copy.slot.fence) }.result().ok()?;
        copy.is_submitted = true;
        Some(*copied)
    }
}

/// It never waits for one.
fn free_copy<'a>(vk: &Vk, copies: &'a mut Vec<PanelCopy>, family: u32) -> Option<&'a mut PanelCopy> {
    // SAFETY: the device is alive during the game's call.
    let is_done =
        |copy: &PanelCopy| unsafe { (vk.call.fence_status)(vk.device, copy.slot.fence) } == vk::Result::SUCCESS;
    let free = copies.iter().position(|copy| copy.family == family && (!copy.is_submitted || is_done(copy)));
    if free.is_none() && copies.len() < MAX_COPIES {
        copies.push(PanelCopy { family, slot: SubmitSlot::new(vk, family)?, holds: None, is_submitted: false });
        return copies.last_mut();
    }
    let copy = &mut copies[free?];
    copy.slot.reset(vk);
    copy.is_submitted = false;
    Some(copy)
}

fn record_copy(
    vk: &Vk,
    slot: &mut SubmitSlot,
    image: vk::Image,
    [x, y]: [u32; 2],
    [width, height]: [u32; 2],
) -> Option<vk::CommandBuffer> {
    use vk::{AccessFlags as Access, ImageLayout as Layout};
    let (source, colour) = (slot.buffer()?, vk::ImageAspectFlags::COLOR);
    let region = vk::BufferImageCopy::default()
        .image_subresource(vk::ImageSubresourceLayers::default().aspect_mask(colour).layer_count(1))
        .image_offset(vk::Offset3D { x: x as i32, y: y as i32, z: 0 })
        .image_extent(vk::Extent3D { width, height, depth: 1 });
    let presentable = (Stages::ALL_COMMANDS, Access::MEMORY_READ | Access::MEMORY_WRITE, Layout::PRESENT_SRC_KHR);
    let writable = (Stages::TRANSFER, Access::TRANSFER_WRITE, Layout::TRANSFER_DST_OPTIMAL);
    // SAFETY: the image is about to be presented from this queue, and the region lies inside it and the buffer.
    slot.record(vk, |buffer| unsafe {
        let change = |from: (Stages, Access, Layout), to: (Stages, Access, Layout)| {
            let barrier = vk::ImageMemoryBarrier {
                src_access_mask: from.1,
                dst_access_mask: to.1,
                old_layout: from.2,
                new_layout: to.2,
                src_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
                dst_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
                image,
                subresource_range: vk::ImageSubresourceRange::default()
                    .aspect_mask(colour)
                    .level_count(1)
                    .layer_count(1),
                ..Default::default()
            };
            (vk.call.barrier)(buffer, from.0, to.0, vk::DependencyFlags::empty(), 0, null(), 0, null(), 1, &barrier);
        };
        change(presentable, writable);
        (vk.call.copy_to_image)(buffer, source, image, writable.2, 1, &region);
        change(writable, presentable);
    })
}
