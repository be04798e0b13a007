//! A finished profile, as the rows of the report's files. `docs/report-format.md` says what each column means.
//!
//! A figure that is not known is `None`, never 0.

use super::explained::Explained;
pub use super::findings::*;
pub use super::memory::rows::*;
use super::optimized::Optimized;
pub use super::overview::Slice;
pub use super::row::Row;
pub(super) use super::row::rows;
pub use super::run_info::*;
pub use super::time_rows::*;
pub use super::work_rows::*;
pub use crate::capture::Machine;

pub const FORMAT: u32 = 1;
/// Rises when figures stop being comparable. In method 1, they held loading and the cost of timing.
pub const METHOD: u32 = 2;
/// The rows of `functions.csv`.
pub const MAX_FUNCTIONS: usize = 20_000;

/// All of a report but `frames.csv` and `draws.csv`, which are as long as the run.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub run: RunInfo,
    /// Slowest first.
    pub programs: Vec<ProgramRow>,
    pub stages: Vec<StageRow>,
    /// Each scope follows its parent.
    pub scopes: Vec<ScopeRow>,
    pub counters: Vec<CounterRow>,
    pub series: Vec<SeriesRow>,
    pub scope_series: Vec<ScopeSeriesRow>,
    pub blocks: Vec<BlockRow>,
    pub phases: Vec<PhaseRow>,
    /// In order, with the idle frames.
    pub hitches: Vec<HitchRow>,
    /// Those of the frame's thread first, and then the costliest.
    pub functions: Vec<FunctionRow>,
    /// Those that hold the most first.
    pub memory: Vec<MemoryRow>,
    /// By scope, and slowest first in each.
    pub passes: Vec<PassRow>,
    pub lines: Vec<LineRow>,
    pub explained: Explained,
    pub optimized: Optimized,
    /// These two are in no file of their own, so only a report that was made from its capture has them.
    pub slices: Vec<Slice>,
    pub notes: Vec<Note>,
}
