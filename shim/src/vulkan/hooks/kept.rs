//! The commands that are hooked only in a run that makes extra calls.

use ash::vk::{self, Handle};

use crate::loader::Address;
use crate::sink::lock;
use crate::vulkan::api::{cast, slice};
use crate::vulkan::device::Device;
use crate::vulkan::kept::Kept;
use crate::vulkan::kept::owned::Destroy;
use crate::vulkan::kept::targets::{Framebuffer, View, copyable};

type Allocator = *const vk::AllocationCallbacks<'static>;

fn if_kept(device: &Device, result: vk::Result, note: impl FnOnce(&Kept)) -> vk::Result {
    if result == vk::Result::SUCCESS {
        device.keep(note);
    }
    result
}

/// For an object that recipes and logs may still name.
pub(super) unsafe fn destroy_later(
    device: &Device,
    handle: impl Handle,
    allocator: Allocator,
    next: *const (),
    real: impl Fn(),
) {
    // SAFETY: the game's call is valid, and `next` is the function that it is for.
    let release =
        |kept: &Kept| unsafe { kept.release(handle, std::mem::transmute::<*const (), Destroy>(next), allocator) };
    device.keep(release).flatten().unwrap_or_else(real);
}

/// The image to make in place of the game's.
pub(super) unsafe fn image_for<'a>(device: &Device, info: &vk::ImageCreateInfo<'a>) -> vk::ImageCreateInfo<'a> {
    let kept = device.meter.as_ref().and_then(|meter| meter.kept.as_ref());
    // SAFETY: the game has passed it.
    kept.map_or(*info, |kept| unsafe { copyable(info, kept.copied_usages) })
}

table! { super::memory::END, hook;
    vkGetDeviceImageMemoryRequirements | vkGetDeviceImageMemoryRequirementsKHR
        (handle: vk::Device, info: *const vk::DeviceImageMemoryRequirements, found: Address)
    => { |device, _real, next| next(handle, &(*info).create_info(&image_for(device, &*(*info).p_create_info)), found) }
    vkGetSwapchainImagesKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, count: *mut u32, found: *mut vk::Image)
    -> vk::Result => { |device, real| if_kept(device, real(), |kept| {
        let targets = &mut *lock(&kept.targets);
        if let Some((image, handles)) = targets.swapchains.get_mut(&swapchain).filter(|_| !found.is_null()) {
            *handles = slice(found, *count).to_vec();
            targets.images.extend(handles.iter().map(|&handle| (handle, *image)));
        }
    })}

    vkCreateImageView(handle: vk::Device, info: *const vk::ImageViewCreateInfo, allocator: Address, made: *mut vk::ImageView)
    -> vk::Result => { |device, real| if_kept(device, real(), |kept| {
        let (vk::ImageViewCreateInfo { image, format, subresource_range: range, .. }, mut targets) = (*info, lock(&kept.targets));
        if targets.images.contains_key(&image) {
            targets.views.insert(*made, View { image, format, range });
        }
    })}
    vkDestroyImageView(handle: vk::Device, view: vk::ImageView, allocator: Address) => { |device, real| {
        device.keep(|kept| lock(&kept.targets).views.remove(&view));
        real()
    }}
    vkCreateFramebuffer(handle: vk::Device, info: *const vk::FramebufferCreateInfo, allocator: Address, made: *mut vk::Framebuffer)
    -> vk::Result => { |device, real| if_kept(device, real(), |kept| {
        let info = &*info;
        let count = if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) { 0 } else { info.attachment_count };
        let framebuffer = Framebuffer { views: slice(info.p_attachments, count).to_vec(), size: [info.width, info.height, info.layers] };
        lock(&kept.targets).framebuffers.insert(*made, framebuffer);
    })}
    vkDestroyFramebuffer(handle: vk::Device, framebuffer: vk::Framebuffer, allocator: Address) => { |device, real| {
        device.keep(|kept| lock(&kept.targets).framebuffers.remove(&framebuffer));
        real()
    }}

    vkCreatePipelineLayout(handle: vk::Device, info: Address, allocator: Address, made: *mut vk::PipelineLayout)
    -> vk::Result => { |device, real| if_kept(device, real(), |kept| kept.begin_holding(*made)) }
    vkDestroyPipelineLayout(handle: vk::Device, layout: vk::PipelineLayout, allocator: *const vk::AllocationCallbacks<'static>)
    => { |device, real, next| destroy_later(device, layout, allocator, next as _, real) }
    vkCreateDescriptorSetLayout(handle: vk::Device, info: Address, allocator: Address, made: *mut vk::DescriptorSetLayout)
    -> vk::Result => { |device, real| if_kept(device, real(), |kept| kept.begin_holding(*made)) }
    vkDestroyDescriptorSetLayout
        (handle: vk::Device, layout: vk::DescriptorSetLayout, allocator: *const vk::AllocationCallbacks<'static>)
    => { |device, real, next| destroy_later(device, layout, allocator, next as _, real) }
    vkCreateDescriptorUpdateTemplate | vkCreateDescriptorUpdateTemplateKHR
        (handle: vk::Device, info: *const vk::DescriptorUpdateTemplateCreateInfo, allocator: Address,
         made: *mut vk::DescriptorUpdateTemplate)
    -> vk::Result => { |device, real| if_kept(device, real(), |kept| kept.add_template(*made, &*info)) }
    vkDestroyDescriptorUpdateTemplate | vkDestroyDescriptorUpdateTemplateKHR
        (handle: vk::Device, template: vk::DescriptorUpdateTemplate, allocator: *const vk::AllocationCallbacks<'static>)
    => { |device, real, next| {
        device.keep(|kept| lock(&kept.objects).templates.remove(&template));
        destroy_later(device, template, allocator, next as _, real)
    }}
}
