//! One viewer's timeline: its sets of frames, and its rows of zones.

use std::collections::HashMap;

use fips_shim::wire::Nanos;

use super::protocol::{MAIN_FRAMES, Name, Viewer};

/// A process, and one of its contexts.
pub type Source = (u32, u32);

/// Tracy numbers its rows with a byte. The sets of frames are held to as many.
const MAX_ROWS: usize = 255;

/// Each is what Tracy calls a GPU context.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Row {
    Frames(Source),
    Gpu(Source, usize),
    Hitches,
}

impl Row {
    fn title(self) -> String {
        match self {
            Self::Frames((pid, context)) => format!("Frames, process {pid}, context {context}"),
            Self::Gpu((pid, context), 0) => format!("GPU, process {pid}, context {context}"),
            Self::Gpu((pid, context), lane) => format!("GPU, process {pid}, context {context}, overlap {lane}"),
            Self::Hitches => "Hitches".to_owned(),
        }
    }
}

pub struct Timeline {
    /// Whose frames are Tracy's main set, and where the last of them ended.
    main: (Source, Nanos),
    /// The other sets, likewise.
    sets: HashMap<Source, (Name, Nanos)>,
    tracks: HashMap<Row, Track>,
}

impl Timeline {
    /// With the source and the start of the first frame.
    pub fn new(source: Source, start: Nanos) -> Self {
        Self { main: (source, start), sets: HashMap::new(), tracks: HashMap::new() }
    }

    /// The main set cannot have a gap, which would show as a long frame. So a frame that does not follow on from it
    /// goes into a set that can. Returns false if there is no room for it.
    pub fn mark(&mut self, viewer: &mut Viewer, source: Source, start: Nanos, end: Nanos) -> bool {
        if self.main == (source, start) {
            self.main.1 = end;
            viewer.mark_frame(MAIN_FRAMES, end);
            return true;
        }
        if self.sets.len() < MAX_ROWS {
            self.sets.entry(source).or_insert_with(|| (viewer.name(Row::Frames(source).title()), start));
        }
        let Some((set, last_end)) = self.sets.get_mut(&source).filter(|set| set.1 <= start) else { return false };
        viewer.add_frame(*set, start, end);
        *last_end = end;
        true
    }

    /// `None` once Tracy has as many as it can take.
    pub fn track(&mut self, viewer: &mut Viewer, row: Row) -> Option<&mut Track> {
        if self.tracks.len() < MAX_ROWS && !self.tracks.contains_key(&row) {
            let number = self.tracks.len() as u8;
            viewer.new_track(number, &row.title());
            self.tracks.insert(row, Track { number, open: Vec::new(), latest: Nanos::ZERO });
        }
        self.tracks.get_mut(&row)
    }
}

pub struct Track {
    number: u8,
    /// The ends of the zones that are open, outermost first.
    open: Vec<Nanos>,
    latest: Nanos,
}

impl Track {
    /// A zone with nothing inside it. Returns false if it overlaps an earlier one, and so is left out: Tracy takes a
    /// time that runs backwards for a clock that has wrapped.
    pub fn add(&mut self, viewer: &mut Viewer, name: &str, start: Nanos, end: Nanos) -> bool {
        let fits = start >= self.latest;
        if fits {
            self.begin(viewer, name, "", start, end);
            self.close_to(viewer, 0);
        }
        fits
    }

    /// Opens a zone inside those that are open. Tracy shows `detail` as its function.
    pub fn begin(&mut self, viewer: &mut Viewer, name: &str, detail: &str, start: Nanos, end: Nanos) {
        viewer.begin_zone(self.number, name, detail, start);
        self.open.push(end);
    }

    /// Leaves `depth` zones open.
    pub fn close_to(&mut self, viewer: &mut Viewer, depth: usize) {
        while self.open.len() > depth
            && let Some(end) = self.open.pop()
        {
            viewer.end_zone(self.number, end);
            self.latest = end;
        }
    }
}
