//! A Vulkan 1.3 device with no window, for the scenes and for `fips shaders`. What is made on it lives until the process ends.

use std::ffi::CStr;

use ash::prelude::VkResult;
use ash::vk;

use super::DEVICE_VARIABLE;
use crate::ui::error::{Error, Result};

pub struct Device {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub call: ash::Device,
    /// One that can draw.
    pub family: u32,
    pub extensions: Vec<&'static CStr>,
}

pub fn refused(result: vk::Result) -> Error {
    Error::new(
        format!("the Vulkan driver gave {result:?}"),
        "check that vulkaninfo works; if it does, please report this",
    )
}

fn open_instance() -> Result<ash::Instance> {
    let missing = |error| {
        Error::new(
            format!("cannot load Vulkan: {error}"),
            "install its loader and a driver: libvulkan1 and mesa-vulkan-drivers on Debian",
        )
    };
    let application = vk::ApplicationInfo::default().engine_name(c"fips").api_version(vk::API_VERSION_1_3);
    // The loader itself provides it.
    let extensions = [vk::EXT_DEBUG_UTILS_NAME.as_ptr()];
    let info = vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&extensions);
    // SAFETY: the function has this type in every loader, and the library is never closed.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new("libvulkan.so.1").map_err(missing)?));
        let get_instance_proc_addr = *library.get("vkGetInstanceProcAddr").map_err(missing)?;
        ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
            .create_instance(&info, None)
            .map_err(refused)
    }
}

fn list(instance: &ash::Instance) -> Vec<(vk::PhysicalDevice, vk::PhysicalDeviceProperties)> {
    // SAFETY: the instance is alive, and the devices are its own.
    unsafe {
        let devices = instance.enumerate_physical_devices().unwrap_or_default();
        devices.into_iter().map(|device| (device, instance.get_physical_device_properties(device))).collect()
    }
}

pub fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

/// Each device's name, by its number.
pub fn devices() -> Vec<String> {
    open_instance()
        .map(|instance| list(&instance).iter().map(|device| name_of(&device.1)).collect())
        .unwrap_or_default()
}

impl Device {
    /// It gets those of `wanted` that it has, and every feature but those that add checks to a shader.
    pub fn open(wanted: &[&'static CStr]) -> Result<Self> {
        let instance = open_instance()?;
        let number = std::env::var(DEVICE_VARIABLE).ok().and_then(|number| number.parse().ok()).unwrap_or(0);
        let hint = "`fips doctor --api vulkan` lists the devices; vulkaninfo says more";
        let &(physical, properties) = list(&instance)
            .get(number)
            .ok_or_else(|| Error::new(format!("there is no Vulkan device {number}"), hint))?;
        if properties.api_version < vk::API_VERSION_1_3 {
            let cause = format!("{} lacks Vulkan 1.3, which this command needs", name_of(&properties));
            return Err(Error::new(cause, "update the driver; fips profiles games on any version"));
        }
        // SAFETY: the physical device is the instance's, and it has Vulkan 1.3.
        unsafe {
            let offered = instance.enumerate_device_extension_properties(physical).map_err(refused)?;
            let is_offered = |name: &&CStr| offered.iter().any(|each| each.extension_name_as_c_str() == Ok(name));
            let extensions: Vec<_> = wanted.iter().copied().filter(is_offered).collect();
            let (call, family) = create(&instance, physical, &extensions).map_err(refused)?;
            Ok(Self { instance, physical, properties, call, family, extensions })
        }
    }

    pub fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        code: &[u32],
        entry_point: &'static CStr,
    ) -> VkResult<vk::PipelineShaderStageCreateInfo<'static>> {
        // SAFETY: the driver copies the code. Code that is not valid may crash it, which is why this runs in a child.
        let module =
            unsafe { self.call.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }?;
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(entry_point))
    }

    /// Completes `info`, which has its stages and layout, with plain state. The viewport and the scissor are dynamic.
    pub fn graphics_pipeline(&self, info: vk::GraphicsPipelineCreateInfo, shape: &Shape) -> VkResult<vk::Pipeline> {
        let bindings = [vk::VertexInputBindingDescription::default().stride(16 * shape.attributes.len() as u32)];
        let input = vk::PipelineVertexInputStateCreateInfo::default().vertex_attribute_descriptions(&shape.attributes);
        let input = if shape.attributes.is_empty() { input } else { input.vertex_binding_descriptions(&bindings) };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(shape.topology);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let blend = vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(shape.blends)
            .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
            .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let blends = vec![blend; shape.colours.len()];
        let blends = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true).depth_write_enable(true);
        let depth = depth.depth_compare_op(vk::CompareOp::LESS);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let mut targets = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&shape.colours)
            .depth_attachment_format(shape.depth);
        let info = info
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&patches)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blends)
            .depth_stencil_state(&depth)
            .dynamic_state(&dynamic)
            .push_next(&mut targets);
        // SAFETY: all that `info` points to outlives the call.
        let made = unsafe { self.call.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        made.map(|pipelines| pipelines[0]).map_err(|failure| failure.1)
    }
}

/// What a graphics pipeline reads and writes.
#[derive(Default)]
pub struct Shape {
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
    pub topology: vk::PrimitiveTopology,
    pub colours: Vec<vk::Format>,
    pub blends: bool,
    pub depth: vk::Format,
}

unsafe fn create(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    extensions: &[&CStr],
) -> VkResult<(ash::Device, u32)> {
    let (mut one, mut two) =
        (vk::PhysicalDeviceVulkan11Features::default(), vk::PhysicalDeviceVulkan12Features::default());
    let mut three = vk::PhysicalDeviceVulkan13Features::default();
    let mut executables =
        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
    let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true).task_shader(true);
    // SAFETY: as the caller promises.
    unsafe {
        let mut asked =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut one).push_next(&mut two).push_next(&mut three);
        instance.get_physical_device_features2(physical, &mut asked);
        let features = asked.features.robust_buffer_access(false);
        (one.p_next, two.p_next, three.p_next) = Default::default();
        three.robust_image_access = vk::FALSE;

        let families = instance.get_physical_device_queue_family_properties(physical);
        let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
        let family = family.ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT)? as u32;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        info = info.enabled_features(&features).push_next(&mut one).push_next(&mut two).push_next(&mut three);
        if extensions.contains(&vk::KHR_PIPELINE_EXECUTABLE_PROPERTIES_NAME) {
            info = info.push_next(&mut executables);
        }
        if extensions.contains(&vk::EXT_MESH_SHADER_NAME) {
            info = info.push_next(&mut mesh);
        }
        Ok((instance.create_device(physical, &info, None)?, family))
    }
}
