//! The commands that say where work belongs: binds, passes and labels.

use ash::vk;

use crate::loader::Address;
use crate::sink::{contain, lock};
use crate::vulkan::api::{cast, slice, text};
use crate::vulkan::device::Device;
use crate::vulkan::passes::RenderPass;
use crate::vulkan::recorder::{Contents, Recorder};

type Buffer = vk::CommandBuffer;

/// `$real` also makes the call in the command buffer's copy.
macro_rules! command_hook {
    ($name:ident ($buffer:ident: $kind:ty $(, $argument:ident: $type:ty)*) [] { |$device:ident, $real:ident| $body:expr }) => {
        hook!($name ($buffer: $kind $(, $argument: $type)*) [] { |$device, in_original, next| {
            let $real = || {
                in_original();
                log!(Recorder::of($buffer), $name ($($argument: $type),*));
                if let Some(copy) = Recorder::of($buffer).and_then(|recorder| recorder.copy()) {
                    next(copy $(, $argument)*);
                }
            };
            $body
        }});
    };
}

unsafe fn record(buffer: Buffer, change: impl FnOnce(&mut Recorder)) {
    // SAFETY: the game is recording into it.
    unsafe { record_or(buffer, change, Recorder::end_run) }
}

/// `after_fault` keeps the command buffer valid, with the queries that fips has already put into it.
pub(super) unsafe fn record_or(
    buffer: Buffer,
    change: impl FnOnce(&mut Recorder),
    after_fault: impl FnOnce(&mut Recorder),
) {
    // SAFETY: the game is recording into it.
    if let Some(recorder) = unsafe { Recorder::of(buffer) } {
        contain(|| change(recorder)).unwrap_or_else(|| after_fault(recorder));
    }
}

fn is_secondary(contents: vk::SubpassContents) -> bool {
    contents == vk::SubpassContents::SECONDARY_COMMAND_BUFFERS
}

unsafe fn begin_render_pass(
    device: &Device,
    buffer: Buffer,
    info: &vk::RenderPassBeginInfo,
    is_secondary: bool,
    real: impl Fn(),
) {
    let pass =
        device.measure(|meter| lock(&meter.passes).get(&info.render_pass).cloned()).flatten().unwrap_or_default();
    let contents = Contents { is_secondary, ..Contents::default() };
    // SAFETY: the game is recording into it.
    unsafe {
        record(buffer, |recorder| recorder.begin_pass(pass, info.render_area, contents, "vkCmdBeginRenderPass"));
        real();
        record(buffer, |recorder| recorder.enter_subpass(is_secondary));
    }
}

unsafe fn next_subpass(buffer: Buffer, is_secondary: bool, real: impl Fn()) {
    // SAFETY: the game is recording into it.
    unsafe {
        record(buffer, |recorder| recorder.leave_subpass("vkCmdNextSubpass"));
        real();
        record(buffer, |recorder| recorder.enter_subpass(is_secondary));
    }
}

unsafe fn end_pass(buffer: Buffer, name: &'static str, real: impl Fn()) {
    // SAFETY: the game is recording into it.
    unsafe {
        record(buffer, |recorder| recorder.leave_subpass(name));
        real();
        record(buffer, Recorder::end_pass);
    }
}

