//! The commands that give shaders their inputs. A game makes many of these calls, so they are hooked only on a driver
//! whose queries depend on the state for drawing.

use ash::vk;

use super::commands::record;
use crate::loader::Address;
use crate::vulkan::api::cast;
use crate::vulkan::device::Device;
use crate::vulkan::recorder::Recorder;

type Buffer = vk::CommandBuffer;

unsafe fn give(buffer: Buffer, is_for_draws: bool, real: impl Fn()) {
    if is_for_draws {
        // SAFETY: the game is recording into it.
        unsafe { record(buffer, Recorder::note_draw_inputs) };
    }
    real()
}

table! { super::queues::END, hook;
    vkCmdPushConstants(buffer: Buffer, layout: u64, stages: vk::ShaderStageFlags, offset: u32, size: u32, values: Address)
    => { |_device, real| give(buffer, stages != vk::ShaderStageFlags::COMPUTE, real) }
    vkCmdBindDescriptorSets
        (buffer: Buffer, point: vk::PipelineBindPoint, layout: u64, first: u32, count: u32, sets: Address,
         offset_count: u32, offsets: Address)
    => { |_device, real| give(buffer, point == vk::PipelineBindPoint::GRAPHICS, real) }
    vkCmdPushDescriptorSet | vkCmdPushDescriptorSetKHR
        (buffer: Buffer, point: vk::PipelineBindPoint, layout: u64, set: u32, count: u32, writes: Address)
    => { |_device, real| give(buffer, point == vk::PipelineBindPoint::GRAPHICS, real) }
    // Only the template says what they are for.
    vkCmdPushDescriptorSetWithTemplate | vkCmdPushDescriptorSetWithTemplateKHR
        (buffer: Buffer, template: u64, layout: u64, set: u32, data: Address)
    => { |_device, real| give(buffer, true, real) }
}
