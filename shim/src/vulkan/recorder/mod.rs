//! Follows the game as it records one command buffer, and writes fips's queries into it.
//!
//! A span is a run of calls with one program. One timestamp, at the bottom of the pipe, ends a span and begins the
//! next. On lavapipe the next draw would leak into it whole, so a wait for an event follows and drains the rasterizer.
//! Recording a draw takes no lock.
//!
//! A one-time command buffer gets timestamps if it is begun in or just before a frame that is to be timed, and a frame
//! is timed only if all its work has them. Any other gets them always, since it may run again in such a frame,
//! and a copy without them is recorded beside it.

mod binds;
mod passes;

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk::{self, CommandBufferUsageFlags as Usage, Handle};
pub use passes::Contents;

use super::device::{CommandPool, Device, Meter};
use super::engines::scope_name;
use super::gpu::{Family, Gpu};
use super::habit::{Habits, SINGLE_USES};
use super::kept::log::{Call, Log};
use super::kept::rules::Rule;
use super::memory::Transfer;
use super::passes::{RenderPass, Subpass};
use super::queries::{QueryKind, Slots};
use super::recording::{Recording, Run, Sampling, Step};
use super::table::Table;
use crate::core::program::Program;
use crate::sink::lock;
use crate::wire::{Builtin, FrameKey, Kind, Loss, Stage};

const GENERATED: &str = "the GPU picks the pipelines of some generated commands, so they share the row \
    \"generated commands\"; to measure a pipeline there, execute its commands by themselves, with no execution set";

pub static RECORDERS: Table<Recorder, 4_096> = Table::new();

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Draw,
    Dispatch,
    Trace,
    Operation(Builtin),
}

impl Work {
    pub const BARRIER: Self = Self::Operation(Builtin::Barrier);
    pub const GENERATED: Self = Self::Operation(Builtin::GeneratedCommands);
    pub const PREPROCESSING: Self = Self::Operation(Builtin::CommandPreprocessing);
}

/// What a secondary command buffer is told of where it will run.
#[derive(Default)]
pub struct Inheritance {
    pub subpass: Option<Subpass>,
    pub has_statistics: bool,
}

/// How far the game has set up a draw. See [`Driver::queries_need_draw_state`](super::drivers::Driver).
#[derive(Clone, Copy, Default, PartialEq)]
enum DrawState {
    #[default]
    Untouched,
    MayBeIncomplete,
    Complete,
}

/// Keeps what a draw reads together.
#[repr(C)]
pub struct Recorder {
    /// The kind of call that only adds to `calls`.
    open: Option<Work>,
    calls: u32,
    /// Whether it has neither a copy nor a log, so that a command need only be passed on.
    pub is_plain: bool,
    /// Null, or the copy that is to get each of the game's commands too. It stays until the next recording begins.
    copy: vk::CommandBuffer,
    pub device: Arc<Device>,
    meter: Arc<Meter>,
    handle: vk::CommandBuffer,
    pool: vk::CommandPool,
    family: Family,
    is_untimeable: bool,
    pub is_secondary: bool,
    /// How many recordings in a row have run exactly once.
    single_uses: u32,
    log: Option<Log>,
    state: State,
    recording: Recording,
    pub finished: Option<Arc<Recording>>,
}

/// Starts afresh with each recording.
#[derive(Default)]
struct State {
    is_simultaneous: bool,
    has_work: bool,
    /// For draws, dispatches and rays.
    pipelines: [Option<Program>; 3],
    /// By stage. They stand where no pipeline is bound.
    objects: [vk::ShaderEXT; Stage::Compute as usize + 1],
    joined: HashMap<Vec<vk::ShaderEXT>, Program>,
    draw_state: DrawState,
    run: Option<Run>,
    statistics_query: Option<(vk::QueryPool, u32)>,
    game_has_statistics: bool,
    /// Whether work has come since the last edge, and whether nothing has.
    needs_edge: bool,
    is_at_edge: bool,
    forbids_edges: bool,
    pass: Option<(RenderPass, u32, Contents)>,
    subpass: Option<Subpass>,
}

