//! The commands that submit work, wait for it and present it.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use super::buffers::HAS_RECORDED;
use crate::core::plan::is_frame_marker;
use crate::loader::Address;
use crate::sink::{contain, contain_always, lock};
use crate::vulkan::api::{cast, extension, slice, text};
use crate::vulkan::device::{Device, Meter};
use crate::vulkan::extra::Replacement;
use crate::vulkan::queue::{BatchContents, Insertion, note_failure};
use crate::vulkan::recorder::Recorder;
use crate::wire::{InFlight, Nanos, ScopeKey};

/// The two forms of a submit's batch.
trait Batch: Copy + Default {
    type Item: Copy;

    fn item(buffer: vk::CommandBuffer) -> Self::Item;
    fn buffer(item: &mut Self::Item) -> &mut vk::CommandBuffer;
    fn list(&mut self) -> (&mut *const Self::Item, &mut u32);
    fn next(&self) -> *const c_void;

    fn ends_frame(&self) -> bool {
        // SAFETY: as in `items`.
        let boundary = unsafe { extension::<vk::FrameBoundaryEXT>(self.next()) };
        boundary.is_some_and(|boundary| boundary.flags.contains(vk::FrameBoundaryFlagsEXT::FRAME_END))
    }

    /// Whether its list of command buffers may grow.
    fn can_grow(&self) -> bool {
        true
    }

    fn items<'a>(mut self) -> &'a [Self::Item] {
        let (&mut first, &mut count) = self.list();
        // SAFETY: a batch is the game's, and is only used during its call.
        unsafe { slice(first, count) }
    }

    fn with_items(mut self, items: &[Self::Item]) -> Self {
        let (first, count) = self.list();
        (*first, *count) = (items.as_ptr(), items.len() as u32);
        self
    }
}

impl Batch for vk::SubmitInfo<'_> {
    type Item = vk::CommandBuffer;

    fn item(buffer: vk::CommandBuffer) -> Self::Item {
        buffer
    }

    fn buffer(item: &mut Self::Item) -> &mut vk::CommandBuffer {
        item
    }

    fn list(&mut self) -> (&mut *const Self::Item, &mut u32) {
        (&mut self.p_command_buffers, &mut self.command_buffer_count)
    }

    fn next(&self) -> *const c_void {
        self.p_next
    }

    /// A list of device masks would have to grow with it, in a chain that is the game's.
    fn can_grow(&self) -> bool {
        // SAFETY: as in `items`.
        unsafe { extension::<vk::DeviceGroupSubmitInfo>(self.p_next) }.is_none()
    }
}

impl<'a> Batch for vk::SubmitInfo2<'a> {
    type Item = vk::CommandBufferSubmitInfo<'a>;

    fn item(buffer: vk::CommandBuffer) -> Self::Item {
        Self::Item::default().command_buffer(buffer)
    }

    fn buffer(item: &mut Self::Item) -> &mut vk::CommandBuffer {
        &mut item.command_buffer
    }

    fn list(&mut self) -> (&mut *const Self::Item, &mut u32) {
        (&mut self.p_command_buffer_infos, &mut self.command_buffer_info_count)
    }

    fn next(&self) -> *const c_void {
        self.p_next
    }
}

/// The batch's command buffers, or unless it may be timed their copies, and what they hold.
unsafe fn choose<B: Batch>(batch: &B, is_timed: bool) -> (Vec<B::Item>, BatchContents) {
    let choose = |mut item| {
        let (buffer, recording);
        buffer = B::buffer(&mut item);
        // SAFETY: the game is submitting it.
        (*buffer, recording) = unsafe { Recorder::choose(*buffer, is_timed) };
        (item, recording)
    };
    let (items, recordings) = batch.items().iter().copied().map(choose).unzip();
    (items, (recordings, batch.can_grow()))
}

/// The batches with fips's command buffers put in, and the lists that they point to.
fn with_insertions<B: Batch>(batches: &[B], insertions: &[Insertion]) -> (Vec<B>, Vec<Vec<B::Item>>) {
    let (mut all, mut lists) = (Vec::new(), Vec::new());
    for (index, &batch) in batches.iter().enumerate() {
        let own = insertions.iter().filter(|insertion| insertion.batch == index);
        let mut add = |all: &mut Vec<B>, batch: B, list: Vec<B::Item>| {
            all.push(batch.with_items(&list));
            lists.push(list);
        };
        if batch.can_grow() {
            let mut list = batch.items().to_vec();
            own.rev().for_each(|insertion| list.insert(insertion.index, B::item(insertion.buffer)));
            add(&mut all, batch, list);
            continue;
        }
        let (before, after): (Vec<_>, Vec<_>) = own.partition(|insertion| insertion.index == 0);
        before.iter().for_each(|insertion| add(&mut all, B::default(), vec![B::item(insertion.buffer)]));
        all.push(batch);
        after.iter().for_each(|insertion| add(&mut all, B::default(), vec![B::item(insertion.buffer)]));
    }
    (all, lists)
}

