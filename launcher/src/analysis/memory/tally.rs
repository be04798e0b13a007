//! Adds up each frame's changes: by row, by the call that made them, and in all.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::findings::{self, Account, Maker, Stretches};
use super::growth::Stretch;
use super::names::Names;
use super::rows::{Memory, MemoryRow};
use super::series::Series;
use crate::analysis::findings::PhaseKind;
use crate::analysis::frame::{Class, Frame};
use crate::analysis::rows::PhaseRow;
use crate::analysis::timeline::Timeline;
use crate::capture::memory::{Kind, Level, total};
use crate::stats::median;

/// Cells lie on a grid of at most this many. Phases and loads may each cut as many more.
const MAX_CELLS: usize = 256;
/// Growth is looked for in this many of the longest phases of play.
const MAX_PHASES: usize = 8;
/// A frame that makes or deletes this part of what is held is loading something.
const LOAD: u64 = 16;
/// Fewer frames between two loads are part of one.
const MIN_VISIT: usize = 8;

pub struct Tally<'a> {
    names: &'a Names,
    asked: Range<usize>,
    has_play: bool,
    position: usize,
    /// The positions at which cells begin, and that of the open one.
    edges: BTreeSet<usize>,
    cell: usize,
    stretches: Stretches,
    /// By group: its row, its count and its bytes.
    groups: HashMap<u32, (usize, [u64; 2])>,
    row_indices: HashMap<String, usize>,
    maker_indices: HashMap<String, usize>,
    /// Each with its maker.
    rows: Vec<(MemoryRow, Account, usize)>,
    makers: Vec<Maker>,
    visit: Option<usize>,
    play_frames: u64,
    is_known: bool,
    is_whole: bool,
    history: History,
    memory: Memory,
}

/// Memory over the frames that were asked for.
#[derive(Default)]
pub struct History {
    /// Each cell's position, and the numbers of its first frame and its last.
    pub cells: Vec<(usize, [u64; 2])>,
    pub total: Series,
    /// In the order of the report's rows.
    pub rows: Vec<Series>,
}

impl<'a> Tally<'a> {
    /// `asked` are positions in the timeline.
    pub fn new(timeline: &Timeline, names: &'a Names, asked: Range<usize>) -> Self {
        let within = |frames: &Range<usize>| frames.start.max(asked.start)..frames.end.min(asked.end);
        let phases = timeline.phases().into_iter().zip(1..).filter(|(phase, _)| phase.class == Class::Play);
        let mut play = Vec::from_iter(phases.map(|(phase, number)| (number, within(&phase.frames))));
        play.sort_by_key(|(_, frames)| std::cmp::Reverse(frames.len()));
        let phases =
            play.iter().take(MAX_PHASES).filter_map(|(number, frames)| Some((*number, Stretch::of(frames.clone())?)));
        let is_played = |tail: &Stretch| {
            2 * timeline.standings[tail.frames.clone()].iter().filter(|it| it.is_play()).count() > tail.frames.len()
        };
        let tails = Vec::from_iter(Stretch::tails(&asked).into_iter().map(|tail| (is_played(&tail), tail)));
        let stretches = Stretches { tails, phases: phases.collect(), visits: Vec::new() };
        let all = stretches.tails.iter().map(|it| &it.1).chain(stretches.phases.iter().map(|it| &it.1));
        let cut = all.flat_map(Stretch::windows).chain(play.into_iter().take(MAX_CELLS / 2).map(|(_, frames)| frames));
        let grid = asked.clone().step_by(asked.len().div_ceil(MAX_CELLS).next_power_of_two());
        Self {
            names,
            edges: cut.flat_map(|frames| [frames.start, frames.end]).chain(grid).chain([asked.end]).collect(),
            asked,
            has_play: timeline.has_play(),
            position: 0,
            cell: 0,
            stretches,
            groups: HashMap::new(),
            row_indices: HashMap::new(),
            maker_indices: HashMap::new(),
            rows: Vec::new(),
            makers: Vec::new(),
            visit: None,
            play_frames: 0,
            is_known: false,
            is_whole: true,
            history: History::default(),
            memory: Memory::default(),
        }
    }

    /// Takes every frame of the process, once it has its standing.
    pub fn add(&mut self, frame: &Frame) {
        let position = self.position;
        self.position += 1;
        if position >= self.asked.end {
            return;
        }
        let (is_asked, changes) = (position >= self.asked.start, frame.memory.changes.as_deref());
        let is_play = is_asked && (frame.standing.is_play() || !self.has_play);
        if is_asked {
            let is_loading = changes.is_some_and(|it| it.turnover > 0 && it.turnover >= it.total.unwrap_or(0) / LOAD);
            self.note_load(position, is_loading || frame.standing.class == Class::Loading);
        }
        if self.edges.contains(&position) {
            self.cell = position;
            self.history.cells.extend(is_asked.then_some((position, [frame.number; 2])));
        }
        self.history.cells.last_mut().into_iter().for_each(|cell| cell.1[1] = frame.number);
        (self.play_frames, self.is_known) = (self.play_frames + u64::from(is_play), frame.memory.bytes.is_some());
        let Some(changes) = changes else { return };
        let emptied = self.groups.keys().filter(|_| changes.is_first).map(|&group| Level { group, ..Level::default() });
        let emptied = if changes.is_first { Vec::from_iter(emptied) } else { Vec::new() };
        let mut touched =
            Vec::from_iter(emptied.iter().chain(&changes.levels).filter_map(|it| self.apply(it, is_play)));
        touched.sort_unstable_by_key(|&row| (self.rows[row].2, row));
        touched.dedup();
        let at = [self.cell, position];
        touched.iter().for_each(|&row| self.rows[row].1.end_frame(at));
        for alike in touched.chunk_by(|&a, &b| self.rows[a].2 == self.rows[b].2) {
            self.makers[self.rows[alike[0]].2].account.end_frame(at);
        }
        if let Some(bytes) = changes.total {
            self.history.total.set(at, 0, bytes, total(changes.levels.iter().map(|level| level.uploaded)));
        }
        self.memory.is_estimate |= changes.is_estimate;
        let share = |[used, budget]: [u64; 2]| used as f64 / budget as f64;
        let closest = self.memory.driver_bytes.zip(self.memory.budget_bytes).map_or(-1.0, |it| share(it.into()));
        if let Some([used, budget]) = changes.driver.filter(|&it| share(it) > closest || position <= self.asked.start) {
            (self.memory.driver_bytes, self.memory.budget_bytes) = (Some(used), Some(budget));
        }
    }

