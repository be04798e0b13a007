//! One device: the next layer's functions, and the parts that measure it.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use ash::vk::{self, Handle};

use super::api::dispatch_key;
use super::display::Display;
use super::extra::{Bound, Extras, Replacement, Submit};
use super::gpu::Gpu;
use super::habit::Habits;
use super::kept::Kept;
use super::overlay::Overlay;
use super::passes::RenderPass;
use super::programs::Programs;
use super::queue::{BatchContents, Queue};
use super::table::Table;
use crate::core::program::Program;
use crate::sink::{PerProcess, at_exit, contain, contain_always, lock};
use crate::wire::settings::{Every, StageMethod};
use crate::wire::{Builtin, ContextKey};

pub const MAX_HOOKS: usize = 512;

/// By dispatch key.
pub static DEVICES: Table<Arc<Device>, 64> = Table::new();
/// The pipelines that have been bound. Two devices may give out the same handle, and then the second looks in its own map.
static BOUND: Table<(ContextKey, Program), 16_384> = Table::new();

/// Those of this process. A forked child must leave its parent's alone.
fn meters() -> &'static Mutex<Vec<Weak<Meter>>> {
    static METERS: PerProcess<Mutex<Vec<Weak<Meter>>>> = PerProcess::new();
    METERS.get_or_init(|| {
        at_exit(|| {
            for meter in lock(meters()).iter().filter_map(Weak::upgrade) {
                meter.for_free_queues(Queue::land_what_is_written);
            }
        });
        Mutex::default()
    })
}

pub struct Device {
    pub key: u64,
    /// By the index of each hook.
    pub next: [vk::PFN_vkVoidFunction; MAX_HOOKS],
    pub find_next: vk::PFN_vkGetDeviceProcAddr,
    /// `None` for a device that is only passed through.
    pub meter: Option<Arc<Meter>>,
}

impl Device {
    /// # Safety
    /// The handle is a device, queue or command buffer that outlives the result.
    #[inline]
    pub unsafe fn of<'a>(handle: impl Handle) -> Option<&'a Arc<Self>> {
        // SAFETY: the entry is removed only with the device.
        unsafe { DEVICES.get(dispatch_key(handle)) }
    }

    pub fn measure<T>(&self, work: impl FnOnce(&Meter) -> T) -> Option<T> {
        self.meter.as_ref().and_then(|meter| contain(|| work(meter)))
    }

    /// Does nothing unless the run makes extra calls.
    pub fn keep<T>(&self, work: impl FnOnce(&Kept) -> T) -> Option<T> {
        self.meter.as_ref()?.kept.as_ref().and_then(|kept| contain(|| work(kept)))
    }

    /// For what must go on after a fault, as command buffers may still hold fips's queries.
    pub fn maintain<T>(&self, work: impl FnOnce(&Meter) -> T) -> Option<T> {
        self.meter.as_ref().and_then(|meter| contain_always(|| work(meter)))
    }
}

#[derive(Default)]
pub struct CommandPool {
    pub family: u32,
    /// A query is not allowed in protected work, and would be written once for each GPU of a group.
    pub is_untimeable: bool,
    pub buffers: HashSet<vk::CommandBuffer>,
    pub habits: Habits,
}

pub struct Meter {
    pub gpu: Gpu,
    pub engine: String,
    pub is_group: bool,
    /// Whether the game may record a command that has no hook, and that a copy would so lack.
    pub has_unhooked_commands: AtomicBool,
    /// Of the pools that it has destroyed.
    pub habits: Mutex<Habits>,
    pub programs: Mutex<Programs>,
    pub passes: Mutex<HashMap<vk::RenderPass, RenderPass>>,
    pub command_pools: Mutex<HashMap<vk::CommandPool, CommandPool>>,
    /// The game's pools of pipeline statistics.
    pub statistics_pools: Mutex<HashSet<vk::QueryPool>>,
    pub display: Mutex<Display>,
    pub overlay: Option<Mutex<Overlay>>,
    /// `None` unless the run makes extra calls.
    pub kept: Option<Kept>,
    pub extras: Mutex<Extras>,
    is_set_aside: AtomicBool,
    queues: Mutex<Vec<(vk::Queue, Arc<Mutex<Queue>>)>>,
}

impl Meter {
    pub fn new(gpu: Gpu, engine: String, is_group: bool, overlay: Option<Overlay>, kept: Option<Kept>) -> Arc<Self> {
        let overlay = overlay.map(Mutex::new);
        let (programs, passes, command_pools, statistics_pools, display, queues) = Default::default();
        let (has_unhooked_commands, habits, extras, is_set_aside) = Default::default();
        let meter = Arc::new(Self {
            gpu,
            engine,
            is_group,
            has_unhooked_commands,
            habits,
            programs,
            passes,
            command_pools,
            statistics_pools,
            display,
            overlay,
            kept,
            extras,
            is_set_aside,
            queues,
        });
        let mut meters = lock(meters());
        meters.retain(|meter| meter.strong_count() > 0);
        meters.push(Arc::downgrade(&meter));
        meter
    }

