//! Makes the extra calls of experiments, pictures and the probe.
//!
//! What a frame is for is only known when its work is submitted, and a command buffer may have been recorded long before. So
//! its commands are [kept](super::kept), and one that has a program of interest is recorded anew at the submit, with its
//! secondaries in line and with the extra calls. That [`replay`] runs in place of the game's command buffer.
//!
//! No call of the game's is changed or left out. An extra draw writes only to [`copies`] of its attachments, which are the same
//! work for the GPU as the real ones: a driver may skip a masked shader, and blending passes on a NaN. Other stores cannot be
//! turned to copies, as they may go through any descriptor or address, so the launcher switches them off in the code.

mod copies;
mod images;
mod jobs;
mod replay;
mod script;
mod shots;
mod tasks;
mod timer;
mod variants;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use jobs::Job;
pub use script::Bound;

use super::execution::{Execution, Scopes};
use super::flight::SubmitSlot;
use super::gpu::Gpu;
use super::kept::Kept;
use super::kept::log::Log;
use super::queue::{BatchContents, joined_by_passes};
use super::recording::Recording;
use crate::core::comparing::Comparer;
use crate::core::program::Program;
use crate::core::submit::frames::aside::Orders;
use crate::wire::experiments::{Plan, Refusal};
use crate::wire::{FrameKey, Nanos, Record, Role};
use jobs::Notes;
use replay::{Outcome, Replay, Stock};
use script::Script;
use tasks::{Aim, Failure, Task};
use timer::Timer;

/// Each has an allocation.
const MAX_JOBS: usize = 256;
const LAST_WAIT: Nanos = Nanos::from_millis(3_000);

/// Those that reset a replay's queries, that hold it, and that copy its results.
type Buffers = [Option<vk::CommandBuffer>; 3];

#[derive(Default)]
pub struct Extras {
    stock: Stock,
    /// The plan that is in force, and the hashes of its shaders.
    plan: (Option<Arc<Plan>>, HashSet<u64>),
    frames: BTreeMap<FrameKey, (Vec<Job>, Notes)>,
    /// Each with its family of queues.
    idle: Vec<(u32, SubmitSlot)>,
    comparer: Comparer,
}

/// A submit of the game's.
pub struct Submit<'a> {
    pub gpu: &'a Gpu,
    pub kept: &'a Kept,
    pub queue: vk::Queue,
    pub family: u32,
    /// Whether the game may have recorded a command that fips did not see.
    pub has_unhooked_commands: bool,
    pub program_of: &'a dyn Fn(&Bound) -> Program,
}

/// Command buffers of fips's, with what they hold, that are to take the place of some in a batch.
pub struct Replacement {
    pub batch: usize,
    pub indices: Range<usize>,
    pub buffers: Vec<(vk::CommandBuffer, Arc<Recording>)>,
    pub job: Job,
}

impl Extras {
    /// The results are in the order of the submit, and each job must be given to [`Self::launch`] after it.
    ///
    /// # Safety
    /// The game is submitting these batches.
    pub unsafe fn prepare(&mut self, submit: &Submit, batches: &[BatchContents]) -> Vec<Replacement> {
        let (timeline, mut replacements) = (submit.gpu.timeline, Vec::new());
        let orders = timeline.change(|frames| frames.begin_submit(Nanos::now()));
        let may_matter = orders.role.is_aside() || orders.role == Role::Probe || timeline.sink.settings.pictures;
        for (batch, (recordings, can_grow)) in batches.iter().enumerate().filter(|_| may_matter) {
            for indices in joined_by_passes(recordings) {
                let (recordings, flat) =
                    (&recordings[indices.clone()], Recording::flattened(&recordings[indices.clone()]));
                let programs = flat.programs();
                let logs = logs_of(submit, recordings, *can_grow);
                if logs.is_ok() || orders.role != Role::Picture {
                    timeline.change(|frames| frames.note_drawn(&programs));
                }
                let tasks = Task::all(&orders, &programs, timeline.sink);
                if tasks.is_empty() {
                    continue;
                }
                // SAFETY: as the caller promises.
                match logs.and_then(|logs| unsafe { self.replay(submit, &orders, &tasks, &logs) }) {
                    Ok(Some(([before, replay, after], job))) => {
                        let own = |buffer: Option<_>| Some((buffer?, Arc::default()));
                        let buffers =
                            [own(before), replay.zip(Some(flat.into())), own(after)].into_iter().flatten().collect();
                        replacements.push(Replacement { batch, indices, buffers, job });
                    }
                    Ok(None) => {}
                    Err(reason) => {
                        tasks.iter().for_each(|task| self.fail(submit.gpu, orders.frame, task, reason.as_str().into()))
                    }
                }
            }
        }
        self.stock.variants.build(&submit.kept.maker);
        replacements
    }

