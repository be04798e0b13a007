//! A capture becomes a report. Nothing here reads a clock or a file of its own, or knows a graphics API.
//!
//! `collect` puts records together into frames. A first pass over them makes the `timeline`: the run's scenes, its loading
//! and its hitches. A second pass adds up the `figures`, with each scene's costs estimated from its own samples alone.
//! `survey` makes both passes over a capture, and `latest` over the last seconds of a run that is going on.
#![forbid(unsafe_code)]

mod blocks;
mod bound;
mod catalog;
mod cell;
pub mod collect;
pub mod compiled;
mod counters;
mod estimate;
mod excerpts;
pub mod explained;
mod figures;
mod findings;
mod frame;
mod frame_times;
mod groups;
mod hitches;
mod intervals;
mod latest;
mod ledger;
mod limiter;
mod memory;
pub mod optimized;
mod overview;
mod passes;
mod phases;
mod programs;
mod recent;
mod row;
pub mod rows;
mod run_info;
mod scopes;
mod software;
mod stacks;
mod stages;
pub mod studied;
mod survey;
#[cfg(test)]
pub mod tests;
mod time_rows;
mod timeline;
mod times;
mod totals;
mod work_rows;
pub mod zones;

pub use catalog::Catalog;
pub use excerpts::{Excerpt, SPANS_PER_FRAME};
pub use figures::Analysis;
#[cfg(test)]
pub use frame::Standing;
pub use frame::{Class, Frame, FrameTimes, Timed, TimedSpan, TrialResults};
pub use latest::Latest;
pub use memory::Series as MemorySeries;
pub use programs::{Naming, Program, ProgramIndex, Programs};
pub use recent::Recent;
pub use scopes::{ScopeIndex, Scopes};
pub use stacks::Flame;
pub use survey::{FirstPass, Selection, Survey};
pub use timeline::MIN_IDLE;
