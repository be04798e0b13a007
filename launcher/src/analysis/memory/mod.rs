//! Each frame's changes to memory become `memory.csv`, the run's figures and its leaks.

mod findings;
mod growth;
mod names;
pub mod rows;
mod series;
mod tally;
#[cfg(test)]
mod tests;

pub use names::Names;
pub use series::Series;
pub use tally::{History, Tally};
