//! Follows the game as it records one command buffer, and writes fips's queries into it.
//!
//! A span is a run of calls with one program. One timestamp, at the bottom of the pipe, ends a span and begins the
//! next. On lavapipe the next draw would leak into it whole, so a wait for an event follows and drains the rasterizer.
//! Recording a draw takes no lock.
//!
//! A one-time command buffer gets timestamps if it is begun in or just before a frame that is to be timed, and a frame
//! is timed only if all its work has them. Any other gets them always, since it may run again in such a frame.

use std::collections::HashMap;
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, CommandBufferUsageFlags as Usage, Handle, PipelineStageFlags as Stages};

use super::device::{CommandPool, Device, Meter};
use super::gpu::{Family, Gpu};
use super::passes::{RenderPass, Subpass};
use super::programs::stage_of;
use super::queries::{QueryKind, Slots};
use super::recording::{Recording, Run, Sampling, Step};
use super::table::Table;
use crate::core::program::Program;
use crate::sink::lock;
use crate::wire::{Builtin, Loss, Stage};

/// Many engines record every frame without saying so. A handle is believed to be one of those after this many times.
const SINGLE_USES: u32 = 3;

pub static RECORDERS: Table<Recorder, 4_096> = Table::new();

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Draw,
    Dispatch,
    Trace,
    Operation(Builtin),
}

/// How a pass or a subpass begins.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    /// It holds only secondary command buffers, so the primary can write no timestamp in it.
    pub is_secondary: bool,
    pub resumes: bool,
    pub suspends: bool,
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
    pub device: Arc<Device>,
    meter: Arc<Meter>,
    handle: vk::CommandBuffer,
    family: Family,
    is_untimeable: bool,
    pub is_secondary: bool,
    /// How many recordings in a row have run exactly once.
    single_uses: u32,
    state: State,
    recording: Recording,
    pub finished: Option<Arc<Recording>>,
}