    unsafe fn replay(
        &mut self,
        submit: &Submit,
        orders: &Orders,
        tasks: &[Task],
        logs: &[&Log],
    ) -> Result<Option<(Buffers, Job)>, String> {
        let (&Submit { gpu, kept, queue, family, .. }, frame) = (submit, orders.frame);
        // SAFETY: as the caller promises.
        let script = unsafe { Script::new(logs, kept, submit.program_of) };
        let notes = &mut self.frames.entry(frame).or_default().1;
        for task in tasks {
            if let (Aim::Watch(watched), Some(trial)) = (task.aim, task.trial) {
                script.tally(task.program, watched, notes.values.entry(trial).or_default());
            }
        }
        if tasks.iter().all(|task| matches!(task.aim, Aim::Watch(_))) {
            return Ok(None);
        }
        const NO_ROOM: &str = "the driver has no room for fips's commands";
        let idle = self.idle.iter().position(|idle| idle.0 == family).map(|index| self.idle.swap_remove(index).1);
        let has_room = self.frames.values().map(|(jobs, _)| jobs.len()).sum::<usize>() < MAX_JOBS;
        let mut slot = idle.or_else(|| SubmitSlot::new(&gpu.vk, family)).ok_or(NO_ROOM)?;
        let (shots, failures, held) = Default::default();
        let (stock, mut outcome) = (&mut self.stock, Outcome { timer: Timer::new(gpu), shots, failures, held });
        let replay = has_room.then(|| {
            let (script, place, outcome) = (&script, (queue, frame), &mut outcome);
            // SAFETY: as above.
            slot.record(&gpu.vk, |buffer| unsafe {
                Replay { gpu, kept, script, tasks, stock, place, buffer, outcome }.record()
            })
        });
        let timed = [Arc::new(std::mem::take(&mut outcome.timer.recording))];
        let execution = Execution::of(&timed, None, &mut Scopes::default(), gpu.timeline.sink);
        let buffers = replay.flatten().and_then(|replay| {
            if execution.results == 0 {
                return Some([None, Some(replay), None]);
            }
            slot.reserve(&gpu.vk, execution.results)?;
            let before = slot.before(&gpu.vk, [&execution].into_iter(), None)?;
            Some([Some(before), Some(replay), Some(slot.after(&gpu.vk, [(&execution, 0)].into_iter())?)])
        });
        std::mem::take(&mut outcome.failures)
            .into_iter()
            .for_each(|(task, failure)| self.fail(gpu, frame, &tasks[task], failure));
        let (is_probe, submitted) = (orders.role == Role::Probe, Nanos::now());
        let job = Job { frame, is_probe, family, submitted, slot, execution, outcome, has_run: false };
        let Some(buffers) = buffers else {
            self.recycle(gpu, job);
            return Err(NO_ROOM.into());
        };
        let (programs, scopes, timed) = ([][..].into(), [][..].into(), job.awaited(gpu));
        gpu.timeline.sink.send(&Record::Calls { frame, context: gpu.context, programs, scopes, timed });
        Ok(Some((buffers, job)))
    }

    fn fail(&mut self, gpu: &Gpu, frame: FrameKey, task: &Task, failure: Failure) {
        let sink = gpu.timeline.sink;
        let Some(trial) = task.trial else {
            if let Failure::Refused(Refusal::Unsafe(reason) | Refusal::Unbuilt(reason)) = failure {
                sink.log(format_args!("a program gets no picture or probe in frame {}: {reason}", frame.0));
            }
            return;
        };
        let refused = &mut self.frames.entry(frame).or_default().1.refused;
        match failure {
            _ if refused.contains(&trial) => return,
            Failure::Building => gpu.timeline.change(|frames| frames.postpone(frame, trial)),
            Failure::Refused(refusal) => _ = sink.send(&Record::Refusal { frame, trial, refusal }),
        }
        refused.push(trial);
    }

