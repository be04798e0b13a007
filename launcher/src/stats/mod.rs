//! Statistics, for the analysis, the gate and experiments alike.
#![forbid(unsafe_code)]

pub mod course;
pub mod drift;
pub mod effect;
mod histogram;
pub mod model;
mod quantile;
pub mod robust;
pub mod steps;

pub use histogram::Histogram;
pub use quantile::{median, quantile, running_medians};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// How many standard errors make half of the interval that misses the truth with chance `alpha`.
pub fn student(alpha: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.min(1e4)).map_or(f64::MAX, |t| t.inverse_cdf(1.0 - alpha / 2.0))
}

/// [`student`] for a 95% interval, from a table, as a report needs it for every program. `freedom` is rounded down.
pub fn student_95(freedom: f64) -> f64 {
    static TABLE: [std::sync::OnceLock<f64>; 100] = [const { std::sync::OnceLock::new() }; _];
    let freedom = (freedom as usize).clamp(1, TABLE.len());
    *TABLE[freedom - 1].get_or_init(|| student(0.05, freedom as f64))
}