    /// Whether a command buffer that may be reused is to get a copy, for the frames that are not timed.
    pub fn can_copy(&self) -> bool {
        self.gpu.timeline.sink.settings.every != Every::Frames(1) && !self.has_unhooked_commands.load(Relaxed)
    }

    pub fn add_queue(&self, handle: vk::Queue, family: u32) {
        let mut queues = lock(&self.queues);
        if queues.iter().all(|known| known.0 != handle) {
            queues.push((handle, Arc::new(Queue::new(family).into())));
        }
    }

    pub fn queue(&self, handle: vk::Queue) -> Option<Arc<Mutex<Queue>>> {
        lock(&self.queues).iter().find(|known| known.0 == handle).map(|known| known.1.clone())
    }

    /// Passes over a queue that another thread is submitting to, since that may block.
    fn for_free_queues(&self, visit: fn(&mut Queue, &Gpu)) {
        for (_, queue) in lock(&self.queues).iter() {
            queue.try_lock().into_iter().for_each(|mut queue| visit(&mut queue, &self.gpu));
        }
    }

    pub fn poll(&self) {
        self.for_free_queues(Queue::poll);
        if let Some(kept) = &self.kept
            && let Ok(mut extras) = self.extras.try_lock()
        {
            self.is_set_aside.store(extras.poll(&self.gpu, kept), Relaxed);
        }
    }

    /// Whether a command buffer that runs only once may get extra calls.
    pub fn wants_logs(&self) -> bool {
        self.is_set_aside.load(Relaxed) || self.gpu.timeline.sink.settings.stages == StageMethod::Probe
    }

    /// # Safety
    /// The game is submitting these batches.
    pub unsafe fn replacements(
        &self,
        (queue, family): (vk::Queue, u32),
        batches: &[BatchContents],
    ) -> Vec<Replacement> {
        let (Some(kept), gpu) = (&self.kept, &self.gpu) else { return Vec::new() };
        let program_of = &|bound: &Bound| match bound {
            &Bound::Pipeline(pipeline) => self.program(pipeline),
            Bound::Objects(list) => {
                lock(&self.programs).of_objects(gpu.timeline.sink, &Vec::from_iter(list.iter().map(|each| each.1)))
            }
        };
        let submit = Submit {
            gpu,
            kept,
            queue,
            family,
            has_unhooked_commands: self.has_unhooked_commands.load(Relaxed),
            program_of,
        };
        // SAFETY: as the caller promises.
        contain(|| unsafe { lock(&self.extras).prepare(&submit, batches) }).unwrap_or_default()
    }

    #[inline]
    pub fn program(&self, pipeline: vk::Pipeline) -> Program {
        // SAFETY: the game keeps the pipeline alive while it binds it.
        match unsafe { BOUND.get(pipeline.as_raw()) } {
            Some(&(context, program)) if context == self.gpu.context => program,
            _ => self.first_bind(pipeline),
        }
    }

    #[cold]
    fn first_bind(&self, pipeline: vk::Pipeline) -> Program {
        let program = lock(&self.programs).of_pipeline(self.gpu.timeline.sink, pipeline);
        program
            .inspect(|&known| BOUND.insert(pipeline.as_raw(), (self.gpu.context, known)))
            .unwrap_or(Builtin::Unattributed.into())
    }

    pub fn forget_pipeline(&self, pipeline: vk::Pipeline) {
        lock(&self.programs).pipelines.remove(&pipeline);
        self.kept.iter().for_each(|kept| kept.remove_recipe(|objects| objects.pipelines.remove(&pipeline)));
        // SAFETY: the game is destroying it, so nothing binds it.
        unsafe {
            if BOUND.get(pipeline.as_raw()).is_some_and(|bound| bound.0 == self.gpu.context) {
                BOUND.remove(pipeline.as_raw());
            }
        }
    }

    /// The device is about to be destroyed.
    pub fn destroy(&self) {
        lock(&self.queues).drain(..).for_each(|(_, queue)| lock(&queue).destroy(&self.gpu));
        lock(&self.extras).destroy(&self.gpu);
        self.gpu.destroy();
    }

    /// The device is going, perhaps with its instance and with no call of its own. So the driver is not called.
    pub fn forget(&self) {
        contain(|| self.for_free_queues(Queue::land_what_is_written));
        self.gpu.memory.end();
        lock(&self.extras).forget();
        let pipelines: Vec<vk::Pipeline> = lock(&self.programs).pipelines.keys().copied().collect();
        pipelines.into_iter().for_each(|pipeline| self.forget_pipeline(pipeline));
    }
}
