//! The commands that make, name and destroy what fips keeps track of.
//!
//! An object is forgotten before it is destroyed, since another thread may be given its handle straight afterwards.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::commands::HAS_RECORDED;
use crate::loader::Address;
use crate::sink::{contain_always, lock};
use crate::vulkan::api::{cast, extension, slice, text};
use crate::vulkan::device::{CommandPool, DEVICES, Device, Meter};
use crate::vulkan::passes::RenderPass;
use crate::vulkan::programs::{self, Module};
use crate::vulkan::recorder::{RECORDERS, Recorder};
use crate::wire::{FrameKey, Nanos};

fn if_made(device: &Device, result: vk::Result, note: impl FnOnce(&Meter)) -> vk::Result {
    if result == vk::Result::SUCCESS {
        device.measure(note);
    }
    result
}

/// For command pools and buffers. Those made after a fault can still run secondaries that hold fips's queries.
fn always_if_made(device: &Device, result: vk::Result, note: impl FnOnce(&Meter)) -> vk::Result {
    if result == vk::Result::SUCCESS {
        device.maintain(note);
    }
    result
}

/// Gives `note` each object's share of the time. Some may have been made even if the call fails.
fn compile(device: &Device, count: u32, real: impl Fn() -> vk::Result, note: impl FnOnce(&Meter, Nanos)) -> vk::Result {
    let start = Nanos::now();
    let (result, took) = (real(), Nanos::now() - start);
    // The handles of a deferred call are written later.
    if result != vk::Result::OPERATION_DEFERRED_KHR {
        device.measure(|meter| {
            // A thread that only compiles holds up no frame but the first.
            if HAS_RECORDED.get() || meter.gpu.timeline.change(|frames| frames.current()) == FrameKey(0) {
                meter.gpu.timeline.compiled(took);
            }
            note(meter, Nanos(took.0 / u64::from(count.max(1))));
        });
    }
    result
}