type Submit<B> = unsafe extern "system" fn(vk::Queue, u32, *const B, vk::Fence) -> vk::Result;

unsafe fn submit<B: Batch>(
    device: &Device,
    handle: vk::Queue,
    batches: &[B],
    fence: vk::Fence,
    next: Submit<B>,
) -> vk::Result {
    // SAFETY: this is the game's call, with valid command buffers added, and a fence only where it has none.
    let real = |batches: &[B], fence| unsafe { next(handle, batches.len() as u32, batches.as_ptr(), fence) };
    HAS_RECORDED.set(true);
    device.measure(Meter::poll);
    let queue = device.maintain(|meter| meter.queue(handle)).flatten();
    let Some((meter, queue)) = device.meter.as_ref().zip(queue) else { return real(batches, fence) };
    let (gpu, mut queue) = (&meter.gpu, lock(&queue));
    let mut jobs = Vec::new();
    let prepared = contain_always(|| {
        let is_timed = gpu.timeline.is_sampling();
        // SAFETY: the game is submitting them.
        let (mut lists, mut contents): (Vec<_>, Vec<_>) =
            batches.iter().map(|batch| unsafe { choose(batch, is_timed) }).unzip();
        let recordings = contents.iter().flat_map(|(recordings, _): &BatchContents| recordings);
        contain(|| recordings.flat_map(|it| &it.transfers).for_each(|&transfer| gpu.memory.upload(transfer)));
        // SAFETY: as above.
        let replacements = unsafe { meter.replacements((handle, queue.family), &contents) };
        for Replacement { batch, indices, buffers, job } in replacements.into_iter().rev() {
            lists[batch].splice(indices.clone(), buffers.iter().map(|each| B::item(each.0)));
            contents[batch].0.splice(indices, buffers.into_iter().map(|each| each.1));
            jobs.push(job);
        }
        let chosen = Vec::from_iter(batches.iter().zip(&lists).map(|(batch, list)| batch.with_items(list)));
        let flight = contain(|| queue.prepare(gpu, &contents)).unwrap_or_else(|| queue.prepare_resets(gpu, &contents));
        let (wrapped, more_lists) =
            flight.as_ref().map(|flight| with_insertions(&chosen, &flight.insertions)).unwrap_or((chosen, Vec::new()));
        (wrapped, [lists, more_lists], flight)
    });
    let result = match prepared {
        None => real(batches, fence),
        Some((chosen, _lists, None)) => real(&chosen, fence),
        Some((wrapped, _lists, Some(flight))) => {
            let result = real(&wrapped, if fence.is_null() { flight.fence() } else { fence });
            contain_always(|| queue.launch(gpu, handle, flight, result, fence.is_null()));
            result
        }
    };
    for job in jobs.into_iter().rev() {
        // SAFETY: this is the game's submit.
        contain_always(|| unsafe { lock(&meter.extras).launch(gpu, handle, job, result) });
    }
    contain(|| {
        note_failure(gpu, result);
        gpu.memory.ask_driver();
        lock(&meter.display).forget_fence(fence);
        gpu.timeline.change(|frames| {
            if batches.iter().any(B::ends_frame) {
                frames.mark_submit();
            }
            frames.submitted(Nanos::now());
        });
    });
    result
}

/// Makes a call that may block, and then gives `after` the time that it took.
fn wait(device: &Device, real: impl Fn() -> vk::Result, after: impl FnOnce(&Meter, vk::Result, Nanos)) -> vk::Result {
    // If the GPU hangs here, the launcher still learns what it was given.
    device.measure(|meter| meter.gpu.timeline.sink.set_in_flight(InFlight::Unknown));
    let start = Nanos::now();
    let (result, took) = (real(), Nanos::now() - start);
    device.measure(|meter| {
        meter.gpu.timeline.sink.set_in_flight(InFlight::Nothing);
        note_failure(&meter.gpu, result);
        after(meter, result, took);
        meter.poll();
    });
    result
}

fn wait_for_work(device: &Device, real: impl Fn() -> vk::Result) -> vk::Result {
    wait(device, real, |meter, result, took| {
        if result == vk::Result::SUCCESS {
            // The translators have a thread that waits for every submit, and holds up nothing.
            let took = if HAS_RECORDED.get() { took } else { Nanos::ZERO };
            meter.gpu.timeline.change(|frames| frames.waited_for_submit(took, Nanos::now()));
        }
    })
}

fn acquire(device: &Device, real: impl Fn() -> vk::Result) -> vk::Result {
    wait(device, real, |meter, _, took| {
        meter.gpu.timeline.change(|frames| frames.waited_for_swapchain(took, Nanos::now()))
    })
}

