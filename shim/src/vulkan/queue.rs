//! One queue: enters what is submitted in its frame, wraps it, and reads its results once they are there.
//!
//! Each submit has a command buffer before the game's, which resets the queries, and one after, which copies their
//! results. So every execution has results of its own. The resets go on after a fault in fips, since a command buffer
//! that holds queries may run again at any time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;

use super::execution::{Bracket, Execution, Scopes};
use super::flight::SubmitSlot;
use super::gpu::Gpu;
use super::queries::QueryKind;
use super::recording::Recording;
use crate::core::submit::overlap::Ticket;
use crate::core::submit::times::BufferTimes;
use crate::sink::contain;
use crate::wire::{FrameKey, Loss, Nanos};

/// Each slot that copies results has an allocation, of which a device may allow only 4,096.
const MAX_COPYING: usize = 64;
const LAST_WAIT: Nanos = Nanos::from_millis(3_000);
/// Runs of reused command buffers whose times were not wanted, before their cost is worth a word.
const UNPACED_RUNS: u32 = 64;

const REUSED: &str = "the game reuses command buffers that fips could not copy, so their timestamps run in every frame; \
    that cost is in the frame times, and not in the overhead figure. docs/vulkan.md lists the cases";
const UNTIMEABLE: &str = "some Vulkan work is counted but not timed: it is protected, or runs on a transfer or video \
    queue or on several GPUs, or its command buffers are reused in a way that leaves no room for timestamps; \
    docs/vulkan.md lists the cases";
const DEVICE_LOST: &str = "the game's Vulkan device was lost, as after a GPU reset, so its later frames have no times; \
    look in the kernel's log for the cause";

/// A command buffer of fips's, and where it goes: before the game's one of this index in that batch.
pub struct Insertion {
    pub batch: usize,
    pub index: usize,
    pub buffer: vk::CommandBuffer,
}

/// One of the game's command buffers in a submit, or several that a suspended pass joins.
struct Entry {
    batch: usize,
    indices: Range<usize>,
    execution: Execution,
    /// If its results are wanted: what they complete, and the index of the first.
    claim: Option<(Ticket, usize)>,
}

pub struct Flight {
    slot: SubmitSlot,
    entries: Vec<Entry>,
    submitted: Nanos,
    pub insertions: Vec<Insertion>,
}

impl Flight {
    pub fn fence(&self) -> vk::Fence {
        self.slot.fence
    }
}

#[derive(Default)]
pub struct Queue {
    pub family: u32,
    pub scopes: Scopes,
    frame: FrameKey,
    idle: Vec<SubmitSlot>,
    flights: VecDeque<Flight>,
    unpaced_runs: u32,
}

/// A batch's command buffers, and whether others can be put between them.
pub type BatchContents = (Vec<Arc<Recording>>, bool);

impl Queue {
    pub fn new(family: u32) -> Self {
        Self { family, ..Self::default() }
    }

    pub fn follow_frame(&mut self, gpu: &Gpu) {
        let frame = gpu.timeline.change(|frames| frames.current());
        if std::mem::replace(&mut self.frame, frame) != frame {
            self.scopes.labels.begin_frame();
        }
    }

    /// Comes before the game's submit. `None` if that is to go on as it is.
    pub fn prepare(&mut self, gpu: &Gpu, batches: &[BatchContents]) -> Option<Flight> {
        self.follow_frame(gpu);
        let is_timeable = gpu.family(self.family).timestamp_bits > 0;
        let is_reference = is_timeable && gpu.timeline.change(|frames| frames.wants_reference());
        self.prepare_with(gpu, batches, |queue, recordings, can_insert, now| {
            let is_stale = gpu.timeline.is_sampling() && recordings.iter().any(|each| each.is_reused_untimed());
            let can_bracket = can_insert && recordings.iter().all(|each| !each.is_untimeable());
            let bracket = || Bracket::new(&gpu.vk, &gpu.pools[QueryKind::Timestamp as usize], !is_stale);
            let bracket = (can_bracket && (is_stale || is_reference)).then(bracket).flatten();
            let mut execution = Execution::of(recordings, bracket, &mut queue.scopes, gpu.timeline.sink);
            if execution.bracket.is_none() && is_stale {
                execution.give_up();
            } else if is_reference && !can_insert {
                gpu.timeline.change(|frames| frames.stop_references());
            }
            (queue.enter(gpu, &execution, now), execution)
        })
    }

    /// Takes the place of [`Self::poll`] and [`Self::prepare`] after a fault. It touches no frame.
    pub fn prepare_resets(&mut self, gpu: &Gpu, batches: &[BatchContents]) -> Option<Flight> {
        self.flights.iter_mut().flat_map(|flight| &mut flight.entries).for_each(|entry| entry.claim = None);
        self.poll(gpu);
        self.prepare_with(gpu, batches, |_, recordings, _, _| (None, Execution::unmeasured(recordings)))
    }