/// Starts afresh with each recording.
#[derive(Default)]
struct State {
    is_simultaneous: bool,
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
        pool: &CommandPool,
        handle: vk::CommandBuffer,
        is_secondary: bool,
    ) -> Self {
        let family = meter.gpu.family(pool.family);
        Self {
            open: None,
            calls: 0,
            device: device.clone(),
            meter: meter.clone(),
            handle,
            family,
            is_untimeable: pool.is_untimeable || family.timestamp_bits == 0,
            is_secondary,
            single_uses: 0,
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

    /// # Safety
    /// The game is submitting or executing it, and so not recording into it.
    pub unsafe fn recording_of(handle: vk::CommandBuffer) -> Option<Arc<Recording>> {
        // SAFETY: as the caller promises.
        unsafe { RECORDERS.get(handle.as_raw()) }?.finished.clone()
    }

    pub fn begin(&mut self, usage: Usage, inheritance: Inheritance) {
        let (mut length, gpu) = (0, &self.meter.gpu);
        if let Some(last) = self.finished.take() {
            length = last.steps.len();
            self.single_uses = match last.executions.load(Relaxed) {
                0 => self.single_uses,
                1 => self.single_uses.saturating_add(1),
                _ => 0,
            };
        }
        let runs_once = usage.contains(Usage::ONE_TIME_SUBMIT) || self.single_uses >= SINGLE_USES;
        let is_simultaneous = usage.contains(Usage::SIMULTANEOUS_USE) && !usage.contains(Usage::ONE_TIME_SUBMIT);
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
        self.recording = Recording { sampling, steps: Vec::with_capacity(length), queries, ..Recording::default() };
        let (subpass, forbids_edges) = (inheritance.subpass, inheritance.subpass.is_some() && gpu.driver.is_tiler);
        // Lavapipe runs a secondary in whatever state its primary has left.
        let draw_state = if self.is_secondary { DrawState::MayBeIncomplete } else { DrawState::Untouched };
        (self.open, self.state) =
            (None, State { is_simultaneous, subpass, forbids_edges, draw_state, ..State::default() });
    }

    /// Takes the place of [`Self::begin`] after a fault.
    pub fn begin_unmeasured(&mut self) {
        (self.open, self.state, self.recording, self.finished) = Default::default();
    }

    pub fn end(&mut self) {
        self.close();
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

    /// Counts a call that [`Self::try_add`] would not take.
    pub fn begin_run(&mut self, work: Work, name: &'static str) {
        self.end_run();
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
        let Some((pool, query)) = slots.take(&gpu.vk, views) else {
            return self.recording.sampling = Sampling::Impossible(Loss::PoolFull);
        };
        // SAFETY: the game is recording, and each submit resets the slot first. The first one also sets the event.
        unsafe {
            (gpu.vk.call.write_timestamp)(self.handle, Stages::BOTTOM_OF_PIPE, pool, query);
            if let Some(event) = &gpu.event {
                let (from, to) = (Stages::TOP_OF_PIPE, Stages::TOP_OF_PIPE);
                (gpu.vk.call.wait_events)(self.handle, 1, event, from, to, 0, null(), 0, null(), 0, null());
            }
        }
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

    /// The game has given constants or descriptors to the stages that draw.
    pub fn note_draw_inputs(&mut self) {
        if self.state.draw_state == DrawState::Untouched {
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

    fn program_for(&mut self, work: Work) -> Program {
        let (index, objects) = match work {
            Work::Operation(class) => return class.into(),
            Work::Draw => (0, &self.state.objects[..Stage::Compute as usize]),
            Work::Dispatch => (1, &self.state.objects[Stage::Compute as usize..]),
            Work::Trace => (2, &[][..]),
        };
        *self.state.pipelines[index].get_or_insert_with(|| {
            let join = || lock(&self.meter.programs).of_objects(self.meter.gpu.timeline.sink, objects);
            *self.state.joined.entry(objects.to_vec()).or_insert_with(join)
        })
    }

    pub fn bind_pipeline(&mut self, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        let (index, work, stages) = match point {
            vk::PipelineBindPoint::GRAPHICS => (0, Work::Draw, 0..Stage::Compute as usize),
            vk::PipelineBindPoint::COMPUTE => (1, Work::Dispatch, Stage::Compute as usize..self.state.objects.len()),
            vk::PipelineBindPoint::RAY_TRACING_KHR => (2, Work::Trace, 0..0),
            _ => return,
        };
        let program = Some(self.meter.program(pipeline));
        self.state.objects[stages].fill(vk::ShaderEXT::null());
        if std::mem::replace(&mut self.state.pipelines[index], program) != program {
            self.open.take_if(|open| *open == work);
            if work == Work::Draw {
                self.state.draw_state = DrawState::MayBeIncomplete;
            }
        }
    }

    pub fn bind_object(&mut self, stage: vk::ShaderStageFlags, object: vk::ShaderEXT) {
        let Some(stage) = stage_of(stage).filter(|&stage| stage <= Stage::Compute) else { return };
        if std::mem::replace(&mut self.state.objects[stage as usize], object) != object {
            (self.open, self.state.pipelines[usize::from(stage == Stage::Compute)]) = (None, None);
            if stage != Stage::Compute {
                self.state.draw_state = DrawState::MayBeIncomplete;
            }
        }
    }

    /// With `None`, a label ends.
    pub fn label(&mut self, name: Option<String>) {
        self.end_run();
        self.mark(name.as_deref().unwrap_or_default());
        self.recording.steps.push(name.map_or(Step::Pop, Step::Push));
    }

    pub fn mark(&mut self, label: &str) {
        self.recording.ends_frame |= crate::core::plan::is_frame_marker(label.as_bytes());
    }

    pub fn execute(&mut self, secondaries: impl Iterator<Item = Arc<Recording>>) {
        self.end_run();
        self.state.draw_state = DrawState::MayBeIncomplete;
        for secondary in secondaries {
            let is_timed_from_here = secondary.sampling == Sampling::FromOutside;
            if secondary.resumes {
                self.note_resumption();
            } else if self.state.needs_edge || is_timed_from_here {
                self.edge();
            }
            if self.state.subpass.is_none() && (secondary.resumes || secondary.suspends) {
                (self.state.forbids_edges, self.recording.suspends) = (secondary.suspends, secondary.suspends);
            }
            (self.state.needs_edge, self.state.is_at_edge) = (self.state.needs_edge || is_timed_from_here, false);
            self.recording.steps.push(Step::Execute(secondary));
        }
    }

    /// All of [`Self::execute`] that is needed after a fault: their queries must still be reset.
    pub fn execute_unmeasured(&mut self, secondaries: impl Iterator<Item = Arc<Recording>>) {
        self.end_run();
        self.recording.steps.extend(secondaries.map(Step::Execute));
    }

    /// One that is submitted twice in a row needs fips's commands before it, which a suspended pass does not allow.
    fn note_resumption(&mut self) {
        if !self.recording.suspends {
            self.recording.resumes = true;
            if self.state.is_simultaneous {
                (self.recording.sampling, self.recording.queries) =
                    (Sampling::Impossible(Loss::Untimeable), Default::default());
            }
        }
    }

    /// Comes before the game's call, so that the pass's clears are a span. [`Self::enter_subpass`] comes after it.
    pub fn begin_pass(&mut self, pass: RenderPass, area: vk::Rect2D, contents: Contents, name: &'static str) {
        self.end_run();
        self.recording.steps.push(Step::Pass(Some(pass.subpass(0).target(area))));
        if contents.resumes {
            self.note_resumption();
        } else if pass.clears {
            self.begin_run(Work::Operation(Builtin::Clear), name);
            self.end_run();
        } else if self.state.needs_edge || contents.is_secondary || self.meter.gpu.driver.is_tiler {
            self.edge();
        }
        self.state.pass = Some((pass, 0, contents));
    }

    pub fn enter_subpass(&mut self, is_secondary: bool) {
        let Some((pass, index, _)) = &self.state.pass else { return };
        self.state.subpass = Some(pass.subpass(*index));
        (self.state.forbids_edges, self.state.is_at_edge) = (is_secondary || self.meter.gpu.driver.is_tiler, false);
    }

    /// Comes before the call that ends a subpass or a pass, so that its resolves are a span.
    pub fn leave_subpass(&mut self, name: &'static str) {
        let Some((pass, index, contents)) = &mut self.state.pass else { return };
        let resolves = pass.subpass(*index).resolves && !contents.suspends;
        *index += 1;
        if resolves {
            self.begin_run(Work::Operation(Builtin::Resolve), name);
            self.end_run();
        } else {
            self.close();
        }
    }

    /// Comes after the call that ends a pass.
    pub fn end_pass(&mut self) {
        let suspends = self.state.pass.take().is_some_and(|(_, _, contents)| contents.suspends);
        (self.state.subpass, self.state.forbids_edges, self.state.is_at_edge) = (None, suspends, false);
        self.recording.suspends = suspends;
        self.close();
        self.recording.steps.push(Step::Pass(None));
    }
}