/// The translators do this on a thread of its own, which then lets the game begin another frame.
fn wait_for_present(device: &Device, swapchain: vk::SwapchainKHR, real: impl Fn() -> vk::Result) -> vk::Result {
    if HAS_RECORDED.get() {
        return acquire(device, real);
    }
    let start = Nanos::now();
    let (result, took) = (real(), Nanos::now() - start);
    device.measure(|meter| {
        if lock(&meter.display).has_vsync(swapchain) {
            meter.gpu.timeline.waited_for_refresh(took);
        }
    });
    result
}

fn note_label(meter: &Meter, name: &str) {
    if is_frame_marker(name.as_bytes()) {
        meter.gpu.timeline.change(|frames| frames.mark_boundary(Nanos::now()));
    }
}

table! { super::objects::END, hook;
    vkGetDeviceQueue(handle: vk::Device, family: u32, index: u32, found: *mut vk::Queue) => { |device, real| {
        real();
        device.maintain(|meter| meter.add_queue(*found, family));
    }}
    vkGetDeviceQueue2(handle: vk::Device, info: *const vk::DeviceQueueInfo2, found: *mut vk::Queue) => { |device, real| {
        real();
        device.maintain(|meter| meter.add_queue(*found, (*info).queue_family_index));
    }}

    vkQueueSubmit(queue: vk::Queue, count: u32, batches: *const vk::SubmitInfo<'static>, fence: vk::Fence) -> vk::Result
    => { |device, real, next| if count == 0 { real() } else { submit(device, queue, slice(batches, count), fence, next) } }
    vkQueueSubmit2 | vkQueueSubmit2KHR(queue: vk::Queue, count: u32, batches: *const vk::SubmitInfo2<'static>, fence: vk::Fence)
    -> vk::Result
    => { |device, real, next| if count == 0 { real() } else { submit(device, queue, slice(batches, count), fence, next) } }

    vkQueueWaitIdle(queue: vk::Queue) -> vk::Result => { |device, real| wait_for_work(device, real) }
    vkDeviceWaitIdle(handle: vk::Device) -> vk::Result => { |device, real| wait_for_work(device, real) }
    vkWaitForFences(handle: vk::Device, count: u32, fences: *const vk::Fence, all: u32, timeout: u64) -> vk::Result
    => { |device, real| match device.measure(|meter| lock(&meter.display).signals_all(slice(fences, count))) {
        Some(true) => acquire(device, real),
        _ => wait_for_work(device, real),
    }}
    vkWaitSemaphores | vkWaitSemaphoresKHR(handle: vk::Device, info: Address, timeout: u64) -> vk::Result
    => { |device, real| wait_for_work(device, real) }

    vkAcquireNextImageKHR(handle: vk::Device, swapchain: u64, timeout: u64, semaphore: u64, fence: u64, found: Address)
    -> vk::Result => { |device, real| acquire(device, real) }
    vkAcquireNextImage2KHR(handle: vk::Device, info: Address, found: Address) -> vk::Result
    => { |device, real| acquire(device, real) }
    vkWaitForPresentKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, id: u64, timeout: u64) -> vk::Result
    => { |device, real| wait_for_present(device, swapchain, real) }
    vkWaitForPresent2KHR(handle: vk::Device, swapchain: vk::SwapchainKHR, info: Address) -> vk::Result
    => { |device, real| wait_for_present(device, swapchain, real) }
    vkQueuePresentKHR(queue: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result => { |device, real, next| {
        let panel_drawn = device.measure(|meter| {
            let (overlay, family) = (meter.overlay.as_ref()?, lock(&*meter.queue(queue)?).family);
            lock(overlay).draw(&meter.gpu, (queue, family), &*info)
        });
        let present = || panel_drawn.flatten().map_or_else(real, |drawn| next(queue, &(*info).wait_semaphores(&[drawn])));
        wait(device, present, |meter, _, took| {
            let surface = lock(&meter.display).note_present(&*info);
            meter.gpu.timeline.change(|frames| {
                frames.waited_for_swapchain(took, Nanos::now());
                frames.presented(surface.as_raw() as usize, meter.gpu.context, Nanos::now());
            });
        })
    }}

    vkQueueBeginDebugUtilsLabelEXT(queue: vk::Queue, label: *const vk::DebugUtilsLabelEXT) => { |device, real| {
        device.measure(|meter| meter.queue(queue).map(|queue| {
            note_label(meter, &text((*label).p_label_name));
            let mut queue = lock(&queue);
            queue.follow_frame(&meter.gpu);
            queue.scopes.labels.push(meter.gpu.timeline.sink, ScopeKey::ROOT, &text((*label).p_label_name));
        }));
        real()
    }}
    vkQueueInsertDebugUtilsLabelEXT(queue: vk::Queue, label: *const vk::DebugUtilsLabelEXT) => { |device, real| {
        device.measure(|meter| note_label(meter, &text((*label).p_label_name)));
        real()
    }}
    vkQueueEndDebugUtilsLabelEXT(queue: vk::Queue) => { |device, real| {
        device.measure(|meter| meter.queue(queue).map(|queue| lock(&queue).scopes.labels.pop()));
        real()
    }}
}
