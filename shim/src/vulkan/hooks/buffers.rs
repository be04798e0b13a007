//! The commands that begin, end and execute a command buffer.

use std::cell::Cell;
use std::sync::Arc;

use ash::vk;

use super::commands::record_or;
use crate::sink::{contain, contain_always, lock};
use crate::vulkan::api::{cast, extension, slice};
use crate::vulkan::device::{Device, Meter};
use crate::vulkan::passes::Subpass;
use crate::vulkan::recorder::{Inheritance, Recorder};
use crate::vulkan::recording::{Recording, Sampling};

type Buffer = vk::CommandBuffer;

thread_local!(pub(super) static HAS_RECORDED: Cell<bool> = const { Cell::new(false) });

/// Its pointers mean something only for a secondary, and its pass only if it continues one.
unsafe fn inheritance(meter: &Meter, info: &vk::CommandBufferBeginInfo) -> Option<Inheritance> {
    // SAFETY: the game has passed it for a secondary.
    let (given, rendering) = unsafe {
        let given = info.p_inheritance_info.as_ref()?;
        (given, extension::<vk::CommandBufferInheritanceRenderingInfo>(given.p_next))
    };
    let subpass = || match lock(&meter.passes).get(&given.render_pass) {
        Some(pass) => pass.subpass(given.subpass),
        None => Subpass::with_views(rendering.map_or(0, |rendering| rendering.view_mask)),
    };
    Some(Inheritance {
        subpass: info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE).then(subpass),
        has_statistics: !given.pipeline_statistics.is_empty(),
    })
}

/// The lists of secondaries for the original and for its copy, where they are not the game's own.
unsafe fn execute(recorder: &mut Recorder, secondaries: &[Buffer]) -> [Option<Vec<Buffer>>; 2] {
    let is_timed = recorder.is_timed();
    // SAFETY: the game is executing them.
    let chosen = |is_timed| secondaries.iter().map(move |&secondary| unsafe { Recorder::choose(secondary, is_timed) });
    let handles = |is_timed| chosen(is_timed).map(|(handle, _)| handle).collect();
    // Unless it is for simultaneous use, a secondary can be in only one primary.
    let can_be_shared =
        |(_, secondary): (_, Arc<Recording>)| matches!(secondary.sampling, Sampling::Copy | Sampling::FromOutside);
    if recorder.copy().is_some() && !chosen(false).all(can_be_shared) {
        recorder.free_copy();
    }
    let lists = [(!is_timed).then(|| handles(false)), recorder.copy().map(|_| handles(false))];
    recorder.execute(chosen(is_timed).map(|(_, recording)| recording));
    lists
}

table! { super::commands::END, hook;
    vkBeginCommandBuffer(buffer: Buffer, info: *const vk::CommandBufferBeginInfo) -> vk::Result => { |device, real| {
        HAS_RECORDED.set(true);
        let begin = |recorder: &mut Recorder| {
            let inherited = device.meter.as_ref().filter(|_| recorder.is_secondary).and_then(|meter| inheritance(meter, &*info));
            recorder.begin(&*info, inherited.unwrap_or_default());
        };
        record_or(buffer, begin, Recorder::begin_unmeasured);
        real()
    }}
    vkEndCommandBuffer(buffer: Buffer) -> vk::Result => { |_device, real| {
        record_or(buffer, Recorder::end, Recorder::finish);
        real()
    }}
    vkCmdExecuteCommands(buffer: Buffer, count: u32, first: *const Buffer) => { |_device, real, next| {
        let (Some(recorder), secondaries) = (Recorder::of(buffer), slice(first, count)) else { return real() };
        let [own, of_copy] = contain(|| execute(recorder, secondaries)).unwrap_or_else(|| {
            contain_always(|| recorder.execute_unmeasured(secondaries.iter().map(|&each| Recorder::choose(each, true).1)));
            [None, None]
        });
        own.map_or_else(real, |own| next(buffer, count, own.as_ptr()));
        recorder.copy().zip(of_copy).into_iter().for_each(|(copy, list)| next(copy, count, list.as_ptr()));
    }}
}