    fn note_load(&mut self, position: usize, is_loading: bool) {
        if !is_loading {
            self.visit.get_or_insert(position);
        } else if let Some(start) = self.visit.take().filter(|start| position - start >= MIN_VISIT) {
            // Past the limit on cells, the last visits are not known.
            self.stretches.visits.push(start..position);
            if self.stretches.visits.len() <= MAX_CELLS {
                self.edges.insert(position);
            }
        }
    }

    /// Returns its row.
    fn apply(&mut self, level: &Level, is_play: bool) -> Option<usize> {
        if !self.groups.contains_key(&level.group) {
            let row = self.row_of(level.group);
            self.is_whole &= row.is_some();
            self.groups.insert(level.group, (row?, [0; 2]));
        }
        let (row, held) = self.groups.get_mut(&level.group)?;
        let (old, (_, account, maker)) = (std::mem::replace(held, [level.count, level.bytes]), &mut self.rows[*row]);
        [account, &mut self.makers[*maker].account].into_iter().for_each(|it| it.add(old, level, is_play));
        Some(*row)
    }

    /// Calls on one line have one row.
    fn row_of(&mut self, group: u32) -> Option<usize> {
        let (row, site) = self.names.row(group)?;
        let of_maker = format!("{:?}", (&row.kind, &row.function, &row.file, row.line, row.held, site));
        let of_row = format!("{:?}", (&of_maker, &row.label, &row.format, &row.size));
        let maker = *self.maker_indices.entry(of_maker).or_insert_with(|| {
            self.makers.push(Maker::default());
            self.makers.len() - 1
        });
        Some(*self.row_indices.entry(of_row).or_insert_with(|| {
            self.makers[maker].rows.push(self.rows.len());
            self.rows.push((row, Account::default(), maker));
            self.rows.len() - 1
        }))
    }

    /// `None` unless all that was held at the last frame is known.
    pub fn finish(mut self, phases: &[PhaseRow]) -> Option<(Memory, Vec<MemoryRow>, History)> {
        (self.is_known && self.is_whole && self.position >= self.asked.end && !self.rows.is_empty()).then_some(())?;
        self.note_load(self.asked.end, true);
        if self.stretches.visits.len() > MAX_CELLS {
            self.stretches.visits.clear();
        }
        // A cache that has filled is level for the rest of its scene, which is drawn by the same programs.
        let program = |number: u32| phases.get(number as usize - 1).map(|phase| &phase.program);
        let later_play =
            |number: u32| phases.iter().skip(number as usize).filter(|phase| phase.kind == PhaseKind::Play);
        self.stretches
            .phases
            .retain(|&(number, _)| later_play(number).all(|later| Some(&later.program) != program(number)));

        let (asked, has_uploads) = (&self.asked, self.rows.iter().any(|(row, ..)| row.kind != Kind::Device.name()));
        let mean = |sum: u64| (has_uploads && self.play_frames > 0).then(|| sum as f64 / self.play_frames as f64);
        for (row, account, _) in &mut self.rows {
            let last = account.series.before(asked.end);
            (row.count, row.bytes, row.peak_bytes) = (last.count, last.bytes, account.series.extremes(asked)[1]);
            [row.upload_bytes_per_frame, row.made_per_frame, row.deleted_per_frame] = account.in_play.map(mean);
        }
        let Self { mut rows, makers, stretches, mut history, .. } = self;
        let growth = findings::set_growth(&mut rows, &makers, &stretches);
        let is_unbound = |row: &&MemoryRow| row.kind == Kind::Allocation.name() && row.format != "sparse";
        let eighths = stretches.tails.first().filter(|_| has_uploads).into_iter().flat_map(|(_, all)| all.windows());
        let memory = Memory {
            bytes: history.total.before(asked.end).bytes,
            peak_bytes: history.total.extremes(asked)[1],
            growth_bytes_per_frame: growth,
            upload_bytes_per_frame: mean(total(rows.iter().map(|(_, account, _)| account.in_play[0]))),
            usual_upload_bytes_per_frame: median(
                eighths.map(|it| history.total.uploaded(&it) as f64 / it.len() as f64),
            ),
            unbound_bytes: rows
                .iter()
                .map(|it| &it.0)
                .filter(is_unbound)
                .map(|row| row.bytes)
                .reduce(u64::saturating_add),
            leaks: findings::leaks(&rows, &makers, &stretches),
            churn: findings::churn(&rows, &makers, self.play_frames),
            ..self.memory
        };
        rows.retain(|(row, account, _)| {
            row.count > 0 || account.series.points.last().is_some_and(|it| it.start >= asked.start)
        });
        rows.sort_by_key(|(row, ..)| std::cmp::Reverse((row.bytes, row.peak_bytes)));
        let report_rows;
        (report_rows, history.rows) = rows.into_iter().map(|(row, account, _)| (row, account.series)).unzip();
        Some((memory, report_rows, history))
    }
}
