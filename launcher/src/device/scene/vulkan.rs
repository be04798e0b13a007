//! The scenes' renderer on Vulkan. It has no window, so each submit is a frame.

use std::ffi::CString;

use ash::prelude::VkResult;
use ash::vk;

use super::vulkan_device::{Device, Shape, name_of, refused};
use super::{Load, Renderer, vulkan_code};
use crate::ui::error::{Error, Result};

const SIZE: u32 = 256;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
/// The vertices in a unit of each load.
const VERTEX_UNIT: u32 = 384;
const STRIP: u32 = 4;

enum Step {
    Draw(usize, u32),
    Push(CString),
    Pop,
}

pub struct Vulkan {
    device: Device,
    debug: ash::ext::debug_utils::Device,
    layout: vk::PipelineLayout,
    image: vk::Image,
    view: vk::ImageView,
    buffer: vk::CommandBuffer,
    /// Each with the number of vertices in a unit of its work.
    programs: Vec<(vk::Pipeline, u32)>,
    /// What the next submit holds.
    steps: Vec<Step>,
    clears: bool,
}

pub fn open() -> Result<Vulkan> {
    Vulkan::new(Device::open(&[])?).map_err(refused)
}

fn whole_image() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1)
}

impl Vulkan {
    fn new(device: Device) -> VkResult<Self> {
        let (call, extent) = (&device.call, vk::Extent3D { width: SIZE, height: SIZE, depth: 1 });
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(FORMAT).extent(extent);
        let info = info.mip_levels(1).array_layers(1).samples(vk::SampleCountFlags::TYPE_1);
        let pool = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        // SAFETY: here and below, each object is this device's, is made before its use, and is never destroyed. One thread
        // uses them, and waits for each submit.
        unsafe {
            let image = call.create_image(&info.usage(vk::ImageUsageFlags::COLOR_ATTACHMENT), None)?;
            let needs = call.get_image_memory_requirements(image);
            // Drivers list the fastest memory first.
            let memory = vk::MemoryAllocateInfo::default().memory_type_index(needs.memory_type_bits.trailing_zeros());
            call.bind_image_memory(image, call.allocate_memory(&memory.allocation_size(needs.size), None)?, 0)?;
            let view = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let view = call.create_image_view(&view.format(FORMAT).subresource_range(whole_image()), None)?;
            let pool = call.create_command_pool(&pool.queue_family_index(device.family), None)?;
            let buffers = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let buffer = call.allocate_command_buffers(&buffers)?[0];
            let layout = call.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default(), None)?;
            let debug = ash::ext::debug_utils::Device::new(&device.instance, call);
            Ok(Self {
                device,
                debug,
                layout,
                image,
                view,
                buffer,
                programs: Vec::new(),
                steps: Vec::new(),
                clears: false,
            })
        }
    }

    fn pipeline(&self, label: &str, [vertex, fragment]: [Vec<u32>; 2]) -> VkResult<vk::Pipeline> {
        // A program's id comes from its code and constants, and a twin needs one of its own.
        let (number, entries) = (self.programs.len().to_ne_bytes(), [vk::SpecializationMapEntry::default().size(4)]);
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&number);
        let stages = [
            self.device.stage(vk::ShaderStageFlags::VERTEX, &vertex, c"main")?.specialization_info(&constants),
            self.device.stage(vk::ShaderStageFlags::FRAGMENT, &fragment, c"main")?,
        ];
        // Blending keeps a GPU from skipping pixels that a later strip covers.
        let shape = Shape {
            topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
            colours: vec![FORMAT],
            blends: true,
            ..Shape::default()
        };
        let info = vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(self.layout);
        let (pipeline, name) = (self.device.graphics_pipeline(info, &shape)?, CString::new(label).unwrap_or_default());
        let name = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(pipeline).object_name(&name);
        // SAFETY: see `new`.
        unsafe { self.debug.set_debug_utils_object_name(&name) }.map(|()| pipeline)
    }

    fn submit(&mut self) -> VkResult<()> {
        let (call, buffer, layout) = (&self.device.call, self.buffer, vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL);
        let area = vk::Rect2D::from(vk::Extent2D { width: SIZE, height: SIZE });
        let load = if std::mem::take(&mut self.clears) {
            vk::AttachmentLoadOp::CLEAR
        } else {
            vk::AttachmentLoadOp::DONT_CARE
        };
        let target = [vk::RenderingAttachmentInfo::default().image_view(self.view).image_layout(layout).load_op(load)];
        let barrier =
            vk::ImageMemoryBarrier::default().image(self.image).new_layout(layout).subresource_range(whole_image());
        let barrier = barrier.dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let (all, once) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: see `new`. The shaders read no vertex data.
        unsafe {
            call.begin_command_buffer(buffer, &vk::CommandBufferBeginInfo::default().flags(once))?;
            call.cmd_pipeline_barrier(buffer, all, all, vk::DependencyFlags::empty(), &[], &[], &[barrier]);
            call.cmd_begin_rendering(
                buffer,
                &vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(&target),
            );
            call.cmd_set_viewport(buffer, 0, &[vk::Viewport::default().width(SIZE as f32).height(SIZE as f32)]);
            call.cmd_set_scissor(buffer, 0, &[area]);
            for step in self.steps.drain(..) {
                match step {
                    Step::Draw(program, amount) => {
                        let (pipeline, vertices) = self.programs[program];
                        call.cmd_bind_pipeline(buffer, vk::PipelineBindPoint::GRAPHICS, pipeline);
                        call.cmd_draw(buffer, vertices, amount, 0, 0);
                    }
                    Step::Push(name) => self
                        .debug
                        .cmd_begin_debug_utils_label(buffer, &vk::DebugUtilsLabelEXT::default().label_name(&name)),
                    Step::Pop => self.debug.cmd_end_debug_utils_label(buffer),
                }
            }
            call.cmd_end_rendering(buffer);
            call.end_command_buffer(buffer)?;
            let queue = call.get_device_queue(self.device.family, 0);
            call.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&[buffer])], vk::Fence::null())?;
            call.queue_wait_idle(queue)
        }
    }
}

impl Renderer for Vulkan {
    fn name(&self) -> String {
        name_of(&self.device.properties)
    }

    fn program(&mut self, label: &str, load: Load) -> Result<usize> {
        let unwritten =
            |error| Error::new(format!("cannot write the shader \"{label}\": {error}"), "please report this");
        let pipeline = self.pipeline(label, vulkan_code::shaders(load).map_err(unwritten)?).map_err(refused)?;
        self.programs.push((pipeline, if let Load::Vertex(_) = load { VERTEX_UNIT } else { STRIP }));
        Ok(self.programs.len() - 1)
    }

    fn draw(&mut self, program: usize, amount: u32) {
        self.steps.push(Step::Draw(program, amount));
    }

    fn clear(&mut self) {
        self.clears = true;
    }

    fn push_scope(&mut self, name: &str) {
        self.steps.push(Step::Push(CString::new(name).unwrap_or_default()));
    }

    fn pop_scope(&mut self) {
        self.steps.push(Step::Pop);
    }

    fn finish(&mut self) {
        if !self.steps.is_empty()
            && let Err(result) = self.submit()
        {
            // No time that the scene printed after this would be true.
            eprintln!("fips: {}", refused(result).cause);
            std::process::exit(1);
        }
    }

    fn present(&mut self) {
        self.finish();
    }
}
