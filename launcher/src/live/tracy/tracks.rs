//! The rows of Tracy's timeline. Each is what Tracy calls a GPU context.
#![forbid(unsafe_code)]

use std::collections::HashMap;

use fips_shim::wire::Nanos;
use tracy_client::{Client, GpuContext, GpuContextType};

/// Each time is sent straight after the edge of its zone, so one query serves them all.
const QUERY: u16 = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Row {
    Frames { pid: u32, context: u32 },
    Gpu { pid: u32, context: u32, lane: usize },
    Hitches,
}

impl Row {
    fn name(self) -> String {
        match self {
            Self::Frames { pid, context } => format!("Frames, process {pid}, context {context}"),
            Self::Gpu { pid, context, lane: 0 } => format!("GPU, process {pid}, context {context}"),
            Self::Gpu { pid, context, lane } => format!("GPU, process {pid}, context {context}, overlap {lane}"),
            Self::Hitches => "Hitches".to_owned(),
        }
    }
}

#[derive(Default)]
pub struct Tracks {
    /// When the run began, on the clock of [`Nanos::now`].
    pub origin: Nanos,
    tracks: HashMap<Row, Track>,
}

impl Tracks {
    /// `None` once Tracy has as many as it can take.
    pub fn get(&mut self, client: &Client, row: Row) -> Option<&mut Track> {
        if !self.tracks.contains_key(&row) {
            // The type only decides how Tracy would title a row that had no name.
            let (name, now) = (row.name(), Nanos::now() - self.origin);
            let context =
                client.clone().new_gpu_context(Some(&name), GpuContextType::OpenGL, now.0 as i64, 1.0).ok()?;
            self.tracks.insert(row, Track { context, open: Vec::new(), latest: Nanos::ZERO });
        }
        self.tracks.get_mut(&row)
    }
}

pub struct Track {
    context: GpuContext,
    /// The ends of the zones that are open, outermost first.
    open: Vec<Nanos>,
    latest: Nanos,
}

impl Track {
    /// A zone with nothing inside it. Returns false if it overlaps an earlier one, and so is left out: Tracy takes a
    /// time that runs backwards for a clock that has wrapped.
    pub fn add(&mut self, name: &str, start: Nanos, length: Nanos) -> bool {
        let fits = start >= self.latest;
        if fits {
            self.begin(name, "", start, start + length);
            self.close_to(0);
        }
        fits
    }

    /// Opens a zone inside those that are open. Tracy shows `detail` as its function.
    pub fn begin(&mut self, name: &str, detail: &str, start: Nanos, end: Nanos) {
        self.context.begin_span_alloc(name, detail, "", 0, QUERY);
        self.stamp(start);
        self.open.push(end);
    }

    /// Leaves `depth` zones open.
    pub fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(end) = self.open.pop()
        {
            self.context.end_span(QUERY);
            self.stamp(end);
        }
    }

    fn stamp(&mut self, time: Nanos) {
        self.context.upload_gpu_timestamp(QUERY, time.0 as i64);
        self.latest = time;
    }
}