impl Recorder {
    pub fn new(
        device: &Arc<Device>,
        meter: &Arc<Meter>,
        (pool_handle, pool): (vk::CommandPool, &CommandPool),
        handle: vk::CommandBuffer,
        is_secondary: bool,
    ) -> Self {
        let family = meter.gpu.family(pool.family);
        Self {
            open: None,
            calls: 0,
            is_plain: true,
            log: None,
            copy: vk::CommandBuffer::null(),
            device: device.clone(),
            meter: meter.clone(),
            handle,
            pool: pool_handle,
            family,
            is_untimeable: pool.is_untimeable || family.timestamp_bits == 0,
            is_secondary,
            single_uses: if pool.habits.runs_once(is_secondary) { SINGLE_USES } else { 0 },
            state: State::default(),
            recording: Recording::default(),
            finished: None,
        }
    }

    /// # Safety
    /// The game is recording into it, and so keeps it to this thread.
    #[inline(always)]
    pub unsafe fn of<'a>(handle: vk::CommandBuffer) -> Option<&'a mut Self> {
        // SAFETY: as the caller promises.
        unsafe { RECORDERS.get_mut(handle.as_raw()) }
    }

    /// The command buffer to run for this one of the game's, and what it holds.
    ///
    /// # Safety
    /// The game is submitting or executing it, and so not recording into it.
    pub unsafe fn choose(handle: vk::CommandBuffer, is_timed: bool) -> (vk::CommandBuffer, Arc<Recording>) {
        // SAFETY: as the caller promises.
        let original = unsafe { RECORDERS.get(handle.as_raw()) }.and_then(|recorder| recorder.finished.as_ref());
        let copy = original.filter(|_| !is_timed).and_then(|original| original.copy.clone());
        copy.unwrap_or_else(|| (handle, original.cloned().unwrap_or_default()))
    }

    pub fn begin(&mut self, info: &vk::CommandBufferBeginInfo, inheritance: Inheritance) {
        self.free_copy();
        let (mut length, usage, gpu) = (0, info.flags, &self.meter.gpu);
        if let Some(last) = self.finished.take() {
            length = last.steps.len();
            self.single_uses = match last.runs() {
                0 => self.single_uses,
                1 => self.single_uses.saturating_add(1),
                _ => 0,
            };
        }
        let is_one_time = usage.contains(Usage::ONE_TIME_SUBMIT);
        let runs_once = is_one_time || self.single_uses >= SINGLE_USES;
        let is_simultaneous = usage.contains(Usage::SIMULTANEOUS_USE) && !is_one_time;
        let sampling = match () {
            // Two queues could run it at once, and write the same slots.
            () if self.is_untimeable || is_simultaneous && !self.is_secondary && self.family.queues > 1 => {
                Sampling::Impossible(Loss::Untimeable)
            }
            // It may run twice in one pass, where its slots cannot be reset.
            () if is_simultaneous && self.is_secondary && !runs_once => Sampling::FromOutside,
            () if !runs_once || gpu.timeline.is_sampling() && !gpu.timeline.is_counting() => Sampling::Times,
            () if gpu.timeline.is_counting() => Sampling::Counts,
            () => Sampling::Off,
        };
        let counts = sampling == if gpu.counts_apart { Sampling::Counts } else { Sampling::Times };
        let writes = |kind| match kind {
            QueryKind::Timestamp => sampling == Sampling::Times,
            _ => counts && gpu.has_statistics && !inheritance.has_statistics,
        };
        let queries = QueryKind::ALL.map(|kind| writes(kind).then(|| Slots::new(&gpu.pools[kind as usize])));
        let steps = Vec::with_capacity(length);
        self.recording = Recording { sampling, steps, queries, is_one_time, ..Recording::default() };
        let (subpass, forbids_edges) = (inheritance.subpass, inheritance.subpass.is_some() && gpu.driver.is_tiler);
        // Lavapipe runs a secondary in whatever state its primary has left.
        let draw_state = if self.is_secondary { DrawState::MayBeIncomplete } else { DrawState::Untouched };
        (self.open, self.state) =
            (None, State { is_simultaneous, subpass, forbids_edges, draw_state, ..State::default() });
        if sampling == Sampling::Times && !runs_once && self.meter.can_copy() {
            self.begin_copy(info);
        }
        // One that is reused may run in any frame to come.
        let is_logged = self.meter.kept.is_some() && !self.is_untimeable && (!runs_once || self.meter.wants_logs());
        self.log = is_logged.then(Log::default);
        self.is_plain = !is_logged && self.copy.is_null();
    }

