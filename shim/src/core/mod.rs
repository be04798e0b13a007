//! What every back end decides in the same way. Nothing here knows a graphics API.
#![forbid(unsafe_code)]

pub mod allowance;
pub mod calibration;
pub mod comparing;
pub mod panel;
pub mod pictures;
pub mod plan;
pub mod program;
pub mod scopes;
pub mod submit;
