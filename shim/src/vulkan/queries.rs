//! A device's query slots. A command buffer takes them a chunk at a time, and keeps them while anything may run it.

use std::ptr::null;
use std::sync::{Arc, Mutex};

use ash::vk::{self, QueryPipelineStatisticFlags as Flags};

use super::api::{Vk, created};
use crate::sink::lock;
use crate::wire::Stage;

/// A query takes a slot for each view, and there are at most 32.
const CHUNK: u32 = 32;
const CHUNKS_PER_POOL: u32 = 64;
const MAX_POOLS: usize = 512;

/// In the order of their bits, which is that of their results.
const STATISTICS: [(Stage, Flags); 6] = [
    (Stage::Vertex, Flags::VERTEX_SHADER_INVOCATIONS),
    (Stage::Geometry, Flags::GEOMETRY_SHADER_INVOCATIONS),
    (Stage::Fragment, Flags::FRAGMENT_SHADER_INVOCATIONS),
    (Stage::TessControl, Flags::TESSELLATION_CONTROL_SHADER_PATCHES),
    (Stage::TessEval, Flags::TESSELLATION_EVALUATION_SHADER_INVOCATIONS),
    (Stage::Compute, Flags::COMPUTE_SHADER_INVOCATIONS),
];

/// Draws and dispatches have statistics of their own. A driver may apply the state of each stage that a query counts
/// as soon as it begins, and only that of the call that follows is sure to be complete.
#[derive(Clone, Copy, PartialEq)]
pub enum QueryKind {
    Timestamp,
    Draws,
    Dispatches,
}

impl QueryKind {
    pub const ALL: [Self; 3] = [Self::Timestamp, Self::Draws, Self::Dispatches];

    pub fn statistics(self) -> &'static [(Stage, Flags)] {
        match self {
            Self::Timestamp => &[],
            Self::Draws => &STATISTICS[..5],
            Self::Dispatches => &STATISTICS[5..],
        }
    }

    /// How many numbers one result holds.
    pub fn width(self) -> usize {
        self.statistics().len().max(1)
    }
}

#[derive(Clone, Copy)]
pub struct SlotRange {
    pub pool: vk::QueryPool,
    pub first: u32,
    pub count: u32,
}

/// Makes one range of chunks that are neighbours, as a driver may wait for the GPU after each reset.
pub fn joined(mut chunks: Vec<SlotRange>) -> Vec<SlotRange> {
    chunks.sort_unstable_by_key(|chunk| (chunk.pool, chunk.first));
    chunks.dedup_by(|next, kept| {
        let follows = next.pool == kept.pool && next.first <= (kept.first + kept.count).next_multiple_of(CHUNK);
        if follows {
            kept.count = next.first + next.count - kept.first;
        }
        follows
    });
    chunks
}

/// The slots of one kind.
pub struct Pools {
    kind: QueryKind,
    all: Mutex<Vec<vk::QueryPool>>,
    free: Mutex<Vec<SlotRange>>,
}

impl Pools {
    pub fn new(kind: QueryKind) -> Arc<Self> {
        Arc::new(Self { kind, all: Mutex::default(), free: Mutex::default() })
    }

    fn take_chunk(&self, vk: &Vk) -> Option<SlotRange> {
        let mut free = lock(&self.free);
        if free.is_empty() {
            let mut all = Some(lock(&self.all)).filter(|all| all.len() < MAX_POOLS)?;
            let is_time = self.kind == QueryKind::Timestamp;
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(if is_time { vk::QueryType::TIMESTAMP } else { vk::QueryType::PIPELINE_STATISTICS })
                .pipeline_statistics(self.kind.statistics().iter().fold(Flags::empty(), |all, row| all | row.1))
                .query_count(CHUNK * CHUNKS_PER_POOL);
            // SAFETY: the device is alive while the game records for it.
            let pool = created(|pool| unsafe { (vk.call.create_query_pool)(vk.device, &info, null(), pool) })?;
            all.push(pool);
            free.extend((0..CHUNKS_PER_POOL).rev().map(|chunk| SlotRange { pool, first: chunk * CHUNK, count: CHUNK }));
        }
        free.pop()
    }

    /// The device is about to be destroyed, and runs nothing.
    pub fn destroy(&self, vk: &Vk) {
        // SAFETY: as said.
        lock(&self.all).drain(..).for_each(|pool| unsafe { (vk.call.destroy_query_pool)(vk.device, pool, null()) });
    }
}

/// Those that one recording writes.
pub struct Slots {
    pools: Arc<Pools>,
    /// To be reset, each as far as it is used.
    pub chunks: Vec<SlotRange>,
    /// To be copied: the first slot of each query.
    pub written: Vec<SlotRange>,
    pub queries: usize,
}

impl Slots {
    pub fn new(pools: &Arc<Pools>) -> Self {
        Self { pools: pools.clone(), chunks: Vec::new(), written: Vec::new(), queries: 0 }
    }

    pub fn kind(&self) -> QueryKind {
        self.pools.kind
    }

    /// Takes both or neither, as a slot that is taken and never written would be waited for.
    pub fn take_two(&mut self, vk: &Vk, views: u32) -> Option<[(vk::QueryPool, u32); 2]> {
        self.make_room(vk, Some(2 * views).filter(|&both| both <= CHUNK)?)?;
        Some([self.take(vk, views)?, self.take(vk, views)?])
    }

    fn make_room(&mut self, vk: &Vk, slots: u32) -> Option<()> {
        if self.chunks.last().is_none_or(|chunk| chunk.count + slots > CHUNK) {
            self.chunks.push(SlotRange { count: 0, ..self.pools.take_chunk(vk)? });
        }
        Some(())
    }

    pub fn take(&mut self, vk: &Vk, views: u32) -> Option<(vk::QueryPool, u32)> {
        self.make_room(vk, views)?;
        let chunk = self.chunks.last_mut()?;
        let (pool, first) = (chunk.pool, chunk.first + chunk.count);
        chunk.count += views;
        match self.written.last_mut() {
            Some(last) if (last.pool, last.first + last.count) == (pool, first) => last.count += 1,
            _ => self.written.push(SlotRange { pool, first, count: 1 }),
        }
        self.queries += 1;
        Some((pool, first))
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        if !self.chunks.is_empty() {
            lock(&self.pools.free).extend(self.chunks.iter().rev());
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    #[test]
    fn neighbouring_chunks_are_reset_together_and_no_other_is_touched() {
        let chunks = [(1, 32, 5), (1, 0, 32), (1, 64, 2), (1, 128, 1), (2, 160, 7)];
        let range = |(pool, first, count)| SlotRange { pool: vk::QueryPool::from_raw(pool), first, count };
        let ranges = joined(chunks.map(range).into()).into_iter().map(|it| (it.pool.as_raw(), it.first, it.count));
        assert_eq!(Vec::from_iter(ranges), [(1, 0, 66), (1, 128, 1), (2, 160, 7)]);
    }
}