    /// # Safety
    /// The game's call keeps the queue to this thread.
    pub unsafe fn launch(&mut self, gpu: &Gpu, queue: vk::Queue, mut job: Job, result: vk::Result) {
        // SAFETY: as the caller promises.
        let signal = || unsafe { (gpu.vk.call.submit)(queue, 0, std::ptr::null(), job.slot.fence) };
        job.has_run = result == vk::Result::SUCCESS && signal() == vk::Result::SUCCESS;
        self.frames.entry(job.frame).or_default().0.push(job);
    }

    /// Sends the results of frames that are over, and lets go of what is no longer needed. Returns whether the open frame is
    /// set aside.
    pub fn poll(&mut self, gpu: &Gpu, kept: &Kept) -> bool {
        let orders = gpu.timeline.change(|frames| frames.orders());
        while let Some(oldest) = self.frames.first_entry()
            && *oldest.key() < orders.frame
            && oldest.get().0.iter().all(|job| job.is_over(gpu))
        {
            let (frame, (jobs, notes)) = oldest.remove_entry();
            jobs::land(gpu, frame, &jobs, notes, &mut self.comparer);
            jobs.into_iter().for_each(|job| self.recycle(gpu, job));
        }
        let plan = orders.turn.as_ref().map(|turn| turn.plan.clone());
        if orders.role != Role::Picture && plan.as_ref().map(Arc::as_ptr) != self.plan.0.as_ref().map(Arc::as_ptr) {
            let trials = plan.iter().flat_map(|plan| plan.lanes.iter().flatten());
            self.plan = (plan.clone(), trials.flat_map(tasks::shaders_of).map(tasks::hash).collect());
        }
        self.stock.variants.retain(&self.plan.1);
        self.stock.variants.build(&kept.maker);
        self.stock.images.drop_idle(orders.frame);
        orders.role.is_aside()
    }

    fn recycle(&mut self, gpu: &Gpu, Job { mut slot, family, outcome, .. }: Job) {
        slot.reset(&gpu.vk);
        self.idle.push((family, slot));
        for shot in outcome.shots {
            self.stock.reading -= (shot.bytes() * shot.readings.len()) as u64;
            shot.readings.into_iter().for_each(|memory| memory.destroy(&gpu.vk));
        }
    }

    /// The device is about to be destroyed. The game's own work is over, so this waits only for fips's empty submits.
    pub fn destroy(&mut self, gpu: &Gpu) {
        for job in std::mem::take(&mut self.frames).into_values().flat_map(|(jobs, _)| jobs) {
            if job.has_run {
                // SAFETY: the device is alive until the game's call goes on.
                _ = unsafe { (gpu.vk.call.wait_for_fences)(gpu.vk.device, 1, &job.slot.fence, vk::TRUE, LAST_WAIT.0) };
            }
            gpu.timeline.sink.send(&Record::Untimed { frame: job.frame, calls: job.awaited(gpu) });
            self.recycle(gpu, job);
        }
        self.idle.drain(..).for_each(|(_, slot)| slot.destroy(&gpu.vk));
        self.forget();
    }

    /// Waits for the variant that is being built, and drops all the rest.
    pub fn forget(&mut self) {
        self.stock.variants.clear();
        self.stock.images = Default::default();
    }
}

/// The error says why they cannot be replayed.
fn logs_of<'a>(submit: &Submit, recordings: &'a [Arc<Recording>], can_grow: bool) -> Result<Vec<&'a Log>, String> {
    if submit.has_unhooked_commands {
        Err("the game has loaded a Vulkan command that this fips does not know")?;
    } else if !can_grow || submit.gpu.family(submit.family).timestamp_bits == 0 {
        Err("it runs on a group of GPUs, or on a queue that cannot be timed")?;
    }
    let log = |recording: &'a Arc<Recording>| {
        let log = recording
            .log
            .as_deref()
            .ok_or("its commands are protected, or were recorded too early for fips to keep them")?;
        log.lacks.map_or(Ok(log), |name| Err(format!("its command buffer has a {name} that fips cannot record again")))
    };
    recordings.iter().map(log).collect()
}
