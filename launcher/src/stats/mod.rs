//! Statistics, for the analysis, the gate and experiments alike.
#![forbid(unsafe_code)]

mod quantile;

pub use quantile::{median, quantile};