    /// It comes from the game's own pool, and so is reset and destroyed with the original, under the game's own lock.
    fn begin_copy(&mut self, info: &vk::CommandBufferBeginInfo) {
        let (vk, level) = (&self.meter.gpu.vk, vk::CommandBufferLevel::from_raw(self.is_secondary.into()));
        // SAFETY: the game is beginning a command buffer of this pool, and so keeps it to this thread.
        unsafe {
            let Some(copy) = vk.new_command_buffer(self.pool, level) else { return };
            self.copy = copy;
            if (vk.call.begin_command_buffer)(copy, info) != vk::Result::SUCCESS {
                self.free_copy();
            }
        }
    }

    #[inline(always)]
    pub fn copy(&self) -> Option<vk::CommandBuffer> {
        Some(self.copy).filter(|copy| !copy.is_null())
    }

    #[inline(always)]
    pub fn has_log(&self) -> bool {
        self.log.is_some()
    }

    /// # Safety
    /// The game is making this call.
    pub unsafe fn log(&mut self, rule: (Rule, bool), function: (unsafe extern "system" fn(), Call), words: &[u64]) {
        if let Some((log, kept)) = self.log.as_mut().zip(self.meter.kept.as_ref()) {
            // SAFETY: as the caller promises.
            unsafe { log.add(&kept.objects, rule, function, words) };
        }
    }

    /// For while the game is recording into the original, or freeing it. Neither is running then.
    pub fn free_copy(&mut self) {
        let (vk, copy) = (&self.meter.gpu.vk, std::mem::take(&mut self.copy));
        self.is_plain = self.log.is_none();
        if !copy.is_null() {
            // SAFETY: as said, and the game keeps the pool to this thread.
            unsafe { (vk.call.free_command_buffers)(vk.device, self.pool, 1, &copy) };
        }
    }

    /// The game is freeing it, by itself or with its pool.
    pub fn note_freed(&self, habits: &mut Habits, frame: FrameKey) {
        self.finished.iter().for_each(|last| habits.note_freed(self.is_secondary, last, frame));
    }

    /// Takes the place of [`Self::begin`] after a fault.
    pub fn begin_unmeasured(&mut self) {
        self.log = None;
        self.free_copy();
        (self.open, self.state, self.recording, self.finished) = Default::default();
    }

    pub fn end(&mut self) {
        self.close();
        self.recording.log = self.log.take().map(Arc::new);
        // SAFETY: the copy has had all of the game's commands.
        let end_copy = || unsafe { (self.meter.gpu.vk.call.end_command_buffer)(self.copy) } == vk::Result::SUCCESS;
        if !self.copy.is_null() && self.meter.can_copy() && end_copy() {
            self.recording.copy = Some((self.copy, self.recording.without_queries().into()));
        }
        self.finish();
    }

    /// All of [`Self::end`] that is needed after a fault.
    pub fn finish(&mut self) {
        self.end_run();
        self.finished = Some(Arc::new(std::mem::take(&mut self.recording)));
    }

    #[inline(always)]
    pub fn try_add(&mut self, work: Work) -> bool {
        let is_open = self.open == Some(work);
        if is_open {
            self.calls = self.calls.wrapping_add(1);
        }
        is_open
    }

    pub fn add(&mut self, work: Work, name: &'static str) {
        // A barrier is a span only where its time would otherwise go to a neighbour.
        let is_between_spans = self.state.has_work && self.state.subpass.is_none() && !self.is_untimeable;
        if !self.try_add(work) && (work != Work::BARRIER || is_between_spans) {
            self.begin_run(work, name);
        }
    }

    pub fn note_transfers(&mut self, transfers: impl IntoIterator<Item = Transfer>) {
        self.recording.transfers.extend(transfers);
    }