    fn prepare_with(
        &mut self,
        gpu: &Gpu,
        batches: &[BatchContents],
        enter: impl Fn(&mut Self, &[Arc<Recording>], bool, Nanos) -> (Option<Ticket>, Execution),
    ) -> Option<Flight> {
        let (mut entries, mut results, submitted) = (Vec::new(), 0, Nanos::now());
        for (batch, (recordings, can_insert)) in batches.iter().enumerate() {
            for indices in joined_by_passes(recordings) {
                let (ticket, execution) = enter(self, &recordings[indices.clone()], *can_insert, submitted);
                let claim = ticket.map(|ticket| (ticket, results));
                results += if claim.is_some() { execution.results } else { 0 };
                if execution.results > 0 {
                    entries.push(Entry { batch, indices, execution, claim });
                }
            }
        }
        entries.first()?;
        let Some(mut slot) = self.idle.pop().or_else(|| SubmitSlot::new(&gpu.vk, self.family)) else {
            entries.iter_mut().for_each(|entry| entry.lose(gpu, Loss::PoolFull));
            return None;
        };
        if results > 0 && (self.flights.len() >= MAX_COPYING || slot.reserve(&gpu.vk, results).is_none()) {
            entries.iter_mut().for_each(|entry| entry.lose(gpu, Loss::PoolFull));
        }
        let insertions = wrap(gpu, &mut slot, &mut entries, batches);
        Some(Flight { slot, entries, submitted, insertions })
    }

    /// Counts its calls. Returns a ticket if its results are wanted.
    fn enter(&mut self, gpu: &Gpu, execution: &Execution, now: Nanos) -> Option<Ticket> {
        if execution.ends_frame {
            gpu.timeline.change(|frames| frames.mark_submit());
        }
        let calls = Some(execution.calls(gpu.context)).filter(|calls| !calls.calls.is_empty())?;
        let claim = gpu.timeline.change(|frames| {
            let (ticket, is_wanted) = frames.submit(calls, now);
            if (is_wanted || execution.is_reference()) && execution.results > 0 {
                return Some(ticket);
            }
            frames.complete(ticket, if is_wanted { execution.times(&[], |_| None) } else { BufferTimes::default() });
            None
        });
        if execution.obstacle == Some(Loss::Untimeable) {
            gpu.timeline.sink.warn(UNTIMEABLE);
        }
        if claim.is_none() && execution.is_reused && self.unpaced_runs < UNPACED_RUNS {
            self.unpaced_runs += 1;
            if self.unpaced_runs == UNPACED_RUNS {
                gpu.timeline.sink.warn(REUSED);
            }
        }
        claim
    }

    /// Comes after it. Where the game has a fence of its own, an empty submit signals fips's.
    pub fn launch(
        &mut self,
        gpu: &Gpu,
        queue: vk::Queue,
        mut flight: Flight,
        result: vk::Result,
        used_slot_fence: bool,
    ) {
        if result != vk::Result::SUCCESS {
            flight.lose(gpu, result);
            return self.recycle(gpu, flight);
        }
        gpu.is_event_set.fetch_or(!flight.insertions.is_empty(), Relaxed);
        if !used_slot_fence {
            // SAFETY: the game's call keeps the queue to this thread. If this fails, so does the poll.
            let _ = unsafe { (gpu.vk.call.submit)(queue, 0, std::ptr::null(), flight.fence()) };
        }
        self.flights.push_back(flight);
    }

    pub fn poll(&mut self, gpu: &Gpu) {
        while let Some(flight) = self.flights.front_mut() {
            // SAFETY: the device is alive during the game's call.
            let status = unsafe { (gpu.vk.call.fence_status)(gpu.vk.device, flight.fence()) };
            if ![vk::Result::SUCCESS, vk::Result::NOT_READY].contains(&status) {
                flight.lose(gpu, status);
            }
            // fips's fence passes a moment after the game's, and the game may crash before the next poll.
            if flight.claims().next().is_some() && (status == vk::Result::SUCCESS || flight.is_written()) {
                gpu.calibrate();
                flight.land(gpu, self.family);
            }
            if status == vk::Result::NOT_READY {
                return;
            }
            self.flights.pop_front().into_iter().for_each(|flight| self.recycle(gpu, flight));
        }
    }

    fn recycle(&mut self, gpu: &Gpu, mut flight: Flight) {
        flight.slot.reset(&gpu.vk);
        self.idle.push(flight.slot);
    }

    /// The process is ending, and the driver may be gone already. So only the memory is looked at.
    pub fn land_what_is_written(&mut self, gpu: &Gpu) {
        self.flights.iter_mut().for_each(|flight| flight.land(gpu, self.family));
    }

    /// The game's own work is over, so this waits only for fips's empty submits.
    pub fn destroy(&mut self, gpu: &Gpu) {
        if let Some(last) = self.flights.back() {
            // SAFETY: the device is alive until the game's call goes on.
            let _ = unsafe { (gpu.vk.call.wait_for_fences)(gpu.vk.device, 1, &last.fence(), vk::TRUE, LAST_WAIT.0) };
        }
        contain(|| (self.poll(gpu), self.land_what_is_written(gpu)));
        let slots = self.idle.drain(..).chain(self.flights.drain(..).map(|flight| flight.slot));
        slots.for_each(|slot| slot.destroy(&gpu.vk));
    }
}