table! { super::state::END, command_hook;
    vkCmdBindPipeline(buffer: Buffer, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) => { |_device, real| {
        record(buffer, |recorder| recorder.bind_pipeline(point, pipeline));
        real()
    }}
    vkCmdBindShadersEXT(buffer: Buffer, count: u32, stages: *const vk::ShaderStageFlags, objects: *const vk::ShaderEXT)
    => { |_device, real| {
        // With no list of objects, the stages are unbound.
        let objects = slice(objects, count).iter().copied().chain(std::iter::repeat(vk::ShaderEXT::null()));
        let bindings = slice(stages, count).iter().zip(objects);
        record(buffer, |recorder| bindings.for_each(|(&stage, object)| recorder.bind_object(stage, object)));
        real()
    }}

    vkCmdBeginRenderPass(buffer: Buffer, info: *const vk::RenderPassBeginInfo, contents: vk::SubpassContents)
    => { |device, real| begin_render_pass(device, buffer, &*info, is_secondary(contents), real) }
    vkCmdBeginRenderPass2 | vkCmdBeginRenderPass2KHR
        (buffer: Buffer, info: *const vk::RenderPassBeginInfo, begin: *const vk::SubpassBeginInfo)
    => { |device, real| begin_render_pass(device, buffer, &*info, is_secondary((*begin).contents), real) }
    vkCmdNextSubpass(buffer: Buffer, contents: vk::SubpassContents)
    => { |_device, real| next_subpass(buffer, is_secondary(contents), real) }
    vkCmdNextSubpass2 | vkCmdNextSubpass2KHR(buffer: Buffer, begin: *const vk::SubpassBeginInfo, end: Address)
    => { |_device, real| next_subpass(buffer, is_secondary((*begin).contents), real) }
    vkCmdEndRenderPass(buffer: Buffer) => { |_device, real| end_pass(buffer, "vkCmdEndRenderPass", real) }
    vkCmdEndRenderPass2 | vkCmdEndRenderPass2KHR(buffer: Buffer, end: Address)
    => { |_device, real| end_pass(buffer, "vkCmdEndRenderPass", real) }

    vkCmdBeginRendering | vkCmdBeginRenderingKHR(buffer: Buffer, info: *const vk::RenderingInfo) => { |_device, real| {
        use vk::RenderingFlags as Flags;
        let (info, has) = (&*info, |flag| (*info).flags.contains(flag));
        let is_secondary = has(Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS) && !has(Flags::CONTENTS_INLINE_EXT);
        let contents = Contents { is_secondary, resumes: has(Flags::RESUMING), suspends: has(Flags::SUSPENDING) };
        record(buffer, |recorder| {
            recorder.begin_pass(RenderPass::of_rendering(info), info.render_area, contents, "vkCmdBeginRendering")
        });
        real();
        record(buffer, |recorder| recorder.enter_subpass(is_secondary));
    }}
    vkCmdEndRendering | vkCmdEndRenderingKHR(buffer: Buffer) => { |_device, real| end_pass(buffer, "vkCmdEndRendering", real) }
    vkCmdEndRendering2EXT | vkCmdEndRendering2KHR(buffer: Buffer, end: Address)
    => { |_device, real| end_pass(buffer, "vkCmdEndRendering", real) }

    vkCmdBeginQuery(buffer: Buffer, pool: vk::QueryPool, query: u32, flags: u32) => { |_device, real| {
        record(buffer, |recorder| recorder.game_query(pool, true));
        real()
    }}
    vkCmdBeginQueryIndexedEXT(buffer: Buffer, pool: vk::QueryPool, query: u32, flags: u32, index: u32) => { |_device, real| {
        record(buffer, |recorder| recorder.game_query(pool, true));
        real()
    }}
    vkCmdEndQuery(buffer: Buffer, pool: vk::QueryPool, query: u32) => { |_device, real| {
        real();
        record(buffer, |recorder| recorder.game_query(pool, false))
    }}
    vkCmdEndQueryIndexedEXT(buffer: Buffer, pool: vk::QueryPool, query: u32, index: u32) => { |_device, real| {
        real();
        record(buffer, |recorder| recorder.game_query(pool, false))
    }}

    vkCmdBeginDebugUtilsLabelEXT(buffer: Buffer, label: *const vk::DebugUtilsLabelEXT) => { |_device, real| {
        record(buffer, |recorder| recorder.label(Some(&text((*label).p_label_name))));
        real()
    }}
    vkCmdDebugMarkerBeginEXT(buffer: Buffer, marker: *const vk::DebugMarkerMarkerInfoEXT) => { |_device, real| {
        record(buffer, |recorder| recorder.label(Some(&text((*marker).p_marker_name))));
        real()
    }}
    vkCmdInsertDebugUtilsLabelEXT(buffer: Buffer, label: *const vk::DebugUtilsLabelEXT) => { |_device, real| {
        record(buffer, |recorder| recorder.mark(&text((*label).p_label_name)));
        real()
    }}
    vkCmdDebugMarkerInsertEXT(buffer: Buffer, marker: *const vk::DebugMarkerMarkerInfoEXT) => { |_device, real| {
        record(buffer, |recorder| recorder.mark(&text((*marker).p_marker_name)));
        real()
    }}
    vkCmdEndDebugUtilsLabelEXT | vkCmdDebugMarkerEndEXT(buffer: Buffer) => { |_device, real| {
        record(buffer, |recorder| recorder.label(None));
        real()
    }}
}
