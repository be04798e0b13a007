//! Puts timestamps around each run of the calls that a task wants timed, and around nothing else.

use ash::vk;

use crate::core::program::Program;
use crate::vulkan::gpu::Gpu;
use crate::vulkan::queries::{QueryKind, Slots};
use crate::vulkan::recording::{Recording, Run, Sampling, Step};
use crate::wire::{CallKey, Stage};

#[derive(Clone, Copy, PartialEq)]
pub struct Timed {
    pub program: Program,
    pub is_extra: bool,
    /// Whether a query of statistics may be around it.
    pub counts: bool,
}

type Query = (vk::QueryPool, u32);

pub struct Timer {
    pub recording: Recording,
    /// For each run.
    pub are_extra: Vec<bool>,
    /// With its last timestamp, and its query of statistics.
    open: Option<(Timed, Run, Query, Option<Query>)>,
}

impl Timer {
    pub fn new(gpu: &Gpu) -> Self {
        let queries = gpu.pools.each_ref().map(|pools| Some(Slots::new(pools)));
        Self {
            recording: Recording { sampling: Sampling::Times, queries, ..Recording::default() },
            are_extra: Vec::new(),
            open: None,
        }
    }

    /// Comes before each call, and with `None` before whatever else is not part of a run. A call for which there is no slot
    /// goes untimed, and the launcher then has no use for the frame.
    ///
    /// # Safety
    /// The command buffer is fips's own. The call's state is all set, and a query takes `views` slots there.
    pub unsafe fn before(&mut self, gpu: &Gpu, buffer: vk::CommandBuffer, next: Option<(Timed, u32)>) -> Option<()> {
        if let Some((_, run, ..)) = self.open.as_mut().filter(|open| Some(open.0) == next.map(|next| next.0)) {
            run.calls += 1;
            return Some(());
        }
        // SAFETY: as the caller promises, and the slots are reset before it runs.
        unsafe {
            if let Some((timed, run, end, statistics)) = self.open.take() {
                statistics.inspect(|&(pool, query)| (gpu.vk.call.end_query)(buffer, pool, query));
                gpu.write_edge(buffer, end);
                self.recording.steps.extend([Step::Edge, Step::Run(run), Step::Edge]);
                self.are_extra.push(timed.is_extra);
            }
            let (timed @ Timed { program, counts, .. }, views) = next?;
            let [start, end] =
                self.recording.queries[QueryKind::Timestamp as usize].as_mut()?.take_two(&gpu.vk, views)?;
            gpu.write_edge(buffer, start);
            let kind = match () {
                () if !counts || !gpu.has_statistics || views > 1 => None,
                () if program.has(Stage::Vertex) => Some(QueryKind::Draws),
                () => (program.has(Stage::Compute) && !gpu.driver.queries_need_draw_state)
                    .then_some(QueryKind::Dispatches),
            };
            let statistics = kind.and_then(|kind| self.recording.queries[kind as usize].as_mut()?.take(&gpu.vk, 1));
            statistics.inspect(|&(pool, query)| {
                (gpu.vk.call.begin_query)(buffer, pool, query, vk::QueryControlFlags::empty())
            });
            let run = Run { program, calls: 1, call: CallKey::default(), counted_by: statistics.and(kind) };
            self.open = Some((timed, run, end, statistics));
        }
        Some(())
    }
}