/// Parts a batch wherever no pass is suspended.
pub fn joined_by_passes(recordings: &[Arc<Recording>]) -> impl Iterator<Item = Range<usize>> {
    let (mut start, mut is_suspended) = (0, false);
    (1..).zip(recordings).filter_map(move |(end, recording)| {
        is_suspended = recording.suspends || is_suspended && !recording.resumes;
        (!is_suspended || end == recordings.len()).then(|| std::mem::replace(&mut start, end)..end)
    })
}

/// A batch is wrapped as one, because a suspended pass may join its command buffers. It is only cut before one that
/// comes again, whose queries must be copied and reset in between.
fn wrap(gpu: &Gpu, slot: &mut SubmitSlot, entries: &mut [Entry], batches: &[BatchContents]) -> Vec<Insertion> {
    let mut event = gpu.event.filter(|_| !gpu.is_event_set.load(Relaxed));
    let mut insertions = Vec::new();
    for mut rest in entries.chunk_by_mut(|a, b| a.batch == b.batch) {
        let (batch, mut start) = (rest[0].batch, 0);
        let (recordings, can_be_cut) = &batches[batch];
        while !rest.is_empty() {
            let repeats = |at: &usize| rest[..*at].iter().any(|earlier| earlier.is_same_as(&rest[*at]));
            let cut = (1..rest.len()).find(repeats);
            let end = cut.filter(|_| *can_be_cut).map_or(recordings.len(), |at| rest[at].indices.start);
            let group;
            (group, rest) = rest.split_at_mut(cut.filter(|_| *can_be_cut).unwrap_or(rest.len()));
            let before = slot.before(&gpu.vk, group.iter().map(|entry| &entry.execution), event.take());
            let timestamps = before.and_then(|_| bracket(gpu, slot, group));
            let mut claimed = group.iter().filter_map(|entry| Some((&entry.execution, entry.claim?.1))).peekable();
            let is_sound = timestamps.is_some() && (cut.is_none() || *can_be_cut);
            let after = (is_sound && claimed.peek().is_some()).then(|| slot.after(&gpu.vk, claimed)).flatten();
            if after.is_none() {
                group.iter_mut().for_each(|entry| entry.lose(gpu, Loss::Untimeable));
            }
            let places = before.map(|buffer| (start, buffer)).into_iter().chain(timestamps.unwrap_or_default());
            let places = places.chain(after.map(|buffer| (end, buffer)));
            insertions.extend(places.map(|(index, buffer)| Insertion { batch, index, buffer }));
            start = end;
        }
    }
    insertions
}

/// The command buffers that write the entries' brackets, each with its place.
fn bracket(gpu: &Gpu, slot: &mut SubmitSlot, entries: &[Entry]) -> Option<Vec<(usize, vk::CommandBuffer)>> {
    let places = |entry: &Entry| {
        Some([entry.indices.start, entry.indices.end].into_iter().zip(entry.execution.bracket.as_ref()?.queries))
    };
    entries.iter().filter_map(places).flatten().map(|(at, query)| Some((at, slot.timestamp(&gpu.vk, query)?))).collect()
}

impl Entry {
    fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.execution.recordings[0], &other.execution.recordings[0])
    }

    fn lose(&mut self, gpu: &Gpu, reason: Loss) {
        if let Some((ticket, _)) = self.claim.take() {
            gpu.timeline.change(|frames| frames.complete(ticket, self.execution.lost(reason)));
        }
    }
}

impl Flight {
    /// The place of each entry's results that are still wanted.
    fn claims(&self) -> impl Iterator<Item = (usize, usize)> {
        self.entries.iter().filter_map(|entry| Some((entry.claim?.1, entry.execution.results)))
    }

    fn is_written(&self) -> bool {
        self.claims().all(|(first, count)| self.slot.has_written(first, count))
    }

    fn land(&mut self, gpu: &Gpu, family: u32) {
        for entry in &mut self.entries {
            let Some((ticket, first)) = entry.claim else { continue };
            let Some(results) = self.slot.results(first, entry.execution.results) else {
                entry.lose(gpu, Loss::NeverArrived);
                continue;
            };
            let times = entry.execution.times(&results, |ticks| gpu.place(ticks, family, self.submitted));
            let times = BufferTimes { is_software: gpu.driver.is_software, ..times };
            gpu.timeline.change(|frames| frames.complete(ticket, times));
            entry.claim = None;
        }
    }

    fn lose(&mut self, gpu: &Gpu, failure: vk::Result) {
        let reason = if note_failure(gpu, failure) { Loss::ContextLost } else { Loss::NeverArrived };
        self.entries.iter_mut().for_each(|entry| entry.lose(gpu, reason));
    }
}

/// Returns whether the result says that the device is lost.
pub fn note_failure(gpu: &Gpu, result: vk::Result) -> bool {
    if result == vk::Result::ERROR_DEVICE_LOST {
        gpu.timeline.sink.warn(DEVICE_LOST);
    }
    result == vk::Result::ERROR_DEVICE_LOST
}
