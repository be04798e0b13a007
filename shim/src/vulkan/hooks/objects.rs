//! The commands that make, name and destroy what fips keeps track of.
//!
//! An object is forgotten before it is destroyed, since another thread may be given its handle straight afterwards.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::buffers::HAS_RECORDED;
use super::kept::destroy_later;
use crate::loader::Address;
use crate::sink::{contain_always, lock};
use crate::vulkan::api::{cast, extension, slice, text};
use crate::vulkan::binaries;
use crate::vulkan::device::{CommandPool, DEVICES, Device, Meter};
use crate::vulkan::habit::Habits;
use crate::vulkan::kept::Kept;
use crate::vulkan::kept::code::Code;
use crate::vulkan::kept::targets::{Image, Pass};
use crate::vulkan::passes::RenderPass;
use crate::vulkan::programs::{self, Module};
use crate::vulkan::recorder::{RECORDERS, Recorder};
use crate::wire::{FrameKey, Nanos};

pub(super) fn if_made(device: &Device, result: vk::Result, note: impl FnOnce(&Meter)) -> vk::Result {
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
    keep: unsafe fn(&Kept, vk::Pipeline, &T),
    parts: impl Fn(&'a T) -> Parts<'a>,
) -> vk::Result {
    // SAFETY: the game has passed these, and the driver has written a handle or null for each.
    compile(device, count, real, |meter, took| unsafe {
        for (info, &handle) in slice(infos, count).iter().zip(slice(made, count)).filter(|made| !made.1.is_null()) {
            let (stages, libraries) = parts(info);
            let next = (*std::ptr::from_ref(info).cast::<vk::BaseInStructure>()).p_next.cast();
            let binaries = lock(&meter.programs).binaries.key_of(next);
            let pipeline =
                programs::pipeline((&meter.programs, meter.gpu.timeline.sink), stages, libraries, binaries, took);
            lock(&meter.programs).pipelines.insert(handle, pipeline);
            meter.kept.iter().for_each(|kept| keep(kept, handle, info));
        }
    })
}

fn forget_buffer(buffer: vk::CommandBuffer) -> Option<Recorder> {
    // SAFETY: the game is freeing it, so nothing uses it.
    unsafe { RECORDERS.remove(buffer.as_raw()) }
}

fn learn_habits(device: &Device, freed: &[Recorder], of: impl FnOnce(&Meter, &dyn Fn(&mut Habits))) {
    device.measure(|meter| {
        let frame = meter.gpu.timeline.change(|frames| frames.current());
        of(meter, &|habits| freed.iter().for_each(|recorder| recorder.note_freed(habits, frame)));
    });
}

/// # Safety
/// The game is destroying the device or its instance.
pub unsafe fn forget_device(device: Arc<Device>) {
    // SAFETY: as the caller promises.
    unsafe { DEVICES.remove(device.key) };
    device.maintain(|meter| {
        meter.forget();
        lock(&meter.command_pools)
            .drain()
            .flat_map(|(_, pool)| pool.buffers)
            .for_each(|buffer| drop(forget_buffer(buffer)));
    });
}

fn note_identifier(meter: &Meter, identifier: &vk::ShaderModuleIdentifierEXT, module: Option<Arc<Module>>) {
    let (Some(module), bytes) = (module, identifier.identifier_as_slice()) else { return };
    module.set_identifier(meter.gpu.timeline.sink, bytes);
    lock(&meter.programs).identifiers.insert(bytes.to_vec(), module);
}

fn add_pass(meter: &Meter, handle: vk::RenderPass, pass: RenderPass, in_full: impl FnOnce(&RenderPass) -> Pass) {
    if let Some(kept) = &meter.kept {
        lock(&kept.targets).passes.insert(handle, in_full(&pass).into());
        kept.begin_holding(handle);
    }
    lock(&meter.passes).insert(handle, pass);
}

fn name(meter: &Meter, kind: vk::ObjectType, handle: u64, name: String) {
    meter.gpu.memory.label(kind, handle, &name);
    lock(&meter.programs).name(meter.gpu.timeline.sink, kind, handle, name);
}

table! { super::buffers::END, hook;
    vkDestroyDevice(handle: vk::Device, allocator: Address) => { |device, real| {
        device.maintain(Meter::destroy);
        // Its command buffers' logs and its recipes may hold objects that the game has destroyed.
        let meter = device.meter.clone();
        forget_device(device.clone());
        meter.iter().flat_map(|meter| &meter.kept).for_each(Kept::close);
        real()
    }}

    vkCreateCommandPool(handle: vk::Device, info: *const vk::CommandPoolCreateInfo, allocator: Address, made: *mut vk::CommandPool)
    -> vk::Result => { |device, real| always_if_made(device, real(), |meter| {
        let is_untimeable = meter.is_group || (*info).flags.contains(vk::CommandPoolCreateFlags::PROTECTED);
        let (family, habits) = ((*info).queue_family_index, *lock(&meter.habits));
        let pool = CommandPool { family, is_untimeable, habits, ..CommandPool::default() };
        lock(&meter.command_pools).insert(*made, pool);
    })}
    vkDestroyCommandPool(handle: vk::Device, pool: vk::CommandPool, allocator: Address) => { |device, real| {
        let known = device.maintain(|meter| lock(&meter.command_pools).remove(&pool)).flatten();
        let freed = Vec::from_iter(known.unwrap_or_default().buffers.into_iter().filter_map(forget_buffer));
        learn_habits(device, &freed, |meter, learn| learn(&mut lock(&meter.habits)));
        real()
    }}
    vkFreeCommandBuffers(handle: vk::Device, pool: vk::CommandPool, count: u32, buffers: *const vk::CommandBuffer)
    => { |device, real| {
        let buffers = slice(buffers, count);
        device.maintain(|meter| {
            let mut pools = lock(&meter.command_pools);
            pools.get_mut(&pool).map(|pool| buffers.iter().for_each(|buffer| _ = pool.buffers.remove(buffer)))
        });
        let mut freed = Vec::from_iter(buffers.iter().copied().filter_map(forget_buffer));
        freed.iter_mut().for_each(Recorder::free_copy);
        learn_habits(device, &freed, |meter, learn| _ = lock(&meter.command_pools).get_mut(&pool).map(|pool| learn(&mut pool.habits)));
        real()
    }}
    vkAllocateCommandBuffers(handle: vk::Device, info: *const vk::CommandBufferAllocateInfo, made: *mut vk::CommandBuffer)
    -> vk::Result => { |device, real| always_if_made(device, real(), |meter| {
        let (info, mut pools) = (&*info, lock(&meter.command_pools));
        let Some((pool, meter)) = pools.get_mut(&info.command_pool).zip(device.meter.as_ref()) else { return };
        for &buffer in slice(made, info.command_buffer_count) {
            let is_secondary = info.level == vk::CommandBufferLevel::SECONDARY;
            RECORDERS.replace(buffer.as_raw(), Recorder::new(device, meter, (info.command_pool, pool), buffer, is_secondary));
            pool.buffers.insert(buffer);
        }
    })}

    vkCreateShaderModule(handle: vk::Device, info: *const vk::ShaderModuleCreateInfo, allocator: Address, made: *mut vk::ShaderModule)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| {
        let module = Module::of(meter.gpu.timeline.sink, (*info).p_code, (*info).code_size);
        lock(&meter.programs).modules.insert(*made, module);
        if let Some(kept) = &meter.kept {
            let code = Code::new(slice((*info).p_code, ((*info).code_size / 4) as u32));
            lock(&kept.objects).modules.insert(*made, code.into());
        }
    })}
    vkDestroyShaderModule(handle: vk::Device, module: vk::ShaderModule, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.programs).modules.remove(&module));
        device.keep(|kept| lock(&kept.objects).modules.remove(&module));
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
        (handle: vk::Device, cache: u64, count: u32, infos: *const vk::GraphicsPipelineCreateInfo<'static>, allocator: Address,
         made: *mut vk::Pipeline)
    -> vk::Result => { |device, real| create_pipelines(device, (count, infos, made), real, Kept::add_graphics, |info| {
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
        (handle: vk::Device, cache: u64, count: u32, infos: *const vk::ComputePipelineCreateInfo<'static>, allocator: Address,
         made: *mut vk::Pipeline)
    -> vk::Result => { |device, real| {
        create_pipelines(device, (count, infos, made), real, Kept::add_compute, |info| (std::slice::from_ref(&info.stage), None))
    }}
    vkCreateRayTracingPipelinesKHR
        (handle: vk::Device, operation: u64, cache: u64, count: u32, infos: *const vk::RayTracingPipelineCreateInfoKHR,
         allocator: Address, made: *mut vk::Pipeline)
    -> vk::Result => { |device, real| create_pipelines(device, (count, infos, made), real, |_, _, _| (), |info| {
        (slice(info.p_stages, info.stage_count), info.p_library_info.as_ref())
    })}
    vkCreateRayTracingPipelinesNV
        (handle: vk::Device, cache: u64, count: u32, infos: *const vk::RayTracingPipelineCreateInfoNV, allocator: Address,
         made: *mut vk::Pipeline)
    -> vk::Result => { |device, real| {
        create_pipelines(device, (count, infos, made), real, |_, _, _| (), |info| (slice(info.p_stages, info.stage_count), None))
    }}
    vkDestroyPipeline(handle: vk::Device, pipeline: vk::Pipeline, allocator: Address) => { |device, real| {
        device.measure(|meter| meter.forget_pipeline(pipeline));
        real()
    }}
    vkCreatePipelineBinariesKHR(handle: vk::Device, info: *const binaries::CreateInfo, allocator: Address, made: *mut binaries::List)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| lock(&meter.programs).binaries.add(&*info, &*made)) }
    vkDestroyPipelineBinaryKHR(handle: vk::Device, binary: u64, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.programs).binaries.remove(binary));
        real()
    }}
    vkCreateShadersEXT
        (handle: vk::Device, count: u32, infos: *const vk::ShaderCreateInfoEXT<'static>, allocator: Address, made: *mut vk::ShaderEXT)
    -> vk::Result => { |device, real| compile(device, count, real, |meter, took| {
        for (info, &object) in slice(infos, count).iter().zip(slice(made, count)).filter(|made| !made.1.is_null()) {
            let shader = programs::shader_object(meter.gpu.timeline.sink, info, took);
            lock(&meter.programs).objects.insert(object, shader);
            meter.kept.iter().for_each(|kept| kept.add_object(object, info));
        }
    })}
    vkDestroyShaderEXT(handle: vk::Device, object: vk::ShaderEXT, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.programs).objects.remove(&object));
        device.keep(|kept| kept.remove_recipe(|objects| objects.shaders.remove(&object)));
        real()
    }}

    vkCreateRenderPass(handle: vk::Device, info: *const vk::RenderPassCreateInfo, allocator: Address, made: *mut vk::RenderPass)
    -> vk::Result => { |device, real| if_made(device, real(), |meter| add_pass(meter, *made, RenderPass::of(&*info), |known| Pass::of(&*info, known))) }
    vkCreateRenderPass2 | vkCreateRenderPass2KHR
        (handle: vk::Device, info: *const vk::RenderPassCreateInfo2, allocator: Address, made: *mut vk::RenderPass)
    -> vk::Result => { |device, real| {
        if_made(device, real(), |meter| add_pass(meter, *made, RenderPass::of_second_form(&*info), |known| Pass::of_second_form(&*info, known)))
    }}
    vkDestroyRenderPass(handle: vk::Device, pass: vk::RenderPass, allocator: *const vk::AllocationCallbacks<'static>)
    => { |device, real, next| {
        device.measure(|meter| lock(&meter.passes).remove(&pass));
        device.keep(|kept| lock(&kept.targets).passes.remove(&pass));
        destroy_later(device, pass, allocator, next as _, real)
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
            lock(&meter.display).swapchains.insert(*made, ((*info).surface, (*info).present_mode));
            meter.gpu.timeline.change(|frames| frames.expect_presents());
            meter.kept.iter().for_each(|kept| _ = lock(&kept.targets).swapchains.insert(*made, (Image::of_swapchain(&*info), Vec::new())));
            meter.overlay.as_ref().zip(wider).map(|(overlay, info)| lock(overlay).add(&meter.gpu.vk, *made, &info));
        })
    }}
    vkDestroySwapchainKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, allocator: Address) => { |device, real| {
        device.measure(|meter| lock(&meter.display).swapchains.remove(&swapchain));
        device.keep(|kept| lock(&kept.targets).remove_swapchain(swapchain));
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
        // The two lists of types agree on all that fips names.
        let kind = vk::ObjectType::from_raw((*info).object_type.as_raw());
        device.measure(|meter| name(meter, kind, (*info).object, text((*info).p_object_name)));
        real()
    }}
}
