//! Records a script again, with the extra calls of its tasks. An extra dispatch comes just before the game's own, and extra
//! draws come in a [`rehearsal`].

mod rehearsal;

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;

use super::images::{Images, barrier};
use super::script::{Binding, Bound, Call, Script};
use super::shots::{Shot, UNREADABLE};
use super::tasks::{Aim, Failure, Task, Version};
use super::timer::{Timed, Timer};
use super::variants::{Variant, Variants};
use crate::vulkan::gpu::Gpu;
use crate::vulkan::kept::Kept;
use crate::vulkan::kept::log::Command;
use crate::vulkan::kept::owned::Owned;
use crate::vulkan::kept::rules::Kind;
use crate::wire::FrameKey;

const IN_QUERY: &str = "the game counts its work with a query";

/// What lasts from one replay to the next.
#[derive(Default)]
pub struct Stock {
    pub variants: Variants,
    pub images: Images,
    /// The bytes that are being read back, or are waiting to be looked at.
    pub reading: u64,
}

/// What a replay leaves.
pub struct Outcome {
    pub timer: Timer,
    pub shots: Vec<Shot>,
    /// By the index of the task.
    pub failures: HashMap<usize, Failure>,
    /// What its command buffer uses.
    pub held: Vec<Arc<dyn Any + Send + Sync>>,
}

/// The functions of this type rest on this: the game is submitting what the script was made of, and `buffer` is recording.
pub struct Replay<'a> {
    pub gpu: &'a Gpu,
    pub kept: &'a Kept,
    pub script: &'a Script,
    pub tasks: &'a [Task<'a>],
    pub stock: &'a mut Stock,
    pub place: (vk::Queue, FrameKey),
    pub buffer: vk::CommandBuffer,
    pub outcome: &'a mut Outcome,
}

impl Replay<'_> {
    pub unsafe fn record(mut self) {
        let script = self.script;
        let mut passes = script.passes.iter().peekable();
        let by_program =
            HashMap::<_, _>::from_iter(self.tasks.iter().enumerate().map(|(index, task)| (task.program, index)));
        for (at, (command, call)) in script.commands.iter().zip(&script.calls).enumerate() {
            let task = call.and_then(|call| by_program.get(&script.bindings[call.binding].program.key).copied());
            // SAFETY: as the caller promises.
            unsafe {
                if let Some(pass) = passes.next_if(|pass| pass.commands.start == at) {
                    self.time(None);
                    self.rehearse_all(pass);
                }
                if let (Some((task, call)), Kind::Dispatch) = (task.zip(*call), command.kind) {
                    self.attempt(task, |replay| replay.dispatch(&replay.tasks[task], call, command));
                }
                let own = task.map(|task| &self.tasks[task]).zip(*call).filter(|(task, _)| task.times_own);
                if !is_state(command) {
                    self.time(own.map(|(task, call)| (self.timed(task, call, false), call.views)));
                }
                self.play(command);
            }
        }
        // SAFETY: as above.
        unsafe { self.time(None) };
    }

    unsafe fn play(&self, command: &Command) {
        // SAFETY: as the caller promises.
        unsafe { command.record_with(self.buffer, command.words) }
    }

    unsafe fn time(&mut self, next: Option<(Timed, u32)>) {
        // SAFETY: as the caller promises.
        unsafe { self.outcome.timer.before(self.gpu, self.buffer, next) };
    }

    fn timed(&self, task: &Task, call: Call, is_extra: bool) -> Timed {
        let counts = task.trial.is_some() && (task.counts || self.gpu.driver.is_software) && !call.is_in_query;
        Timed { program: self.script.bindings[call.binding].program, is_extra, counts }
    }

    /// One call that is missing spoils the frame for its task. The other variants that it needs are still asked for.
    fn attempt<T>(&mut self, task: usize, work: impl FnOnce(&mut Self) -> Result<T, Failure>) -> Option<T> {
        if let Some(Failure::Refused(_)) = self.outcome.failures.get(&task) {
            return None;
        }
        work(self).map_err(|failure| self.outcome.failures.insert(task, failure)).ok()
    }

    fn variant(&mut self, task: &Task, binding: usize, version: Version) -> Result<Option<Arc<Variant>>, Failure> {
        let variant = self.stock.variants.get(&self.script.bindings[binding], task, version)?;
        self.outcome.held.extend(variant.clone().map(|variant| variant as _));
        Ok(variant)
    }

    /// With no variant, it binds the game's own.
    unsafe fn bind(&self, binding: &Binding, variant: Option<&Variant>) {
        let (maker, own) = (&self.kept.maker, variant.map(Variant::objects));
        // SAFETY: as the caller promises, and a variant has an object for each of the game's.
        unsafe {
            match (&binding.bound, &maker.objects) {
                (&Bound::Pipeline(pipeline), _) => {
                    let point = vk::PipelineBindPoint::from_raw(binding.is_compute().into());
                    (maker.call.bind_pipeline)(self.buffer, point, own.map_or(pipeline, |own| own[0].get()));
                }
                (Bound::Objects(list), Some(call)) => {
                    let (stages, objects): (Vec<_>, Vec<_>) = list.iter().copied().unzip();
                    let objects = own.map_or(objects, |own| own.iter().map(Owned::get).collect());
                    (call.bind)(self.buffer, stages.len() as u32, stages.as_ptr(), objects.as_ptr());
                }
                (Bound::Objects(_), None) => {}
            }
        }
    }

    unsafe fn dispatch(&mut self, task: &Task, call: Call, command: &Command) -> Result<(), Failure> {
        let version = match task.aim {
            Aim::Nothing | Aim::Omit | Aim::Watch(_) => return Ok(()),
            _ if call.is_in_query => Err(IN_QUERY)?,
            Aim::Run(version @ (Version::Own | Version::Shaders(..))) => version,
            _ => Err(UNREADABLE)?,
        };
        let (variant, binding) = (self.variant(task, call.binding, version)?, &self.script.bindings[call.binding]);
        // SAFETY: as the caller promises, and the call stores nothing.
        unsafe {
            self.time(None);
            barrier(&self.gpu.vk, self.buffer, &[]);
            self.bind(binding, variant.as_deref());
            self.time(task.times_extra.then(|| (self.timed(task, call, true), 1)));
            self.play(command);
            self.time(None);
            barrier(&self.gpu.vk, self.buffer, &[]);
            self.bind(binding, None);
        }
        Ok(())
    }
}

fn is_state(command: &Command) -> bool {
    matches!(command.kind, Kind::State | Kind::Scissors | Kind::PushConstants | Kind::BindPipeline | Kind::BindObjects)
}