type Parts<'a> = (&'a [vk::PipelineShaderStageCreateInfo<'a>], Option<&'a vk::PipelineLibraryCreateInfoKHR<'a>>);

unsafe fn create_pipelines<'a, T: 'a>(
    device: &Device,
    (count, infos, made): (u32, *const T, *mut vk::Pipeline),
    real: impl Fn() -> vk::Result,
    parts: impl Fn(&'a T) -> Parts<'a>,
) -> vk::Result {
    // SAFETY: the game has passed these, and the driver has written a handle or null for each.
    compile(device, count, real, |meter, took| unsafe {
        for (info, &handle) in slice(infos, count).iter().zip(slice(made, count)).filter(|made| !made.1.is_null()) {
            let (stages, libraries) = parts(info);
            let pipeline = programs::pipeline((&meter.programs, meter.gpu.timeline.sink), stages, libraries, took);
            lock(&meter.programs).pipelines.insert(handle, pipeline);
        }
    })
}

fn forget_buffers(buffers: impl IntoIterator<Item = vk::CommandBuffer>) {
    // SAFETY: the game is freeing them, so nothing uses them.
    buffers.into_iter().for_each(|buffer| drop(unsafe { RECORDERS.remove(buffer.as_raw()) }));
}

/// # Safety
/// The game is destroying the device or its instance.
pub unsafe fn forget_device(device: Arc<Device>) {
    // SAFETY: as the caller promises.
    unsafe { DEVICES.remove(device.key) };
    device.maintain(|meter| {
        meter.forget();
        lock(&meter.command_pools).drain().for_each(|(_, pool)| forget_buffers(pool.buffers));
    });
}

fn note_identifier(meter: &Meter, identifier: &vk::ShaderModuleIdentifierEXT, module: Option<Arc<Module>>) {
    let bytes = identifier.identifier_as_slice().to_vec();
    lock(&meter.programs).identifiers.extend(module.map(|module| (bytes, module)));
}

fn name(meter: &Meter, kind: vk::ObjectType, handle: u64, name: String) {
    lock(&meter.programs).name(meter.gpu.timeline.sink, kind, handle, name);
}

table! { super::commands::END, hook;
    vkDestroyDevice(handle: vk::Device, allocator: Address) => { |device, real| {
        device.maintain(Meter::destroy);
        forget_device(device.clone());
        real()
    }}

    vkCreateCommandPool(handle: vk::Device, info: *const vk::CommandPoolCreateInfo, allocator: Address, made: *mut vk::CommandPool)
    -> vk::Result => { |device, real| always_if_made(device, real(), |meter| {
        let is_untimeable = meter.is_group || (*info).flags.contains(vk::CommandPoolCreateFlags::PROTECTED);
        let pool = CommandPool { family: (*info).queue_family_index, is_untimeable, ..CommandPool::default() };
        lock(&meter.command_pools).insert(*made, pool);
    })}
    vkDestroyCommandPool(handle: vk::Device, pool: vk::CommandPool, allocator: Address) => { |device, real| {
        let known = device.maintain(|meter| lock(&meter.command_pools).remove(&pool)).flatten();
        forget_buffers(known.unwrap_or_default().buffers);
        real()
    }}
    vkFreeCommandBuffers(handle: vk::Device, pool: vk::CommandPool, count: u32, buffers: *const vk::CommandBuffer)
    => { |device, real| {
        let buffers = slice(buffers, count);
        device.maintain(|meter| {
            let mut pools = lock(&meter.command_pools);
            pools.get_mut(&pool).map(|pool| buffers.iter().for_each(|buffer| _ = pool.buffers.remove(buffer)))
        });
        forget_buffers(buffers.iter().copied());
        real()
    }}
    vkAllocateCommandBuffers(handle: vk::Device, info: *const vk::CommandBufferAllocateInfo, made: *mut vk::CommandBuffer)
    -> vk::Result => { |device, real| always_if_made(device, real(), |meter| {
        let (info, mut pools) = (&*info, lock(&meter.command_pools));
        let Some((pool, meter)) = pools.get_mut(&info.command_pool).zip(device.meter.as_ref()) else { return };
        for &buffer in slice(made, info.command_buffer_count) {
            let is_secondary = info.level == vk::CommandBufferLevel::SECONDARY;
            RECORDERS.replace(buffer.as_raw(), Recorder::new(device, meter, pool, buffer, is_secondary));
            pool.buffers.insert(buffer);
        }
    })}

    vkCreateShaderModule(handle: vk::Device, info: *const vk::ShaderModuleCreateInfo, allocator: Address, made: *mut vk::ShaderModule)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| {
        let module = Module::of(meter.gpu.timeline.sink, (*info).p_code, (*info).code_size);
        lock(&meter.programs).modules.insert(*made, module);
    })}
    vkDestroyShaderModule(handle: vk::Device, module: vk::ShaderModule, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.programs).modules.remove(&module));
        real()
    }}
    vkGetShaderModuleIdentifierEXT(handle: vk::Device, module: vk::ShaderModule, found: *mut vk::ShaderModuleIdentifierEXT)
    => { |device, real| {
        real();
        device.measure(|meter| {
            let module = lock(&meter.programs).modules.get(&module).cloned();
            note_identifier(meter, &*found, module);
        });
    }}
    vkGetShaderModuleCreateInfoIdentifierEXT
        (handle: vk::Device, info: *const vk::ShaderModuleCreateInfo, found: *mut vk::ShaderModuleIdentifierEXT)
    => { |device, real| {
        real();
        device.measure(|meter| {
            note_identifier(meter, &*found, Some(Module::of(meter.gpu.timeline.sink, (*info).p_code, (*info).code_size)))
        });
    }}

    vkCreateGraphicsPipelines
        (handle: vk::Device, cache: u64, count: u32, infos: *const vk::GraphicsPipelineCreateInfo, allocator: Address,
         made: *mut vk::Pipeline)
    -> vk::Result => { |device, real| create_pipelines(device, (count, infos, made), real, |info| {
        use vk::GraphicsPipelineLibraryFlagsEXT as Flags;
        let libraries = extension::<vk::PipelineLibraryCreateInfoKHR>(info.p_next);
        // The list of stages may be rubbish in a library of other state, and in a pipeline that only links libraries.
        let has_stages = match extension::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next) {
            Some(part) => part.flags.intersects(Flags::PRE_RASTERIZATION_SHADERS | Flags::FRAGMENT_SHADER),
            None => libraries.is_none_or(|given| given.library_count == 0),
        };
        (if has_stages { slice(info.p_stages, info.stage_count) } else { &[] }, libraries)
    })}
    vkCreateComputePipelines
        (handle: vk::Device, cache: u64, count: u32, infos: *const vk::ComputePipelineCreateInfo, allocator: Address,
         made: *mut vk::Pipeline)
    -> vk::Result => { |device, real| {
        create_pipelines(device, (count, infos, made), real, |info| (std::slice::from_ref(&info.stage), None))
    }}
    vkCreateRayTracingPipelinesKHR
        (handle: vk::Device, operation: u64, cache: u64, count: u32, infos: *const vk::RayTracingPipelineCreateInfoKHR,
         allocator: Address, made: *mut vk::Pipeline)
    -> vk::Result => { |device, real| create_pipelines(device, (count, infos, made), real, |info| {
        (slice(info.p_stages, info.stage_count), info.p_library_info.as_ref())
    })}
    vkCreateRayTracingPipelinesNV
        (handle: vk::Device, cache: u64, count: u32, infos: *const vk::RayTracingPipelineCreateInfoNV, allocator: Address,
         made: *mut vk::Pipeline)
    -> vk::Result => { |device, real| {
        create_pipelines(device, (count, infos, made), real, |info| (slice(info.p_stages, info.stage_count), None))
    }}
    vkDestroyPipeline(handle: vk::Device, pipeline: vk::Pipeline, allocator: Address) => { |device, real| {
        device.measure(|meter| meter.forget_pipeline(pipeline));
        real()
    }}
    vkCreateShadersEXT
        (handle: vk::Device, count: u32, infos: *const vk::ShaderCreateInfoEXT, allocator: Address, made: *mut vk::ShaderEXT)
    -> vk::Result => { |device, real| compile(device, count, real, |meter, took| {
        for (info, &object) in slice(infos, count).iter().zip(slice(made, count)).filter(|made| !made.1.is_null()) {
            let shader = programs::shader_object(meter.gpu.timeline.sink, info, took);
            lock(&meter.programs).objects.insert(object, shader);
        }
    })}
    vkDestroyShaderEXT(handle: vk::Device, object: vk::ShaderEXT, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.programs).objects.remove(&object));
        real()
    }}

    vkCreateRenderPass(handle: vk::Device, info: *const vk::RenderPassCreateInfo, allocator: Address, made: *mut vk::RenderPass)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| _ = lock(&meter.passes).insert(*made, RenderPass::of(&*info))) }
    vkCreateRenderPass2 | vkCreateRenderPass2KHR
        (handle: vk::Device, info: *const vk::RenderPassCreateInfo2, allocator: Address, made: *mut vk::RenderPass)
    -> vk::Result => { |device, real| {
        if_made(device, real(), |meter| _ = lock(&meter.passes).insert(*made, RenderPass::of_second_form(&*info)))
    }}
    vkDestroyRenderPass(handle: vk::Device, pass: vk::RenderPass, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.passes).remove(&pass));
        real()
    }}

    vkCreateQueryPool(handle: vk::Device, info: *const vk::QueryPoolCreateInfo, allocator: Address, made: *mut vk::QueryPool)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| {
        lock(&meter.statistics_pools).extend(((*info).query_type == vk::QueryType::PIPELINE_STATISTICS).then_some(*made));
    })}
    vkDestroyQueryPool(handle: vk::Device, pool: vk::QueryPool, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.statistics_pools).remove(&pool));
        real()
    }}

    vkCreateSwapchainKHR(handle: vk::Device, info: *const vk::SwapchainCreateInfoKHR, allocator: Address, made: *mut vk::SwapchainKHR)
    -> vk::Result => { |device, real, next| {
        let wider = device.measure(|meter| lock(meter.overlay.as_ref()?).widen(&meter.gpu, &*info, meter.is_group)).flatten();
        if_made(device, wider.as_ref().map_or_else(real, |wider| next(handle, wider, allocator, made)), |meter| {
            lock(&meter.surfaces).insert(*made, (*info).surface);
            meter.gpu.timeline.change(|frames| frames.expect_presents());
            meter.overlay.as_ref().zip(wider).map(|(overlay, info)| lock(overlay).add(&meter.gpu.vk, *made, &info));
        })
    }}
    vkDestroySwapchainKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.surfaces).remove(&swapchain));
        let overlay = device.meter.as_ref().and_then(|meter| Some((meter.overlay.as_ref()?, &meter.gpu.vk)));
        let release = overlay.and_then(|(overlay, vk)| contain_always(|| lock(overlay).remove(vk, swapchain))?);
        real();
        release.map(contain_always);
    }}

    vkSetDebugUtilsObjectNameEXT(handle: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT) -> vk::Result
    => { |device, real| {
        device.measure(|meter| name(meter, (*info).object_type, (*info).object_handle, text((*info).p_object_name)));
        real()
    }}
    vkDebugMarkerSetObjectNameEXT(handle: vk::Device, info: *const vk::DebugMarkerObjectNameInfoEXT) -> vk::Result
    => { |device, real| {
        // The two lists of types agree on modules and pipelines.
        let kind = vk::ObjectType::from_raw((*info).object_type.as_raw());
        device.measure(|meter| name(meter, kind, (*info).object, text((*info).p_object_name)));
        real()
    }}
}