    fn begin_run(&mut self, work: Work, name: &'static str) {
        self.end_run();
        match work {
            Work::GENERATED => self.meter.gpu.timeline.sink.warn(GENERATED),
            // It names the command buffer whose state it takes, which for a copy would have to be another.
            Work::PREPROCESSING => self.free_copy(),
            _ => {}
        }
        self.state.has_work = true;
        self.recording.runs_shaders |= !matches!(work, Work::Operation(class) if class.kind() == Kind::Operation);
        let (program, sink) = (self.program_for(work), self.meter.gpu.timeline.sink);
        self.edge();
        let counted_by = self.begin_statistics(program);
        self.state.run = Some(Run { program, calls: 0, call: sink.call(name), counted_by });
        if work == Work::Draw {
            self.state.draw_state = DrawState::Complete;
        }
        (self.state.needs_edge, self.state.is_at_edge) = (true, false);
        (self.open, self.calls) = (Some(work).filter(|_| !sink.settings.per_draw), 1);
    }

    /// It also runs after a fault, since fips's query must not outlast its subpass.
    pub fn end_run(&mut self) {
        self.open = None;
        if let Some((pool, query)) = self.state.statistics_query.take() {
            // SAFETY: the game is recording, and the query was begun in this subpass.
            unsafe { (self.meter.gpu.vk.call.end_query)(self.handle, pool, query) };
        }
        self.recording.steps.extend(self.state.run.take().map(|run| Step::Run(Run { calls: self.calls, ..run })));
    }

    /// Keeps what comes next out of the last span.
    fn close(&mut self) {
        self.end_run();
        if self.state.needs_edge {
            self.edge();
        }
    }

    fn views(&self) -> u32 {
        self.state.subpass.map_or(1, Subpass::views)
    }

    #[inline]
    fn edge(&mut self) {
        let (views, gpu) = (self.views(), &self.meter.gpu);
        let is_wanted = !self.state.forbids_edges && !self.state.is_at_edge;
        let slots = self.recording.queries[QueryKind::Timestamp as usize].as_mut();
        let Some(slots) = slots.filter(|_| is_wanted) else { return };
        let Some(slot) = slots.take(&gpu.vk, views) else {
            return self.recording.sampling = Sampling::Impossible(Loss::PoolFull);
        };
        // SAFETY: the game is recording, and each submit resets the slot first.
        unsafe { gpu.write_edge(self.handle, slot) };
        self.recording.steps.push(Step::Edge);
        (self.state.needs_edge, self.state.is_at_edge) = (false, true);
    }

    fn begin_statistics(&mut self, program: Program) -> Option<QueryKind> {
        let Gpu { vk, driver, .. } = &self.meter.gpu;
        let would_crash = driver.queries_need_draw_state && self.state.draw_state == DrawState::MayBeIncomplete;
        let kind = match () {
            // Under multiview a driver may spread the counts over slots that fips does not read.
            () if self.state.game_has_statistics || self.views() > 1 => return None,
            // A query of these statistics must not be active around a mesh draw.
            () if program.has(Stage::Vertex) => QueryKind::Draws,
            () if program.has(Stage::Compute) && !would_crash => QueryKind::Dispatches,
            () => return None,
        };
        let (pool, query) = self.recording.queries[kind as usize].as_mut()?.take(vk, 1)?;
        self.state.statistics_query = Some((pool, query));
        // SAFETY: as in `edge`, and no other query of this type is active.
        unsafe { (vk.call.begin_query)(self.handle, pool, query, vk::QueryControlFlags::empty()) };
        Some(kind)
    }

    /// The game has given constants or descriptors to some stages.
    #[inline(always)]
    pub fn note_inputs(&mut self, is_for_draws: bool) {
        if is_for_draws && self.state.draw_state == DrawState::Untouched {
            self.state.draw_state = DrawState::MayBeIncomplete;
        }
    }

    /// Only one statistics query may be active, so the game's takes the place of fips's.
    pub fn game_query(&mut self, pool: vk::QueryPool, is_active: bool) {
        let counts = self.recording.queries[QueryKind::Draws as usize].is_some();
        if counts && lock(&self.meter.statistics_pools).contains(&pool) {
            self.end_run();
            self.state.game_has_statistics = is_active;
        }
    }

    /// With `None`, a label ends.
    pub fn label(&mut self, name: Option<&str>) {
        self.end_run();
        self.mark(name.unwrap_or_default());
        self.recording
            .steps
            .push(name.map_or(Step::Pop, |name| Step::Push(scope_name(&self.meter.engine, name).into())));
    }

    pub fn mark(&mut self, label: &str) {
        self.recording.ends_frame |= crate::core::plan::is_frame_marker(label.as_bytes());
    }
}
