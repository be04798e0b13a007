//! The commands that give shaders their inputs. Beside copies, they matter only to a driver whose queries depend on the
//! state for drawing.

use ash::vk;

use crate::loader::Address;
use crate::vulkan::api::cast;
use crate::vulkan::recorder::Recorder;

macro_rules! input_hook {
    ($name:ident $arguments:tt [] { $is_for_draws:expr }) => {
        quick_hook!($name $arguments |recorder| (recorder.note_inputs($is_for_draws), true).1, recorder.note_inputs($is_for_draws));
    };
}

table! { super::work::END, input_hook;
    vkCmdPushConstants(layout: u64, stages: vk::ShaderStageFlags, offset: u32, size: u32, values: Address)
    => { stages != vk::ShaderStageFlags::COMPUTE }
    vkCmdBindDescriptorSets
        (point: vk::PipelineBindPoint, layout: u64, first: u32, count: u32, sets: Address, offset_count: u32, offsets: Address)
    => { point == vk::PipelineBindPoint::GRAPHICS }
    vkCmdPushDescriptorSet | vkCmdPushDescriptorSetKHR
        (point: vk::PipelineBindPoint, layout: u64, set: u32, count: u32, writes: Address)
    => { point == vk::PipelineBindPoint::GRAPHICS }
    // Only the template says what they are for.
    vkCmdPushDescriptorSetWithTemplate | vkCmdPushDescriptorSetWithTemplateKHR
        (template: u64, layout: u64, set: u32, data: Address) => { true }
}
